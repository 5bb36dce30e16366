"""Passages that differ in one thing about a distractor, cast from the built-in corpus's vocabulary.

    That morning, the girl carried a lamp, and the nun carried a vase. The lamp slipped from her hands.

Who carried what says who "her" is. Each cast plays both ways round, so no noun is right more than another.
"""

from itertools import product
from typing import NamedTuple

from refprobe_lib.corpora.builtin.vocabulary import DAYS, OBJECTS, SITES
from refprobe_lib.corpora.document import Document
from refprobe_lib.corpora.passages import passage

BASE = "look-alike distractor"  # of the same gender and number, and mentioned last
CONDITIONS = (BASE, "other gender", "other number", "far away", "referent last")
PEOPLE = [  # a woman, a man, and the two plurals
    ("woman", "man", "women", "men"),
    ("waitress", "waiter", "waitresses", "waiters"),
    ("girl", "boy", "girls", "boys"),
    ("businesswoman", "businessman", "businesswomen", "businessmen"),
    ("nun", "monk", "nuns", "monks"),
    ("aunt", "uncle", "aunts", "uncles"),
    ("lady", "gentleman", "ladies", "gentlemen"),
]
NAMING = " It had been dropped by the"  # fits a singular and a plural alike
MOST_CASTS = len(PEOPLE) * (len(PEOPLE) - 1)  # each two nouns, in each gender


class MinimalPair(NamedTuple):
    cast: int  # passages of one cast are not independent
    item: str  # the same in every condition
    condition: str
    document: Document  # with the chains "referent" and "distractor". The last mention is the pronoun.
    referent: str
    distractor: str


def minimal_pairs(casts: int = MOST_CASTS) -> list[MinimalPair]:
    """Two passages in each condition for each of up to 42 casts."""
    made = []
    couples = [(i, (i + gap) % len(PEOPLE)) for gap in (1, 2, 3) for i in range(len(PEOPLE))]
    for cast, (couple, gender) in enumerate(list(product(couples, (0, 1)))[:casts]):
        things = [OBJECTS[(cast + offset) % len(OBJECTS)] for offset in (0, 1 + cast % 5)]
        filler = (
            f"It had been raining since {DAYS[cast % len(DAYS)]}, and the steps outside the "
            f"{SITES[cast % len(SITES)]} were still very wet. A bus went past. "
        )
        for way, condition in product((0, 1), CONDITIONS):
            column = {"other gender": 1 - gender, "other number": gender + 2}.get(condition, gender)
            referent, distractor = PEOPLE[couple[way]][gender], PEOPLE[couple[1 - way]][column]
            clauses = [
                f"[the {referent}|referent] carried a {things[way]}",
                f"[the {distractor}|distractor] carried a {things[1 - way]}",
            ]
            first, second = reversed(clauses) if condition == "referent last" else clauses
            text = (
                f"That morning, {first}, and {second}. {filler * (condition == 'far away')}"
                f"The {things[way]} slipped from [{('her', 'his')[gender]}|referent] hands."
            )
            document = passage(text, f"{cast} {way} {condition}", "en")
            made.append(MinimalPair(cast, f"{cast} {way}", condition, document, referent, distractor))
    return made
