"""The README's findings are those of book/results.csv."""

import re

import pandas as pd
import pytest

CROSS_VALIDATED = {"corpus": "ontogum", "split": "cross_validated"}


@pytest.fixture(scope="module")
def rows(book):
    table = pd.read_csv(book.root / "book/results.csv")

    def select(chapter, **columns):
        wanted = pd.Series({"chapter": chapter, "subset": "all", "metric": "accuracy"} | columns)
        return table[(table[wanted.index] == wanted).all(axis=1)]

    return select


def test_each_figure_is_the_published_one(book, rows):
    five_heads = {"corpus": "ontogum", "method": "top_5", "metric": "share"}
    in_order = [
        rows("attention", **CROSS_VALIDATED, method="probe"),
        rows("attention", **CROSS_VALIDATED, method="text_features"),
        rows("attention", **CROSS_VALIDATED, method="attention_probe"),
        rows("attention", **CROSS_VALIDATED, method="attention_probe", subset="look-alike"),
        rows("attention", **CROSS_VALIDATED, method="text_features", subset="look-alike"),
        rows("causes", **five_heads, subset="plain"),
        rows("causes", **five_heads, subset="misleading"),
        rows("challenges", corpus="winogender", method="probability"),
        rows("challenges", corpus="winobias", method="probability"),
        rows("challenges", corpus="winobias", method="nearer_candidate"),
    ]
    findings = (book.root / "README.md").read_text("utf-8").split("## Findings")[1].split("\n## ")[0]
    assert re.findall(r"\d+\.\d+", findings) == [f"{100 * row.value.item():.1f}" for row in in_order]


def test_each_claim_in_words_still_holds(rows):
    assert rows("controls", **CROSS_VALIDATED, method="probe", metric="gain_over_best_floor").low.item() <= 0
    assert rows("attention", **CROSS_VALIDATED, metric="gain_over_the_floor").low.item() > 0
    assert rows("challenges", corpus="winobias", method="attention_probe").high.item() < 0.5
    winogender = rows("challenges", corpus="winogender").set_index("method")
    assert winogender.low["probability"] > winogender.high.drop("probability").max()
