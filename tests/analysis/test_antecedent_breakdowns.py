"""The paper's tables on one small document, with each value worked out from the text."""

from dataclasses import replace

import pytest

import refprobe_lib as rp

TEXT = (
    "[Ann|a] met [the girls|g] and [she|a] told [them|g] that [Eve|e] "  # words 0 to 9
    "[fell|f] so [she|e] saw [it|f] with [her|a]"
)
TAGS = "NNP VBD DT NNS CC PRP VBD PRP IN NNP VBD RB PRP VBD PRP IN PRP".split()
DOCUMENT = replace(rp.passage(TEXT), tags=TAGS)
CHOICES = {5: (0, True), 7: (0, False), 12: (5, False), 14: (13, False), 16: (5, True)}


def cases_of(document):
    corpus = rp.Corpus("c", [document])
    predicted, correct = zip(*CHOICES.values(), strict=True)
    run = {
        "corpus": "c",
        "model": "m",
        "method": "probe",
        "seed": 0,
        "predicted": predicted,
        "correct": correct,
    }
    return rp.describe_choices(corpus, rp.describe_datapoints(corpus).assign(**run))


def values(table, metric, method="probe"):
    return table.query("metric == @metric and method == @method").set_index("subset").value.to_dict()


def test_what_surrounds_each_pronoun():
    points = rp.describe_datapoints(rp.Corpus("c", [DOCUMENT]))
    assert points.position.tolist() == list(CHOICES)
    assert points.nearest_gold.tolist() == [5, 4, 3, 4, 11]
    assert points.gold_share.tolist() == pytest.approx([1 / 2, 1 / 3, 1 / 6, 1 / 7, 2 / 8])
    assert points.verbal.tolist() == [False, False, False, True, False]
    assert (
        rp.describe_datapoints(rp.Corpus("c", [DOCUMENT]), 5).query("position == 12").gold_share.item()
        == 1 / 3
    )


def test_tables_3_and_4_and_figure_2():
    table = rp.scores(rp.grammar(cases_of(DOCUMENT)))
    kinds = {"noun phrase": 0, "proper noun": 0.5, "pronoun": 0.5, "other": 0, "nominal, if in no chain": 0}
    pronouns = {"pronoun of the same form": 0.5, "pronoun that agrees": 1}
    numbers = {"sg-sg": 1, "sg-pl": 0, "pl-sg": 1, "pl-pl": 0}
    assert values(table, "share") == {"in a chain": 0.8, **kinds, **pronouns, **numbers}
    right = {"proper noun": 0.5, "pronoun": 0.5, "sg-sg": 1, "pl-sg": 0}
    assert values(table, "accuracy").items() >= right.items()


def test_a_pronoun_of_another_gender_does_not_agree():
    words = ["he" if i == 5 else word for i, word in enumerate(DOCUMENT.words)]
    assert (
        values(rp.scores(rp.grammar(cases_of(replace(DOCUMENT, words=words)))), "share")[
            "pronoun that agrees"
        ]
        == 0
    )


def test_table_5():
    cases, names = cases_of(DOCUMENT), list(rp.DISTRACTORS)
    assert rp.scores(rp.shares(cases, rp.DISTRACTORS)).value.tolist() == [0.2, 0.8, 0.4, 0.6, 0.2]
    table = rp.scores([cases, rp.random_pronoun(cases)], by=rp.DISTRACTORS)
    assert list(values(table, "accuracy").values()) == pytest.approx([1, 1 / 4, 1 / 2, 1 / 3, 0])
    chance = dict(zip(names[1:], [1 / 16, 1 / 8, 1 / 12, 0], strict=True))
    assert values(table, "accuracy", "random_pronoun") == pytest.approx(chance)


def test_habits_measure_from_the_nearest_gold_mention():
    assert rp.scores(rp.shares(cases_of(DOCUMENT), rp.HABITS)).value.tolist() == [0.2, 0.2, 0.4]
    first_word = cases_of(DOCUMENT).query("position == 7").assign(distance=5)  # "the" of "the girls"
    assert not first_word.eval(rp.HABITS["chooses_beyond_nearest_gold"]).item()


def test_rows_that_need_tags_are_absent_without_them():
    table = rp.scores(rp.grammar(cases_of(replace(DOCUMENT, tags=[]))))
    assert set(table.subset) == {"in a chain", "pronoun of the same form", "pronoun that agrees"}


def test_look_alikes_are_in_the_third_person_and_defined_by_the_text():
    text = "[I|i] met [Eve|e] and [I|j] saw [her|e] as [Ann|a] left [me|i] and [she|a] hid [its|x] [it|x]"
    points = rp.describe_datapoints(rp.Corpus("c", [rp.passage(text)]))
    assert dict(zip(points.pronoun, points.look_alike, strict=True)) == {
        "her": False,
        "me": False,
        "she": True,
        "it": False,
    }


def test_an_error_is_listed_in_its_passage():
    listed = rp.in_context(rp.Corpus("c", [DOCUMENT]), cases_of(DOCUMENT).query("position == 7"))
    assert listed.iloc[0, 1].startswith("[Ann] met the *girls* and she told [[them]] that")
