"""Estimates in words, so that a chapter's prose follows its run.

Each function takes one score: a row with `value`, `low` and `high`, or a table of one such row.
"""

from typing import Any

import pandas as pd

from refprobe_lib.errors import RefprobeError

CANNOT_TELL = "too little data, or only one seed, to tell"


def clear(row: Any) -> int:
    """+1 or -1 if the whole interval lies on that side of zero. Otherwise 0, as with no interval."""
    _, low, high = _numbers(row)
    return int(low > 0) - int(high < 0)


def estimate(row: Any, percent: bool = True) -> str:
    """As in "76.5% (95% interval 74.1 to 78.9)"."""
    value, low, high = _numbers(row)
    if pd.isna(value):
        return "not measured"
    spread = f"95% interval {span(low, high, percent)}" if low <= high else f"{CANNOT_TELL} how precisely"
    return f"{number(value, percent)}{'%' * percent} ({spread})"


def compared(row: Any, percent: bool = True) -> str:
    """A difference, worded to stand between the two things: f"The probe is {compared(gain)} the floor"."""
    value, low, high = _numbers(row)
    unit = " points" * percent
    if pd.isna(value):
        return "not measured against"
    if side := clear(row):
        ends = span(low, high, percent) if side > 0 else span(-high, -low, percent)
        return f"{number(abs(value), percent)}{unit} (95% interval {ends}) {'above' if side > 0 else 'below'}"
    size = f"{number(value, percent, '+')}{unit}"
    if low <= high:
        return f"not clearly different ({size}, 95% interval {span(low, high, percent, '+')}) from"
    return f"not shown to differ ({size}, with {CANNOT_TELL}) from"


def number(value: float, percent: bool, sign: str = "") -> str:
    """The one rounding that prose, tables and tooltips share."""
    if percent:
        return f"{100 * value:{sign}z.1f}"
    return f"{value:{sign}.2g}" if 1e-15 < abs(value) < 0.001 else f"{value:{sign}z,.3f}"


def span(low: float, high: float, percent: bool, sign: str = "") -> str:
    return f"{number(low, percent, sign)} to {number(high, percent, sign)}"


def _numbers(row: Any) -> tuple[float, float, float]:
    if isinstance(row, pd.DataFrame):
        if len(row) != 1:
            raise RefprobeError(
                f"One score can be put into words, and this table has {len(row)}. Pick a row."
            )
        row = row.iloc[0]
    found = [row[part] if isinstance(row, dict) else getattr(row, part) for part in ("value", "low", "high")]
    value, low, high = (float("nan") if pd.isna(part) else float(part) for part in found)
    return value, low, high
