"""The pieces that the control chapters share: choosing on dev, the hard subset, and relabelling rows."""

from collections.abc import Mapping
from typing import Any, TypeVar

import pandas as pd

from refprobe_lib.analysis.antecedent_cases import describe_datapoints
from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus

Name = TypeVar("Name")


def dev_score(result: Any) -> float:
    """The mean, over seeds, of the dev score at the epoch that was kept."""
    return float(result.history.groupby(["fold", "seed"])[result.history.columns[-1]].max().mean())


def best_on_dev(results: Mapping[Name, Any]) -> Name:
    return max(results, key=lambda name: dev_score(results[name]))


def subsets(corpus: Corpus, predictions: pd.DataFrame, window: int = WINDOW) -> dict[str, pd.DataFrame]:
    """The `document` and `position` of the test datapoints in each subset, given any run's predictions.

    `hard` is the third-person pronouns that have a pronoun of the same gender and number for something else
    in their window, and that the `same_form` rule gets wrong.
    """
    place = ["document", "position"]
    rule = predictions.loc[predictions["method"] == "same_form", [*place, "correct"]]
    points = describe_datapoints(corpus, window).merge(rule, on=place)
    third = points["person"] == 3
    chosen = {
        "all": points,
        "first and second person": points[points["person"].isin([1, 2])],
        "third person": points[third],
        "hard": points[third & points["look_alike"] & ~points["correct"]],
    }
    return {name: members[place] for name, members in chosen.items() if len(members)}
