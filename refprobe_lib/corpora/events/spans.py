"""What the event readers share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from refprobe_lib.corpora.document import Event

# A chain's id is local to its document, unless it starts with this.
SHARED = "shared:"


def event_at(positions: Iterable[int], sentences: Sequence[int]) -> Event:
    """The unlabelled event on these words. `sentences` holds each word's sentence number."""
    ordered = sorted(set(positions))
    gaps = tuple((before + 1, after) for before, after in pairwise(ordered) if after > before + 1)
    return Event(ordered[0], ordered[-1] + 1, sentences[ordered[0]], gaps=gaps)


def words_of(event: Event) -> list[int]:
    return [i for i in range(event.start, event.end) if not any(a <= i < b for a, b in event.gaps)]


def in_text_order(events: Iterable[Event]) -> list[Event]:
    return sorted(events, key=lambda event: (event.start, event.end))


def with_singletons(events: Iterable[Event]) -> list[Event]:
    """The events in text order, where each that is in no chain has one of its own."""
    return [
        replace(event, chain=event.chain or f"alone:{number}")
        for number, event in enumerate(in_text_order(events))
    ]


def sentence_starts(sentences: Sequence[int]) -> list[int]:
    return [i for i, sentence in enumerate(sentences) if i == 0 or sentence != sentences[i - 1]]


def realis(certainty: str) -> str | None:
    """MEANTIME's certainty as the paper's realis: does the event happen for certain?"""
    if certainty.strip(" _") == "":
        return None
    return "certain" if certainty.strip().upper() == "CERTAIN" else "uncertain"
