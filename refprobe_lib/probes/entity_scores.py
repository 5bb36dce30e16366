"""From each method's vectors to its outcomes. Every score is a ratio of two sums over documents."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from refprobe_lib.probes import cosines
from refprobe_lib.probes.entity_task import Pronouns, codes

BIN = 20  # words
REACH = 400  # the farthest that the two pronouns of a listed pair lie apart
PERSONS = {1: "first and second person", 2: "first and second person", 3: "third person"}
# What two pairs must share, beside their document, to be compared.
HELD_EQUAL = {"auc": ["pronoun", "bin", "sentence_ends"], "loose_auc": ["pronoun", "bin"]}
PLACE = ["document", "group"]

Labels = dict[str, Any]


class Tables:
    """The rows of each method that has been added, on the same test documents."""

    def __init__(self, test: list[Pronouns]) -> None:
        self._test = test
        self._listed = [pronouns.same_form_pairs(REACH) for pronouns in test]
        self._pronouns = pd.concat(map(_describe_pronouns, test), ignore_index=True)
        self._pairs = pd.concat(map(_describe_pairs, test, self._listed, strict=True), ignore_index=True)
        self._documents = self._pronouns[PLACE].drop_duplicates()
        self.terms: list[pd.DataFrame] = []
        self.predictions: list[pd.DataFrame] = []
        self.pairs: list[pd.DataFrame] = []

    def add(self, labels: Labels, vectors: Iterable[Tensor]) -> None:
        """A method that gives each pronoun a vector."""
        silhouettes, likeness, sums = [], [], []
        for pronouns, listed, own in zip(self._test, self._listed, vectors, strict=True):
            units = cosines.unit_vectors(own)
            silhouettes.append(cosines.silhouettes(units, pronouns.chains))
            likeness.append(cosines.of_pairs(units, listed))
            sums += _cosine_sums(units, pronouns)
        self._add_silhouettes(labels, np.concatenate(silhouettes))
        self._add_aucs(labels, cosine := np.concatenate(likeness))
        self.terms.append(pd.DataFrame(sums).assign(**labels, metric="mean_cosine"))
        self.pairs.append(self._pairs.assign(**labels, metric="mean_cosine", cosine=cosine, total=cosine))

    def add_floor(self, labels: Labels, vectors: Iterable[Tensor]) -> None:
        """One whose vectors are the same for one form, so that it has silhouettes and nothing else."""
        each = zip(self._test, map(cosines.unit_vectors, vectors), strict=True)
        self._add_silhouettes(labels, np.concatenate([cosines.silhouettes(u, p.chains) for p, u in each]))

    def add_pair_floor(self, labels: Labels, column: str) -> None:
        """One that bets on the pair with the smaller value in `column`."""
        self._add_aucs(labels, -self._pairs[column].to_numpy())

    def _add_silhouettes(self, labels: Labels, silhouettes: np.ndarray) -> None:
        rows = self._pronouns.assign(silhouette=silhouettes)
        self.predictions.append(rows.assign(**labels))
        for subset in ("all", rows["difficulty"], rows["person"].map(PERSONS)):
            means = rows.assign(subset=subset).groupby([*PLACE, "subset"], sort=False)["silhouette"].mean()
            self.terms.append(
                means.reset_index(name="total").assign(weight=1.0, metric="silhouette", **labels)
            )

    def _add_aucs(self, labels: Labels, likeness: np.ndarray) -> None:
        for metric, equal in HELD_EQUAL.items():
            strata = auc_terms(self._pairs, likeness, equal)
            # A document with nothing to compare keeps a row, so that all methods have the same documents.
            rows = pd.concat([self._documents.assign(total=0.0, weight=0.0, person=0), strata])
            for subset in ("all", rows["person"].map(PERSONS)):
                sums = rows.assign(subset=subset).groupby([*PLACE, "subset"], sort=False)[["total", "weight"]]
                self.terms.append(sums.sum().reset_index().assign(metric=metric, **labels))


def auc_terms(pairs: pd.DataFrame, likeness: np.ndarray, equal: list[str]) -> pd.DataFrame:
    """How often a coreferring pair is more alike than another that shares its document and all of `equal`.

    Each such stratum has a row. It counts by pq / (p + q) for its p and q pairs of the two kinds (van
    Elteren's weights), so that one large stratum cannot outvote the rest.
    """
    stratum = pairs.groupby(["document", *equal], sort=False).ngroup().to_numpy()
    ranks, corefer = pd.Series(likeness).groupby(stratum).rank().to_numpy(), pairs["corefer"].to_numpy(bool)
    size, p = np.bincount(stratum), np.bincount(stratum, corefer)
    wins = np.bincount(stratum, ranks * corefer) - p * (p + 1) / 2  # Mann and Whitney's U
    strata = pairs[[*PLACE, "person"]].iloc[np.unique(stratum, return_index=True)[1]]
    return strata.assign(total=wins / size, weight=p * (size - p) / size)


def _describe_pronouns(pronouns: Pronouns) -> pd.DataFrame:
    each = {"position": pronouns.positions, "pronoun": pronouns.forms, "person": pronouns.persons}
    return pd.DataFrame(
        _place(pronouns) | each | {"chain": pronouns.chains, "difficulty": pronouns.difficulty}
    )


def _describe_pairs(pronouns: Pronouns, listed: np.ndarray) -> pd.DataFrame:
    first, second = listed
    distance = pronouns.positions[second] - pronouns.positions[first]
    return pd.DataFrame(
        _place(pronouns)
        | {
            "position": pronouns.positions[second],
            "pronoun": pronouns.forms[second],
            "person": pronouns.persons[second],
            "distance": distance,
            "bin": (distance + BIN - 1) // BIN * BIN,  # named by its far end: 1 to 20 words is 20
            "sentence_ends": pronouns.sentences[second] - pronouns.sentences[first],
            "corefer": pronouns.chains[first] == pronouns.chains[second],
        }
    )


def _cosine_sums(units: Tensor, pronouns: Pronouns) -> list[Labels]:
    """Appendix B's, over all pairs at any distance."""
    in_chain, in_form, in_both = (
        np.array([float(term) for term in cosines.within_groups(units, groups)])
        for groups in (pronouns.chains, codes(pronouns.forms), pronouns.forms_in_chains)
    )
    return [
        _place(pronouns) | {"subset": subset, "total": total, "weight": weight}
        for subset, (total, weight) in {
            "same chain": in_chain,
            "same form, other chain": in_form - in_both,
        }.items()
    ]


def _place(pronouns: Pronouns) -> Labels:
    return {"document": pronouns.document, "group": pronouns.group}
