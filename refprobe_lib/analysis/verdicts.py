"""One rule that turns a claim and a table of results into a verdict."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

HOLDS, FAILS, UNCLEAR, NOT_RUN = VERDICTS = ("holds", "does not hold", "can't tell", "not run")


@dataclass(frozen=True)
class Score:
    """A row of results.csv. Of several, it is the first corpus's first model's, in its last layer."""

    chapter: str
    task: str
    method: str
    metric: str
    subset: str = "all"
    model_ending: str = ""
    first_layer: bool = False

    def find(self, table: pd.DataFrame, beside: pd.Series | None = None) -> pd.Series | None:
        """With `beside`, the row must be of that one's corpus and split, and of its model if it has one."""
        wanted = {name: getattr(self, name) for name in ("chapter", "task", "method", "metric", "subset")}
        rows = table.dropna(subset="value")
        if beside is not None:
            wanted |= beside[["corpus", "split"]].to_dict()
            rows = rows[rows["model"].isin([beside["model"], ""])]
        rows = rows[
            (rows[list(wanted)] == pd.Series(wanted)).all(axis=1)
            & rows["model"].str.endswith(self.model_ending)
        ]
        if rows.empty:
            return None
        run = ["corpus", "model", "split"]
        rows = rows[(rows[run] == rows[run].iloc[0]).all(axis=1)].sort_values("layer")
        return rows.iloc[0 if self.first_layer else -1]


@dataclass(frozen=True)
class Claim:
    """It holds if `score`, less `minus` and as a share of `per`, lies between `above` and `below`."""

    words: str
    paper: str  # the paper's own figure
    section: str  # the anchor of its chart in the score's chapter
    measure: str  # what the number is, in words
    score: Score
    above: float = -math.inf
    below: float = math.inf
    minus: Score | None = None
    per: Score | None = None
    percent: bool = True


class Judgement(NamedTuple):
    verdict: str
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    corpus: str = ""
    model: str = ""


def judge(claim: Claim, table: pd.DataFrame) -> Judgement:
    """Holds if the whole interval is in the claim's range, and does not if none of it is."""
    if (row := claim.score.find(table)) is None:
        return Judgement(NOT_RUN)
    value, low, high = (float(row[column]) for column in ("value", "low", "high"))
    if claim.minus:
        if (other := claim.minus.find(table, row)) is None:
            return Judgement(NOT_RUN)
        # With no paired interval to hand, take the widest that the two allow.
        value, low, high = value - other["value"], low - other["high"], high - other["low"]
    if claim.per:
        if (unit := claim.per.find(table, row)) is None or not unit["value"]:
            return Judgement(NOT_RUN)
        value, low, high = (number / unit["value"] for number in (value, low, high))
    if claim.above < low and high < claim.below:
        verdict = HOLDS
    else:
        verdict = FAILS if high < claim.above or low > claim.below else UNCLEAR
    return Judgement(verdict, value, low, high, row["corpus"], row["model"])


def results_table(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Rows of results.csv, as text or as values, with their numbers as numbers."""
    text = ["chapter", "corpus", "model", "task", "method", "split", "subset", "metric"]
    numbers = ["layer", "value", "low", "high"]
    table = pd.DataFrame(list(rows), columns=text + numbers)
    return table[text].fillna("").astype(str).assign(**{name: pd.to_numeric(table[name]) for name in numbers})
