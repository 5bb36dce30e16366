"""Scores, subsets and comparisons, written once over the table that every probe, rule and floor gives.

Outcomes have a row per test datapoint, method and seed, or per document's sums. Their columns are:

    corpus, model, layer, task, method, split    what was run; `model` is blank for a method with no model
    seed                                         blank where nothing random was trained
    document, position                           the datapoint
    group                                        what it is resampled with, by default its document
    metric, subset                               by default `accuracy` and `all`; each is scored apart
    correct | answer, truth | total, weight      what the metric reads (see `metrics`)
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from refprobe_lib.errors import RefprobeError
from refprobe_lib.intervals import Estimate, Rows, estimate
from refprobe_lib.metrics import Measure, measure

RUN = ["corpus", "model", "layer", "method", "split"]
KIND = ["task", "subset", "metric"]
LABELS = ["corpus", "model", "layer", "task", "method", "split", "subset", "metric"]

# Columns, or subsets by name, each a query such as "person == 3" or None for all rows.
By = str | Sequence[str] | Mapping[str, str | None] | None


def outcomes_of(source: Any) -> pd.DataFrame:
    """A result stands for its trained method, and a list for all its items."""
    if isinstance(source, list | tuple) and source:
        return pd.concat(map(outcomes_of, source), ignore_index=True)
    table = source if isinstance(source, pd.DataFrame) else getattr(source, "outcomes", None)
    if table is None or "document" not in table:
        raise RefprobeError(
            f"This {type(source).__name__} holds no outcomes. Give a result, or rows of its `predictions`."
        )
    defaults = dict.fromkeys(LABELS) | {"subset": "all", "metric": "accuracy"}
    return table.assign(**{name: value for name, value in defaults.items() if name not in table})


def scores(source: Any, by: By = None, metric: str | None = None) -> pd.DataFrame:
    """Each method's score with its interval, as rows for results.csv. A seeded method's is its mean."""
    table, columns = _divided(outcomes_of(source), by, metric)
    return _table(
        [(labels, estimate(_system(part))) for labels, part in _parts(table, LABELS + columns)], columns
    )


def compare(a: Any, b: Any, by: By = None, metric: str | None = None) -> pd.DataFrame:
    """The score of `a` less that of `b`, paired, under the labels of `a`.

    Each is a result, or the outcomes of one method. With `by="layer"` or the like, `a` may hold several, and
    `b` either the same ones or one for all. There is no interval with one seed, or with too few documents.
    """
    first, second = outcomes_of(a), outcomes_of(b)
    _check_paired(first, second)
    (first, columns), (second, _) = _divided(first, by, metric), _divided(second, by, metric)
    matched = [name for name in KIND + columns if name not in RUN or second[name].nunique(dropna=False) > 1]
    rivals = {_key(labels, matched): _one_method(part) for labels, part in _parts(second, matched)}
    rows = [
        (_labels(_one_method(part), columns), estimate(_system(part), _system(rivals[key])))
        for labels, part in _parts(first, KIND + columns)
        if (key := _key(labels, matched)) in rivals
    ]
    if len(first) and not rows:
        raise RefprobeError(f"These outcomes have no {', '.join(matched)} in common. Compare like with like.")
    return _table(rows, columns)


def contrast(source: Any, first: str, second: str, by: By = None) -> pd.DataFrame:
    """Each method's score on the datapoints of the query `first`, less its own on those of `second`."""
    table, columns = _divided(outcomes_of(source), by, None)
    rows = []
    for labels, part in _parts(table, LABELS + columns):
        sides = np.column_stack([_holds(part, first), _holds(part, second)])
        if sides.any(0).all():
            whole, places = _system(part[sides.any(1)])
            terms = np.hstack([whole.terms * side[:, None] for side in sides[sides.any(1)].T])

            def gap(sums: np.ndarray, whole: Measure = whole) -> np.ndarray:
                return np.subtract(*map(whole.statistic, np.split(sums, 2, axis=-1)))

            rows.append((labels, estimate((Measure(terms, gap, (-np.inf, np.inf)), places))))
    return _table(rows, columns)


def shares(source: Any, queries: Mapping[str, str], among: str | None = None) -> pd.DataFrame:
    """Outcomes for how often each query holds, among the datapoints for which `among` does."""
    table = outcomes_of(source)
    weight = _holds(table, among)
    return pd.concat(
        [
            table.assign(subset=name, metric="share", total=_holds(table, query) & weight, weight=weight)
            for name, query in queries.items()
        ],
        ignore_index=True,
    )


def _holds(table: pd.DataFrame, query: str | None) -> np.ndarray:
    try:
        return np.full(len(table), True) if query is None else table.eval(query).fillna(False).to_numpy(bool)
    except (NameError, SyntaxError) as error:
        raise RefprobeError(
            f"Cannot read {query!r} ({error}). The columns are: {', '.join(table)}."
        ) from None


def _divided(table: pd.DataFrame, by: By, metric: str | None) -> tuple[pd.DataFrame, list[str]]:
    """The rows that count, once for each subset that they are in, and the further columns to part them by."""
    if metric is not None:
        own = table["metric"] == metric
        table = table[own] if own.any() else table.assign(metric=metric)
    if "weight" in table:
        table = table[table["weight"] != 0]
    if isinstance(by, Mapping):
        parts = [table[_holds(table, query)].assign(subset=name) for name, query in by.items()]
        return pd.concat(parts, ignore_index=True), []
    columns = [by] if isinstance(by, str) else list(by or [])
    if missing := [name for name in columns if name not in table]:
        raise RefprobeError(f"These outcomes have no column {missing[0]!r}. They have: {', '.join(table)}.")
    return table, columns


def _parts(table: pd.DataFrame, by: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    by = list(dict.fromkeys(by))
    for names, part in table.groupby(by, observed=True, sort=False, dropna=False):
        yield dict(zip(by, names, strict=True)), part


def _key(labels: Mapping[str, Any], columns: list[str]) -> tuple[Any, ...]:
    return tuple(None if pd.isna(labels[name]) else labels[name] for name in columns)


def _labels(part: pd.DataFrame, columns: list[str]) -> dict[str, Any]:
    return {name: part[name].iloc[0] for name in LABELS + columns}


def _system(part: pd.DataFrame) -> tuple[Measure, Rows]:
    return measure(part["metric"].iloc[0], part), Rows.of(part)


def _table(rows: list[tuple[dict[str, Any], Estimate]], columns: list[str]) -> pd.DataFrame:
    names = [*dict.fromkeys(LABELS + columns), *Estimate._fields]
    table = pd.DataFrame([labels | found._asdict() for labels, found in rows], columns=names)
    numbers = {"layer": "Int64", "n": int} | dict.fromkeys(("value", "low", "high", "spread"), float)
    return table.astype(dict.fromkeys(LABELS, "str") | numbers)


def _one_method(part: pd.DataFrame) -> pd.DataFrame:
    for name in ("method", *RUN):
        if len(values := part[name].unique()) > 1:
            raise RefprobeError(
                f"These outcomes mix several of `{name}` ({', '.join(map(str, values[:6]))}). Give the "
                f"result itself, or pick one with .query(), or part them with by={name!r}."
            )
    return part


def _check_paired(first: pd.DataFrame, second: pd.DataFrame) -> None:
    place = [name for name in ("document", "position") if name in first and name in second]
    ours, theirs = (pd.MultiIndex.from_frame(table[place].drop_duplicates()) for table in (first, second))
    if not len(ours) or len(ours) != len(theirs) or not ours.isin(theirs).all():
        raise RefprobeError(
            f"These were tested on different datapoints ({len(ours):,} and {len(theirs):,}, of which "
            f"{ours.isin(theirs).sum():,} are shared). Use one corpus, split and window."
        )
