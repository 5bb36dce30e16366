"""A passage as a chart: pick a pronoun and a reader, and see the gold words and the reader's weights."""

from typing import Any

import altair as alt
import pandas as pd

from refprobe_lib.corpora.document import Document
from refprobe_lib.publishing.looks import INK, PALETTE
from refprobe_lib.publishing.names import name

LETTERS = 42  # in a line, which then fits a phone
LINE_HEIGHT = 30
MOST_WORDS = 600
_LINE_WIDTH = "min(width, 520)"


def passage(document: Document, rows: pd.DataFrame, title: str, start: int = -1) -> Any:
    """`rows` is what a probe's `apply` gives, or just its `position`, `candidate` and `gold`.

    A column `reader` tells several probes' rows apart, and gets a menu. `start` says which of the pronouns is
    picked at first; past either end, it is the nearest.
    """
    rows = rows[rows["position"] < MOST_WORDS]
    pronouns = sorted(rows["position"].unique().tolist())
    words = _lay_out(document, min(len(document.words), max(pronouns, default=MOST_WORDS) + 12))
    lines = int(words["line"].max()) + 1 if len(words) else 1
    across = alt.Scale(domain=[0, LETTERS], range=[0, alt.ExprRef(_LINE_WIDTH)], nice=False)
    down = alt.Scale(domain=[lines - 0.5, -0.5], nice=False, zero=False)
    placed = alt.Chart(words.assign(pronoun=words["position"].isin(pronouns))).encode(
        alt.X("left:Q", scale=across, axis=None), alt.Y("line:Q", scale=down, axis=None)
    )
    size = alt.ExprRef(f"{_LINE_WIDTH} / {LETTERS} / 0.61")
    text = placed.mark_text(align="left", font="monospace", fontSize=size, color=INK).encode(text="word:N")
    if not pronouns:
        key = "This passage has no pronoun with a word before it."
        return text.properties(title=alt.Title(title, subtitle=key), height=lines * LINE_HEIGHT)

    def box(top: float = -0.36, bottom: float = 0.36, where: str = "true") -> Any:
        edges = {"top": f"datum.line + {top}", "bottom": f"datum.line + {bottom}"}
        kept = placed.transform_filter(where).transform_calculate(**edges)
        return kept.encode(alt.Y("top:Q", scale=down, axis=None), x2="right:Q", y2="bottom:Q")

    layers = [box(0.38, 0.48, "datum.gold").mark_rect(color=PALETTE["green"])]
    key = "Click a pronoun, or use the menu. Dashed frame: the pronoun. " + (
        "Green underline: what it refers to. " * bool(rows["gold"].any())
    )
    tooltip = [alt.Tooltip("word:N", title="Word")]
    if "weight" in rows:
        key += "Orange: the weight on each word. Red frame: the word chosen."
        strength = alt.Opacity("weight:Q", legend=None).scale(type="sqrt", domain=[0, 1], range=[0, 0.6])
        layers += [
            box(where="datum.weight").mark_rect(color=PALETTE["orange"]).encode(strength),
            box(where="datum.predicted").mark_rect(filled=False, stroke=PALETTE["red"], strokeWidth=2.5),
        ]
        tooltip.append(alt.Tooltip("share:N", title="Weight"))
    picked = alt.selection_point(
        name="picked",
        fields=["position"],
        value=[{"position": pronouns[max(-len(pronouns), min(start, len(pronouns) - 1))]}],
        bind=alt.binding_select(
            options=pronouns,
            labels=[f"{document.words[i]} (word {i + 1})" for i in pronouns],
            name="Pronoun ",
        ),
        on="click[event.item && event.item.datum && event.item.datum.pronoun]",
        clear=False,
        toggle=False,
    )
    pointer = alt.ExprRef("datum.pronoun ? 'pointer' : 'default'")
    layers += [
        box(where="datum.position == picked.position").mark_rect(filled=False, stroke=INK, strokeDash=[3, 2]),
        text,
        box().mark_rect(opacity=0.001, cursor=pointer).encode(tooltip=tooltip).add_params(picked),
    ]
    chart = _with_weights(alt.layer(*layers), rows)
    return chart.properties(title=alt.Title(title, subtitle=key.strip()), height=lines * LINE_HEIGHT)


def _with_weights(chart: Any, rows: pd.DataFrame) -> Any:
    """Give each word its marks for the pronoun and the reader that are picked."""
    numbers, readers = pd.factorize(rows["reader"] if "reader" in rows else pd.Series("", rows.index))
    marks = pd.DataFrame(
        {
            "key": [
                f"{p} {r} {c}" for p, r, c in zip(rows["position"], numbers, rows["candidate"], strict=True)
            ],
            "gold": rows["gold"].to_numpy(bool),
            "predicted": rows["predicted"].to_numpy(bool) if "predicted" in rows else False,
            "weight": rows["weight"].to_numpy(float).round(3) if "weight" in rows else 0.0,
        }
    )
    marks = marks[marks[["gold", "predicted", "weight"]].any(axis=1)]
    labels = [name(reader, markdown=False) for reader in readers]
    menu = alt.binding_select(options=list(range(len(labels))), labels=labels, name="Reader ")
    share = (
        "datum.position < picked.position ? format(datum.weight || 0, '.1%') : 'none: not before the pronoun'"
    )
    return (
        chart.add_params(alt.param(name="reader", value=0, bind=menu if len(labels) > 1 else alt.Undefined))
        .transform_calculate(key="picked.position + ' ' + reader + ' ' + datum.position")
        .transform_lookup("key", alt.LookupData(marks, "key", ["gold", "predicted", "weight"]))
        .transform_calculate(share=share)
    )


def _lay_out(document: Document, length: int) -> pd.DataFrame:
    spaces = document.space_after or [True] * length
    rows, line, column = [], 0, 0
    for position, word in enumerate(document.words_as_written[:length]):
        word = word[: LETTERS - 4]
        # Room is kept for the punctuation that clings to a word.
        if column + len(word) > LETTERS - 3 * spaces[position - 1]:
            line, column = line + 1, 0
        rows.append((position, word, column, column + len(word), line))
        column += len(word) + spaces[position]
    return pd.DataFrame(rows, columns=["position", "word", "left", "right", "line"])
