"""From the entity probe's tables to its scores, each a ratio of two sums over documents."""

import numpy as np
import pandas as pd

from refprobe_lib import intervals

BIN = 20  # words
REACH = 400  # the farthest that the two pronouns of a listed pair lie apart
RUN = ["corpus", "model", "layer", "method", "split"]
SCORE = ["corpus", "model", "layer", "task", "method", "split", "subset", "metric"]


def distance_bins(distances: pd.Series) -> pd.Series:
    """Each distance's bin, named by its far end: 1 to 20 words is 20."""
    return (distances + BIN - 1) // BIN * BIN


def auc_terms(pairs: pd.DataFrame) -> pd.DataFrame:
    """How often a coreferring pair has a higher cosine than another of its document, form and distance bin.

    Each such group counts by pq / (p + q) for its p and q pairs of the two kinds (van Elteren's weights),
    so that one large group cannot outvote the rest. There is a row per run, seed and document.
    """
    each = [*RUN, "seed", "document"]
    pairs = pairs.assign(bin=distance_bins(pairs["distance"]))
    group = pairs.groupby([*each, "pronoun", "bin"], dropna=False, sort=False).ngroup().to_numpy()
    ranks, corefer = pairs["cosine"].groupby(group).rank().to_numpy(), pairs["corefer"].to_numpy(bool)
    size, p = np.bincount(group), np.bincount(group, corefer)
    wins = np.bincount(group, ranks * corefer) - p * (p + 1) / 2  # Mann and Whitney's U
    groups = pairs[each].iloc[np.unique(group, return_index=True)[1]]
    groups = groups.assign(total=wins / size, weight=p * (size - p) / size)
    terms = groups.groupby(each, dropna=False, sort=False).sum().reset_index()
    return terms.assign(subset="all", metric="auc")


def silhouette_terms(predictions: pd.DataFrame) -> pd.DataFrame:
    """Each document's mean silhouette, once under `all` and once under its difficulty."""
    each = predictions.groupby([*RUN, "seed", "document", "difficulty"], dropna=False, sort=False)
    terms = each["silhouette"].mean().rename("total").reset_index().assign(weight=1.0, metric="silhouette")
    terms = terms.rename(columns={"difficulty": "subset"})
    return pd.concat([terms.assign(subset="all"), terms])


def by_document(*terms: pd.DataFrame) -> pd.DataFrame:
    """One row per score and document that bears on it, averaged over the seeds."""
    table = pd.concat(terms).assign(task="entity").query("weight > 0")
    return (
        table.groupby([*SCORE, "document"], dropna=False, sort=False)[["total", "weight"]]
        .mean()
        .reset_index()
    )


def scores(terms: pd.DataFrame) -> pd.DataFrame:
    """Rows for results.csv. `n` counts documents."""
    rows = [
        (*names, *intervals.bootstrap(group[["total", "weight"]], group["document"], np.divide))
        for names, group in terms.groupby(SCORE, dropna=False, sort=False)
    ]
    return pd.DataFrame(rows, columns=[*SCORE, *intervals.Estimate._fields]).astype({"layer": "Int64"})
