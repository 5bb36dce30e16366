"""From the scores of pairs to chains, and to the sums that MUC, B³ and CEAF-e are made of."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform

from refprobe_lib.corpora.document import Document
from refprobe_lib.metrics import CHAIN_METRICS, CHAIN_TERMS


def cluster(scores: np.ndarray, threshold: float) -> np.ndarray:
    """A chain number for each event, given their pairs' scores in the upper triangle of a matrix.

    Two chains merge while the mean score between them reaches the threshold, so one stray link merges no
    long chains.
    """
    if len(scores) < 2:
        return np.ones(len(scores), dtype=int)
    return fcluster(linkage(squareform(1 - scores, checks=False), "average"), 1 - threshold, "distance")


def chain_outcomes(documents: Sequence[Document], pairs: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """A row per document with chains, given a `score` for all its pairs. Singletons count, as on ECB+."""
    rows, places = [], pairs.groupby("document").indices
    first, second, score = (pairs[column].to_numpy() for column in ("first", "second", "score"))
    for document in documents:
        gold = pd.factorize(np.array([event.chain for event in document.events], dtype=object))[0]
        scores, known = np.zeros((len(gold), len(gold))), gold >= 0
        if (own := places.get(document.id)) is not None:
            scores[first[own], second[own]] = score[own]
        if known.any():
            found = cluster(scores[known][:, known], threshold) - 1
            rows.append([document.id, str(document.group), *_terms(gold[known], found)])
    terms = [f"{name}_{term}" for name in CHAIN_METRICS for term in CHAIN_TERMS]
    return pd.DataFrame(rows, columns=["document", "group", *terms]).assign(metric="conll_f1")


def _terms(gold: np.ndarray, found: np.ndarray) -> list[float]:
    """For each chain metric, the numerator and denominator of recall and then of precision."""
    shared = np.zeros((gold.max() + 1, found.max() + 1))
    np.add.at(shared, (gold, found), 1)
    events, in_gold, in_found = len(gold), shared.sum(1, keepdims=True), shared.sum(0, keepdims=True)
    links = events - int(np.count_nonzero(shared))
    likeness = 2 * shared / (in_gold + in_found)
    aligned = likeness[linear_sum_assignment(likeness, maximize=True)].sum()
    return [
        *(links, events - in_gold.size, links, events - in_found.size),
        *((shared**2 / in_gold).sum(), events, (shared**2 / in_found).sum(), events),
        *(aligned, in_gold.size, aligned, in_found.size),
    ]
