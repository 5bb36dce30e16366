"""The book's look for Altair charts, and the forms that recur.

    charts.dots(scores, "label", title="...", series="model")         estimates with intervals, a row each
    charts.curves(scores, "layer", title="...", series="model")       lines with bands
    charts.selector(chart, "corpus", scores.corpus)                   a drop-down that filters any chart
    alt.Chart(frame).encode(color=charts.colour("model", frame.model))

The forms read the columns `value`, `low` and `high`, and return ordinary Altair charts to layer or adjust.

- A chart is as wide as the page unless it sets a width. Facets and concatenations cannot be. The book
  shrinks them to fit, which is hard to read on a phone beyond two columns, so prefer a selector.
- Titles and subtitles wrap by themselves. Floats are rounded when the chart is stored.
- Draw text and rules in `INK`, which follows light and dark mode. Never use black or white, except for text
  on a coloured cell.
- `colour` knows a model by the first word of its label ("gpt2", "openai-community/gpt2", "gpt2, layer 0").
  Baselines are grey. A label with "paper", "Sorodoc" or "De Langhe" is a paper's number: a brown diamond.
"""

import json
import re
import textwrap
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import altair as alt
import pandas as pd

from refprobe_lib.publishing.results import CHART

INK = "currentColor"
GREY = "#8a8f98"
# Chosen to stay apart with colour blindness, and to show on both white and near-black.
BLUE, ORANGE, GREEN, PINK, SKY, RED = "#2a7fd0", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
VIOLET, OLIVE = "#8f6fe0", "#a3a524"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, VIOLET, OLIVE)

COLOURS = {
    "gpt2": BLUE,
    "distilgpt2": SKY,
    "bert-base-cased": ORANGE,
    "bert-base-multilingual-cased": RED,
    "smollm2-135m": GREEN,
    "all-minilm-l6-v2": PINK,
    "lstm": VIOLET,
    "awd-lstm": VIOLET,
    "transformer-xl": OLIVE,
}
BASELINES = re.compile(
    r"baseline|\bfloor\b|chance|constant|majority|closest.mention|same.form|same.trigger", re.I
)
PAPERS = re.compile(r"\bpapers?\b|sorodoc|de langhe", re.I)
_GREYS = (GREY, "#b0b5bd", "#666b73")
_BROWNS = ("#a67c52", "#c9a27e", "#8a5a33")
_SHAPES = ("circle", "square", "triangle-up", "triangle-down", "triangle-right", "triangle-left")
_DASHES = ([5, 4], [2, 3], [9, 3, 2, 3])
_TITLE_LETTERS = 70
_WIDTH_IN_JUPYTER = 680

THEME = {
    "background": "transparent",
    "font": "system-ui, sans-serif",
    "view": {"stroke": None, "continuousWidth": 280, "continuousHeight": 260},
    "title": {"anchor": "start", "fontSize": 14, "color": INK, "subtitleColor": INK, "offset": 12},
    "axis": {
        **{"labelFontSize": 12, "labelColor": INK, "labelLimit": 260},
        **{"titleFontSize": 12, "titleColor": INK, "titleFontWeight": "normal", "titlePadding": 8},
        **{"domainColor": GREY, "tickColor": GREY, "gridColor": GREY, "gridOpacity": 0.25},
    },
    "axisQuantitative": {"tickCount": 6},
    "legend": {
        **{"orient": "bottom", "columns": 3, "labelLimit": 300, "labelFontSize": 12, "labelColor": INK},
        **{"titleFontSize": 12, "titleColor": INK, "titleFontWeight": "normal", "titleLimit": 300},
        "symbolOpacity": 1,
    },
    "header": {"labelFontSize": 12, "labelColor": INK, "titleFontSize": 12, "titleColor": INK},
    "range": {"category": list(PALETTE), "heatmap": {"scheme": "viridis"}},
    "mark": {"color": BLUE},
    "text": {"color": INK, "fontSize": 12},
    "rule": {"color": GREY},
}


def enable() -> None:
    """Store charts as bare specs, which JupyterLab and the book draw with no network."""
    alt.theme.register("refprobe", enable=True)(lambda: {"config": json.loads(json.dumps(THEME))})
    alt.renderers.register("refprobe", _render)
    alt.renderers.enable("refprobe")


def _render(spec: dict[str, Any], **_: Any) -> dict[str, Any]:
    return {CHART: stored(spec), "text/plain": "<chart: run this cell, or `jupyter trust` the notebook>"}


def stored(spec: dict[str, Any]) -> dict[str, Any]:
    """A spec that is the same from run to run, and fits the page."""
    names: dict[str, str] = {}
    # Altair names data and views by a hash that takes in every last digit.
    text = re.sub(
        r"\b(data-|view_|param_)[0-9a-f]{16,}",
        lambda name: names.setdefault(name[0], f"{name[1]}n{len(names)}"),
        json.dumps(spec),
    )
    spec = json.loads(text, parse_float=_rounded)
    faceted = {"row", "column", "facet"} & spec.get("encoding", {}).keys()
    if ("mark" in spec or "layer" in spec) and not faceted and spec.get("width", "container") == "container":
        # JupyterLab redraws a chart of width "container" without end, so only the book's draw.js sets that.
        autosize = {"type": "fit-x", "contains": "padding"}
        spec |= {"width": _WIDTH_IN_JUPYTER, "autosize": autosize, "usermeta": {"fillsPage": True}}
    if title := spec.get("title"):
        spec["title"] = title = title if isinstance(title, dict) else {"text": title}
        for part, letters in (("text", _TITLE_LETTERS), ("subtitle", _TITLE_LETTERS + 20)):
            if isinstance(title.get(part), str):
                title[part] = textwrap.wrap(title[part], letters, break_on_hyphens=False)
    return spec


def _rounded(digits: str) -> float:
    number = float(digits)
    return round(number, 3) if abs(number) >= 1 else float(f"{round(number, 12):.4g}")


def _distinct(values: Iterable[Any]) -> list[Any]:
    return pd.Series(list(values)).dropna().drop_duplicates().tolist()


def colours(values: Iterable[Any]) -> dict[Any, str]:
    """A colour for each label, no two alike while the palette lasts."""
    labels = _distinct(values)
    chosen: dict[Any, str] = {}

    def take(label: Any, wanted: Sequence[str]) -> None:
        chosen[label] = next((colour for colour in wanted if colour not in chosen.values()), wanted[0])

    for label in labels:
        model = re.split(r"[\s,:(]", str(label).lower())[0].split("/")[-1]
        if PAPERS.search(str(label)):
            take(label, _BROWNS)
        elif BASELINES.search(str(label)):
            take(label, _GREYS)
        elif model in COLOURS and COLOURS[model] not in chosen.values():
            take(label, [COLOURS[model]])
    beside_models = any(colour in PALETTE for colour in chosen.values())
    for label in labels:
        if label not in chosen:
            # An unlisted model keeps one colour from page to page, since its name picks it.
            named_like_a_model = beside_models or re.search(r"/|[a-z]-?\d", str(label))
            start = zlib.crc32(str(label).split("/")[-1].encode()) % len(PALETTE) if named_like_a_model else 0
            take(label, PALETTE[start:] + PALETTE[:start])
    return {label: chosen[label] for label in labels}


def colour(field: str, values: Iterable[Any], **options: Any) -> Any:
    """The `color` encoding for a field whose labels are `values`. Options go to `alt.Color`."""
    return _channel(alt.Color, field, colours(values), options)


def shape(field: str, values: Iterable[Any], **options: Any) -> Any:
    """A `shape` encoding to go with `colour`, so that colour is never the only cue."""
    shapes = {
        label: "diamond" if PAPERS.search(str(label)) else _SHAPES[position % len(_SHAPES)]
        for position, label in enumerate(_distinct(values))
    }
    return _channel(alt.Shape, field, shapes, options)


def _channel(channel: Any, field: str, looks: dict[Any, Any], options: dict[str, Any]) -> Any:
    scale = alt.Scale(domain=list(looks), range=list(looks.values()))
    return channel(field=field, type="nominal", scale=scale, **{"title": None, **options})


def _tooltips(frame: pd.DataFrame, labels: Iterable[str | None], value: str, form: str) -> list[Any]:
    numbers = {value: form, "low": form, "high": form, "n": ","}
    return [alt.Tooltip(field=label, type="nominal") for label in dict.fromkeys(labels) if label] + [
        alt.Tooltip(field=name, type="quantitative", format=numbers[name])
        for name in numbers
        if name in frame
    ]


def _estimate(channel: Any, field: str, title: str, percent: bool, domain: Sequence[float] | None) -> Any:
    scale = alt.Scale(domain=list(domain)) if domain else alt.Scale(zero=False, padding=12, nice=False)
    axis = alt.Axis(format="~%") if percent else alt.Axis()
    return channel(field=field, type="quantitative", title=title, scale=scale, axis=axis)


def _title(title: str, subtitle: str | None) -> Any:
    return alt.Title(title, subtitle=subtitle or alt.Undefined)


def dots(
    frame: pd.DataFrame,
    row: str,
    *,
    title: str,
    subtitle: str | None = None,
    series: str | None = None,
    value: str = "value",
    value_title: str = "Accuracy",
    percent: bool = True,
    domain: Sequence[float] | None = None,
) -> Any:
    """A row for each label in the column `row`, in the frame's order: a dot, and its interval as a line.

    `series` is the column that gives colour and shape (`row` by default). Several series may share a row.
    """
    series = series or row
    order = pd.Series(pd.factorize(frame[series])[0]).groupby(pd.factorize(frame[row])[0])
    slots = order.transform("nunique")
    frame = frame.assign(_slot=(order.rank(method="dense") - (slots + 1) / 2).to_numpy())
    most = int(slots.max()) if len(frame) else 1
    legend = {"legend": None} if series == row else {}
    base = alt.Chart(frame).encode(
        y=alt.Y(field=row, type="nominal", sort=_distinct(frame[row]), title=None)
        .scale(padding=0.5 if most == 1 else 0)
        .axis(
            ticks=False, domain=False, labelPadding=8, grid=True, tickBand="extent" if most > 1 else "center"
        ),
        color=colour(series, frame[series], **legend),
        tooltip=_tooltips(frame, [row, series], value, ".1%" if percent else ".3~f"),
    )
    if most > 1:
        edge = (most + 1) / 2
        base = base.encode(yOffset=alt.YOffset("_slot:Q").scale(domain=[-edge, edge], nice=False))
    layers = [
        base.mark_point(filled=True, size=80, opacity=1).encode(
            x=_estimate(alt.X, value, value_title, percent, domain),
            shape=shape(series, frame[series], **legend),
        )
    ]
    if "low" in frame:
        low = _estimate(alt.X, "low", value_title, percent, domain)
        layers.insert(0, base.mark_rule(strokeWidth=2).encode(x=low, x2="high:Q"))
    return alt.layer(*layers).properties(title=_title(title, subtitle), height=alt.Step(15 + 11 * most))


def curves(
    frame: pd.DataFrame,
    x: str,
    *,
    title: str,
    subtitle: str | None = None,
    series: str = "model",
    x_title: str | None = None,
    value: str = "value",
    value_title: str = "Accuracy",
    percent: bool = True,
    domain: Sequence[float] | None = None,
) -> Any:
    """A line for each label in the column `series`, with its interval as a band.

    Baselines and the papers' numbers are dashed. An `x` of text keeps the frame's order.
    """
    across = alt.X(field=x, title=x_title or x.replace("_", " ").capitalize())
    if pd.api.types.is_numeric_dtype(frame[x]):
        whole = {"tickMinStep": 1, "format": ",d"} if (frame[x].dropna() % 1 == 0).all() else {}
        across = across.type("quantitative").scale(zero=False, nice=False, padding=8).axis(**whole)
    else:
        across = across.type("ordinal").sort(_distinct(frame[x])).axis(labelAngle=0, labelOverlap=True)
    labels = _distinct(frame[series])
    dashed = [label for label in labels if BASELINES.search(str(label)) or PAPERS.search(str(label))]
    dashes = {label: [1, 0] for label in labels}
    dashes |= {label: _DASHES[position % len(_DASHES)] for position, label in enumerate(dashed)}
    base = alt.Chart(frame).encode(x=across)
    up = _estimate(alt.Y, value, value_title, percent, domain)
    unlisted = colour(series, labels, legend=None)
    layers = [
        base.mark_line().encode(
            y=up, color=unlisted, strokeDash=_channel(alt.StrokeDash, series, dashes, {"legend": None})
        ),
        base.mark_point(filled=True, size=45, opacity=1).encode(
            y=up,
            color=colour(series, labels),
            shape=shape(series, labels),
            tooltip=_tooltips(frame, [series, x], value, ".1%" if percent else ".3~f"),
        ),
    ]
    if "low" in frame:
        low = _estimate(alt.Y, "low", value_title, percent, domain)
        layers.insert(0, base.mark_area(opacity=0.15).encode(y=low, y2="high:Q", color=unlisted))
    chart = alt.layer(*layers).resolve_scale(color="independent", shape="independent")
    return chart.properties(title=_title(title, subtitle))


def selector(chart: Any, field: str, values: Iterable[Any], label: str | None = None) -> Any:
    """`chart` with a drop-down that shows one value of `field` at a time, the first at the start.

    Rows with no value there, such as a baseline's, always show. A lone value needs no drop-down.
    """
    options = _distinct(values)
    if len(options) < 2:
        return chart
    # The options are data and never part of an expression, so any text is safe in them.
    name = f"chosen_{re.sub(r'[^A-Za-z0-9]', '_', field)}"
    menu = alt.binding_select(options=options, name=f"{label or field.replace('_', ' ').capitalize()} ")
    datum = f"datum[{json.dumps(field)}]"
    filtered = _filtered(chart, f"!isValid({datum}) || {datum} === {name}")
    return filtered.add_params(alt.param(name=name, value=options[0], bind=menu))


def _filtered(chart: Any, test: str) -> Any:
    """Filter wherever data enters, since a part with data of its own ignores its parent's filters."""
    chart = chart.copy(deep=False)
    for kind in ("layer", "hconcat", "vconcat", "concat"):
        if isinstance(parts := getattr(chart, kind, None), list):
            chart[kind] = [_filtered(part, test) for part in parts]
    if chart.data is not alt.Undefined:
        earlier = [] if chart.transform is alt.Undefined else chart.transform
        chart.transform = [alt.FilterTransform(filter=test), *earlier]
    return chart
