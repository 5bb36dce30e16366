"""A table with a row per event, as CSV, TSV or xlsx."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import Any

from refprobe_lib.corpora.document import Document, Event
from refprobe_lib.corpora.events.spans import with_singletons
from refprobe_lib.corpora.languages import UNKNOWN, guess_language
from refprobe_lib.corpora.lines import fault
from refprobe_lib.corpora.splits import PART_NAMES
from refprobe_lib.corpora.tables import BLANKS, Layout, whole

LABELS = ("chain", "prominence", "realis", "sentiment")
LAYOUT = Layout("An event table", required=("document", "sentence", "text"), optional=(*LABELS, "split"))


def read(path: Path) -> list[Document]:
    documents: dict[str, list[tuple[int, dict[str, str]]]] = {}
    for line, record in LAYOUT.records(path):
        documents.setdefault(record["document"], []).append((line, record))
    # Beside plus signs, a minus sign is a sentiment and no blank.
    signed = any(record["sentiment"] == "+" for records in documents.values() for _, record in records)
    found = [_document(path, name, records, signed) for name, records in documents.items()]
    # One document's events are too few words to tell by, and bare triggers never tell.
    language = guess_language([word for document in found for word in document.words])
    return found if language == UNKNOWN else [replace(document, language=language) for document in found]


def _document(path: Path, name: str, records: list[tuple[int, dict[str, str]]], signed: bool) -> Document:
    """The events' texts in a row, each a passage of its own, since the words between them are unknown."""
    words: list[str] = []
    events: list[Event] = []
    parts = set()
    for line, record in records:
        if not re.fullmatch(r"\d{1,9}", number := whole(record["sentence"])):
            raise fault(path, line, f"the sentence is {record['sentence']!r}. Give its number, such as 0.")
        if events and int(number) < events[-1].sentence:
            raise fault(path, line, f"sentence {number} follows a later one. Sort the rows in text order.")
        if part := record["split"].casefold():
            parts.add(PART_NAMES.get(part))
            if None in parts or len(parts) > 1:
                raise fault(
                    path, line, f"the split is {part!r}. Put each document in one of train, dev and test."
                )
        labels: dict[str, Any] = {}
        for column in LABELS:
            label = whole(unicodedata.normalize("NFKC", record[column]).casefold().rstrip("."))
            is_sign = signed and column == "sentiment" and label == "-"
            labels[column] = None if label in BLANKS and not is_sign else label
        text = record["text"].split()
        events.append(Event(len(words), len(words) + len(text), int(number), **labels))
        words += text
    document = Document(name, words, split=parts.pop() if parts else None, events=events)
    if any(event.chain for event in events):
        document = replace(document, events=with_singletons(events))
    return replace(document, sentence_starts=[event.start for event in events])
