"""The entity probe's tables, made ready to plot and to compare."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from refprobe_lib import intervals
from refprobe_lib.errors import RefprobeError
from refprobe_lib.probes.cosines import unit_vectors
from refprobe_lib.probes.entities import EntityResult
from refprobe_lib.probes.entity_scores import distance_bins

WEAK_SILHOUETTE = 0.25  # below this, Kaufman and Rousseeuw see no clusters
FEWEST_PAIRS = 20  # behind a point of a curve
LEGIBLE_MAP = (15, 120)  # pronouns

# Sorodoc et al.'s Table 6, on OntoNotes.
PAPER_SILHOUETTES = pd.DataFrame(
    [
        ("AWD-LSTM", "cosine", -0.09, 0.12, -0.13),
        ("AWD-LSTM", "probe", 0.02, 0.14, -0.007),
        ("Transformer-XL", "cosine", -0.08, 0.13, -0.13),
        ("Transformer-XL", "probe", 0.03, 0.16, 0.01),
    ],
    columns=["model", "method", "all", "easy", "difficult"],
).melt(["model", "method"], var_name="subset")
# Appendix B, which does not say whether these are raw states or the probe's.
PAPER_COSINES = pd.DataFrame(
    [("Paper: AWD-LSTM", "not stated", 0.73, 0.74), ("Paper: Transformer-XL", "not stated", 0.76, 0.75)],
    columns=["run", "view", "same chain", "same form, other chain"],
).melt(["run", "view"], var_name="subset")


def worded(estimate: Any, sign: str = "") -> str:
    """A silhouette with its interval. `sign` is "+" for a difference."""
    value, low, high = (f"{number:{sign}.2f}" for number in (estimate.value, estimate.low, estimate.high))
    return f"{value} (95% interval {low} to {high})" if estimate.low <= estimate.high else value


def distance_curves(pairs: pd.DataFrame) -> pd.DataFrame:
    """Figure 5: the mean cosine of pairs that corefer, and of those that do not, in each bin of distance."""
    binned = pairs.assign(distance=distance_bins(pairs["distance"]))
    by = ["corpus", "model", "layer", "method", "corefer", "distance"]
    curves = intervals.means(binned, "cosine", by).sort_values("distance", kind="stable")
    return curves[curves["n"] >= FEWEST_PAIRS].reset_index(drop=True)


def difference(
    terms: pd.DataFrame, others: pd.DataFrame, metric: str, methods: tuple[str, str] = ("probe", "probe")
) -> intervals.Estimate:
    """One result's score less another's, given their `terms`, with a paired interval."""
    ours, theirs = (
        table[(table["metric"] == metric) & (table["method"] == method) & (table["subset"] == "all")]
        for table, method in zip((terms, others), methods, strict=True)
    )
    both = ours.merge(theirs, on="document", how="outer", validate="one_to_one")
    if not len(both) == len(ours) == len(theirs):
        raise RefprobeError("These results were tested on different documents. Use one corpus and split.")
    columns = both[["total_x", "weight_x", "total_y", "weight_y"]]
    return intervals.bootstrap(columns, both["document"], lambda a, b, c, d: a / b - c / d)


def typical_document(predictions: pd.DataFrame) -> str:
    """The test document with the probe's median silhouette, among those that a map can show well."""
    probed = predictions[predictions["method"] == "probe"].groupby("document")
    documents = probed.agg(score=("silhouette", "mean"), pronouns=("position", "nunique"))
    legible = documents[documents["pronouns"].between(*LEGIBLE_MAP)]
    ranked = (legible if len(legible) else documents).sort_values("score", kind="stable")
    return ranked.index[len(ranked) // 2]


def pronoun_map(result: EntityResult, document: str, named: int = 6) -> pd.DataFrame:
    """A document's pronouns on the first two principal components of their directions, raw and probed.

    The `named` longest chains are called by their rank and commonest form. A corpus's ids may quote it.
    """
    vectors = result.vectors(document)
    rows = result.predictions[result.predictions["document"] == document]
    pronouns = rows.drop_duplicates("position")
    names = {
        chain: f"{rank}: mostly {pronouns.loc[pronouns['chain'] == chain, 'pronoun'].mode().iloc[0]}"
        for rank, chain in enumerate(pronouns["chain"].value_counts().index[:named], 1)
    }
    maps = []
    for method, states in vectors.items():
        units = unit_vectors(states)
        left, lengths, _ = torch.linalg.svd(units - units.mean(0), full_matrices=False)
        x, y = np.pad((left * lengths).numpy(), ((0, 0), (0, 1)))[:, :2].T
        points = rows[rows["method"] == method].drop_duplicates("position")
        points = points[["method", "position", "pronoun", "chain", "silhouette"]].assign(x=x, y=y)
        # One label in each patch of the map, so that labels do not pile up.
        patches = [pd.cut(points[axis], 10) for axis in "xy"]
        labelled = points.groupby(patches, observed=True).cumcount() == 0
        maps.append(points.assign(chain=points["chain"].map(names).fillna("other chains"), labelled=labelled))
    return pd.concat(maps).sort_values("chain", kind="stable", ignore_index=True)
