"""A pytest plugin that makes `pytest --nbval notebooks` guard the scores as well as the outputs.

nbval compares outputs exactly, which trained scores cannot meet on another processor. So when a chapter's
last cell has run, its rows are compared with the stored ones here: counts and rules exactly, the rest within
`tolerance`.
"""

import math
from collections.abc import Generator, Mapping, Sequence
from typing import Any

import pytest

from refprobe_lib.publishing import results
from refprobe_lib.publishing.results import Row

RULES = ("closest_mention", "same_form", "same_trigger", "constant")
ROUNDING = 2e-6


def tolerance(row: Mapping[str, Any]) -> float:
    """How far a value may move: 0.02, plus the larger of 1/√n and three quarters of its interval.

    Other arithmetic sends training down another path, much as another seed does, and that noise shrinks with
    the test set as the interval does. The 0.02 and 1/√n are relative for a value above 1.
    """
    value, low, high, n = (row[column] for column in results.NUMBERS)
    count = row["metric"] == "count" or (low is None and value > 1 and float(value).is_integer())
    if count or row["method"] in RULES:
        return ROUNDING
    scale = max(1, abs(value))
    interval = 0 if low is None or high is None else high - low
    return 0.02 * scale + max(0.75 * interval, scale / math.sqrt(n or 400))


def differences(stored: Sequence[Row], fresh: Sequence[Row]) -> list[str]:
    old, new = ({results.key_of(row): row for row in rows} for rows in (stored, fresh))
    found = [f"{results.describe(row)}: is new" for key, row in new.items() if key not in old]
    for key, was in old.items():
        if (now := new.get(key)) is None:
            fault = "is gone"
        elif now["n"] != was["n"]:
            fault = f"n was {was['n']} and is {now['n']}"
        elif (now["value"] is None) != (was["value"] is None):
            fault = f"was {was['value']} and is {now['value']}"
        elif was["value"] is not None and abs(now["value"] - was["value"]) > tolerance(was):
            fault = f"was {was['value']} and is {now['value']}, and may move by {tolerance(was):.3f}"
        else:
            continue
        found.append(f"{results.describe(was)}: {fault}")
    return found


def pytest_configure(config: pytest.Config) -> None:
    if not config.getoption("nbval_kernel_name", None):
        config.option.nbval_current_env = True  # whatever kernelspecs are installed


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None, None, None]:
    if not hasattr(item, "test_outputs"):  # not a notebook's cell
        return (yield)
    item.parent.skip_compare = (*{*item.parent.skip_compare, "stderr"},)
    if results.report_in(item.cell.outputs):
        item.options["check"] = False  # it shows versions
    yield
    if faults := differences(
        results.guarded_rows(item.cell.outputs), results.guarded_rows(item.test_outputs)
    ):
        cure = f"If the change is meant, run: refprobe book --store --no-render --chapter {item.path.stem}"
        item.raise_cell_error(f"{len(faults)} scores differ from the stored ones", "\n".join([*faults, cure]))
    return None
