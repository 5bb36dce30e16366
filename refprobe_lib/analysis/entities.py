"""The entity probe's tables, made ready to plot and to compare."""

from typing import Any

import pandas as pd

from refprobe_lib import intervals
from refprobe_lib.errors import RefprobeError
from refprobe_lib.probes.entity_scores import distance_bins

WEAK_SILHOUETTE = 0.25  # below this, Kaufman and Rousseeuw see no clusters
FEWEST_PAIRS = 20  # behind a point of a curve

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
