"""95% intervals that cover the choice of test data and the luck of training.

The first comes from a jackknife over groups of documents, and the second from the spread over seeds.
Student's t, with Satterthwaite's degrees of freedom, widens the interval where either rests on few cases.
"""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from refprobe_lib.metrics import Measure, ratio

FEWEST_GROUPS = 5


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    n: int
    spread: float = 0.0  # the standard deviation of the value over seeds


class Rows(NamedTuple):
    """For each row of a measure's terms, its group and its seed, which is blank if nothing was trained."""

    groups: pd.Series
    seeds: pd.Series

    @classmethod
    def of(cls, table: pd.DataFrame) -> Rows:
        groups = table["group"].fillna(table["document"]) if "group" in table else table["document"]
        return cls(groups, table["seed"] if "seed" in table else pd.Series(np.nan, table.index))


def estimate(*systems: tuple[Measure, Rows]) -> Estimate:
    """One system's score, as its mean over seeds, or the first one's less the second's."""
    names = pd.Index(pd.concat([rows.groups for _, rows in systems]).unique())
    if names.empty:
        return Estimate(np.nan, np.nan, np.nan, 0)
    # Without one group, a rare class or a subset may be empty. The statistic is then undefined.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        whole, without = zip(*(_jackknife(*system, names) for system in systems), strict=True)
        value = sum(sign * np.nanmean(scores) for sign, scores in zip((1, -1), whole, strict=False))
        margin = _margin(whole, without, systems[0][1].groups.value_counts().to_numpy())
    one_seed = any(rows.seeds.nunique() == 1 for _, rows in systems)
    if len(names) < FEWEST_GROUPS or (one_seed and len(systems) > 1):
        margin = np.nan
    least, most = zip(*(measure.bounds for measure, _ in systems), strict=True)
    low, high = np.clip([value - margin, value + margin], least[0] - sum(most[1:]), most[0] - sum(least[1:]))
    spread = np.sqrt(sum(scores.var(ddof=1) for scores in whole if len(scores) > 1))
    n = round(len(systems[0][1].groups) / len(whole[0]))
    return Estimate(float(value), float(low), float(high), n, float(spread))


def _jackknife(measure: Measure, rows: Rows, names: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """The score of each seed [seeds], and the same without each group in turn [seeds, groups]."""
    seeds, found = pd.factorize(rows.seeds, use_na_sentinel=False)
    cells = seeds * len(names) + names.get_indexer(rows.groups)
    shape = len(found) * len(names), len(cells)
    sums = sparse.csr_array((np.ones(len(cells)), (cells, np.arange(len(cells)))), shape) @ measure.terms
    sums = (sums.toarray() if sparse.issparse(sums) else sums).reshape(len(found), len(names), -1)
    totals = sums.sum(1)
    return measure.statistic(totals), measure.statistic(totals[:, None] - sums)


def _margin(whole: Sequence[np.ndarray], without: Sequence[np.ndarray], sizes: np.ndarray) -> float:
    def variance(left_out: np.ndarray) -> np.ndarray:
        return (left_out.shape[-1] - 1) * left_out.var(-1)

    paired = sum(sign * np.nanmean(scores, 0) for sign, scores in zip((1, -1), without, strict=False))
    total = variance(np.asarray(paired))
    # Groups of unequal size count as fewer (Kish).
    unsteadiness = total**2 / max(sizes.sum() ** 2 / (sizes**2).sum() - 1, 1)
    for scores, left_out in zip(whole, without, strict=True):
        if (seeds := len(scores)) > 1:
            between = np.nanvar(scores, ddof=1) / seeds
            # Seeds also differ group by group, and the jackknife has counted that already.
            counted = np.nanmean(variance(left_out - np.nanmean(left_out, 0))) / (seeds - 1)
            total += max(between - counted, 0)
            unsteadiness += max(between - counted, 0) ** 2 / (seeds - 1)
    return float(special.stdtrit(total**2 / unsteadiness, 0.975) * np.sqrt(total)) if total != 0 else 0.0


def means(table: pd.DataFrame, column: str, by: list[str]) -> pd.DataFrame:
    """`column`'s mean for each value of `by`, in any table with a `document` and, if wanted, a `seed`."""
    rows = [
        (*names, *estimate((ratio(part[column]), Rows.of(part))))
        for names, part in table.groupby(by, observed=True, sort=False, dropna=False)
    ]
    return pd.DataFrame(rows, columns=[*by, *Estimate._fields])
