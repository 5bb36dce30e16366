"""The README's findings are those of book/results.csv."""

import re
from functools import partial

import pandas as pd
import pytest

GPT2, BERT = "openai-community/gpt2", "google-bert/bert-base-uncased"
CROSS_VALIDATED = {"corpus": "ontogum", "split": "cross_validated"}


@pytest.fixture(scope="module")
def rows(book):
    table = pd.read_csv(book.root / "book/results.csv")

    def select(chapter, **columns):
        wanted = pd.Series({"chapter": chapter, "subset": "all", "metric": "accuracy"} | columns)
        return table[(table[wanted.index] == wanted).all(axis=1)]

    return select


def test_each_figure_is_the_published_one(book, rows):
    five_heads = {"corpus": "ontogum", "model": GPT2, "method": "top_5", "metric": "share"}
    pointing = partial(rows, "attention", **CROSS_VALIDATED)
    linking = partial(rows, "event_coreference", corpus="ecbplus", metric="f1")
    in_order = [
        *(pointing(method="probe", model=model) for model in (GPT2, BERT)),
        pointing(method="text_features"),
        *(pointing(method="attention_probe", model=model) for model in (GPT2, BERT)),
        *(pointing(method="attention_probe", model=model, subset="look-alike") for model in (GPT2, BERT)),
        pointing(method="text_features", subset="look-alike"),
        rows("causes", **five_heads, subset="plain"),
        rows("causes", **five_heads, subset="misleading"),
        rows("challenges", corpus="winogender", method="probability"),
        rows("challenges", corpus="winobias", method="probability"),
        rows("challenges", corpus="winobias", method="nearer_candidate"),
        linking(method="classifier"),
        linking(method="same_lemma"),
    ]
    findings = (book.root / "README.md").read_text("utf-8").split("## Findings")[1].split("\n## ")[0]
    assert re.findall(r"\d+\.\d+", findings) == [f"{100 * row.value.item():.1f}" for row in in_order]


def test_each_claim_in_words_still_holds(rows):
    over_floor = rows(
        "controls", **CROSS_VALIDATED, model=GPT2, method="probe", metric="gain_over_best_floor"
    )
    assert over_floor.low.item() <= 0
    assert rows("attention", **CROSS_VALIDATED, metric="gain_over_the_floor").low.min() > 0
    assert rows("challenges", corpus="winobias", method="attention_probe").high.item() < 0.5
    winogender = rows("challenges", corpus="winogender").set_index("method")
    assert winogender.low["probability"] > winogender.high.drop("probability").max()
    assert rows("leaderboard", corpus="gap").model.nunique() == 11
    assert rows("leaderboard", corpus="gap", metric="gain_over_smaller").low.min() > 0
    assert rows("event_coreference", corpus="ecbplus", metric="f1_minus_same_lemma").low.item() <= 0
