"""How each named entity corpus is read from its download."""

from dataclasses import replace
from pathlib import Path

from refprobe_lib.corpora.document import Corpus, Part
from refprobe_lib.corpora.lines import numbered_lines
from refprobe_lib.corpora.reading.files import read_path
from refprobe_lib.corpora.splits import PART_NAMES


def ontogum(folder: Path) -> Corpus:
    corpus = read_path(folder / "coref/ontogum/conllu", "ontogum")
    parts: dict[str, Part | None] = {}
    part = None
    for _, line in numbered_lines(folder / "splits.md"):
        if line.startswith("## "):
            part = PART_NAMES.get(line[3:].strip())
        elif line.lstrip().startswith("* "):
            parts[line.strip(" *")] = part
    documents = [
        replace(document, split=parts.get(document.id), genre=document.id.split("_")[1], language="en")
        for document in corpus.documents
    ]
    return replace(corpus, documents=documents)


def litbank(folder: Path) -> Corpus:
    return _fiction(read_path(folder / "coref/conll", "litbank"), "en")


def openboek(folder: Path) -> Corpus:
    return _fiction(read_path(folder / "coref", "openboek"), "nl")


def _fiction(corpus: Corpus, language: str) -> Corpus:
    documents = [replace(d, split=None, genre="fiction", language=language) for d in corpus.documents]
    return replace(corpus, documents=documents)
