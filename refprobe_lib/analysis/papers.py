"""The figures that the two papers report, which are on their own corpora and models."""

from pathlib import Path

import pandas as pd

DATA = Path(__file__).with_name("data")
SAME = ["task", "method", "subset", "metric"]


def figures(like: pd.DataFrame | None = None) -> pd.DataFrame:
    """Score rows with the role "paper": all, or those that measure what some row of `like` does."""
    table = pd.read_csv(DATA / "figures.csv", dtype={"layer": "Int64"}).assign(role="paper")
    return table if like is None else table.merge(like[SAME].drop_duplicates(), on=SAME)


def beside(scores: pd.DataFrame) -> pd.DataFrame:
    """`scores`, followed by the papers' figures for the same things."""
    return pd.concat([scores, figures(like=scores)], ignore_index=True)
