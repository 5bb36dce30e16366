"""OntoNotes as the CoNLL-2012 scripts lay it out, and the protocol of Sorodoc et al."""

import re
from dataclasses import replace
from pathlib import Path

from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.splits import part_in_path
from refprobe_lib.errors import RefprobeError

# Their footnote 3 drops the conversations, bc and tc.
PAPER_GENRES = ("nw", "bn", "mz", "wb", "pt")
_GENRES = (*PAPER_GENRES, "bc", "tc")


def genre_of(document_id: str) -> str:
    """The nw of nw/wsj/00/wsj_0001, and nothing for an id from elsewhere."""
    genre, slash, _ = document_id.partition("/")
    return genre if slash and genre in _GENRES else ""


def text_of(document_id: str) -> str:
    """The text whose part e2e-coref calls nw/wsj/00/wsj_0001_2, and nothing for any other id."""
    part = re.fullmatch(r"(.+_\d{4})_\d+", document_id)
    return part[1] if part and genre_of(document_id) else ""


def english_gold_files(files: list[Path]) -> list[Path]:
    """Of paths within a folder, drop the wordless skeletons, the twins and the other languages."""

    def languages(file: Path) -> set[str]:
        return {"english", "chinese", "arabic"} & {*file.parts[:-1], *file.name.split(".")}

    if any("english" in languages(file) for file in files):
        files = [file for file in files if languages(file) <= {"english"}]
    if any(file.name.endswith("gold_conll") for file in files):
        # The shared task's tree also holds its scorer, whose test files are in the same format.
        gold = [file for file in files if file.name.endswith("gold_conll")]
        parts = {None, *map(part_in_path, gold)}
        if lost := [
            f for f in files if f.name.endswith(("_conll", "_skel")) and part_in_path(f) not in parts
        ]:
            raise RefprobeError(
                f"The {part_in_path(lost[0])} part has no *_gold_conll file, only such as {lost[0]}. "
                "Add that part's gold files, or remove the part."
            )
        files = gold
    if any("test" in file.parts for file in files):
        # The v12 release repeats there the test documents that the shared task scored.
        files = [file for file in files if "conll-2012-test" not in file.parts]
    skeletons = {file for file in files if re.search(r"(gold|auto)_skel$", file.name)}
    if skeletons and not any(file.name.endswith("_conll") for file in files):
        raise RefprobeError(
            f"{min(skeletons).name} is a skeleton, which holds no words. "
            "Run the shared task's skeleton2conll.sh on your copy of OntoNotes to make the *_conll files."
        )
    return [file for file in files if file not in skeletons]


def paper_protocol(corpus: Corpus) -> Corpus:
    """The paper's five genres, with train and test swapped unless another split is asked for."""
    if stranger := next((d.id for d in corpus.documents if not genre_of(d.id)), None):
        raise RefprobeError(
            f'protocol="paper" is for OntoNotes, whose ids start with a genre, as nw/wsj/00/wsj_0001 does. '
            f'{stranger!r} does not. Leave the protocol out; split="reversed" swaps train and test anywhere.'
        )
    kept = [document for document in corpus.documents if genre_of(document.id) in PAPER_GENRES]
    if not {"train", "test"} <= {document.split for document in kept}:
        raise RefprobeError(
            f'protocol="paper" needs train and test documents of the genres {", ".join(PAPER_GENRES)}. '
            "Name the folder that holds train, development and test."
        )
    note = (
        f"The paper's protocol keeps the genres {', '.join(PAPER_GENRES)} "
        f"({len(kept)} of {len(corpus.documents)} documents) and swaps train and test."
    )
    return replace(corpus, documents=kept, default_split="reversed", notes=(*corpus.notes, note))
