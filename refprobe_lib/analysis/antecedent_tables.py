"""Sorodoc et al.'s breakdowns of the antecedent task.

Each takes the cases that `describe_predictions` gives, of any number of corpora, models and methods, and
returns rows for results.csv. A corpus with no tags gives no rows in a table that needs them.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from refprobe_lib import intervals
from refprobe_lib.probes.antecedents import SCORED_BY

MENTION_KINDS = {
    "noun phrase": ["noun", "modifier"],
    "proper noun": ["proper noun"],
    "pronoun": ["pronoun"],
    "other": ["verb", "other"],
}
NUMBER_PAIRS = {
    "sg-sg": ("singular", "singular"),
    "sg-pl": ("singular", "plural"),
    "pl-sg": ("plural", "singular"),
    "pl-pl": ("plural", "plural"),
}


def measure(cases: pd.DataFrame, values: pd.Series, metric: str, subset: str = "all") -> pd.DataFrame:
    """The mean of `values` for each run, over the cases where it is not blank."""
    table = cases[[*SCORED_BY, "document", "seed"]].assign(measured=values.astype(float))
    means = intervals.means(table.dropna(subset="measured"), "measured", SCORED_BY)
    return means.assign(task="antecedent", subset=subset, metric=metric)


def share_and_accuracy(cases: pd.DataFrame, subsets: Mapping[str, pd.Series]) -> pd.DataFrame:
    """How common each subset is among `cases`, and the accuracy on it."""
    tables = []
    for name, chosen in subsets.items():
        tables.append(measure(cases, chosen, "share", name))
        tables.append(measure(cases, cases["correct"].where(chosen), "accuracy", name))
    return joined(tables)


def joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def paired_gain(first: pd.DataFrame, second: pd.DataFrame) -> intervals.Estimate:
    """The accuracy of the predictions `first` less that of `second`, on the datapoints that they share."""
    left, right = (table.groupby(["document", "position"])["correct"].mean() for table in (first, second))
    gains = (left - right).dropna()
    return intervals.mean(gains, gains.index.get_level_values("document"))


def biases(cases: pd.DataFrame) -> pd.DataFrame:
    """Section 3.2 and appendix A: how often the choice is the same form, the word before, or a far one."""
    choices = {
        "chooses_same_form": cases["chosen_form"] == cases["pronoun"],
        "chooses_previous_word": cases["distance"] == 1,
        "chooses_beyond_nearest_gold": cases["distance"] > cases["nearest_gold"],
    }
    return joined([measure(cases, chosen, "share", name) for name, chosen in choices.items()])


def mention_kinds(cases: pd.DataFrame) -> pd.DataFrame:
    """Table 3: how often the choice lies in a chain and, among those, its kind of word."""
    inside = cases[cases["chosen_in_chain"] & cases["tagged"]]
    kinds = {name: inside["chosen_kind"].isin(members) for name, members in MENTION_KINDS.items()}
    outside = cases[~cases["chosen_in_chain"] & cases["tagged"]]
    nominal = ~outside["chosen_kind"].isin(MENTION_KINDS["other"])
    return joined(
        [
            measure(cases, cases["chosen_in_chain"], "share", "in a chain"),
            share_and_accuracy(inside, kinds),
            measure(outside, nominal, "share", "nominal, if in no chain"),
        ]
    )


def number_agreement(cases: pd.DataFrame) -> pd.DataFrame:
    """Table 4: where the choice is a noun, its number against the pronoun's."""
    nouns = cases[cases["chosen_number"].notna() & ~cases["chosen_is_pronoun"]]
    tables = []
    for name, (pronoun, noun) in NUMBER_PAIRS.items():
        asked = nouns[nouns["number"] == pronoun]
        tables.append(share_and_accuracy(asked, {name: asked["chosen_number"] == noun}))
    return joined(tables)


def pronoun_agreement(cases: pd.DataFrame) -> pd.DataFrame:
    """Figure 2 in two numbers: where the choice is a pronoun, whether it has the same form, and agrees."""
    chosen = cases[cases["chosen_is_pronoun"]]
    clashes = [
        chosen[mark].notna() & chosen[f"chosen_{mark}"].notna() & (chosen[mark] != chosen[f"chosen_{mark}"])
        for mark in ("person", "gender", "number")
    ]
    return joined(
        [
            measure(chosen, chosen["chosen_form"] == chosen["pronoun"], "share", "pronoun of the same form"),
            measure(chosen, ~(clashes[0] | clashes[1] | clashes[2]), "share", "pronoun that agrees"),
        ]
    )


def distractor_table(cases: pd.DataFrame) -> pd.DataFrame:
    """Table 5. Its baseline, the method `random_pronoun`, picks any one pronoun of the window."""
    subsets = {
        "no distractor": ~cases["distractor"],
        "any distractor": cases["distractor"],
        "same gender": cases["same_gender"],
        "same number": cases["same_number"],
        "same pronoun": cases["same_pronoun"],
    }
    points = cases.drop_duplicates(["corpus", "split", "document", "position"])
    points = points.assign(model=None, layer=np.nan, seed=np.nan, method="random_pronoun")
    chance = [
        measure(points, points["gold_pronoun_share"].where(chosen), "accuracy", name)
        for name, chosen in subsets.items()
    ]
    return joined([share_and_accuracy(cases, subsets), *chance])
