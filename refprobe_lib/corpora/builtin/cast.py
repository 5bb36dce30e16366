"""The people, groups and things of one story, and the words for each."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from refprobe_lib.corpora.builtin import vocabulary
from refprobe_lib.corpora.document import Part

_CASES = ("they", "them", "their", "self")
_THIRD_PERSON = {
    "she": ("she", "her", "her", "herself"),
    "he": ("he", "him", "his", "himself"),
    "it": ("it", "it", "its", "itself"),
    "they": ("they", "them", "their", "themselves"),
}
# Of every five names, three are for training, one for dev and one for test.
_SHARES = {"train": (0, 1, 2), "dev": (3,), "test": (4,)}


class Dice:
    """Draws built on `random()` alone, the one method that Python promises not to change."""

    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed).random

    def chance(self, probability: float) -> bool:
        return self._random() < probability

    def pick[T](self, options: Sequence[T]) -> T:
        return options[int(self._random() * len(options))]

    def shuffled[T](self, options: Sequence[T]) -> list[T]:
        return sorted(options, key=lambda _: self._random())


@dataclass(frozen=True)
class Referent:
    chain: str
    pronoun: str  # she, he, it or they
    first: str
    later: tuple[str, ...]

    def pronoun_for(self, case: str) -> str:
        """The form for a case such as "their". First and second persons, such as "my", stand as they are."""
        return _THIRD_PERSON[self.pronoun][_CASES.index(case)] if case in _CASES else case


def indefinite(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def names_for(part: Part, names: list[str]) -> list[str]:
    return [name for i, name in enumerate(names) if i % 5 in _SHARES[part]]


def people(dice: Dice, part: Part, pronouns: list[str]) -> list[Referent]:
    surnames = dice.shuffled(names_for(part, vocabulary.SURNAMES))
    jobs = dice.shuffled(vocabulary.JOBS)
    given = {
        "she": dice.shuffled(names_for(part, vocabulary.WOMEN)),
        "he": dice.shuffled(names_for(part, vocabulary.MEN)),
    }
    cast = []
    for i, pronoun in enumerate(pronouns):
        name, surname, job = given[pronoun][i], surnames[i], jobs[i]
        later: tuple[str, ...]
        if i == 1 and dice.chance(0.3):
            first = dice.pick(vocabulary.UNNAMED_WOMEN if pronoun == "she" else vocabulary.UNNAMED_MEN)
            later = (f"the {first.split()[-1]}",)
        else:
            short = dice.pick([name, surname, f"{'Ms' if pronoun == 'she' else 'Mr'} {surname}"])
            first, later = f"{name} {surname}", (short,)
            if dice.chance(0.6):
                first, later = f"{dice.pick(['the', 'local'])} {job} {first}", (short, short, f"the {job}")
        cast.append(Referent(f"person{i}", pronoun, first, later))
    return cast


def groups(dice: Dice, town: str) -> list[Referent]:
    crowd, body = dice.pick(vocabulary.CROWDS), dice.pick(vocabulary.BODIES)
    some = dice.pick(["several", "local", "a group of", "twenty"])
    return [
        Referent("crowd", "they", f"{some} {crowd}", (f"the {crowd}",)),
        Referent("body", "they" if dice.chance(0.75) else "it", f"the {town} {body}", (f"the {body}",)),
    ]


def things(dice: Dice, nouns: list[str], count: int) -> list[Referent]:
    return [Referent(noun, "it", indefinite(noun), (f"the {noun}",)) for noun in dice.shuffled(nouns)[:count]]
