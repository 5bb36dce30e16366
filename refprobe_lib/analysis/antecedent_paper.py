"""What Sorodoc, Gulordava and Boleda (2020) report for the antecedent task, on OntoNotes."""

import pandas as pd

from refprobe_lib.analysis.antecedent_runs import run_labels

MODELS = ("Paper: AWD-LSTM", "Paper: Transformer-XL")
RULES = "Paper: rules"


# Method, subset and metric, then the percentages for the LSTM and for the Transformer.
_BY_MODEL = [
    ("cosine", "all", "accuracy", 41.7, 48.5),  # Table 2
    ("probe", "all", "accuracy", 64.8, 75.9),
    ("cosine", "chooses_same_form", "share", 27.1, 29.1),  # section 3.2
    ("cosine", "chooses_previous_word", "share", 27.8, 16.4),
    ("probe", "chooses_beyond_nearest_gold", "share", None, 74.2),  # appendix A
    ("probe", "in a chain", "share", 90.2, 92.6),  # Table 3
    ("probe", "noun phrase", "share", 15.5, 17.0),
    ("probe", "noun phrase", "accuracy", 50.9, 62.3),
    ("probe", "proper noun", "share", 20.2, 20.0),
    ("probe", "proper noun", "accuracy", 64.3, 74.9),
    ("probe", "pronoun", "share", 59.0, 59.0),
    ("probe", "pronoun", "accuracy", 71.5, 82.6),
    ("probe", "other", "share", 5.3, 3.0),
    ("probe", "other", "accuracy", 67.3, 81.6),
    ("probe", "nominal, if in no chain", "share", None, 87.0),
    ("probe", "sg-sg", "share", 97.7, 98.7),  # Table 4
    ("probe", "sg-sg", "accuracy", 66.3, 76.0),
    ("probe", "sg-pl", "share", 2.3, 1.3),
    ("probe", "sg-pl", "accuracy", 20.5, 36.7),
    ("probe", "pl-sg", "share", 35.5, 27.5),
    ("probe", "pl-sg", "accuracy", 40.8, 53.1),
    ("probe", "pl-pl", "share", 64.5, 72.5),
    ("probe", "pl-pl", "accuracy", 67.7, 72.3),
    ("probe", "no distractor", "share", 25.9, 25.9),  # Table 5
    ("probe", "no distractor", "accuracy", 74.9, 81.8),
    ("probe", "any distractor", "share", 74.1, 74.1),
    ("probe", "any distractor", "accuracy", 61.3, 73.8),
    ("probe", "same gender", "share", 4.8, 4.8),
    ("probe", "same gender", "accuracy", 40.9, 48.6),
    ("probe", "same number", "share", 37.2, 37.2),
    ("probe", "same number", "accuracy", 55.7, 65.3),
    ("probe", "same pronoun", "share", 10.3, 10.3),
    ("probe", "same pronoun", "accuracy", 39.7, 49.1),
]
_BY_RULE = [
    ("closest_mention", "all", "accuracy", 56.1),  # Table 2
    ("same_form", "all", "accuracy", 61.3),
    ("random_pronoun", "no distractor", "accuracy", 100.0),  # Table 5
    ("random_pronoun", "any distractor", "accuracy", 32.0),
    ("random_pronoun", "same gender", "accuracy", 15.7),
    ("random_pronoun", "same number", "accuracy", 26.6),
    ("random_pronoun", "same pronoun", "accuracy", 20.3),
]

SCORES = pd.DataFrame(
    [
        (run, *row[:3], value / 100)
        for runs, rows in ((MODELS, _BY_MODEL), ((RULES,), _BY_RULE))
        for row in rows
        for run, value in zip(runs, row[3:], strict=True)
        if isinstance(value, float)
    ],
    columns=["run", "method", "subset", "metric", "value"],
)


def with_paper(scores: pd.DataFrame) -> pd.DataFrame:
    """`scores` with a `run` label on each row, followed by the paper's figures for the same things."""
    same = ["method", "subset", "metric"]
    theirs = SCORES.merge(scores[same].drop_duplicates(), on=same)
    return pd.concat([scores.assign(run=run_labels(scores)), theirs], ignore_index=True)


def side_by_side(scores: pd.DataFrame) -> pd.DataFrame:
    """A table to show: a column for each subset, and a row for each metric and run, the paper's too."""
    table = with_paper(scores).pivot_table("value", ["metric", "run"], "subset", sort=False)
    return table.rename_axis(columns=None).reset_index().sort_values("metric", kind="stable")
