"""The entity task as arrays: each document's pronouns, their chains and their pairs."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from refprobe_lib.corpora.document import Document
from refprobe_lib.corpora.pronouns import pronouns

STOPS = (".", "!", "?")


@dataclass(frozen=True, repr=False)
class Pronouns:
    """An entry per pronoun of one document, in text order."""

    document: str
    group: str
    positions: np.ndarray
    sentences: np.ndarray  # the number of each one's sentence
    forms: np.ndarray
    persons: np.ndarray  # 0 is unknown
    agreement: np.ndarray  # a number that pronouns share if they share person, gender and number
    chains: np.ndarray  # numbered from 0

    @classmethod
    def of(cls, document: Document) -> Pronouns:
        """A pronoun that is marked as a mention of two chains has no one label, and is left out."""
        chains = defaultdict(set)
        for mention in document.mentions:
            if mention.end - mention.start == 1:
                chains[mention.start].add(mention.chain)
        kept = {i: pronoun for i, pronoun in pronouns(document).items() if len(chains[i]) == 1}
        positions = np.array(list(kept), dtype=np.int64)
        starts = document.sentence_starts or [i + 1 for i, word in enumerate(document.words) if word in STOPS]
        return cls(
            document.id,
            str(document.group),
            positions,
            sentences=np.searchsorted(starts, positions, side="right"),
            forms=np.array([pronoun.form for pronoun in kept.values()], dtype=str),
            persons=np.array([pronoun.person or 0 for pronoun in kept.values()], dtype=np.int64),
            # A pronoun of which nothing is known agrees with its own form alone.
            agreement=codes([str(p[1:]) if any(p[1:]) else p.form for p in kept.values()]),
            chains=codes([min(chains[i]) for i in kept]),
        )

    @property
    def usable(self) -> bool:
        """Whether some pair corefers and some pair does not."""
        return 1 < len(set(self.chains)) < len(self.chains)

    @property
    def forms_in_chains(self) -> np.ndarray:
        """A number that two pronouns share if they share both form and chain."""
        return codes(codes(self.forms) * len(self.chains) + self.chains)

    @property
    def difficulty(self) -> str:
        """Easy if the form tells the chain, and difficult if two chains share a form."""
        return "easy" if len(set(self.forms_in_chains)) == len(set(self.forms)) else "difficult"

    def negative_pairs(self, count: int, random: np.random.Generator) -> np.ndarray:
        """[2, count] pronouns of different chains, drawn evenly from all such pairs, with replacement."""
        sizes = np.bincount(self.chains)
        others = len(self.chains) - sizes[self.chains]
        first = random.choice(len(others), count, p=others / others.sum())
        # Count through the pronouns in order of chain, and jump over the first one's chain.
        rank, chain = random.integers(others[first]), self.chains[first]
        rank += sizes[chain] * (rank >= (np.cumsum(sizes) - sizes)[chain])
        return np.stack([first, np.argsort(self.chains, kind="stable")[rank]])

    def same_form_pairs(self, reach: int) -> np.ndarray:
        """[2, pairs] pronouns of one form that are at most `reach` words apart, the earlier one first."""
        ends = np.searchsorted(self.positions, self.positions + reach, side="right")
        later = [
            i + 1 + np.flatnonzero(self.forms[i + 1 : end] == self.forms[i]) for i, end in enumerate(ends)
        ]
        return np.stack([np.repeat(np.arange(len(later)), list(map(len, later))), np.concatenate(later)])


def codes(labels: np.ndarray | list[str]) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]
