"""A passage as a chart: pick a pronoun, and see its gold words and a probe's weights."""

from typing import Any

import altair as alt
import pandas as pd

from refprobe_lib.corpora.document import Document
from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing.charts import GREEN, INK, ORANGE, RED

LETTERS = 42  # in a line, which then fits a phone
LINE_HEIGHT = 30
MOST_WORDS = 600
_LINE_WIDTH = "min(width, 520)"


def _lay_out(document: Document, length: int) -> pd.DataFrame:
    spaces = document.space_after or [True] * length
    rows, line, column = [], 0, 0
    for position, word in enumerate(document.words[:length]):
        word = word[: LETTERS - 4]
        # Room is kept for the punctuation that clings to a word.
        if column + len(word) > LETTERS - 3 * spaces[position - 1]:
            line, column = line + 1, 0
        rows.append((position, word, column, column + len(word), line))
        column += len(word) + spaces[position]
    return pd.DataFrame(rows, columns=["candidate", "word", "left", "right", "line"])


def passage_view(document: Document, rows: pd.DataFrame, title: str, start: int = -1) -> Any:
    """`rows` is what `AntecedentProbe.apply` gives, or just its `position`, `candidate` and `gold`.

    `start` says which of the pronouns is picked at first.
    """
    rows = rows[rows["position"] < MOST_WORDS]
    if rows.empty:
        raise RefprobeError("This passage has no pronoun with a word before it. Write one that has.")
    words = _lay_out(document, min(len(document.words), rows["position"].max() + 12))
    names = {i: f"{document.words[i]} (word {i + 1})" for i in rows["position"].unique().tolist()}
    options = list(names.values())
    picked = alt.selection_point(
        name="picked",
        fields=["choice"],
        value=[{"choice": options[start]}],
        bind=alt.binding_select(options=options, name="Pronoun "),
        on="click[event.item && event.item.datum && event.item.datum.clickable]",
        clear=False,
        toggle=False,
    )
    lines = int(words["line"].max()) + 1
    across = alt.Scale(domain=[0, LETTERS], range=[0, alt.ExprRef(_LINE_WIDTH)], nice=False)
    down = alt.Scale(domain=[lines - 0.5, -0.5], nice=False, zero=False)

    def marks(frame: pd.DataFrame, top: float, bottom: float) -> Any:
        placed = alt.Chart(frame).transform_lookup(
            "candidate", alt.LookupData(words, "candidate", ["word", "left", "right", "line"])
        )
        return placed.transform_calculate(top=f"datum.line + {top}", bottom=f"datum.line + {bottom}").encode(
            alt.X("left:Q", scale=across, axis=None),
            alt.Y("top:Q", scale=down, axis=None),
            x2="right:Q",
            y2="bottom:Q",
        )

    def picked_marks(kept: pd.DataFrame, top: float, bottom: float, *columns: str) -> Any:
        frame = kept[["candidate", *columns]].assign(choice=kept["position"].map(names))
        return marks(frame, top, bottom).transform_filter(picked)

    layers = [picked_marks(rows[rows["gold"]], 0.36, 0.46).mark_rect(color=GREEN)]
    key = "Click a pronoun, or use the list. Green underline: a gold word."
    if "weight" in rows:
        key += " Orange: the probe's weight. Red frame: its prediction."
        shaded = picked_marks(rows[rows["weight"] >= 0.001], -0.34, 0.34, "weight").mark_rect(color=ORANGE)
        layers.append(
            shaded.encode(
                opacity=alt.Opacity(
                    "weight:Q", scale=alt.Scale(type="sqrt", domain=[0, 1], range=[0, 0.6]), legend=None
                ),
                tooltip=["word:N", alt.Tooltip("weight:Q", format=".1%")],
            )
        )
        framed = picked_marks(rows[rows["predicted"]], -0.34, 0.34)
        layers.append(framed.mark_rect(filled=False, stroke=RED, strokeWidth=2.5, cornerRadius=3))
    pronouns = pd.DataFrame({"candidate": list(names), "choice": options, "clickable": True})
    size = alt.ExprRef(f"{_LINE_WIDTH} / {LETTERS} / 0.61")
    text = alt.Chart(words).mark_text(align="left", font="monospace", fontSize=size, color=INK)
    layers.insert(
        0,
        text.encode(
            alt.X("left:Q", scale=across, axis=None), alt.Y("line:Q", scale=down, axis=None), text="word:N"
        ),
    )
    layers.append(
        marks(pronouns, -0.4, 0.4)
        .transform_filter(picked)
        .mark_rect(filled=False, stroke=INK, strokeDash=[3, 2])
    )
    layers.append(marks(pronouns, -0.4, 0.4).mark_rect(opacity=0.001, cursor="pointer").add_params(picked))
    return alt.layer(*layers).properties(
        title=alt.Title(title, subtitle=f"{key} Dashed frame: the pronoun."), height=lines * LINE_HEIGHT
    )
