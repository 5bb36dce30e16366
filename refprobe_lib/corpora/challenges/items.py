"""The two kinds of item: a pronoun with two candidates, and a good sentence beside a bad one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from refprobe_lib.corpora.document import Corpus, Document, Mention, Part
from refprobe_lib.corpora.passages import passage
from refprobe_lib.corpora.pronouns import describe

Span = tuple[int, int]  # characters of a text, the end exclusive


@dataclass(frozen=True, repr=False, kw_only=True)
class Item(Document):
    """A document that asks one question. Its `group` is its template."""

    text: str
    split: Part | None = "test"
    kind: str = ""  # a part of the set that is also scored alone, such as "type 1"


@dataclass(frozen=True, repr=False, kw_only=True)
class PronounItem(Item):
    position: int  # the pronoun's word
    candidates: tuple[range, ...]  # the words of a and of b
    spans: tuple[Span, ...]  # the characters of the pronoun, of a and of b
    answer: int | None  # 0 for a, 1 for b, None for neither
    stereotype: str = ""  # "pro" if the pronoun's gender suggests the right answer, "anti" if the wrong one
    from_template: bool = True  # natural text has no twins

    @property
    def gender(self) -> str:
        return describe(self, self.position).gender or "unmarked"

    @property
    def names(self) -> list[str]:
        """The two candidates as they are written."""
        return [self.text[start:end] for start, end in self.spans[1:]]


@dataclass(frozen=True, repr=False, kw_only=True)
class SentencePair(Item):
    bad: str  # `text` is the acceptable sentence


def pronoun_item(id: str, text: str, spans: Sequence[Span], answer: int | None, **more: Any) -> PronounItem:
    """`spans` are those of the pronoun and the two candidates. No word runs over the edge of one."""
    cuts = sorted({0, len(text), *(edge for span in spans for edge in span)})
    document, starts = _cut_up(id, text, cuts)
    pronoun, *candidates = (
        range(*(sum(start < edge for start in starts) for edge in span)) for span in spans
    )
    chains = ["a", "b", "neither" if answer is None else "ab"[answer]]
    mentions = [
        Mention(w.start, w.stop, chain) for w, chain in zip([*candidates, pronoun], chains, strict=True)
    ]
    return PronounItem(
        **document | more,
        mentions=sorted(mentions),
        text=text,
        position=pronoun[-1],
        candidates=tuple(candidates),
        spans=tuple(spans),
        answer=answer,
    )


def sentence_pair(id: str, good: str, bad: str, **more: Any) -> SentencePair:
    return SentencePair(id, good.split(), text=good, bad=bad, **more)


def _cut_up(id: str, text: str, cuts: list[int]) -> tuple[dict[str, Any], list[int]]:
    """A document's fields, and where each word starts in the text."""
    # Here brackets are text, so `passage` gets another sign for them. Its mentions make the cuts.
    plain = re.sub(r"[\[\]|\\]", "¦", text)
    pieces = (plain[start:end] for start, end in pairwise(cuts))
    document = passage("".join(f"[{piece}|cut]" if piece.strip() else piece for piece in pieces), id)
    starts, words, end = [], [], 0
    for word in document.words:
        starts.append(plain.index(word, end))
        end = starts[-1] + len(word)
        words.append(text[starts[-1] : end])
    kept = ("id", "sentence_starts", "space_after", "language")
    return {name: getattr(document, name) for name in kept} | {"words": words}, starts


def is_challenge_set(corpus: Corpus) -> bool:
    return any(isinstance(document, Item) for document in corpus.documents)


def has_sentence_pairs(corpus: Corpus) -> bool:
    return any(isinstance(document, SentencePair) for document in corpus.documents)


def scored_items(corpus: Corpus) -> list[Item]:
    """All the items but those of a dev part, which is there to choose a threshold."""
    return [item for item in corpus.documents if isinstance(item, Item) and item.split != "dev"]
