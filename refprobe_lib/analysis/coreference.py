"""From pair scores to chains, and the scores of chains: pairwise F1, MUC, B³, CEAF-e and CoNLL F1."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform

from refprobe_lib.intervals import bootstrap

CHAIN_METRICS = ("muc", "b_cubed", "ceaf_e")


def cluster(scores: np.ndarray, threshold: float) -> np.ndarray:
    """A chain number for each event, given the symmetric matrix of their pairs' scores.

    Two chains merge while the mean score between them reaches the threshold, so one stray link merges no
    long chains.
    """
    if len(scores) < 2:
        return np.ones(len(scores), dtype=int)
    return fcluster(linkage(squareform(1 - scores, checks=False), "average"), 1 - threshold, "distance")


def chain_terms(gold: Sequence[Hashable], found: Sequence[Hashable]) -> list[float]:
    """For each chain metric, the numerator and denominator of recall and then of precision.

    Both lists hold a chain per event of one document. Singletons count, as is usual on ECB+.
    """
    rows, columns = (pd.factorize(pd.Series(chains))[0] for chains in (gold, found))
    shared = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(shared, (rows, columns), 1)
    events, in_gold, in_found = len(rows), shared.sum(1, keepdims=True), shared.sum(0, keepdims=True)
    links = events - int(np.count_nonzero(shared))
    likeness = 2 * shared / (in_gold + in_found)
    aligned = likeness[linear_sum_assignment(likeness, maximize=True)].sum()
    return [
        *(links, events - in_gold.size, links, events - in_found.size),
        *((shared**2 / in_gold).sum(), events, (shared**2 / in_found).sum(), events),
        *(aligned, in_gold.size, aligned, in_found.size),
    ]


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """0 where there is nothing to divide by, as in the CoNLL scorer."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def _metrics(sums: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Every metric from the sums of `_terms`."""
    scores: dict[str, np.ndarray] = {}
    for start, name in zip(range(0, len(sums), 4), ["f1", *(f"{m}_f1" for m in CHAIN_METRICS)], strict=True):
        recall, precision = _ratio(*sums[start : start + 2]), _ratio(*sums[start + 2 : start + 4])
        if name == "f1":
            scores |= {"precision": precision, "recall": recall}
        scores[name] = _ratio(2 * recall * precision, recall + precision)
    return scores | {"conll_f1": np.mean([scores[f"{name}_f1"] for name in CHAIN_METRICS], axis=0)}


def _terms(pairs: pd.DataFrame, scores: pd.Series, threshold: float, lone_events: int) -> np.ndarray:
    """A row per document: the terms of pairwise recall and precision, then those of the chain metrics."""
    rows = []
    for _, one in pairs.assign(_score=scores).groupby("document"):
        ends, events = pd.factorize(np.concatenate([one["first"], one["second"]]), sort=True)
        if len(one) != len(events) * (len(events) - 1) // 2:
            raise ValueError("Chains need every pair of a document, not a sample.")
        matrices = np.zeros((2, len(events), len(events)))
        matrices[:, ends[: len(one)], ends[len(one) :]] = one[["coreferent", "_score"]].to_numpy(float).T
        gold, found = matrices + matrices.transpose(0, 2, 1)
        linked = one["_score"] >= threshold
        right = (linked & one["coreferent"]).sum()
        chains = chain_terms(cluster(gold, 0.5).tolist(), cluster(found, threshold).tolist())
        rows.append([right, one["coreferent"].sum(), right, linked.sum(), *chains])
    return np.array(rows + [[0, 0, 0, 0, *chain_terms([0], [0])]] * lone_events, dtype=float)


def coreference_scores(pairs: pd.DataFrame, threshold: float, lone_events: int = 0) -> pd.DataFrame:
    """Each metric of the classifier, of two baselines, and of the classifier less the same-trigger rule.

    `pairs` is from `PairClassifier.predict`. `lone_events` counts the documents with one event, which
    have no pair but count as a chain. `n` is the count of pairs.
    """
    terms = {
        "classifier": _terms(pairs, pairs["score"], threshold, lone_events),
        "same_trigger": _terms(pairs, pairs["same_trigger"].astype(float), 0.5, lone_events),
        "all_singletons": _terms(pairs, pairs["score"] * 0, 0.5, lone_events),
    }
    tables = [(method, "", table) for method, table in terms.items()]
    tables.append(
        ("classifier", "_minus_same_trigger", np.hstack([terms["classifier"], terms["same_trigger"]]))
    )
    width = terms["classifier"].shape[1]
    rows = []
    for method, suffix, table in tables:
        for metric in _metrics(list(terms["classifier"].T)):

            def statistic(*sums: np.ndarray, metric: str = metric) -> np.ndarray:
                baseline = _metrics(sums[width:])[metric] if len(sums) > width else 0
                return _metrics(sums[:width])[metric] - baseline

            estimate = bootstrap(table, np.arange(len(table)), statistic)._replace(n=len(pairs))
            rows.append({"method": method, "metric": metric + suffix, **estimate._asdict()})
    return pd.DataFrame(rows)
