"""The one shape that every reader gives."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from refprobe_lib import cache
from refprobe_lib.errors import check_choice
lazy from refprobe_lib.corpora.copies import joined
lazy from refprobe_lib.corpora.splits import with_splits

Part = Literal["train", "dev", "test"]
Split = Literal["official", "reversed", "cross_validated"]
FOLDS = 5
TEST_SHARE = 0.2  # of a corpus with no split of its own
FEWEST_TESTED = 10  # groups, below which a corpus is cross-validated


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


class Pronoun(NamedTuple):
    """None is unmarked: "they" has no gender, and "you" no number."""

    form: str
    person: int | None = None
    gender: str | None = None  # masculine, feminine, neuter or common
    number: str | None = None  # singular, dual or plural


class _OwnId(str):
    """A group that nobody gave. It follows the id through `dataclasses.replace`."""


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
    group: str = ""  # what is split and resampled together, such as the parts of a text; by default the id
    # The text of a word that is written otherwise, by position: "d" for the "de" in Spanish "del".
    written: dict[int, str] = field(default_factory=dict)
    listed: dict[str, Pronoun] = field(default_factory=dict)  # a user's additions to the language's pronouns

    def __post_init__(self) -> None:
        if not self.group or isinstance(self.group, _OwnId):
            object.__setattr__(self, "group", _OwnId(self.id))

    @property
    def words_as_written(self) -> list[str]:
        return [self.written.get(i, word) for i, word in enumerate(self.words)]

    def __repr__(self) -> str:
        # No words: a notebook's output may be published, and the corpus may be licensed.
        return f"Document({self.id!r}, {len(self.words)} words, {len(self.mentions)} mentions)"


@dataclass(frozen=True, repr=False)
class Corpus:
    name: str  # never a path, since it is shown in notebooks
    documents: list[Document]
    synthetic: bool = False
    default_split: Split = "official"  # which becomes cross_validated where it would test too little
    notes: tuple[str, ...] = ()  # what a reader should know, such as documents left out

    def __post_init__(self) -> None:
        if not self.synthetic and len(self.documents) > 2:
            grouped = with_copies_grouped(self.documents)
            # Documents that are mostly one text were made so on purpose, as for a planted signal.
            sizes = Counter(document.group for document in grouped)
            if len(sizes) > 2 and max(sizes.values()) <= len(grouped) / 2:
                object.__setattr__(self, "documents", grouped)
        if self.default_split == "official" and _is_small(self.documents):
            object.__setattr__(self, "default_split", "cross_validated")

    def without(self, part: Part) -> Corpus:
        """The corpus less every group that has a document in `part`, such as a dev part that has chosen."""
        check_choice("The part", part, get_args(Part))
        documents = with_splits(self).documents
        gone = {document.group for document in documents if document.split == part}
        return replace(self, documents=[document for document in documents if document.group not in gone])

    @cached_property
    def digest(self) -> str:
        """Changes whenever a word, a label or a split does."""
        return cache.key([cache.key(repr(list(vars(document).values()))) for document in self.documents])

    def __repr__(self) -> str:
        return f"Corpus({self.name!r}, {len(self.documents)} documents)"


def with_copies_grouped(documents: list[Document]) -> list[Document]:
    # The items of a challenge set are near copies by design, and their groups say which are twins.
    if len(documents) < 2 or any(type(document) is not Document for document in documents):
        return documents
    groups = joined(tuple(tuple(d.words) for d in documents), tuple(str(d.group) for d in documents))
    return [d if d.group == new else replace(d, group=new) for d, new in zip(documents, groups, strict=True)]


def _is_small(documents: list[Document]) -> bool:
    train, dev, test = ({d.group for d in documents if d.split == part} for part in get_args(Part))
    groups = len({document.group for document in documents})
    tested = len(test or dev) if train and (test or dev) else round(TEST_SHARE * groups)
    return groups >= FOLDS and tested < FEWEST_TESTED
