"""Macro F1 and RMSE of the pair probes, with paired differences."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from refprobe_lib.corpora.events.pairs import MATCHES
from refprobe_lib.intervals import Estimate, bootstrap
from refprobe_lib.probes.pair_grid import macro_f1


def task_scores(
    pairs: pd.DataFrame,
    task: str,
    answers: np.ndarray,
    constant: np.ndarray,
    models: list[str],
    layers: list[int],
) -> pd.DataFrame:
    """Rows for results.csv from `answers` [models, seeds, layers, pairs]. A score is the mean over seeds."""
    metric = "macro_f1" if task in MATCHES else "rmse"
    rows = []
    for subset, chosen in subsets(pairs, task):
        truth, documents = pairs[task].to_numpy()[chosen], pd.factorize(pairs["document"][chosen])[0]
        floor = constant[None, chosen]
        found: list[Any] = [(None, None, "constant", metric, [floor])]
        for i, layer in enumerate(layers):
            own = dict(zip(models, answers[:, :, i][..., chosen], strict=True))
            entries = [(model, metric, [said]) for model, said in own.items()]
            entries += [(model, f"{metric}_minus_constant", [said, floor]) for model, said in own.items()]
            entries += [
                (model, f"{metric}_minus_pretrained", [own[model], own[models[0]]]) for model in models[1:]
            ]
            found += [(model, layer, "probe", name, systems) for model, name, systems in entries]
        rows += [
            (model, layer, task, method, subset, name, *estimate(metric, systems, truth, documents))
            for model, layer, method, name, systems in found
        ]
    return pd.DataFrame(
        rows, columns=["model", "layer", "task", "method", "subset", "metric", *Estimate._fields]
    )


def subsets(pairs: pd.DataFrame, task: str) -> Iterator[tuple[str, np.ndarray]]:
    """The named sets of pairs on which a task is scored. Coreferent events nearly always match."""
    wanted = {"all": True, "non_coreferent": pairs["coreferent"] == 0}
    if task not in MATCHES:
        wanted["coreferent"] = pairs["coreferent"] == 1
    for name, inside in wanted.items():
        if (chosen := (pairs[task].notna() & inside).to_numpy()).any():
            yield name, chosen


def estimate(metric: str, systems: list[np.ndarray], truth: np.ndarray, documents: np.ndarray) -> Estimate:
    """The score of one system's answers [seeds, pairs], or the first system's score less the second's."""
    answers = np.concatenate(systems)
    if metric == "rmse":
        terms = [(answers - truth) ** 2, np.ones_like(answers)]
    else:
        terms = [(answers == said) & (truth == true) for said, true in [(1, 1), (1, 0), (0, 1), (0, 0)]]

    def statistic(*columns: np.ndarray) -> np.ndarray:
        sums: Any = np.reshape(columns, (len(terms), len(answers), -1))
        scores = np.sqrt(sums[0] / sums[1]) if metric == "rmse" else np.asarray(macro_f1(*sums))
        first, second = np.split(scores, [len(systems[0])])
        return first.mean(0) - (second.mean(0) if len(second) else 0)

    return bootstrap(np.concatenate(terms).T, documents, statistic)
