"""The README's findings are those of book/results.csv."""

import re

import pandas as pd
import pytest

GPT2, BERT = "openai-community/gpt2", "google-bert/bert-base-cased"


@pytest.fixture(scope="module")
def rows(book):
    table = pd.read_csv(book.root / "book/results.csv")

    def select(chapter, **columns):
        wanted = pd.Series({"chapter": chapter, "subset": "all", "metric": "accuracy"} | columns)
        return table[(table[wanted.index] == wanted).all(axis=1)]

    return select


def test_each_figure_is_the_published_one(book, rows):
    def best_layer(model):
        layer = rows("controls", model=model, metric="gain_over_best_floor").layer.item()
        return rows("controls", model=model, layer=layer, method="probe")

    pair = {"corpus": "litbank", "method": "probe"}
    in_order = [
        best_layer(GPT2),
        rows("controls", method="word_and_distance"),
        best_layer(BERT),
        rows("distractors", corpus="ontogum", model=GPT2, subset="no distractor"),
        rows("distractors", corpus="ontogum", model=GPT2, subset="same pronoun"),
        rows("architectures", **pair, metric="accuracy_over_lstm"),
        rows("architectures", **pair, model="Transformer-XL", metric="accuracy_over_random_weights"),
        rows("event_coreference", corpus="ecbplus", method="classifier", metric="f1"),
        rows("event_coreference", corpus="ecbplus", method="same_trigger", metric="f1"),
    ]
    findings = (book.root / "README.md").read_text("utf-8").split("## Findings")[1].split("\n## ")[0]
    assert re.findall(r"\d+\.\d+", findings) == [f"{100 * row.value.item():.1f}" for row in in_order]


def test_each_claim_in_words_still_holds(rows):
    for model in (GPT2, BERT):
        gain = {"model": model, "metric": "gain_over_best_floor"}
        assert rows("controls", **gain, subset="third person").low.item() > 0
        assert rows("controls", **gain, subset="first and second person").low.item() <= 0
    changes = rows("event_probes", layer=12, metric="macro_f1_minus_pretrained")
    assert set(changes.task[changes.high < 0]) == {"prominence_match", "sentiment_match"}
    realis = changes[changes.task == "realis_match"]
    assert len(realis) > 0 and (realis.low <= 0).all()
