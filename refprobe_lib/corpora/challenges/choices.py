"""An item as a gap in a text with two ways to fill it, which is what a language model can score."""

import re
from itertools import takewhile
from typing import NamedTuple

from refprobe_lib.corpora.challenges.items import Item, PronounItem, SentencePair

POSSESSIVES = {"my", "our", "your", "his", "hers", "its", "their", "theirs"}
# Before one of these, "her" owns nothing: "gave her a book", "asked her to stay".
AFTER_AN_OBJECT = re.compile(
    r"""an? | the | this | that | these | those | some | any | no | not | his | her | their | my | your | it | s?he
    | I | they | we | you | and | but | or | so | as | if | because | since | while | when | where | why | how | what
    | who | whether | until | to | for | with | without | from | about | of | in | into | on | at | by | after
    | before | over | up | down | out | off | away | through | during | again | well | there | was | is | had""",
    re.VERBOSE,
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


def choice_of(item: Item) -> Choice:
    """The fillers are candidates a and b, or what the good and the bad sentence do not share."""
    if isinstance(item, SentencePair):
        return _difference(item.text, item.bad)
    assert isinstance(item, PronounItem)
    start, end = item.spans[0]
    before, after = item.text[:start].rstrip(), item.text[end:]
    space = item.text[len(before) : start]
    fillers = tuple(space + _cased(name, item.position in item.sentence_starts) for name in item.names)
    return Choice(before, fillers, "'s" * is_possessive(item.text[start:end], after) + after)


def is_possessive(pronoun: str, after: str) -> bool:
    """Whether an English pronoun is one, going by the next word where the form does not say."""
    if pronoun.lower() != "her":
        return pronoun.lower() in POSSESSIVES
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
