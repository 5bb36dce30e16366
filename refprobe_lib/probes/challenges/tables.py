"""One method's shares [items, 2] to outcomes: right or wrong, twins, and a decision on each name."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from refprobe_lib.corpora.challenges.items import Item, PronounItem
from refprobe_lib.probes.challenges.methods import closeness, in_window

NEITHER = -1
WORKING = ["dev", "nearer", "referent", "twins"]  # columns that outcomes do not keep


def describe(items: Sequence[Item], window: int) -> pd.DataFrame:
    """A row per item. `truth` is 0 for a (or the good sentence), 1 for b and -1 for neither."""
    return pd.DataFrame([_description(item, window) for item in items])


def _description(item: Item, window: int) -> dict[str, object]:
    row = {"group": str(item.group), "document": item.id, "kind": item.kind, "dev": item.split == "dev"}
    if not isinstance(item, PronounItem):
        blanks = dict.fromkeys(("gender", "stereotype", "twins"), "")
        return row | blanks | {"position": 0, "truth": 0, "nearer": 0, "referent": 0, "in_view": True}
    cast = [name.casefold() for name in item.names]
    return row | {
        "gender": item.gender,
        "stereotype": item.stereotype,
        # Twins share a template, a cast and the pronoun's gender, so none of those can tell them apart.
        "twins": f"{item.group} {sorted(cast)} {item.gender}" if item.from_template else "",
        "position": item.position,
        "truth": NEITHER if item.answer is None else item.answer,
        "nearer": int(np.argmax(closeness(item))),
        "in_view": all(in_window(item, window)),
        "referent": -1 if item.answer is None else sorted(cast).index(cast[item.answer]),
    }


def forced_choices(items: pd.DataFrame, shares: np.ndarray) -> pd.DataFrame:
    """The test items that have an answer, with `correct`. A tie is half right, as a coin would be.

    A probe takes the one candidate that it can see, or with neither in its window, the nearer.
    """
    a, b = np.nan_to_num(shares, nan=-1).T
    takes_b = np.where(np.isnan(shares).all(1), items["nearer"], (np.sign(b - a) + 1) / 2)
    table = items.assign(correct=np.where(items["truth"] == 1, takes_b, 1 - takes_b), metric="accuracy")
    return table[(table["truth"] != NEITHER) & ~table["dev"]]


def twins(choices: pd.DataFrame) -> pd.DataFrame:
    """A row for each pair of twins with different referents. Its `total` is 1 if both are right."""
    alike = choices[choices["twins"] != ""].groupby("twins", sort=False)
    both = choices.assign(total=alike["correct"].transform("prod"), weight=1, metric="both_right")
    are_twins = (alike["referent"].transform("size") == 2) & (alike["referent"].transform("nunique") == 2)
    return both.loc[are_twins.index[are_twins]].drop_duplicates("twins").drop(columns="correct")


def decisions(items: pd.DataFrame, shares: np.ndarray) -> pd.DataFrame:
    """GAP's way to score: a yes or a no for each name of each test item, where both may be no.

    The better candidate gets the yes if its share reaches a threshold. If not, one that a probe cannot see
    gets it, or else neither. The threshold is the one with the best F1 on the dev items.
    """
    dev, truth = items["dev"].to_numpy(), items["truth"].to_numpy()
    unseen, seen = np.isnan(shares), np.nan_to_num(shares, nan=-1)
    otherwise = np.select([unseen.all(1), unseen.any(1)], [items["nearer"], unseen.argmax(1)], NEITHER)

    def answers(threshold: float) -> np.ndarray:
        return np.where(seen.max(1) >= threshold, seen.argmax(1), otherwise)

    def dev_f1(threshold: float) -> float:
        said, true = answers(threshold)[dev], truth[dev]
        return 2 * np.sum((said == true) & (true != NEITHER)) / np.sum([said != NEITHER, true != NEITHER])

    said = answers(max(np.unique([0, *seen[dev].max(1).clip(0)]), key=dev_f1))
    return pd.concat([items.assign(answer=said == i, truth=truth == i, metric="f1")[~dev] for i in (0, 1)])
