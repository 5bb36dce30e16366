import html
import json
import re
import threading
from types import SimpleNamespace

import altair as alt
import pandas as pd
import pytest
import vl_convert
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from refprobe_lib import RefprobeError, progress
from refprobe_lib.corpora.document import Document
from refprobe_lib.publishing import (
    Chapter,
    chapter,
    charts,
    clear,
    compared,
    estimate,
    looks,
    name,
    named,
    names,
    picked,
    plain,
    prose,
    results,
    show,
    wide,
)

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
    return [{column: row[column] for column in ROW} for row in results.rows_in(results.report_in(shown))]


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
    assert results.rows_in(results.report_in(shown), all_rows=False) == []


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


def spec_of(chart):
    return charts.stored(chart.to_dict())


def marks_of(chart):
    """Each series' colour and shape."""
    encoding = spec_of(chart)["layer"][-1]["encoding"]
    colour, shape = (encoding[channel]["scale"] for channel in ("color", "shape"))
    return dict(zip(colour["domain"], zip(colour["range"], shape["range"], strict=True), strict=True))


def dots_for(column, labels, **columns):
    return charts.dots(pd.DataFrame({column: labels, "value": 0.5} | columns), column, title="t")


def test_rows_get_names_and_roles_and_things_that_differ_stay_apart():
    scores = pd.DataFrame(
        [
            ("openboek", "google-bert/bert-base-cased, fine-tuned", "probe", None),
            ("mine", None, "same_form", None),
            ("mine", "openai-community/gpt2", "random_weights", None),
            ("mine", "lab/paper-baseline", "probe", None),
            (None, "AWD-LSTM", "probe", "paper"),
            ("mine", "gpt2", "probe", None),
        ],
        columns=["corpus", "model", "method", "role"],
    )
    rows = named(scores[:5])
    assert rows["source"].tolist() == [
        *["BERT, fine-tuned", "no model", "GPT-2", "lab/paper-baseline", "Paper: AWD-LSTM"]
    ]
    assert rows["role"].tolist() == ["model", "floor", "floor", "model", "paper"]
    assert (rows["corpus"][0], rows["method"][1]) == ("OpenBoek (Dutch)", "same form")
    assert named(rows).equals(rows)
    assert named(scores)["model"].nunique() == scores["model"].nunique()
    assert name("my_*model*") == plain("my_*model*")


def test_a_role_is_never_guessed_from_a_label():
    charts.enable()
    marks = marks_of(
        dots_for("model", ["my-baseline", "paper-7b", "x", "y"], role=["model"] * 2 + ["floor", "paper"])
    )
    assert {marks[label][0] for label in ("my-baseline", "paper-7b")} <= set(looks.PALETTE.values())
    assert (marks["x"][0], marks["y"][1]) == (charts.GREY, "diamond")


def test_a_series_keeps_its_mark_and_no_two_share_one():
    charts.enable()
    listed = [model for model, *_ in names.LISTED["models"].values()]
    together = marks_of(dots_for("model", [*listed, *(f"lab/{i}" for i in range(12))]))
    assert len(set(together.values())) == len(listed) + 12
    assert marks_of(dots_for("model", ["lab/7", "BERT"])).items() <= together.items()
    assert marks_of(dots_for("method", ["a", "b"])) == marks_of(dots_for("method", ["b", "a"]))


def test_a_chart_holds_exact_values_words_them_as_the_text_does_and_keeps_no_other_column():
    frame = pd.DataFrame({"a.b[0]": list("xyz"), "value": [1e-14, 1.0004, 0.523525], "text": "secret"})
    frame = frame.assign(low=[None, None, 0.45549], high=[None, None, 0.5765])
    spec = spec_of(charts.dots(frame, "a.b[0]", title="word " * 30))
    (rows,) = spec["datasets"].values()
    assert [row["value"] for row in rows] == frame["value"].tolist()
    assert estimate(frame[2:]) == f"{rows[2]['score']} (95% interval {rows[2]['interval']})"
    assert rows[0]["interval"] == "none"
    assert "secret" not in json.dumps(spec)
    assert len(spec["title"]["text"]) == 3


@pytest.mark.parametrize(
    ("numbers", "side", "words"),
    [
        ((0.05, 0.02, 0.08), 1, "5.0 points (95% interval 2.0 to 8.0) above"),
        ((-0.05, -0.08, -0.02), -1, "5.0 points (95% interval 2.0 to 8.0) below"),
        ((0.01, 0, 0.03), 0, "not clearly different (+1.0 points, 95% interval +0.0 to +3.0) from"),
        ((0.4, None, None), 0, "too little data, or only one seed, to tell"),
    ],
)
def test_a_difference_is_worded_by_its_interval(numbers, side, words):
    table = pd.DataFrame([numbers], columns=["value", "low", "high"])
    for row in (table, table.iloc[0], next(table.itertuples())):
        assert clear(row) == side
        assert words in compared(row)
        assert "nan" not in estimate(row)


def test_a_wide_table_keeps_its_order_and_hides_no_score():
    scores = pd.DataFrame([ROW | {"method": m, "subset": s} for m, s in ("zq", "zp", "aq")])
    table = wide(scores, "method", "subset")
    assert (list(table.index), list(table), table["q"]["a"]) == (
        ["z", "a"],
        ["q", "p"],
        "50.0% (40.0 to 60.0)",
    )
    with pytest.raises(RefprobeError, match="share the cell"):
        wide(scores, "method", "model")


@pytest.mark.parametrize("pronouns", [[], [1]])
def test_a_short_passage_is_drawn(pronouns):
    rows = pd.DataFrame({"position": pronouns, "candidate": 0, "gold": False})
    chart = charts.passage(Document("d", ["Tell", "her"]), rows, "t", start=2)
    assert ">Tell<" in vl_convert.vegalite_to_svg(json.dumps(spec_of(chart)))


def test_a_stored_chart_has_a_width_that_jupyterlab_can_draw():
    chart = alt.Chart(pd.DataFrame([ROW])).mark_point()
    given = [chart, chart.properties(width="container"), chart.properties(width=90)]
    widths = [charts.stored(each.to_dict())["width"] for each in given]
    assert widths == [680, 680, 90]


def heatmap_svg(values, width):
    words = [f"herself{i}" for i in range(len(values))]
    cells = pd.DataFrame({"chosen": words, "layer": 1, "value": values})
    spec = charts.heatmap(cells, "chosen", "layer", title="Cells").to_dict()
    return vl_convert.vegalite_to_svg(spec | {"width": width})


def test_a_heatmap_shades_a_small_loss_more_lightly_than_a_large_gain():
    fills = re.findall(
        r'aria-roledescription="rect mark"[^>]*fill="rgb\((.*?)\)"', heatmap_svg([-0.1, 1.5], 600)
    )
    small, large = (sum(map(int, fill.split(","))) for fill in fills)
    assert small > large + 300


@pytest.mark.parametrize(("width", "turned"), [(300, True), (700, False)])
def test_a_heatmaps_words_turn_only_where_they_would_overlap(width, turned):
    label = re.search("<text[^>]*>herself0<", heatmap_svg([0.5] * 12, width))[0]
    assert ("rotate(270)" in label) == turned


def test_a_selector_filters_every_layer_and_keeps_rows_with_no_value():
    def layer(*labels):
        frame = pd.DataFrame({"corpus": ["a'\"]", "b", None], "label": labels})
        return alt.Chart(frame).mark_text().encode(text="label:N")

    chart = layer("in1", "out1", "always1") + layer("in2", "out2", "always2")
    svg = vl_convert.vegalite_to_svg(json.dumps(charts.selector(chart, "corpus", ["a'\"]", "b"]).to_dict()))
    assert all(f">{label}<" in svg for label in ("in1", "in2", "always1", "always2"))
    assert "out1" not in svg
    assert "out2" not in svg
    with pytest.raises(RefprobeError, match="select='corpus'"):
        charts.selector(dots_for("model", ["a", "b"], corpus=["c", "d"]), "corpus", ["c", "d"])


def test_a_progress_bar_shows_during_its_first_long_step(capsys):
    earlier = set(threading.enumerate())
    with progress.progress("Working", 1, "steps"):
        for thread in set(threading.enumerate()) - earlier:
            if isinstance(thread, threading.Timer):
                thread.join()
        assert "Working:   0%" in capsys.readouterr().err


def test_a_pooled_score_is_not_put_down_to_one_layer():
    assert picked(SimpleNamespace(choices=[3, 3], best=3)) == "3"
    assert picked(SimpleNamespace(choices=[3, 0, 3], best=3)) == "each fold's own choice, most often 3"
