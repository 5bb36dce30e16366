"""The book's look for charts: its theme, each series' colour and shape, and how a chart is stored."""

import json
import re
import textwrap
import zlib
from collections.abc import Mapping
from itertools import product
from typing import Any

import altair as alt

from refprobe_lib.publishing.names import LISTED, NO_MODEL, name
from refprobe_lib.publishing.results import CHART

INK = "currentColor"  # the page's colour of text, in light and dark mode
GREY = "#8a8f98"
# Chosen to stay apart with colour blindness, and to show on both white and near-black.
PALETTE = {
    **{"blue": "#2a7fd0", "orange": "#e69f00", "green": "#009e73", "pink": "#cc79a7"},
    **{"sky": "#56b4e9", "red": "#d55e00", "violet": "#8f6fe0", "olive": "#a3a524"},
}
SHAPES = ("circle", "square", "triangle-up", "triangle-down", "cross", "triangle-right", "triangle-left")
ROLES = {
    "model": (tuple(PALETTE.values()), SHAPES),
    "floor": ((GREY, "#b0b5bd", "#666b73"), SHAPES),
    "paper": (("#a67c52", "#c9a27e", "#8a5a33"), ("diamond", "triangle-left", "triangle-right")),
}
_TITLE_LETTERS = 70
_WIDTH_IN_JUPYTER = 680

THEME = {
    "background": "transparent",
    "font": "system-ui, sans-serif",
    "view": {"stroke": None, "continuousWidth": 280, "continuousHeight": 260},
    "title": {"anchor": "start", "fontSize": 14, "color": INK, "subtitleColor": INK, "offset": 12},
    "axis": {
        **{"labelFontSize": 12, "labelColor": INK, "labelLimit": 0},
        **{"titleFontSize": 12, "titleColor": INK, "titleFontWeight": "normal", "titlePadding": 8},
        **{"domainColor": GREY, "tickColor": GREY, "gridColor": GREY, "gridOpacity": 0.25},
    },
    "axisQuantitative": {"tickCount": 6},
    "legend": {
        **{"orient": "bottom", "columns": 3, "labelLimit": 0, "labelFontSize": 12, "labelColor": INK},
        **{"titleFontSize": 12, "titleColor": INK, "titleFontWeight": "normal", "titleLimit": 300},
        "symbolOpacity": 1,
    },
    "header": {"labelFontSize": 12, "labelColor": INK, "titleFontSize": 12, "titleColor": INK},
    "range": {"category": list(PALETTE.values()), "heatmap": {"scheme": "viridis"}},
    "mark": {"color": PALETTE["blue"]},
    "text": {"color": INK, "fontSize": 12},
    "rule": {"color": GREY},
}

Look = tuple[str, str]  # a colour and a shape
_FIXED: dict[str, Look] = {model: (PALETTE[hue], shape) for model, hue, shape in LISTED["models"].values()}
_FIXED[NO_MODEL] = (GREY, "circle")
_given: dict[tuple[Any, str], Look] = {}  # to other series, for as long as the chapter runs


def looks(roles: Mapping[Any, str], models: bool = False) -> dict[Any, Look]:
    """For each label and its role, a look that no other has, and that it keeps in later charts.

    With `models`, a new label's name picks its colour, so that other chapters agree on it too.
    """
    chosen: dict[Any, Look] = {}
    for label, role in roles.items():
        known = _given.get((label, role)) or (role != "paper" and _FIXED.get(name(label, markdown=False)))
        if known and known not in chosen.values():
            chosen[label] = known
    for label, role in roles.items():
        if label not in chosen:
            start = zlib.crc32(str(label).encode()) if models else 0
            chosen[label] = _given[label, role] = _least_used(role, start, list(chosen.values()))
    return {label: chosen[label] for label in roles}


def _least_used(role: str, start: int, beside: list[Look]) -> Look:
    colours, shapes = ROLES[role]
    start %= len(colours)
    taken = {*_FIXED.values(), *_given.values()}

    def clashes(look: Look) -> tuple[int, ...]:
        same_colour, same_shape = (sum(other[part] == look[part] for other in beside) for part in (0, 1))
        return look in beside, look in taken, same_colour, same_shape

    return min(product(colours[start:] + colours[:start], shapes), key=clashes)


def enable() -> None:
    """Store charts as bare specs, which JupyterLab and the book draw with no network."""
    _given.clear()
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
        lambda found: names.setdefault(found[0], f"{found[1]}n{len(names)}"),
        json.dumps(spec),
    )
    spec = json.loads(text, parse_constant=lambda _: None)  # a browser cannot read NaN
    # On JupyterLab's usual canvas, INK would be black in the dark theme too.
    spec["usermeta"] = spec.get("usermeta", {}) | {"embedOptions": {"renderer": "svg"}}
    faceted = {"row", "column", "facet"} & spec.get("encoding", {}).keys()
    if ("mark" in spec or "layer" in spec) and not faceted and spec.get("width", "container") == "container":
        # JupyterLab redraws a chart of width "container" without end, so only the book's draw.js sets that.
        autosize = {"type": "fit-x", "contains": "padding", "resize": True}
        spec |= {"width": _WIDTH_IN_JUPYTER, "autosize": autosize}
        spec["usermeta"]["fillsPage"] = True
    if title := spec.get("title"):
        spec["title"] = title = title if isinstance(title, dict) else {"text": title}
        for part, letters in (("text", _TITLE_LETTERS), ("subtitle", _TITLE_LETTERS + 20)):
            if isinstance(title.get(part), str):
                title[part] = textwrap.wrap(title[part], letters, break_on_hyphens=False)
    return spec
