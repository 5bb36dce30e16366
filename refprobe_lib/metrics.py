"""Each metric as a statistic of sums over datapoints, so that one routine can give any its interval."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from refprobe_lib.errors import RefprobeError

MOST_LEVELS = 2048  # of a score, beyond which average precision pools neighbours
CHAIN_METRICS = ("muc", "b_cubed", "ceaf_e")
CHAIN_TERMS = ("recalled", "true", "right", "found")  # recall's fraction, and then precision's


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


def _average_precision(table: pd.DataFrame) -> Measure:
    """The mean, over the true rows, of the precision among the rows whose `score` is as high as theirs."""
    score, true = table["score"].to_numpy(float), table["truth"].to_numpy(bool)
    levels = np.unique(score[true])
    levels = levels[:: len(levels) // MOST_LEVELS + 1]
    rank, size = len(levels) - np.searchsorted(levels, score, "right"), len(levels) + 1
    terms = sparse.csr_array(
        (np.ones(len(true)), (range(len(true)), rank + size * true)), (len(true), 2 * size)
    )

    def statistic(sums: np.ndarray) -> np.ndarray:
        wrong, right = np.split(sums, 2, axis=-1)
        precision = _or_zero(right.cumsum(-1), (right + wrong).cumsum(-1))
        return _or_zero((right * precision).sum(-1), right.sum(-1))

    return Measure(terms, statistic)


def _chain_f1(*names: str) -> Callable[[pd.DataFrame], Measure]:
    """The mean F1 of these chain metrics, from each document's columns such as `muc_recalled`."""

    def statistic(sums: np.ndarray) -> np.ndarray:
        recall, precision = (_or_zero(sums[..., i::4], sums[..., i + 1 :: 4]) for i in (0, 2))
        return _or_zero(2 * recall * precision, recall + precision).mean(-1)

    columns = [f"{name}_{term}" for name in names for term in CHAIN_TERMS]
    return lambda table: Measure(table[columns].to_numpy(float), statistic)


METRICS: dict[str, Callable[[pd.DataFrame], Measure]] = {
    "accuracy": lambda table: ratio(table["correct"]),
    "precision": _binary(1),
    "recall": _binary(0),
    "f1": _binary(0.5),
    "macro_f1": _over_classes(0.5),
    "balanced_accuracy": _over_classes(0),
    "rmse": _rmse,
    "bias_ratio": _bias_ratio,
    "average_precision": _average_precision,
    **{f"{name}_f1": _chain_f1(name) for name in CHAIN_METRICS},
    "conll_f1": _chain_f1(*CHAIN_METRICS),
}


def measure(metric: str, table: pd.DataFrame) -> Measure:
    """A metric with no entry above is the sum of the column `total` over that of `weight`, or its mean."""
    try:
        return METRICS[metric](table) if metric in METRICS else ratio(table["total"], table.get("weight", 1))
    except KeyError as error:
        raise RefprobeError(f"These outcomes have no column {error}, which {metric} needs.") from None
