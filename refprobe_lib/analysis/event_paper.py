"""The figures of De Langhe, De Clercq and Hoste (2023): BERTje on ENCORE, one run each."""

import pandas as pd

STAGES = ("pretrained", "fine-tuned")

# Layers 1 to 12, pretrained and then fine-tuned.
_TABLE_1 = {
    "prominence_match": (
        [0.523, 0.526, 0.522, 0.531, 0.530, 0.535, 0.514, 0.512, 0.561, 0.562, 0.541, 0.493],
        [0.531, 0.530, 0.554, 0.522, 0.535, 0.542, 0.537, 0.575, 0.561, 0.573, 0.550, 0.567],
    ),
    "realis_match": (
        [0.530, 0.488, 0.523, 0.536, 0.566, 0.542, 0.562, 0.562, 0.567, 0.578, 0.588, 0.570],
        [0.537, 0.547, 0.535, 0.545, 0.558, 0.543, 0.561, 0.544, 0.556, 0.570, 0.568, 0.564],
    ),
    "sentiment_match": (
        [0.570, 0.616, 0.600, 0.612, 0.625, 0.627, 0.637, 0.612, 0.603, 0.618, 0.651, 0.649],
        [0.570, 0.578, 0.629, 0.594, 0.599, 0.633, 0.625, 0.630, 0.640, 0.629, 0.681, 0.660],
    ),
    "sentence_distance": (
        [27.99, 23.95, 26.06, 23.58, 23.84, 27.42, 23.59, 29.33, 45.03, 23.83, 27.67, 23.83],
        [28.54, 34.58, 26.17, 23.58, 27.45, 24.78, 27.78, 23.65, 33.29, 28.82, 28.41, 26.05],
    ),
    "event_distance": (
        [14.37, 16.52, 20.16, 14.40, 15.83, 16.98, 16.04, 15.88, 15.10, 16.65, 17.48, 16.72],
        [14.40, 15.74, 23.33, 18.32, 16.48, 17.65, 15.94, 17.32, 16.74, 14.36, 15.66, 14.31],
    ),
}
# The last layer's RMSE, pretrained and then fine-tuned.
_TABLE_2 = {
    ("sentence_distance", "coreferent"): (23.50, 25.87),
    ("sentence_distance", "non_coreferent"): (23.87, 26.07),
    ("event_distance", "coreferent"): (16.62, 14.02),
    ("event_distance", "non_coreferent"): (16.85, 14.96),
}


def paper_scores() -> pd.DataFrame:
    """Tables 1 and 2 as tidy rows, with "the paper" as their corpus."""
    rows = [
        (task, "all", stage, layer, value)
        for task, curves in _TABLE_1.items()
        for stage, curve in zip(STAGES, curves, strict=True)
        for layer, value in enumerate(curve, 1)
    ]
    rows += [
        (task, subset, stage, 12, value)
        for (task, subset), values in _TABLE_2.items()
        for stage, value in zip(STAGES, values, strict=True)
    ]
    return pd.DataFrame(rows, columns=["task", "subset", "stage", "layer", "value"]).assign(
        corpus="the paper"
    )
