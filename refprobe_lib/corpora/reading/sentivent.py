"""SENTiVENT's polar expressions, which stand in for events with a sentiment."""

import csv
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from refprobe_lib.corpora.document import Document, Event

TABLE = "data/sentivent_implicit.csv"


def read_sentivent(root: Path) -> list[Document]:
    rows = defaultdict(list)
    with (root / TABLE).open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            rows[row["id"].split()[0]].append(row)
    return [_document(name, its_rows) for name, its_rows in rows.items()]


def _document(name: str, rows: list[dict[str, Any]]) -> Document:
    """The sentences that hold a span. A repeated span is one event, blank if its labels differ."""
    sentences: dict[int, list[str]] = {}
    labels = defaultdict(set)
    for row in rows:
        sentence = int(row["id"].split()[1])
        first, last = map(int, re.findall(r"\d+", row["polex_span"]))
        sentences[sentence] = row["sentence"].split(" ")
        labels[sentence, first, last + 1].add(row["polarity"])
    words: list[str] = []
    starts = {}
    for sentence in sorted(sentences):
        starts[sentence] = len(words)
        words += sentences[sentence]
    events = [
        Event(starts[s] + start, starts[s] + end, s, sentiment=found.pop() if len(found) == 1 else None)
        for (s, start, end), found in sorted(labels.items())
    ]
    return Document(
        name,
        words,
        split=rows[0]["split"],
        sentence_starts=list(starts.values()),
        events=events,
        genre="news",
    )
