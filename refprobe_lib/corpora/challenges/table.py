"""A user's challenge set: a table with a row per item, as CSV, TSV or xlsx."""

import re
from collections.abc import Iterator
from pathlib import Path

from refprobe_lib.corpora.challenges.items import PronounItem, Span, pronoun_item
from refprobe_lib.corpora.lines import fault
from refprobe_lib.corpora.tables import BLANKS, Layout, whole
from refprobe_lib.errors import RefprobeError

SOUGHT = {"pronoun": "the pronoun", "a": "candidate a", "b": "candidate b"}
LAYOUT = Layout("A challenge set", ("text", *SOUGHT, "answer"), optional=("group", "kind", "stereotype"))
# Either half of the header is enough to tell it from an event table, so that it can be told what it lacks.
_HALVES = [Layout(LAYOUT.name, half, ()) for half in (("text", "pronoun"), ("a", "b", "answer"))]


def recognises(path: Path, head: str) -> bool:
    return any(half.is_in(path, head) for half in _HALVES)


def read(path: Path) -> Iterator[PronounItem]:
    for line, record in LAYOUT.records(path):
        try:
            item = item_of(f"line {line}", record)
        except RefprobeError as error:
            raise fault(path, line, str(error)) from None
        yield item


def item_of(id: str, record: dict[str, str]) -> PronounItem:
    """The item of one row, given its cells by column."""
    sought = {column: record[column].strip("[]") for column in SOUGHT}
    if " " in sought["pronoun"]:
        raise RefprobeError(f"the pronoun is {sought['pronoun']!r}. Give one word.")
    if len({_folded(words) for words in sought.values()}) < len(sought):
        raise RefprobeError("the pronoun, a and b must all differ. Add the words that tell them apart.")
    text, marks = _unmarked(record["text"], list(sought.values()))
    spans = [_find(text, marks, words, SOUGHT[column]) for column, words in sought.items()]
    labels = {column: whole(record.get(column, "")) for column in LAYOUT.optional}
    group, kind, stereotype = ("" if label.casefold() in BLANKS else label for label in labels.values())
    if stereotype.casefold() not in ("", "pro", "anti"):
        raise RefprobeError(f"the stereotype is {stereotype!r}. Write pro or anti, or leave it blank.")
    answer = _answer(record["answer"], sought["a"], sought["b"])
    return pronoun_item(
        id, text, spans, answer, group=group.casefold(), kind=kind, stereotype=stereotype.casefold()
    )


def _folded(words: str) -> str:
    return words.casefold().replace("’", "'").rstrip(".")


def _answer(answer: str, a: str, b: str) -> int:
    meant = {i for i, names in enumerate([("a", a), ("b", b)]) if _folded(answer) in map(_folded, names)}
    if len(meant) > 1:
        raise RefprobeError(f"the answer {answer!r} could mean either candidate. Rename the candidate.")
    if not meant:
        raise RefprobeError(f"the answer {answer!r} is neither a ({a!r}) nor b ({b!r}). Write one of those.")
    return meant.pop()


def _occurrences(text: str, words: str) -> list[Span]:
    pattern = re.sub("['’]", "['’]", re.escape(words))
    return [match.span() for match in re.finditer(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE) if words]


def _overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def _unmarked(text: str, sought: list[str]) -> tuple[str, list[Span]]:
    """The text less the brackets that mark some of `sought`, and their places. Others, as in [sic], stay."""
    opened, pairs = [], []
    for bracket in re.finditer(r"[\[\]]", text):
        if bracket[0] == "[":
            opened.append(bracket.start())
        elif opened:
            pairs.append((opened.pop(), bracket.start()))
    bare, places = _without(text, pairs)
    found = [span for words in sought for span in _occurrences(bare, words)]
    marking = (any(_overlap(place, span) for span in found) for place in places)
    return _without(text, [pair for pair, marks in zip(pairs, marking, strict=True) if marks])


def _without(text: str, pairs: list[Span]) -> tuple[str, list[Span]]:
    gone = {place for pair in pairs for place in pair}
    left = "".join(character for place, character in enumerate(text) if place not in gone)
    return left, [(a - sum(g < a for g in gone), b - sum(g < b for g in gone)) for a, b in pairs]


def _find(text: str, marks: list[Span], words: str, what: str) -> Span:
    if not (found := _occurrences(text, words)):
        raise RefprobeError(f"{what}, {words!r}, is not in the text. Spell it as the text does.")
    exact = [span for span in found if span in marks]
    meant = exact or [span for span in found if any(_overlap(span, mark) for mark in marks)] or found
    if len(meant) > 1:
        raise RefprobeError(
            f"{what}, {words!r}, occurs {len(found)} times in the text. "
            f"Put brackets around the one that is meant, and no other: [{words}]."
        )
    return meant[0]
