"""Computed prose and tables.

say(f"{plain(model)} is right {score:.1%} of the time.")    in a cell tagged `remove-input`
show(table, percent=["accuracy"])                           every row, escaped
"""

import re
from collections.abc import Collection
from typing import Any

import pandas as pd
from IPython.display import display

_MARKUP = re.compile(r"[\\`*_{}\[\]<>#|~$&!:@%=]|^[-+]|(?<=\d)[.)](?= |$)")


def plain(text: object) -> str:
    """Text that Markdown shows as it is, on one line. Do not put it between backticks."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split()))


def say(markdown: str, metadata: dict[str, Any] | None = None) -> None:
    """Show Markdown as prose. Pass any text that came from a user or a corpus through `plain`."""
    display({"text/markdown": markdown, "text/plain": markdown}, raw=True, metadata=metadata or {})


def show(frame: pd.DataFrame, percent: Collection[str] | bool = (), digits: int = 3) -> None:
    """Show a whole table. `percent` names the columns that hold shares; True means every float.

    The index is shown unless it only numbers the rows.
    """

    def cell(value: Any, share: bool) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return "–"
        if pd.api.types.is_float(value):
            return f"{value:.1%}" if share else f"{value:,.{digits}f}"
        return f"{value:,}" if pd.api.types.is_integer(value) else str(value)

    table = frame.astype(object)
    for position, name in enumerate(frame.columns):
        share = percent if isinstance(percent, bool) else name in percent
        column = frame.iloc[:, position]
        if not share and column.dtype == float and column.hasnans and (column.dropna() % 1 == 0).all():
            column = column.astype("Int64")  # counts, which a blank had turned into floats
        table.isetitem(position, [cell(value, share) for value in column.astype(object)])
    index = any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)
    with pd.option_context("display.max_colwidth", None):
        # The classes keep JupyterLab from reading two dollar signs as a formula.
        html = table.to_html(index=index, border=0, classes="tex2jax_ignore mathjax_ignore")
        text = table.to_string(index=index)
    display({"text/html": html, "text/plain": text}, raw=True)
