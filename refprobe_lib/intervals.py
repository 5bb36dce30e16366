"""95% intervals from a bootstrap over documents, since a document's datapoints are not independent."""

import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

RESAMPLES = 1000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    n: int


@lru_cache(maxsize=16)
def _draws(documents: int) -> np.ndarray:
    """How often each resample draws each document."""
    counts = np.random.default_rng(0).multinomial(documents, np.full(documents, 1 / documents), RESAMPLES)
    return counts.astype(float)


def bootstrap(terms: ArrayLike, documents: ArrayLike, statistic: Callable[..., np.ndarray]) -> Estimate:
    """Estimate a statistic of column sums.

    `terms` has a row per datapoint. `statistic` gets one array of sums per column. For a paired
    comparison, give the columns of both systems and return the difference. One document gives no interval.
    """
    codes, names = pd.factorize(np.asarray(documents), sort=True)
    if not len(codes):
        return Estimate(np.nan, np.nan, np.nan, 0)
    columns = np.asarray(terms, dtype=float).reshape(len(codes), -1).T
    sums = np.stack([np.bincount(codes, column) for column in columns])
    # A resample may lack a rare class. Its statistic is then undefined, and it is left out.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        value = statistic(*sums.sum(axis=1, keepdims=True))[0]
        low, high = np.nanpercentile(statistic(*(sums @ _draws(len(names)).T)), [2.5, 97.5])
    if len(names) < 2:
        low = high = np.nan
    return Estimate(float(value), float(low), float(high), len(codes))


def mean(values: ArrayLike, documents: ArrayLike) -> Estimate:
    """The mean over datapoints. For a paired comparison, pass the differences."""
    values = np.asarray(values, dtype=float)
    return bootstrap(np.column_stack([values, np.ones_like(values)]), documents, np.divide)


def means(table: pd.DataFrame, column: str, by: list[str]) -> pd.DataFrame:
    """A tidy table of `column`'s mean in each group, with `value`, `low`, `high` and `n`.

    `table` needs a `document` column. Where it has a `seed` column, it holds each datapoint once per
    seed: the mean is then over seeds too, and `n` is the count of datapoints per seed.
    """
    rows = []
    for names, group in table[list({*by, column, "document", "seed"} & set(table))].groupby(
        by, observed=True, sort=False, dropna=False
    ):
        estimate = mean(group[column], pd.factorize(group["document"], sort=True)[0])
        seeds = group["seed"].nunique(dropna=False) if "seed" in group else 1
        rows.append((*names, *estimate._replace(n=round(estimate.n / seeds))))
    return pd.DataFrame(rows, columns=[*by, *Estimate._fields])
