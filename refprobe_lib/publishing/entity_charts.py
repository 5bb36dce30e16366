"""Sorodoc et al.'s Figure 5 and Table 6, which two chapters draw."""

from typing import Any

import altair as alt
import pandas as pd

from refprobe_lib.analysis.entities import WEAK_SILHOUETTE
from refprobe_lib.publishing import charts

PAIRS = {True: "same chain", False: "different chains"}


def marker(value: float, label: str = "") -> Any:
    """An upright line, to layer on `charts.dots`."""
    base = alt.Chart(pd.DataFrame({"value": [value]})).encode(x="value:Q")
    text = base.mark_text(align="left", baseline="bottom", dx=3, dy=-2, fontSize=11)
    return base.mark_rule(strokeDash=[4, 3]) + text.encode(text=alt.value(label), y=alt.value(0))


def figure_5(curves: pd.DataFrame, choice: str, title: str, subtitle: str) -> Any:
    """`distance_curves` in two columns, a panel for each label in `panel`, with a drop-down for `choice`."""
    frame = curves.assign(pair=curves["corefer"].map(PAIRS))
    frame = frame[[choice, "panel", "pair", "distance", "value", "low", "high", "n"]]
    kinds = list(PAIRS.values())
    legend = alt.Legend(symbolType="stroke", symbolOpacity=1, symbolSize=400, symbolStrokeWidth=2)
    dashes = alt.StrokeDash("pair:N", title=None, legend=legend).scale(domain=kinds, range=[[1, 0], [5, 3]])
    base = alt.Chart().encode(
        alt.X("distance:Q", title="Words apart, in bins of 20").axis(tickCount=4),
        color=charts.colour("pair", kinds, legend=legend),
    )
    up = alt.Y("value:Q", title="Mean cosine").scale(zero=False).axis(tickCount=4, minExtent=40)
    numbers = [alt.Tooltip(f"{name}:Q", format=".4f") for name in ("value", "low", "high")]
    layers = alt.layer(
        base.mark_area(opacity=0.18).encode(alt.Y("low:Q", title="Mean cosine"), y2="high:Q"),
        base.mark_line().encode(up, dashes),
        base.mark_point(opacity=0, size=120).encode(up, tooltip=["pair:N", "distance:Q", *numbers, "n:Q"]),
        data=frame,
    ).properties(width=280, height=170)
    panel = alt.Facet("panel:N", sort=list(dict.fromkeys(frame["panel"])), title=None)
    chart = layers.facet(panel.header(labelFontWeight="bold"), columns=2).resolve_scale(y="independent")
    return charts.selector(chart.properties(title=alt.Title(title, subtitle=subtitle)), choice, frame[choice])


def table_6(scores: pd.DataFrame, series: str, choice: str, subtitle: str) -> Any:
    """The silhouettes among `scores`, with a drop-down for the column `choice`."""
    rows = scores[scores["metric"] == "silhouette"]
    rows = pd.concat(rows[rows["subset"] == subset] for subset in ("all", "easy", "difficult"))
    chart = charts.dots(
        rows.assign(documents=rows["subset"])[[choice, "documents", series, "value", "low", "high", "n"]],
        "documents",
        series=series,
        title="How well the pronouns of a document cluster by chain",
        subtitle=subtitle,
        value_title="Mean silhouette",
        percent=False,
    )
    return charts.selector(chart + marker(WEAK_SILHOUETTE, str(WEAK_SILHOUETTE)), choice, rows[choice])
