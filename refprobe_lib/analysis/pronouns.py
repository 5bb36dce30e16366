"""The subsets and shares by which several chapters break the antecedent task down, as queries on outcomes."""

from typing import Any

import pandas as pd

from refprobe_lib.outcomes import outcomes_of, shares

PRONOUNS = {
    "all": None,
    "first and second person": "person in [1, 2]",
    "third person": "person == 3",
    "look-alike": "look_alike",
}
# Sorodoc et al.'s Table 5.
DISTRACTORS = {
    "no distractor": "not distractor",
    "any distractor": "distractor",
    "same gender": "same_gender",
    "same number": "same_number",
    "same pronoun": "same_pronoun",
}
# Their section 3.2 and appendix A. These and the rest need `describe_choices`.
HABITS = {
    "chooses_same_form": "chosen_form == pronoun",
    "chooses_previous_word": "distance == 1",
    "chooses_beyond_nearest_gold": "distance > nearest_gold_start",
}
_NOUN = "chosen_number.notna() and not chosen_is_pronoun and number == "
# Their Tables 3 and 4 and Figure 2: among which choices, and what share of them.
_GRAMMAR = {
    None: {"in a chain": "chosen_in_chain"},
    "chosen_in_chain and tagged": {
        "noun phrase": "chosen_kind in ['noun', 'modifier']",
        "proper noun": "chosen_kind == 'proper noun'",
        "pronoun": "chosen_kind == 'pronoun'",
        "other": "chosen_kind in ['verb', 'other']",
    },
    "not chosen_in_chain and tagged": {"nominal, if in no chain": "chosen_kind not in ['verb', 'other']"},
    "chosen_is_pronoun": {
        "pronoun of the same form": "chosen_form == pronoun",
        "pronoun that agrees": "chosen_agrees",
    },
    f"{_NOUN}'singular'": {"sg-sg": "chosen_number == 'singular'", "sg-pl": "chosen_number == 'plural'"},
    f"{_NOUN}'plural'": {"pl-sg": "chosen_number == 'singular'", "pl-pl": "chosen_number == 'plural'"},
}


def grammar(cases: pd.DataFrame) -> pd.DataFrame:
    """Outcomes for the share of each kind of choice, and for the accuracy on it. Most need tags."""
    tables = []
    for among, kinds in _GRAMMAR.items():
        chosen = shares(cases, kinds, among).query("weight")
        tables += [chosen, chosen.query("total").assign(metric="accuracy")]
    kept = ["corpus", "model", "layer", "task", "method", "split", "seed", "group", "document", "position"]
    return pd.concat([table[[*kept, "subset", "metric", "total", "weight", "correct"]] for table in tables])


def random_pronoun(source: Any) -> pd.DataFrame:
    """The outcomes of Table 5's baseline, which picks any pronoun of the window, on the same datapoints."""
    points = outcomes_of(source).drop_duplicates(["corpus", "document", "position"])
    share = points["gold_pronoun_share"]
    return points.assign(
        model=None, layer=None, seed=None, method="random_pronoun", correct=share, weight=share.notna()
    )
