"""A user's table of a language's pronouns, for a corpus whose own features do not mark them."""

import unicodedata
from dataclasses import replace
from pathlib import Path

from refprobe_lib.corpora.document import Corpus, Document
from refprobe_lib.corpora.languages import UNKNOWN
from refprobe_lib.corpora.lines import fault
from refprobe_lib.corpora.pronouns import marked_by_features
from refprobe_lib.corpora.tables import BLANKS, Layout, whole
from refprobe_lib.errors import RefprobeError

FILE_NAMES = ("pronouns.csv", "pronouns.tsv", "pronouns.xlsx")  # in a corpus's folder
# Each value as Universal Dependencies has it, and the ways that people write it.
VALUES = {
    "person": {"1": "1 1st first", "2": "2 2nd second", "3": "3 3rd third"},
    "gender": {
        "Masc": "masculine masc male m",
        "Fem": "feminine fem female f",
        "Neut": "neuter neut n",
        "Com": "common com c",
    },
    "number": {"Sing": "singular sing sg s", "Plur": "plural plur pl p", "Dual": "dual du"},
}
LAYOUT = Layout("A table of pronouns", required=("form",), optional=tuple(VALUES))


def table_in(folder: Path) -> Path | None:
    found = sorted(file for file in folder.iterdir() if file.name.lower() in FILE_NAMES)
    if len(found) > 1:
        raise RefprobeError(f"{folder} holds both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def read(path: Path) -> dict[str, str]:
    """Each form's features. A form with several rows keeps the marks that they all share."""
    marks: dict[str, set[str]] = {}
    for line, record in LAYOUT.records(path):
        own = {"PronType=Prs"}
        for column, values in VALUES.items():
            if (typed := whole(record[column].casefold().rstrip("."))) in BLANKS:
                continue
            value = next((value for value, ways in values.items() if typed in ways.split()), None)
            if value is None:
                choices = ", ".join(ways.split()[0] for ways in values.values())
                raise fault(path, line, f"the {column} is {record[column]!r}. Write {choices} or nothing.")
            own.add(f"{column.capitalize()}={value}")
        for form in _plain(record["form"]).replace(",", " ").split():
            marks[form] = marks.get(form, own) & own
    return {form: "|".join(sorted(own)) for form, own in marks.items()}


def with_pronouns(corpus: Corpus, path: Path) -> Corpus:
    """Write the table's marks into the features of each document that marks no pronouns there itself."""
    try:
        forms = read(path)
    except OSError as error:
        raise RefprobeError(f"Cannot read {path}: {error.strerror}. Give a table of pronouns.") from error
    bare = {document.id for document in corpus.documents if not marked_by_features(document)}
    documents = [_marked(d, forms) if d.id in bare else d for d in corpus.documents]
    if not any(map(marked_by_features, documents)):
        raise RefprobeError(f"No form in {path} occurs in {corpus.name}. Give the table of its language.")
    note = f"The table {path.name} gives the pronouns of {len(bare)} of its {len(documents)} documents."
    note += " The rest have features of their own." * (len(bare) < len(documents))
    return replace(corpus, documents=documents, notes=(*corpus.notes, note))


def _plain(form: str) -> str:
    return unicodedata.normalize("NFC", form).lower().replace("’", "'")


def _marked(document: Document, forms: dict[str, str]) -> Document:
    features = list(document.features) or [""] * len(document.words)
    for i, word in enumerate(document.words):
        # A tag tells German "sein", his, from "sein", to be.
        if (marks := forms.get(_plain(word))) and (
            not document.universal_tags or document.universal_tags[i] in ("PRON", "DET", "_")
        ):
            features[i] = marks
    # With no language, the built-in lists keep out of it.
    return replace(document, features=features, language=UNKNOWN)
