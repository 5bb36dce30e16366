"""MEANTIME: English from the project's zip of CAT XML, and Dutch from the CLIN26 shared task's columns."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path

from refprobe_lib.corpora.document import Document
from refprobe_lib.corpora.events import spans
from refprobe_lib.corpora.formats.cat import read_cat

ARCHIVE = "meantime_newsreader_english_oct15.zip"


def read_meantime_en(root: Path) -> list[Document]:
    with zipfile.ZipFile(root / ARCHIVE) as archive:
        names = sorted(
            name for name in archive.namelist() if re.search(r"/intra-doc_annotation/.*\.xml$", name)
        )
        return [replace(read_cat(zipfile.Path(archive, name))[0], genre="news") for name in names]


def read_meantime_nl(root: Path) -> list[Document]:
    documents = []
    for path in sorted(root.glob("*_corpora/**/factuality/*.factuality")):
        document = _factuality(path)
        chains = path.parent.with_name("coref_event") / path.with_suffix(".coref_event").name
        documents.append(_with_chains(document, chains) if chains.exists() else document)
    return documents


def _factuality(path: Path) -> Document:
    """A line holds a word's number, the word, B-E or I-E in an event, its certainty and its polarity."""
    words: list[str] = []
    sentences: list[int] = []
    found: list[tuple[list[int], str]] = []
    for sentence, block in enumerate(re.split(r"\n\s*\n", path.read_text(encoding="utf-8").strip())):
        for line in block.split("\n"):
            _, word, tag, certainty, _ = line.split("\t")
            if tag == "B-E":
                found.append(([len(words)], certainty.rpartition("-")[2]))
            elif tag == "I-E":  # perhaps after a gap, as with a separable verb
                found[-1][0].append(len(words))
            words.append(word)
            sentences.append(sentence)
    return Document(
        re.sub(r"(\.txt)?\.xml$", "", path.stem),
        words,
        sentence_starts=spans.sentence_starts(sentences),
        events=[replace(spans.event_at(at, sentences), realis=spans.realis(label)) for at, label in found],
        genre="news",
        language="nl",
    )


def _with_chains(document: Document, path: Path) -> Document:
    """The same words again, with `(7` or `(7)` in the last column where an event of chain 7 starts."""
    lines = path.read_text(encoding="utf-8").split("\n")
    marks = [line.rpartition("\t")[2] for line in lines if "\t" in line]
    opened = {i: mark.strip("()") for i, mark in enumerate(marks) if mark.startswith("(")}
    events = [replace(event, chain=opened.get(event.start)) for event in document.events]
    return replace(document, events=spans.with_singletons(events))
