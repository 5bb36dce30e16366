"""The chart forms that recur. They read the columns `value`, `low`, `high`, `n` and `role`.

    charts.dots(named(scores), "method", title="...", select=["corpus"])    estimates with intervals
    charts.curves(named(scores), "layer", title="...")                      lines with bands
    charts.heatmap(heads, "head", "layer", title="...")                     a grid of values
    charts.passage(document, probe.apply(document), "...")                  weights on a text

Each returns an ordinary Altair chart, as wide as the page. Floors are grey and dashed, and the papers'
figures brown. For a chart of your own there are `colour`, `shape` and `selector`. Draw its text in `INK`,
and prefer a menu to facets, which do not fit a phone.
"""

import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import altair as alt
import pandas as pd

from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import wording
from refprobe_lib.publishing.looks import GREY, INK, enable, looks, stored
from refprobe_lib.publishing.passage_view import passage

__all__ = ["GREY", "INK", "enable", "passage", "stored"]  # beside what is defined here

Columns = Sequence[str] | str
_MODEL_COLUMNS = ("model", "source")
_COMPOUNDS = ("layer", "hconcat", "vconcat", "concat")
_WHOLE = "datum.value % 1 ? '' : format(datum.value, ',d')"
_DASHES = {"model": [1, 0], "floor": [5, 4], "paper": [2, 3]}


def dots(
    frame: pd.DataFrame,
    row: str,
    *,
    title: str,
    subtitle: str | None = None,
    series: str | None = None,
    select: Columns = (),
    line: float | None = None,
    details: Columns = (),
    value: str = "value",
    value_title: str = "Accuracy",
    percent: bool = True,
    domain: Sequence[float] | None = None,
) -> Any:
    """A row for each label in the column `row`, in the frame's order: a dot, and its interval as a line.

    `series` is the column that gives colour and shape: `source` if there is one, or else `row`. `select`
    names columns to get a menu, and `details` more columns for the tooltip. `line` marks a value, such as 0.
    """
    series = series or ("source" if "source" in frame else row)
    plot = _Plot(frame, [row], series, select, details, value, percent)
    frame = plot.frame
    order = pd.Series(pd.factorize(frame["series"])[0]).groupby(pd.factorize(frame["at"])[0])
    slots = order.transform("nunique")
    most = int(slots.max()) if len(frame) else 1
    frame["slot"] = (order.rank(method="dense") - (slots + 1) / 2).to_numpy()
    down = alt.Y("at:N", sort=_distinct(frame["at"]), title=None).scale(padding=0.5 if most == 1 else 0)
    band = "extent" if most > 1 else "center"
    base = alt.Chart(frame).encode(
        down.axis(ticks=False, domain=False, labelPadding=8, grid=True, tickBand=band),
        tooltip=plot.tooltip,
    )
    if most > 1:
        edge = (most + 1) / 2
        base = base.encode(yOffset=alt.YOffset("slot:Q").scale(domain=[-edge, edge], nice=False))
    across = _scale(value_title, percent, domain)
    layers = [
        *_line("x", line),
        base.mark_rule(strokeWidth=2).encode(alt.X("low:Q", **across), plot.colour, x2="high:Q"),
        base.mark_point(filled=True, size=80, opacity=1).encode(
            alt.X("value:Q", **across), *plot.marks(legend=series != row)
        ),
    ]
    return plot.finish(layers, title, subtitle).properties(height=alt.Step(15 + 11 * most))


def curves(
    frame: pd.DataFrame,
    x: str,
    *,
    title: str,
    subtitle: str | None = None,
    series: str | None = None,
    select: Columns = (),
    line: float | None = None,
    details: Columns = (),
    chosen: str | None = None,
    x_title: str | None = None,
    value: str = "value",
    value_title: str = "Accuracy",
    percent: bool = True,
    domain: Sequence[float] | None = None,
) -> Any:
    """A line for each series, with its interval as a band. The options are those of `dots`.

    A row with no `x`, such as a floor's, is a level line. An `x` of text keeps the frame's order. `chosen`
    names a column of booleans, whose points get a ring.
    """
    series = series or ("source" if "source" in frame else "model")
    plot = _Plot(frame, [x], series, select, [*_listed(details), *_listed(chosen)], value, percent)
    across = alt.X(field="at", title=x_title or _heading(x))
    if pd.api.types.is_numeric_dtype(at := plot.frame["at"].dropna().infer_objects()):
        whole = {"tickMinStep": 1, "labelExpr": _WHOLE} if (at % 1 == 0).all() else {}
        across = across.type("quantitative").scale(zero=False, nice=False, padding=8).axis(**whole)
    else:
        across = across.type("ordinal").sort(_distinct(at)).axis(labelAngle=0, labelOverlap=True)
    up = _scale(value_title, percent, domain)
    dashes = alt.StrokeDash("role:N", legend=None).scale(domain=list(_DASHES), range=list(_DASHES.values()))
    base = alt.Chart(plot.frame).encode(alt.Y("value:Q", **up), plot.colour)
    placed = base.transform_filter("isValid(datum.at)").encode(across)
    level = base.transform_filter("!isValid(datum.at)").encode(tooltip=plot.tooltip[1:])
    layers = [
        *_line("y", line),
        placed.mark_area(opacity=0.15).encode(alt.Y("low:Q", **up), y2="high:Q", detail="role:N"),
        level.mark_rule(strokeWidth=2).encode(dashes),
        placed.mark_line().encode(dashes),
        placed.mark_point(filled=True, size=45, opacity=1).encode(*plot.marks(), tooltip=plot.tooltip),
    ]
    if chosen:
        rings = placed.transform_filter(f"datum.{plot.fields[chosen]} === true")
        layers.insert(-1, rings.mark_point(size=260, opacity=1, strokeWidth=1.5))
    return plot.finish(layers, title, subtitle)


def heatmap(
    frame: pd.DataFrame,
    x: str,
    y: str,
    *,
    title: str,
    subtitle: str | None = None,
    select: Columns = (),
    details: Columns = (),
    value: str = "value",
    value_title: str = "Accuracy",
    percent: bool = True,
) -> Any:
    """A cell for each `x` and `y`. Values of both signs get two hues, which meet at zero."""
    plot = _Plot(frame, [x, y], None, select, details, value, percent)
    values = plot.frame["value"]
    scale = alt.Scale(scheme="viridis")
    if values.min() < 0 < values.max():  # as far each way, so that equal shades mean equal sizes
        reach = float(values.abs().max())
        scale = alt.Scale(scheme="blueorange", domain=[-reach, reach], domainMid=0)
    legend = alt.Legend(format="~%" if percent else "~g", gradientLength=180, tickCount=4)

    def side(channel: Any, column: str) -> Any:
        labels = plot.frame[plot.fields[column]]
        order = "ascending" if pd.api.types.is_numeric_dtype(labels) else _distinct(labels)
        placed = channel(f"{labels.name}:O", sort=order, title=_heading(column))
        angle: Any = 0
        if channel is alt.X and order != "ascending":
            # No word can be left out, so they turn where it is tight.
            needed = 6 * len(order) * max(len(str(label)) for label in order)
            angle = alt.ExprRef(f"width < {needed} ? 270 : 0")
        return placed.axis(ticks=False, domain=False, labelAngle=angle, labelOverlap=order == "ascending")

    shade = alt.Color("value:Q", title=value_title, scale=scale, legend=legend)
    cells = (
        alt.Chart(plot.frame).mark_rect().encode(side(alt.X, x), side(alt.Y, y), shade, tooltip=plot.tooltip)
    )
    step = 26 if plot.frame[plot.fields[y]].nunique() <= 12 else 16
    return plot.finish([cells], title, subtitle).properties(height=alt.Step(step))


class _Plot:
    """What the forms share: the columns that are drawn, their tooltip, the series' looks and the menus.

    Columns get plain names of our own, since Vega reads dots and brackets in a name as a path.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        axes: list[str],
        series: str | None,
        select: Columns,
        details: Columns,
        value: str,
        percent: bool,
    ) -> None:
        told = list(dict.fromkeys([*axes, *_listed(series), *_listed(details)]))
        if missing := [column for column in (*told, *_listed(select), value) if column not in frame]:
            raise RefprobeError(f"The table to draw has no column {missing[0]!r}. It has {list(frame)}.")
        frame, self.menus = _menus(frame[frame[value].notna()].reset_index(drop=True), _listed(select))
        self.fields = {column: f"at{position or ''}" for position, column in enumerate(told)}
        self.frame = _estimates(frame, value, percent).join(frame[told].rename(columns=self.fields))
        self.frame = self.frame.join(frame[list(self.menus)])
        headings = {field: _heading(column) for column, field in self.fields.items()}
        headings |= {"score": _heading(value), "interval": "95% interval", "count": "n"}
        self.tooltip = [
            alt.Tooltip(f"{field}:N", title=heading)
            for field, heading in headings.items()
            if field in self.frame
        ]
        if series:
            self._add_series(frame, series)

    def _add_series(self, frame: pd.DataFrame, series: str) -> None:
        role = frame["role"].fillna("model") if "role" in frame else pd.Series("model", frame.index)
        if strange := set(role) - _DASHES.keys():
            raise RefprobeError(f"A `role` is model, floor or paper, and not {strange.pop()!r}.")
        label = frame[series].astype(object).fillna("no model" if series in _MODEL_COLUMNS else "–").map(str)
        shared = (role == "paper") & label.isin(label[role != "paper"])
        label = label.mask(shared, "Paper: " + label)
        self.frame = self.frame.assign(series=label, role=role)
        roles = {key: set(group) for key, group in role.groupby(label, sort=False)}
        alone = {key: found.pop() if len(found) == 1 else "model" for key, found in roles.items()}
        self.looks = looks(alone, models=series in _MODEL_COLUMNS)
        self.colour = _channel(alt.Color, "series", self.looks, legend=None)

    def marks(self, legend: bool = True) -> list[Any]:
        """Colour and shape, with a legend of just those series that the menus leave in view."""
        shown: Any = alt.Undefined if legend and len(self.looks) > 1 else None
        if shown is not None and self.menus:
            views = _views(self.frame, list(self.menus))
            drawn = {"\t".join(view): _distinct(rows["series"]) for view, rows in views.items()}
            key = " + '\\t' + ".join(map(_parameter, self.menus))
            self.drawn = alt.param(name="drawn", value=drawn)
            shown = alt.Legend(values=alt.ExprRef(f"drawn[{key}]"))
        return [_channel(channel, "series", self.looks, legend=shown) for channel in (alt.Color, alt.Shape)]

    def finish(self, layers: list[Any], title: str, subtitle: str | None) -> Any:
        chart = alt.layer(*layers).resolve_scale(color="independent", shape="independent")
        for field, heading in self.menus.items():
            chart = selector(chart, field, self.frame[field], heading)
        if hasattr(self, "drawn"):
            chart = chart.add_params(self.drawn)
        return chart.properties(title=alt.Title(title, subtitle=subtitle or alt.Undefined))


def _estimates(frame: pd.DataFrame, value: str, percent: bool) -> pd.DataFrame:
    """Each estimate, and its tooltip's words. Those are made here, so that they agree with the prose."""
    drawn = frame.reindex(columns=["low", "high"]).assign(value=frame[value]).astype(float)
    drawn["score"] = [wording.number(number, percent) + "%" * percent for number in drawn["value"]]
    if drawn["low"].notna().any():
        ends = zip(drawn["low"], drawn["high"], strict=True)
        drawn["interval"] = [
            wording.span(low, high, percent) if low <= high else "none" for low, high in ends
        ]
    if "n" in frame and frame["n"].notna().any():
        drawn["count"] = ["–" if pd.isna(n) else f"{n:,.0f}" for n in frame["n"]]
    return drawn


def _menus(frame: pd.DataFrame, columns: list[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The frame with a column for each menu, and the menus' headings.

    Where some choices would together show nothing, there is one menu of the combinations that exist.
    """
    columns = [column for column in columns if frame[column].replace("", None).nunique() > 1]
    menus = {f"menu{position}": _heading(column) for position, column in enumerate(columns)}
    for menu, column in zip(menus, columns, strict=True):
        frame[menu] = [None if pd.isna(cell) or cell == "" else _option(cell) for cell in frame[column]]
    if len(menus) < 2:
        return frame, menus
    views = _views(frame, list(menus))
    if len(views) == math.prod(frame[menu].nunique() for menu in menus):
        return frame, menus
    merged = pd.concat([rows.assign(menu=", ".join(view)) for view, rows in views.items()], ignore_index=True)
    return merged, {"menu": " and ".join(menus.values()).capitalize()}


def _views(frame: pd.DataFrame, menus: list[str]) -> dict[tuple[str, ...], pd.DataFrame]:
    """The rows in view for each combination of choices. A blank fits any choice."""
    choices = frame[menus].dropna().drop_duplicates().itertuples(index=False, name=None)
    return {view: frame[(frame[menus].eq(list(view)) | frame[menus].isna()).all(axis=1)] for view in choices}


def _option(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _listed(columns: Columns | None) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns or ())


def _distinct(values: Iterable[Any]) -> list[Any]:
    return pd.Series(list(values)).dropna().drop_duplicates().tolist()


def _heading(column: str) -> str:
    words = "model" if column == "source" else str(column).replace("_", " ")
    return words[:1].upper() + words[1:]


def _scale(title: str, percent: bool, domain: Sequence[float] | None) -> dict[str, Any]:
    scale = alt.Scale(domain=list(domain)) if domain else alt.Scale(zero=False, padding=12, nice=False)
    return {"title": title, "scale": scale, "axis": alt.Axis(format="~%") if percent else alt.Axis()}


def _line(channel: str, value: float | None) -> list[Any]:
    rule = alt.Chart(pd.DataFrame({"value": [value]})).mark_rule(strokeDash=[4, 3], color=INK, opacity=0.6)
    return [] if value is None else [rule.encode(**{channel: "value:Q"})]


def colour(field: str, values: Iterable[Any], **options: Any) -> Any:
    """The `color` encoding for a field whose labels are `values`. Options go to `alt.Color`."""
    return _channel(alt.Color, field, _looks(field, values), **options)


def shape(field: str, values: Iterable[Any], **options: Any) -> Any:
    """A `shape` encoding to go with `colour`, so that colour is never the only cue."""
    return _channel(alt.Shape, field, _looks(field, values), **options)


def _looks(field: str, values: Iterable[Any]) -> dict[Any, Any]:
    return looks(dict.fromkeys(_distinct(values), "model"), models=field in _MODEL_COLUMNS)


def _channel(channel: Any, field: str, chosen: dict[Any, Any], **options: Any) -> Any:
    scale = alt.Scale(domain=list(chosen), range=[look[channel is alt.Shape] for look in chosen.values()])
    return channel(field=field, type="nominal", scale=scale, **{"title": None, **options})


def selector(chart: Any, field: str, values: Iterable[Any], label: str | None = None) -> Any:
    """`chart` with a menu that shows one value of `field` at a time, the first at the start.

    Rows with no value there, such as a floor's, always show. A lone value needs no menu.
    """
    options = _distinct(values)
    if len(options) < 2:
        return chart
    if not any(field in data for data in _tables(chart)):
        raise RefprobeError(f"This chart has no column {field!r}. Give `dots` or `curves` select={field!r}.")
    # The options are data and never part of an expression, so any text is safe in them.
    menu = alt.binding_select(options=options, name=f"{label or _heading(field)} ")
    datum = f"datum[{json.dumps(field)}]"
    filtered = _filtered(chart, f"!isValid({datum}) || {datum} === {_parameter(field)}")
    return filtered.add_params(alt.param(name=_parameter(field), value=options[0], bind=menu))


def _parameter(field: str) -> str:
    return f"chosen_{re.sub(r'[^A-Za-z0-9]', '_', field)}"


def _tables(chart: Any) -> list[pd.DataFrame]:
    parts = [part for kind in _COMPOUNDS for part in getattr(chart, kind, [])]
    return [chart.data] * isinstance(chart.data, pd.DataFrame) + [t for part in parts for t in _tables(part)]


def _filtered(chart: Any, test: str) -> Any:
    """Filter wherever data enters, since a part with data of its own ignores its parent's filters."""
    chart = chart.copy(deep=False)
    for kind in _COMPOUNDS:
        if isinstance(parts := getattr(chart, kind, None), list):
            chart[kind] = [_filtered(part, test) for part in parts]
    if chart.data is not alt.Undefined:
        earlier = [] if chart.transform is alt.Undefined else chart.transform
        chart.transform = [alt.FilterTransform(filter=test), *earlier]
    return chart
