"""What can be said of a pair of events with no model: from its lemmas, or from a bag of its words."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import simplemma
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB

from refprobe_lib.corpora.document import Document
from refprobe_lib.corpora.events.pairs import MATCHES

SIDES = ("first", "second")


class LemmaRule(NamedTuple):
    """Links two events if their triggers have `share` of their words in common."""

    lemmas: bool  # or the words as they stand
    letters: int | None  # how many of each count
    share: float

    @classmethod
    def chosen_on(cls, dev: pd.DataFrame) -> LemmaRule:
        """The variant with the best pairwise F1, and of equals the plainest."""
        variants = list(map(cls._make, product((True, False), (None, 5, 4, 3), (1, 0.5, 0.25))))
        # Where words say nothing, linking every pair has the best F1, and takes no model either.
        variants.append(cls(False, None, 0))
        return max(variants, key=lambda rule: f1_score(dev["coreferent"], rule.links(dev), zero_division=0))

    def links(self, pairs: pd.DataFrame) -> np.ndarray:
        @cache
        def stems(trigger: str, language: str) -> set[str]:
            words = trigger.split()
            return {(_lemma(word, language) if self.lemmas else word)[: self.letters] for word in words}

        sides = (map(stems, pairs[f"{side}_trigger"], pairs["language"], strict=True) for side in SIDES)
        return np.array(list(map(_overlap, *sides, strict=True))) >= self.share

    def __str__(self) -> str:
        if not self.share:
            return "links every pair"
        letters = f"the first {self.letters} letters of " if self.letters else ""
        share = "all" if self.share == 1 else f"{self.share:.0%} of"
        return f"compares {letters}{share} the triggers' {'lemmas' if self.lemmas else 'words'}"


def word_overlap(pairs: pd.DataFrame) -> np.ndarray:
    """For each pair, the share of its two texts' distinct words that both have."""
    sides = ([set(_words(text)) for text in pairs[f"{side}_text"]] for side in SIDES)
    return np.array(list(map(_overlap, *sides, strict=True)))


def floor_answers(
    pairs: pd.DataFrame, documents: Mapping[str, Document], task: str, folds: Sequence[Sequence[np.ndarray]]
) -> dict[str, np.ndarray]:
    """Each floor's answers, where each fold's test pairs are answered from its train and dev pairs."""
    truth, size = pairs[task].to_numpy(), len(pairs)
    events = [(name, i) for side in SIDES for name, i in zip(pairs["document"], pairs[side], strict=True)]
    # The empty word is in every bag, so that texts with no words still give a vocabulary.
    bags = CountVectorizer(analyzer=lambda text: ["", *_words(text)], binary=True)
    words = bags.fit_transform([*pairs["first_text"], *pairs["second_text"]])
    # Scaled up, the overlap is hardly shrunk with the words.
    features = sparse.hstack([words[:size], words[size:], 100 * word_overlap(pairs)[:, None]], format="csr")

    def match(train: np.ndarray, dev: np.ndarray) -> np.ndarray:
        """Naive Bayes learns each event's own label. As many pairs as in training are said to match."""
        rows = {events[row]: row for row in [*train, *(train + size)]}
        labels = [getattr(documents[name].events[i], task.removesuffix("_match")) for name, i in rows]
        chances = MultinomialNB().fit(words[list(rows.values())], labels).predict_proba(words)
        agreement = (chances[:size] * chances[size:]).sum(1)
        return agreement >= np.quantile(agreement[dev], 1 - truth[train].mean())

    def distance(train: np.ndarray, dev: np.ndarray) -> np.ndarray:
        """Ridge regression on both texts' words and their overlap, with the penalty that suits dev."""
        fits = (Ridge(10.0**power).fit(features[train], truth[train]).predict(features) for power in range(5))
        return min(fits, key=lambda answers: np.square(answers - truth)[dev].sum())

    constant, bag = np.full((2, size), np.nan)
    for train, dev, test in folds:
        labelled = train[~np.isnan(truth[train])]
        constant[test] = truth[labelled].mean() >= 0.5 if task in MATCHES else truth[labelled].mean()
        bag[test] = (match if task in MATCHES else distance)(labelled, dev)[test]
    return {"constant": constant, "bag_of_words": bag}


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _overlap(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(len(first | second), 1)


def _lemma(word: str, language: str) -> str:
    with suppress(ValueError):  # a language that the lemmatiser lacks is left to the first letters
        return simplemma.lemmatize(word, language).casefold()
    return word
