"""The paper's tables on one small document, with each value worked out from the text."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import refprobe_lib as rp
from refprobe_lib.analysis import antecedent_tables as tables
from refprobe_lib.analysis.antecedent_cases import describe_datapoints, describe_predictions
from refprobe_lib.analysis.antecedent_runs import untagged
from refprobe_lib.corpora.passages import passage
from refprobe_lib.intervals import Estimate
from refprobe_lib.publishing.wording import compared

TEXT = (
    "[Ann|a] met [the girls|g] and [she|a] told [them|g] that [Eve|e] "  # words 0 to 9
    "[fell|f] so [she|e] saw [it|f] with [her|a]"
)
TAGS = "NNP VBD DT NNS CC PRP VBD PRP IN NNP VBD RB PRP VBD PRP IN PRP".split()
DOCUMENT = replace(passage(TEXT), tags=TAGS)
CHOICES = {5: (0, True), 7: (0, False), 12: (5, False), 14: (13, False), 16: (5, True)}


def cases_of(document):
    rows = [(i, document.words[i], *choice) for i, choice in CHOICES.items()]
    predictions = pd.DataFrame(rows, columns=["position", "pronoun", "predicted", "correct"])
    run = {"corpus": "c", "model": "m", "layer": 1, "method": "probe", "split": "official", "seed": 0}
    return describe_predictions(rp.Corpus("c", [document]), predictions.assign(document=document.id, **run))


def values(table, metric, method="probe"):
    return table.query("metric == @metric and method == @method").set_index("subset").value.to_dict()


def test_what_surrounds_each_pronoun():
    points = describe_datapoints(rp.Corpus("c", [DOCUMENT]))
    assert points.position.tolist() == list(CHOICES)
    assert points.nearest_gold.tolist() == [5, 4, 3, 4, 11]
    assert points.gold_share.tolist() == pytest.approx([1 / 2, 1 / 3, 1 / 6, 1 / 7, 2 / 8])
    assert points.verbal.tolist() == [False, False, False, True, False]
    assert (
        describe_datapoints(rp.Corpus("c", [DOCUMENT]), 5).query("position == 12").gold_share.item() == 1 / 3
    )


def test_table_3():
    table = tables.mention_kinds(cases_of(DOCUMENT))
    assert values(table, "share") == {
        "in a chain": 0.8,
        "noun phrase": 0,
        "proper noun": 0.5,
        "pronoun": 0.5,
        "other": 0,
        "nominal, if in no chain": 0,
    }
    assert values(table, "accuracy") == {"proper noun": 0.5, "pronoun": 0.5}


def test_table_4_and_figure_2():
    cases = cases_of(DOCUMENT)
    assert values(tables.number_agreement(cases), "share") == {"sg-sg": 1, "sg-pl": 0, "pl-sg": 1, "pl-pl": 0}
    assert values(tables.number_agreement(cases), "accuracy") == {"sg-sg": 1, "pl-sg": 0}
    assert values(tables.pronoun_agreement(cases), "share") == {
        "pronoun of the same form": 0.5,
        "pronoun that agrees": 1,
    }
    assert (
        values(tables.pronoun_agreement(cases.assign(gender="masculine")), "share")["pronoun that agrees"]
        == 0
    )


def test_table_5():
    table = tables.distractor_table(cases_of(DOCUMENT))
    names = ["no distractor", "any distractor", "same gender", "same number", "same pronoun"]
    assert values(table, "share") == dict(zip(names, [0.2, 0.8, 0.4, 0.6, 0.2], strict=True))
    assert values(table, "accuracy") == pytest.approx(
        dict(zip(names, [1, 1 / 4, 1 / 2, 1 / 3, 0], strict=True))
    )
    chance = dict(zip(names[1:], [1 / 16, 1 / 8, 1 / 12, 0], strict=True))
    assert values(table, "accuracy", "random_pronoun") == pytest.approx(chance)


def test_biases_and_verbal_antecedents(defined_in):
    cases = cases_of(DOCUMENT)
    assert list(values(tables.biases(cases), "share").values()) == [0.2, 0.2, 0.4]
    assert values(defined_in("distractors").verbal_antecedents(cases), "accuracy") == {"it, verbal": 0}


def test_tables_that_need_tags_are_empty_without_them(defined_in):
    cases = cases_of(replace(DOCUMENT, tags=[]))
    assert untagged(cases) == ["c"] and untagged(cases_of(DOCUMENT)) == []
    assert values(tables.mention_kinds(cases), "share") == {"in a chain": 0.8}
    assert tables.number_agreement(cases).empty and defined_in("distractors").verbal_antecedents(cases).empty


def test_gains_and_gaps(defined_in):
    cases = cases_of(DOCUMENT)
    assert tables.paired_gain(cases.iloc[:2], cases.assign(correct=True)).value == -0.5
    assert defined_in("distractors").accuracy_gap(cases, cases.same_gender, cases.distractor).value == 0.25


@pytest.mark.parametrize(
    ("gain", "words"),
    [
        ((0.05, 0.01, 0.09), "above"),
        ((-0.05, -0.09, -0.01), "below"),
        ((0.05, -0.01, 0.09), "not clearly"),
        ((0.05, np.nan, np.nan), "no interval"),
    ],
)
def test_a_verdict_follows_the_interval(gain, words):
    assert words in compared(Estimate(*gain, 10))
