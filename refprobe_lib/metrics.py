"""Each metric as a statistic of sums over datapoints, so that one routine can give any its interval."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from refprobe_lib.errors import RefprobeError


class Measure(NamedTuple):
    terms: Any  # [rows, terms], dense or sparse
    statistic: Callable[[np.ndarray], np.ndarray]  # from their sums [..., terms] to [...]
    bounds: tuple[float, float] = (0, 1)


def ratio(totals: Any, weights: Any = 1) -> Measure:
    terms = np.column_stack(np.broadcast_arrays(np.asarray(totals, float), np.asarray(weights, float)))
    is_share = ((terms[:, 0] >= 0) & (terms[:, 0] <= terms[:, 1])).all()
    return Measure(terms, lambda sums: sums[..., 0] / sums[..., 1], (0, 1) if is_share else (-np.inf, np.inf))


def _or_zero(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """0 where there is nothing to divide by, as in scikit-learn and the CoNLL scorer."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def _binary(said_share: float) -> Callable[[pd.DataFrame], Measure]:
    """Hits over a mix of the answers and the truths: precision at 1, recall at 0 and F1 halfway."""

    def measure(table: pd.DataFrame) -> Measure:
        said, true = table["answer"].to_numpy(float), table["truth"].to_numpy(float)
        terms = np.column_stack([said * true, said_share * said + (1 - said_share) * true])
        return Measure(terms, lambda sums: _or_zero(sums[..., 0], sums[..., 1]))

    return measure


def _over_classes(said_share: float) -> Callable[[pd.DataFrame], Measure]:
    """The same for each class, and then their mean."""

    def measure(table: pd.DataFrame) -> Measure:
        codes, classes = pd.factorize(np.concatenate([table["answer"], table["truth"]]))
        said, true = np.split(np.eye(len(classes))[codes], 2)
        terms = np.hstack([said * true, said_share * said + (1 - said_share) * true])
        return Measure(terms, lambda sums: np.nanmean(np.divide(*np.split(sums, 2, axis=-1)), axis=-1))

    return measure


def _rmse(table: pd.DataFrame) -> Measure:
    squares = ratio((table["answer"] - table["truth"]) ** 2)
    return Measure(squares.terms, lambda sums: np.sqrt(squares.statistic(sums)), (0, np.inf))


def _bias_ratio(table: pd.DataFrame) -> Measure:
    """GAP's: the F1 on feminine pronouns over the F1 on masculine ones."""
    f1 = _binary(0.5)(table)
    terms = np.hstack(
        [f1.terms * (table[["gender"]].to_numpy() == name) for name in ("feminine", "masculine")]
    )
    return Measure(terms, lambda sums: f1.statistic(sums[..., :2]) / f1.statistic(sums[..., 2:]), (0, np.inf))


METRICS: dict[str, Callable[[pd.DataFrame], Measure]] = {
    "accuracy": lambda table: ratio(table["correct"]),
    "precision": _binary(1),
    "recall": _binary(0),
    "f1": _binary(0.5),
    "macro_f1": _over_classes(0.5),
    "balanced_accuracy": _over_classes(0),
    "rmse": _rmse,
    "bias_ratio": _bias_ratio,
}


def measure(metric: str, table: pd.DataFrame) -> Measure:
    """A metric with no entry above is the sum of the column `total` over that of `weight`, or its mean."""
    try:
        return METRICS[metric](table) if metric in METRICS else ratio(table["total"], table.get("weight", 1))
    except KeyError as error:
        raise RefprobeError(f"These outcomes have no column {error}, which {metric} needs.") from None
