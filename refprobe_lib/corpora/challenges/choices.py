"""An item as a gap in a text with two ways to fill it, which is what a language model can score."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from refprobe_lib.corpora.challenges.items import Item, PronounItem, SentencePair

POSSESSIVES = {"my", "our", "your", "his", "hers", "its", "their", "theirs"}
# Before one of these, "her" owns nothing: "gave her a book", "asked her to stay".
AFTER_AN_OBJECT = re.compile(
    "an?|the|this|that|these|those|some|any|no|not|his|her|their|my|your|it|s?he|I|they|we|you|and|but|or|so|"
    "as|if|because|since|while|when|where|why|how|what|who|whether|until|to|for|with|without|from|about|of|"
    "in|into|on|upon|at|by|after|before|over|up|down|out|off|away|back|through|during|again|well|there|was|is"
)
# These begin a candidate with a capital only because they begin a sentence.
DETERMINERS = re.compile(
    r"(The|An?|This|That|These|Those|Some|My|Our|Your|His|Her|Their|De|Het|Een) |Someone"
)
_PIECE = re.compile(r"\s*(?:[\w'’-]+|\S)")


class Choice(NamedTuple):
    before: str
    fillers: tuple[str, ...]  # each with its own leading space
    after: str


def choices_of(items: Sequence[Item]) -> list[Choice]:
    """The fillers are candidates a and b, or what the good and the bad sentence do not share."""
    parts = [_around(item) for item in items if isinstance(item, PronounItem)]
    # Where a set has the same sentence with "his" or "him", that says which of them "her" stands for.
    owning = {(before, after): form in POSSESSIVES for before, form, after in parts if form != "her"}

    def choice(item: Item) -> Choice:
        if isinstance(item, SentencePair):
            return _difference(item.text, item.bad)
        assert isinstance(item, PronounItem)
        before, form, after = _around(item)
        owns = owning.get((before, after), _seems_to_own(after)) if form == "her" else form in POSSESSIVES
        space = before[len(before.rstrip()) :]
        fillers = tuple(space + _cased(name, item.position in item.sentence_starts) for name in item.names)
        return Choice(before.rstrip(), fillers, "'s" * owns + after)

    return [choice(item) for item in items]


def _around(item: PronounItem) -> tuple[str, str, str]:
    start, end = item.spans[0]
    return item.text[:start], item.text[start:end].lower(), item.text[end:]


def _seems_to_own(after: str) -> bool:
    following = re.match(r"\s+[`\"“‘]*([\w-]+)", after)
    return following is not None and not AFTER_AN_OBJECT.fullmatch(following[1])


def _cased(name: str, opens_sentence: bool) -> str:
    if opens_sentence:
        return name[0].upper() + name[1:]
    return name[0].lower() + name[1:] if DETERMINERS.match(name) else name


def _difference(*sentences: str) -> Choice:
    good, bad = map(_PIECE.findall, sentences)
    start = _shared(good[:-1], bad[:-1])
    end = _shared(good[:start:-1], bad[:start:-1])
    fillers = tuple("".join(pieces[start : len(pieces) - end]) for pieces in (good, bad))
    return Choice("".join(good[:start]), fillers, "".join(good[len(good) - end :]))


def _shared(first: list[str], second: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))
