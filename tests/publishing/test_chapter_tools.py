import html
import json

import altair as alt
import pandas as pd
import pytest
import vl_convert
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from refprobe_lib import RefprobeError
from refprobe_lib.publishing import Chapter, chapter, charts, plain, prose, results, show

ROW = dict.fromkeys(results.KEY, "x") | {"layer": 8, "value": 0.5, "low": 0.4, "high": 0.6, "n": 10}


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(prose, "display", lambda data, **rest: outputs.append({"data": data} | rest))
    monkeypatch.setattr(chapter, "_quieten", lambda: None)
    return outputs


def recorded(shown, *tables):
    made = Chapter("a")
    for table in tables:
        made.record(pd.DataFrame(table))
    made.finish()
    return results.guarded_rows(shown)


def test_identical_rows_collapse_and_blanks_survive(shown):
    baseline = ROW | {"model": None, "layer": None, "low": None, "high": None}
    assert recorded(shown, [ROW, baseline], [ROW | {"extra": 1}]) == [ROW, baseline]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([ROW, ROW | {"value": 0.7}], "value 0.5 and 0.7"),
        ([{"value": 1}], "lack columns of results.csv: corpus, model"),
        ([ROW | {"layer": "last"}], "`layer` is 'last'"),
    ],
)
def test_faulty_scores_are_refused(shown, rows, message):
    with pytest.raises(RefprobeError, match=message):
        recorded(shown, rows)


def test_a_cell_rerun_in_an_editor_replaces_its_rows(shown, monkeypatch):
    runs = iter([("cell", 1), ("cell", 2)])
    monkeypatch.setattr(chapter, "_running_cell", lambda: next(runs))
    assert recorded(shown, [ROW], [ROW | {"value": 0.7}]) == [ROW | {"value": 0.7}]


def test_unguarded_rows_reach_the_table_but_not_the_guard(shown):
    made = Chapter("a")
    made.record(pd.DataFrame([ROW]), guard=False)
    made.finish()
    assert results.rows_of("a", {"cells": [{"outputs": shown}]}) == [{"chapter": "a"} | ROW]
    assert results.guarded_rows(shown) == []


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("ab1 \n\\`*_{}[]()<>#|~$&!:@%=+-.;/", min_size=1).filter(str.strip))
def test_plain_text_comes_through_markdown_unchanged(text):
    rendered = MarkdownIt("gfm-like").use(dollarmath_plugin).disable("linkify").render(plain(text))
    assert rendered == f"<p>{html.escape(' '.join(text.split()))}</p>\n"


def test_a_table_is_whole_and_escaped(shown):
    long = "<b>" + "word " * 40 + "end"
    show(pd.DataFrame({"name": [long] * 200, "share": 0.1234, "n": [1000, None] * 100}), percent=["share"])
    page = shown[0]["data"]["text/html"]
    assert page.count(f">{html.escape(long)}</td>") == page.count(">12.3%</td>") == 200
    assert page.count(">1,000</td>") == 100


def test_a_table_shows_any_index_that_says_something(shown):
    frame = pd.DataFrame({"a": list("xxy"), "b": list("pqp"), "v": [-1e-9, 0.2, None]})
    for table in (frame.set_index(["a", "b"]), frame.pivot(index="a", columns="b"), frame[:1]):
        show(table, digits=1)
    assert [output["data"]["text/plain"].replace("\t", "|").splitlines() for output in shown] == [
        ["a|b|v", "x|p|0.0", "|q|0.2", "y|p|–"],
        ["a|v, p|v, q", "x|0.0|0.2", "y|–|–"],
        ["a|b|v", "x|p|0.0"],
    ]


def test_a_model_keeps_its_colour_and_no_two_labels_share_one():
    alone = charts.colours(["gpt2"]) | charts.colours(["lab/new-7b"])
    labels = ["closest mention", "bert-base-cased", "openai-community/gpt2", "gpt2, layer 0", "LSTM (paper)"]
    together = charts.colours(labels)
    assert together["openai-community/gpt2"] == alone["gpt2"]
    assert charts.colours(["same_form", "LSTM (paper)", "lab/new-7b"])["lab/new-7b"] == alone["lab/new-7b"]
    assert together["closest mention"] == charts.GREY
    assert together["LSTM (paper)"] != charts.COLOURS["lstm"]
    assert len(set(together.values())) == len(labels)


def test_noise_in_the_last_digits_does_not_change_a_stored_chart():
    def stored(noise):
        frame = pd.DataFrame([ROW | {"value": 0.5 + noise}, ROW | {"model": "y", "value": noise}])
        return charts.stored(charts.dots(frame, "model", title="word " * 30).to_dict())

    assert stored(0) == stored(1e-15) != stored(0.01)
    assert len(stored(0)["title"]["text"]) == 3


def test_a_stored_chart_has_a_width_that_jupyterlab_can_draw():
    chart = alt.Chart(pd.DataFrame([ROW])).mark_point()
    given = [chart, chart.properties(width="container"), chart.properties(width=90)]
    widths = [charts.stored(each.to_dict())["width"] for each in given]
    assert widths == [680, 680, 90]


def test_a_selector_filters_every_layer_and_keeps_rows_with_no_value():
    def layer(*labels):
        frame = pd.DataFrame({"corpus": ["a'\"]", "b", None], "label": labels})
        return alt.Chart(frame).mark_text().encode(text="label:N")

    chart = layer("in1", "out1", "always1") + layer("in2", "out2", "always2")
    svg = vl_convert.vegalite_to_svg(json.dumps(charts.selector(chart, "corpus", ["a'\"]", "b"]).to_dict()))
    assert all(f">{label}<" in svg for label in ("in1", "in2", "always1", "always2"))
    assert "out1" not in svg
    assert "out2" not in svg
