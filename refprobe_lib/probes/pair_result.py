"""What the pair probes found: outcomes, scores beside their floors, and what can be said of fine-tuning."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from refprobe_lib.outcomes import compare, scores

# Where only some documents have chains, `with_chains` is what the last two may be set beside.
SUBSETS = {
    "all": None,
    "with_chains": "coreferent >= 0",
    "non_coreferent": "coreferent == 0",
    "coreferent": "coreferent == 1",
}
# With fewer, a few events decide the score, and its interval cannot be trusted either.
LEAST_PAIRS, LEAST_DOCUMENTS = 50, 10
CHANCE = 0.5  # the macro F1 of guessing at the classes' true rates, which a constant stays under


@dataclass(frozen=True, repr=False)
class PairResult:
    corpus: str
    pairs: pd.DataFrame  # the sample, with each task's right answer and no text
    layer: Callable[
        [int], pd.DataFrame
    ]  # its probes' outcomes: a row per model, seed, task and labelled pair
    floors: pd.DataFrame  # the same for `constant` and `bag_of_words`
    models: list[str]  # pretrained and, if there is one, fine-tuned
    layers: list[int]
    fine_tunes: int
    counts: dict[str, int]  # of documents and pairs, before and after those left out
    skipped: dict[str, str]  # why a task was not probed
    provenance: list[dict[str, Any]]

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """Those of every layer. They are made only when asked for, since they can run to gigabytes."""
        return pd.concat(map(self.layer, self.layers), ignore_index=True)

    @property
    def predictions(self) -> pd.DataFrame:
        return self.outcomes

    @cached_property
    def last(self) -> pd.DataFrame:
        """The outcomes of the last layer, from which the classifier decides."""
        return self.layer(self.layers[-1])

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Every layer on all pairs. The last also on each subset, and less each floor."""
        tables = [scores(self.floors, SUBSETS)]
        for layer in self.layers:
            own, by = self.layer(layer), SUBSETS if layer == self.layers[-1] else None
            tables.append(scores(own, by))
            if self.fine_tunes:
                before, after = (own[own["model"] == name] for name in self.models)
                tables.append(_named(compare(after, before, by), "pretrained"))
            if self.fine_tunes == 1:  # the probes' seeds say nothing of the luck of fine-tuning
                tables[-1][["low", "high"]] = float("nan")
        for name, floor in self.floors.groupby("method"):
            for _, own in self.last.groupby("model"):
                tables.append(_named(compare(own, floor, SUBSETS), name))
        rows = pd.concat(tables, ignore_index=True)
        # Coreferent events nearly always match, so that subset tests nothing.
        return rows.query("subset != 'coreferent' or task.str.endswith('distance')").reset_index(drop=True)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """For each task and subset, whose last layer `beats_floors`, and the `verdict` on fine-tuning.

        `deciding` counts the pairs that a score rests on: for a match, those with the rarer answer.
        """
        rows = []
        last = self.scores.query(f"layer == {self.layers[-1]}")
        for (task, subset), own in last.groupby(["task", "subset"], sort=False):
            pairs = self.pairs.query(SUBSETS[subset] or "first >= 0").dropna(subset=task)
            if task.endswith("match"):
                pairs = pairs[pairs[task] == (pairs[task].mean() < 0.5)]
            enough = len(pairs) >= LEAST_PAIRS and pairs["document"].nunique() >= LEAST_DOCUMENTS
            beats = [
                stage
                for stage, name in zip(("pretrained", "fine-tuned"), self.models, strict=False)
                if enough and _beats_floors(own[own["model"] == name])
            ]
            change = own[own["metric"].str.endswith("_minus_pretrained")]
            rows.append(
                (self.corpus, task, subset, len(pairs), " and ".join(beats), _verdict(change, enough, beats))
            )
        return pd.DataFrame(rows, columns=["corpus", "task", "subset", "deciding", "beats_floors", "verdict"])

    def __repr__(self) -> str:
        return f"PairResult({self.corpus!r}, {len(self.pairs)} pairs, {list(self.floors['task'].unique())})"


def _named(differences: pd.DataFrame, rival: object) -> pd.DataFrame:
    return differences.assign(metric=differences["metric"] + f"_minus_{rival}")


def _better(differences: pd.DataFrame) -> pd.Series:
    return (differences["low"] > 0).where(
        differences["metric"].str.startswith("macro"), differences["high"] < 0
    )


def _beats_floors(own: pd.DataFrame) -> bool:
    gains = own[own["metric"].str.endswith(("_minus_constant", "_minus_bag_of_words"))]
    return bool(_better(gains).all() and (own.loc[own["metric"] == "macro_f1", "low"] > CHANCE).all())


def _verdict(change: pd.DataFrame, enough: bool, beats: list[str]) -> str:
    if not enough:
        return "can't tell: there are too few cases"
    if not beats:
        return "can't tell: no model beats the floors"
    if change["low"].isna().all():
        return "can't tell: it takes two fine-tunes"
    if not ((change["low"] > 0) | (change["high"] < 0)).all():
        return "no clear difference"
    return "better" if _better(change).all() else "worse"
