"""A user's table of a language's pronouns, for a corpus whose own features do not mark them."""

from dataclasses import replace
from pathlib import Path

from refprobe_lib.corpora.document import Corpus, Pronoun
from refprobe_lib.corpora.languages import UNKNOWN, guess_language
from refprobe_lib.corpora.lines import fault
from refprobe_lib.corpora.pronouns import marked_by_features, plain
from refprobe_lib.corpora.tables import BLANKS, Layout, whole
from refprobe_lib.errors import RefprobeError

FILE_NAMES = ("pronouns.csv", "pronouns.tsv", "pronouns.xlsx")  # in a corpus's folder
# Each value, and the other ways that people write it.
VALUES: dict[str, dict] = {
    "person": {1: "1st first", 2: "2nd second", 3: "3rd third"},
    "gender": {"masculine": "masc male m", "feminine": "fem female f", "neuter": "neut n", "common": "com c"},
    "number": {"singular": "sing sg s", "plural": "plur pl p", "dual": "du"},
}
LAYOUT = Layout("A table of pronouns", required=("form",), optional=tuple(VALUES))


def table_in(folder: Path) -> Path | None:
    found = sorted(file for file in folder.iterdir() if file.name.lower() in FILE_NAMES)
    if len(found) > 1:
        raise RefprobeError(f"{folder} holds both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def read(path: Path) -> dict[str, Pronoun]:
    """Each form's marks. A form with several rows keeps those that they all share."""
    marks: dict[str, set[tuple]] = {}
    for line, record in LAYOUT.records(path):
        own = set()
        for column, values in VALUES.items():
            if (typed := whole(record[column].casefold().rstrip("."))) in BLANKS:
                continue
            value = next(
                (value for value, ways in values.items() if typed in f"{value} {ways}".split()), None
            )
            if value is None:
                choices = ", ".join(map(str, values))
                raise fault(path, line, f"the {column} is {record[column]!r}. Write {choices} or nothing.")
            own.add((column, value))
        for form in plain(record["form"]).replace(",", " ").split():
            marks[form] = marks.get(form, own) & own
    return {form: Pronoun(form, **dict(own)) for form, own in marks.items()}


def with_pronouns(corpus: Corpus, path: Path) -> Corpus:
    """Add the table to the list of each document whose own features mark no pronouns."""
    try:
        forms = read(path)
    except OSError as error:
        raise RefprobeError(f"Cannot read {path}: {error.strerror}. Give a table of pronouns.") from error
    # A short text is taken for English. With a table at hand, some document must show that it is.
    shown = {guess_language(document.words, unsure=UNKNOWN) for document in corpus.documents}
    documents = [
        d
        if marked_by_features(d)
        else replace(d, listed=forms, language=d.language if d.language in shown else UNKNOWN)
        for d in corpus.documents
    ]
    bare = [document for document in documents if document.listed]
    used = any(plain(word) in forms for document in bare for word in document.words)
    if not used and all(document.listed and document.language == UNKNOWN for document in documents):
        raise RefprobeError(f"No form in {path} occurs in {corpus.name}. Give the table of its language.")
    note = f"The table {path.name} adds to the pronouns of {len(bare)} of its {len(documents)} documents."
    note += " The rest have features of their own." * (len(bare) < len(documents))
    return replace(corpus, documents=documents, notes=(*corpus.notes, note))
