"""Computed prose and tables.

say(f"{plain(model)} is right {score:.1%} of the time.")    in a cell tagged `remove-input`
show(table, percent=["accuracy"])                           every row, escaped
show(wide(named(scores), "method", "subset"))               scores side by side, with their intervals
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any

import pandas as pd
from IPython.display import display

from refprobe_lib.errors import RefprobeError, Unsupported
from refprobe_lib.publishing import wording

_MARKUP = re.compile(r"[\\`*_{}\[\]<>#|~$&!:@%=]|^[-+]|(?<=\d)[.)](?= |$)")


def plain(text: object) -> str:
    """Text that Markdown shows as it is, on one line. Do not put it between backticks."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split()))


def say(markdown: str, metadata: dict[str, Any] | None = None) -> None:
    """Show Markdown as prose. Pass any text that came from a user or a corpus through `plain`."""
    display({"text/markdown": markdown, "text/plain": markdown}, raw=True, metadata=metadata or {})


@contextmanager
def optional(part: str, needed: bool = False) -> Iterator[None]:
    """A part that this corpus or model cannot support says why, and only a needed one stops the run."""
    try:
        yield
    except Unsupported as error:
        if needed:
            raise
        say(f"*{part} is left out.* {plain(error)}")


def wide(
    scores: pd.DataFrame,
    rows: str | Sequence[str],
    columns: str | Sequence[str],
    percent: bool = True,
    intervals: bool = True,
) -> pd.DataFrame:
    """A table for `show`, with one score in each cell. Rows and columns keep the order of `scores`."""
    down, across = ([keys] if isinstance(keys, str) else list(keys) for keys in (rows, columns))
    scores = scores[scores["value"].notna()]
    if {"role", "corpus"} <= set(scores):  # a blank would read as the corpus of the row above
        scores = scores.assign(
            corpus=scores["corpus"].mask((scores["role"] == "paper") & scores["corpus"].isna(), "The paper's")
        )
    labels = scores[down + across].convert_dtypes().astype(object).fillna("")
    if labels.duplicated().any():
        cell = labels[labels.duplicated()].iloc[0].to_dict()
        raise RefprobeError(f"Several scores would share the cell {cell}. Filter them, or name more columns.")
    cells = [
        wording.number(value, percent)
        + "%" * percent
        + (f" ({wording.span(low, high, percent)})" if intervals and low <= high else "")
        for value, low, high in scores.reindex(columns=["value", "low", "high"]).astype(float).to_numpy()
    ]
    table = labels.assign(cell=cells).pivot(index=down, columns=across, values="cell")
    index, heads = (labels.set_index(keys).index.unique() for keys in (down, across))
    return table.reindex(index=index, columns=heads)


def show(
    frame: pd.DataFrame, percent: Collection[str] | bool = (), digits: int = 3, sortable: bool = False
) -> None:
    """Show a whole table. `percent` names the columns that hold shares; True means every float.

    The index is shown unless it only numbers the rows. In the book, a `sortable` table sorts by the heading
    that is clicked.
    """
    columns = []  # each as its heading, its cells, and whether it is aligned like numbers
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        labels = pd.DataFrame({i: frame.index.get_level_values(i) for i in range(frame.index.nlevels)})
        for level, name in enumerate(frame.index.names):
            above = labels.iloc[:, : level + 1]
            repeated = (
                (above == above.shift()).all(axis=1) & (level < frame.index.nlevels - 1) & (not sortable)
            )
            cells = ["" if skip else str(label) for label, skip in zip(labels[level], repeated, strict=True)]
            columns.append(("model" if name == "source" else str(name or ""), cells, False))
    for position, name in enumerate(frame.columns):
        cells = _cells(
            frame.iloc[:, position], percent if isinstance(percent, bool) else name in percent, digits
        )
        heading = (
            ", ".join(str(part) for part in name if part != "") if isinstance(name, tuple) else str(name)
        )
        columns.append((heading, cells, all(re.match(r"[-+−]?\d|–?$", cell) for cell in cells)))

    def row(tag: str, cells: Iterable[str]) -> str:
        sides = ("right" if numbers else "left" for _, _, numbers in columns)
        parts = (
            f'<{tag} style="text-align:{s}">{escape(c)}</{tag}>' for c, s in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(parts)}</tr>\n"

    head, *body = list(zip(*([heading, *cells] for heading, cells, _ in columns), strict=True)) or [()]
    # The last two classes keep JupyterLab from reading two dollar signs as a formula.
    html = (
        f'<table class="dataframe{" sortable" * sortable} tex2jax_ignore mathjax_ignore">\n'
        f"<thead>{row('th', head)}</thead>\n"
        f"<tbody>\n{''.join(row('td', cells) for cells in body)}</tbody></table>"
    )
    display({"text/html": html, "text/plain": "\n".join(map("\t".join, [head, *body]))}, raw=True)


def _cells(column: pd.Series, share: bool, digits: int) -> list[str]:
    def cell(value: Any) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return "–"
        if pd.api.types.is_float(value):
            return f"{value:z.1%}" if share else f"{value:z,.{digits}f}"
        return f"{value:,}" if pd.api.types.is_integer(value) else str(value)

    if not share and column.dtype == float and column.hasnans and (column.dropna() % 1 == 0).all():
        column = column.astype("Int64")  # counts, which a blank had turned into floats
    return [cell(value) for value in column.astype(object)]
