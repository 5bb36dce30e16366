"""A pytest plugin that makes `pytest --nbval notebooks` guard the scores as well as the outputs.

When a chapter's last cell has run, its rows are compared with the stored ones. On the same arithmetic all
must agree to six digits. Other arithmetic sends training down another path, at worst as other seeds do, so
there a trained score may move by `tolerance`.
"""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Generator, Mapping, Sequence
from typing import Any

import pytest

from refprobe_lib.publishing import arithmetic, results
from refprobe_lib.publishing.results import Row

RULES = ("closest_mention", "same_form", "same_agreement", "same_trigger", "same_lemma", "constant")
ROUNDING = 1.5e-6
FEW = 30  # datapoints


def differences(stored: Sequence[Row], fresh: Sequence[Row], exactly: bool) -> list[str]:
    old, new = ({results.key_of(row): row for row in rows} for rows in (stored, fresh))
    # Where two methods have the same datapoints, the text settles them. Training may settle others.
    shared = Counter(_datapoints(row) for row in stored)
    if not exactly:
        new = _with_stored_choices(old, new)
    spreads, found = _typical_spreads([*stored, *fresh]), []
    for key in old | new:
        was, now = old.get(key), new.get(key)
        row = was or new[key]
        strict = exactly or _is_exact(row)
        settled = strict or shared[_datapoints(row)] > 1
        if not settled and row["n"] is not None and row["n"] < FEW:
            continue
        if was is None or now is None:
            fault = "is new" if was is None else "is gone"
        elif now["n"] != was["n"] and settled:
            fault = f"n was {was['n']} and is {now['n']}"
        elif strict:
            moved = (c for c in ("value", "low", "high") if exactly or c == "value")
            fault = "; ".join(filter(None, (_moved(was, now, column, ROUNDING) for column in moved)))
        else:
            allowed = tolerance(was, max(spreads[_kind(was)] / math.sqrt(was["n"] or 1), now["spread"] or 0))
            fault = _moved(was, now, "value", allowed) or _turned(was, now)
        if fault:
            found.append(f"{results.describe(row)}: {fault}")
    return found


def tolerance(row: Mapping[str, Any], spread: float) -> float:
    """Three times the spread over seeds, a quarter of the interval and two datapoints.

    The interval stands in for luck that seeds do not show, as of a model that is trained once. A row with
    no measured spread gets three quarters of it. For a value above 1, shares are of the value.
    """
    value, low, high, n = (row[column] for column in results.NUMBERS)
    scale, n = max(1, abs(value or 0)), n or 400
    width = 2 * scale / math.sqrt(n) if low is None or high is None else high - low
    spread = max(spread, row["spread"] or 0)
    return (3 * spread + width / 4 if spread else 0.01 * scale + 0.75 * width) + 2 * scale / n


def _is_exact(row: Row) -> bool:
    value = row["value"] or 0
    whole = row["metric"] == "count" or (row["low"] is None and value > 1 and float(value).is_integer())
    return not row["spread"] and (whole or row["method"] in RULES)


def _datapoints(row: Row) -> tuple[Any, ...]:
    return tuple(row[column] for column in ("corpus", "task", "split", "subset", "metric", "n"))


def _kind(row: Row) -> tuple[Any, ...]:
    return row["task"], row["method"], row["metric"]


def _typical_spreads(rows: Sequence[Row]) -> Mapping[tuple[Any, ...], float]:
    """For each kind of row, at n = 1. Two seeds can agree by chance, so a row's own may be too small."""
    squares = defaultdict(list)
    for row in rows:
        squares[_kind(row)].append((row["spread"] or 0) ** 2 * (row["n"] or 1))
    return {kind: math.sqrt(sum(found) / len(found)) for kind, found in squares.items()}


def _with_stored_choices(old: Mapping[Any, Row], new: Mapping[Any, Row]) -> dict[Any, Row]:
    """Where dev chose another of the layers or methods that were scored, its row stands for the stored."""
    paired = dict(new)
    for column in ("layer", "method"):
        scored = {(row["model"], row[column]) for row in old.values()}
        gone = {results.key_of(row | {column: None}): key for key, row in old.items() if key not in paired}
        for key, row in list(paired.items()):
            stored = gone.get(results.key_of(row | {column: None}))
            if key not in old and stored and (row["model"], row[column]) in scored:
                paired[stored] = paired.pop(key)
    return paired


def _moved(was: Row, now: Row, column: str, allowed: float) -> str:
    before, after = was[column], now[column]
    if before == after or (None not in (before, after) and abs(after - before) <= allowed):
        return ""
    return f"{column} was {before} and is {after}" + f", and may move by {allowed:.3f}" * (allowed > ROUNDING)


def _turned(was: Row, now: Row) -> str:
    clear = None not in (was["low"], was["high"], now["value"]) and was["low"] * was["high"] > 0
    turned = clear and was["value"] * now["value"] <= 0
    return f"was clearly {was['value']} and is {now['value']}, of the other sign" if turned else ""


def pytest_configure(config: pytest.Config) -> None:
    if not config.getoption("nbval_kernel_name", None):
        config.option.nbval_current_env = True  # whatever kernelspecs are installed
    if config.getoption("nbval", False) and not hasattr(config, "workerinput"):  # xdist's workers inherit it
        os.environ.update(arithmetic.repeatable())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None]:
    if not hasattr(item, "test_outputs"):  # not a notebook's cell
        return (yield)
    item.parent.skip_compare = (*{*item.parent.skip_compare, "stderr"},)
    if stored := results.report_in(item.cell.outputs):
        item.options["check"] = False  # it shows versions
    yield
    stored, fresh = stored or {}, results.report_in(item.test_outputs) or {}
    ours = fresh.get("arithmetic", {})
    exactly = bool(ours.get("processor")) and stored.get("arithmetic") == ours
    was, now = (results.rows_in(report, all_rows=exactly) for report in (stored, fresh))
    if faults := differences(was, now, exactly):
        cure = f"If the change is meant, run: refprobe book --store --no-render --chapter {item.path.stem}"
        where = "the same" if exactly else "other"
        item.raise_cell_error(
            f"{len(faults)} scores differ from those stored, on {where} arithmetic",
            "\n".join([*faults, cure]),
        )
    return None
