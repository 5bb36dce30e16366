"""ECB+, and EventStoryLine, which marks prominence in some of the same documents."""

import csv
from dataclasses import replace
from pathlib import Path

from refprobe_lib.corpora.document import Document, Part
from refprobe_lib.corpora.formats.cat import read_cat, with_main_chains

ECB = "ECB+_LREC2014"
STORYLINES = "annotated_data/v1.5"
DEV_TOPICS = {2, 5, 12, 18, 21, 23, 34, 35}
TEST_TOPICS = range(36, 46)


def read_ecbplus(root: Path) -> list[Document]:
    """Every document, with the events of the sentences whose coreference the authors validated."""
    with (root / ECB / "ECBplus_coreference_sentences.csv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file)
        validated = {(f"{row['Topic']}_{row['File']}", int(row["Sentence Number"])) for row in rows}
    documents = []
    for path in sorted((root / ECB / "ECB+").glob("*/*.xml")):
        [document] = read_cat(path)
        events = [event for event in document.events if (document.id, event.sentence) in validated]
        documents.append(_in_topic(replace(document, events=events), path))
    return documents


def read_eventstoryline(root: Path) -> list[Document]:
    """The ECB+ events that EventStoryLine marks as a climax or as none, each in its ECB+ chain."""
    documents = []
    for path in sorted((root / STORYLINES).glob("*/*.xml")):
        [story] = read_cat(path)
        [original] = read_cat(root / ECB / "ECB+" / path.parent.name / f"{story.id}.xml")
        chains = {(event.start, event.end, event.gaps): event.chain for event in original.events}
        events = [
            replace(event, chain=chain)
            for event in story.events
            if event.prominence and (chain := chains.get((event.start, event.end, event.gaps)))
        ]
        documents.append(_in_topic(replace(original, events=with_main_chains(events)), path))
    return documents


def _in_topic(document: Document, path: Path) -> Document:
    """A topic's reports tell of the same events, so they are one group."""
    topic = int(path.parent.name)
    part: Part = "test" if topic in TEST_TOPICS else "dev" if topic in DEV_TOPICS else "train"
    return replace(document, split=part, group=f"topic {topic}", genre="news")
