"""From where each method points to its outcomes, and the rules that every pronoun probe stands beside."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from torch import Tensor

from refprobe_lib import outcomes
from refprobe_lib.corpora.antecedents import NOWHERE, WINDOW, closest_mention, same_agreement, same_form
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.splits import folds
from refprobe_lib.errors import RefprobeError
from refprobe_lib.probes.antecedent_cases import describe_datapoints
from refprobe_lib.probes.antecedent_task import Task

RULES = ("closest_mention", "same_form", "same_agreement")


class Pointed(NamedTuple):
    """One trained probe's scores [datapoints, window] on its fold."""

    dev: Task
    test: Task
    on_dev: Tensor
    on_test: Tensor


@dataclass(frozen=True, repr=False)
class AntecedentResult:
    method: str  # the one that the result stands for
    predictions: pd.DataFrame  # outcomes of that method and of its baselines
    history: pd.DataFrame  # dev accuracy by fold, seed and epoch
    probes: dict[tuple[int, int], Any]  # by fold and seed
    pointed: dict[tuple[int, int], Pointed] = field(default_factory=dict, kw_only=True)

    @property
    def probe(self) -> Any:
        """The first fold's probe with the first seed."""
        if not self.probes:
            raise RefprobeError(f"{self.method} has no probe that can point by itself.")
        return next(iter(self.probes.values()))

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        return self.predictions[self.predictions["method"] == self.method]

    @cached_property
    def scores(self) -> pd.DataFrame:
        return outcomes.scores(self.predictions)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(\n{self.scores[['method', 'value', 'low', 'high', 'n']].round(3)})"


def history_table(runs: Iterable[tuple[int, int | None, Iterable[float]]]) -> pd.DataFrame:
    """From each fold, seed and list of dev accuracies."""
    rows = [(fold, seed, *epoch) for fold, seed, scores in runs for epoch in enumerate(scores, 1)]
    return pd.DataFrame(rows, columns=["fold", "seed", "epoch", "dev_accuracy"])


def rule_distances(corpus: Corpus, task: Task, method: str) -> np.ndarray:
    """How far back a rule points for each datapoint. 0 is no answer."""
    rule: Any = {
        "closest_mention": closest_mention,
        "same_form": partial(same_form, window=task.window),
        "same_agreement": partial(same_agreement, window=task.window),
    }[method]
    words = np.concatenate([rule(corpus.documents[i], places.tolist()) for i, places in task.by_document()])
    return np.where(words == NOWHERE, 0, task.positions - words)


def rule_outcomes(corpus: Corpus, split: str, task: Task) -> pd.DataFrame:
    return pd.concat(
        [pointing_outcomes(corpus, split, task, rule_distances(corpus, task, rule), rule) for rule in RULES],
        ignore_index=True,
    )


def blind_guess(corpus: Corpus, split: str | None = None, window: int = WINDOW) -> pd.DataFrame:
    """The outcomes of picking any word of the window, which show what comes by chance."""
    task = Task.of(corpus, window).within([i for fold in folds(corpus, split) for i in fold.test])
    distances = np.random.default_rng(0).integers(1, task.positions.clip(max=window), endpoint=True)
    return pointing_outcomes(corpus, split or corpus.default_split, task, distances, "blind_guess")


def pointing_outcomes(
    corpus: Corpus,
    split: str,
    task: Task,
    distances: np.ndarray,
    method: str,
    model: str | None = None,
    layer: int | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """A row per datapoint, given how far back `method` points for each. A distance of 0 is no answer."""
    points = describe_datapoints(corpus, task.window).drop(columns=["gold_distances", "part"])
    tested = [corpus.documents[i].id for i in np.unique(task.documents)]
    points = points[points["document"].isin(tested)].reset_index(drop=True)
    labels = {"corpus": corpus.name, "model": model, "layer": layer, "task": "antecedent", "method": method}
    labels |= {"split": split, "seed": seed, "metric": "accuracy"}
    answers = {
        "predicted": np.where(distances > 0, task.positions - distances, NOWHERE),
        "correct": task.is_gold(distances),
    }
    table = pd.DataFrame(labels | answers).astype({"model": "str", "layer": "Int64", "seed": "Int64"})
    return pd.concat([table, points], axis=1)
