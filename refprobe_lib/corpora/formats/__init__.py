"""The file formats, each recognised by its content."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from refprobe_lib.corpora.challenges import table
from refprobe_lib.corpora.document import Document
from refprobe_lib.corpora.formats import cat, conll2012, conllu, event_table, jsonlines, passage_lines


class Format(NamedTuple):
    name: str
    # In a folder, a file with such an ending must be readable. Any other may be a README, and is passed over.
    endings: tuple[str, ...]
    recognises: Callable[[Path, str], bool]  # given the file and its first characters
    read: Callable[[Path], Iterable[Document]]


FORMATS = [
    Format("CoNLL-2012", (".conll", "_conll"), conll2012.recognises, conll2012.read),
    Format("CorefUD CoNLL-U", (".conllu",), conllu.recognises, conllu.read),
    Format("e2e-coref JSON lines", (".jsonl", ".jsonlines"), jsonlines.recognises, jsonlines.read),
    Format("CAT XML", (), cat.recognises, cat.read_cat),
    Format("challenge set (CSV, TSV or xlsx)", (), table.recognises, table.read),
    Format("event table (CSV, TSV or xlsx)", (), event_table.LAYOUT.recognises, event_table.read),
]
# Any text may hold such a mark, so this one is tried after all others, a user's own among them.
PASSAGES = Format(
    "passages in the [words|chain] notation (.txt)", (), passage_lines.recognises, passage_lines.read
)
_HEAD = 1 << 16


def format_of(path: Path) -> Format | None:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = file.read(_HEAD)
    return next((each for each in (*FORMATS, PASSAGES) if each.recognises(path, head)), None)
