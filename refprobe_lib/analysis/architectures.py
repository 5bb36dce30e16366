"""The trained pair's tables: perplexities, and the untrained twins' rows in results.csv."""

import numpy as np
import pandas as pd

from refprobe_lib import intervals
from refprobe_lib.models.word_level.pair import UNTRAINED


def perplexity(losses: pd.Series) -> intervals.Estimate:
    """From each held-out passage's mean loss. Differences of two models' losses give their ratio."""
    mean = intervals.mean(losses, np.arange(len(losses)))
    value, low, high = np.exp(mean[:3]).tolist()
    return intervals.Estimate(value, low, high, mean.n)


def twins_as_controls(scores: pd.DataFrame) -> pd.DataFrame:
    """Name an untrained twin's rows as results.csv does: by its model, and the method `random_weights`."""
    models = scores["model"].astype("string")
    twin = models.str.endswith(UNTRAINED).fillna(False).to_numpy(bool)
    methods = ("random_weights_" + scores["method"]).replace({"random_weights_probe": "random_weights"})
    return scores.assign(
        model=models.str.removesuffix(UNTRAINED), method=scores["method"].mask(twin, methods)
    )
