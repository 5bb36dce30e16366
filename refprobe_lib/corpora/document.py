"""The one shape that every reader gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from refprobe_lib import cache

Part = Literal["train", "dev", "test"]
Split = Literal["official", "reversed", "cross_validated"]


@dataclass(frozen=True, order=True, slots=True)
class Mention:
    """Words `start` to `end` (exclusive), less the `gaps` of a discontinuous mention."""

    start: int
    end: int
    chain: str
    gaps: tuple[tuple[int, int], ...] = ()

    @property
    def positions(self) -> Sequence[int]:
        span = range(self.start, self.end)
        return [i for i in span if not any(a <= i < b for a, b in self.gaps)] if self.gaps else span


@dataclass(frozen=True, slots=True)
class Event:
    """An event's words, `start` to `end` (exclusive), and its labels. None is a blank label."""

    start: int
    end: int
    sentence: int
    chain: str | None = None
    prominence: str | None = None
    realis: str | None = None
    sentiment: str | None = None
    gaps: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True, repr=False)
class Document:
    """A text and its labels. Each per-word list is empty where the corpus does not have it."""

    id: str
    words: list[str]
    mentions: list[Mention] = field(default_factory=list)
    split: Part | None = None
    sentence_starts: list[int] = field(default_factory=list)
    space_after: list[bool] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)  # the corpus's own, such as PRP$
    universal_tags: list[str] = field(default_factory=list)  # such as PRON
    features: list[str] = field(default_factory=list)  # such as Number=Sing|Person=3
    events: list[Event] = field(default_factory=list)
    genre: str = ""
    language: str = "en"

    def __repr__(self) -> str:
        # No words: a notebook's output may be published, and the corpus may be licensed.
        return f"Document({self.id!r}, {len(self.words)} words, {len(self.mentions)} mentions)"


@dataclass(frozen=True, repr=False)
class Corpus:
    name: str  # never a path, since it is shown in notebooks
    documents: list[Document]
    synthetic: bool = False
    default_split: Split = "official"
    notes: tuple[str, ...] = ()  # what a reader should know, such as documents left out

    @cached_property
    def digest(self) -> str:
        """Changes whenever a word, a label or a split does."""
        return cache.key([cache.key(repr(list(vars(document).values()))) for document in self.documents])

    def __repr__(self) -> str:
        return f"Corpus({self.name!r}, {len(self.documents)} documents)"
