"""What the control chapters share: choosing on dev, the floors, and scores on subsets of pronouns."""

from collections.abc import Mapping
from typing import Any, TypeVar

import pandas as pd

from refprobe_lib.analysis.antecedent_cases import describe_datapoints
from refprobe_lib.analysis.antecedent_tables import paired_gain
from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import Unsupported
from refprobe_lib.models.extraction import extract
from refprobe_lib.models.random_weights import random_weights
from refprobe_lib.models.resolve import resolve_model
from refprobe_lib.models.states import States
from refprobe_lib.probes.antecedents import accuracies

Name = TypeVar("Name")


def dev_score(result: Any, fold: int = 0) -> float:
    """The mean, over seeds, of the dev score at the epoch that was kept."""
    history = result.history[result.history["fold"] == fold]
    return float(history.groupby("seed")[history.columns[-1]].max().mean())


def best_on_dev(results: Mapping[Name, Any], fold: int = 0) -> Name:
    """One fold's choice. Its dev documents are other folds' test documents, so each chooses for itself."""
    return max(results, key=lambda name: dev_score(results[name], fold))


def trained(result: Any) -> pd.DataFrame:
    """A result's predictions without its baselines'."""
    return result.predictions[result.predictions["seed"].notna()]


def untrained_states(corpus: Corpus, model: str, depth: int) -> States:
    """The random-weights floor: the twin's first layer, and those a quarter and half of the way up."""
    if resolve_model(model).open is None:
        raise Unsupported("Only a Hugging Face architecture has an untrained twin.")
    return extract(corpus, random_weights(model), sorted({1, max(1, depth // 4), max(1, depth // 2)}))


def subset_accuracies(predictions: pd.DataFrame, groups: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(accuracies(predictions.merge(members), name) for name, members in groups.items())


def subset_gains(
    first: pd.DataFrame, second: pd.DataFrame, groups: Mapping[str, pd.DataFrame], metric: str
) -> pd.DataFrame:
    """For each subset, the row of the predictions `first`, holding their paired gain over `second`."""
    return pd.DataFrame(
        row | paired_gain(first.merge(groups[row["subset"]]), second)._asdict() | {"metric": metric}
        for row in subset_accuracies(first, groups).to_dict("records")
    )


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
