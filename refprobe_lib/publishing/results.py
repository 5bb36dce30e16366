"""Rows of results.csv, and how they travel inside an executed notebook.

A chapter marks outputs in their metadata, under "refprobe": a `finding`, a `headline`, and last of all the
`results` with their `provenance`. So whatever ran the notebook, its results can be read back from it.
"""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError

KEY = ("corpus", "model", "layer", "task", "method", "split", "subset", "metric")
NUMBERS = ("value", "low", "high", "n")
COLUMNS = ("chapter", *KEY, *NUMBERS)
MARK = "refprobe"
CHART = "application/vnd.vegalite.v5+json"  # the type that JupyterLab draws by itself
# How whatever runs a chapter tells it where its edition's rows are, and where to write its outcomes.
EDITION_VARIABLE, OUTCOMES_VARIABLE = "REFPROBE_EDITION_RESULTS", "REFPROBE_OUTCOMES"

Row = dict[str, Any]


def key_of(row: Mapping[str, Any]) -> tuple[Any, ...]:
    return tuple(row[column] for column in KEY)


def describe(row: Mapping[str, Any]) -> str:
    return ", ".join(f"{column}={row[column]}" for column in KEY if row[column] is not None)


def clean(row: Mapping[str, Any]) -> Row:
    """A row as plain values. Blank cells are None."""
    cleaned: Row = {column: None if row[column] in (None, "") else str(row[column]) for column in KEY}
    for column in ("layer", *NUMBERS):
        try:
            number = math.nan if row[column] in (None, "") else float(row[column])
        except TypeError, ValueError:
            raise RefprobeError(f"A score's `{column}` is {row[column]!r}, and must be a number.") from None
        whole = number.is_integer() and column in ("layer", "n")
        cleaned[column] = int(number) if whole else round(number, 6) if math.isfinite(number) else None
    return cleaned


def marked(outputs: Iterable[Mapping[str, Any]], kind: str) -> Iterator[Mapping[str, Any]]:
    return (output for output in outputs if output.get("metadata", {}).get(MARK, {}).get("kind") == kind)


def outputs_of(notebook: Mapping[str, Any]) -> Iterator[Any]:
    return (output for cell in notebook["cells"] for output in cell.get("outputs", []))


def report_in(outputs: Iterable[Mapping[str, Any]]) -> dict[str, Any] | None:
    """What `Chapter.finish` emitted."""
    return next((output["metadata"][MARK] for output in marked(outputs, "results")), None)


def encode(row: Row) -> str:
    """One line a row keeps the stored notebook short and its differences readable."""
    spread = [] if row.get("spread") is None else [row["spread"]]
    return json.dumps([*(row[column] for column in COLUMNS[1:]), *spread])


def rows_in(report: Mapping[str, Any], all_rows: bool = True) -> list[Row]:
    """Each row with its `spread` over seeds, which the guard reads and results.csv leaves out."""
    lines = [*report.get("rows", []), *report.get("unguarded_rows", []) * all_rows]
    return [dict(zip_longest((*COLUMNS[1:], "spread"), json.loads(line))) for line in lines]


def rows_of(chapter: str, notebook: Mapping[str, Any]) -> list[Row]:
    rows = rows_in(report_in(outputs_of(notebook)) or {})
    return [{"chapter": chapter} | {column: row[column] for column in COLUMNS[1:]} for row in rows]


def rows_of_all(chapters: Mapping[str, Mapping[str, Any]]) -> list[Row]:
    return [row for chapter, notebook in chapters.items() for row in rows_of(chapter, notebook)]


def read(path: Path) -> list[Row]:
    """The rows as text, to be written back unchanged."""
    if not path.exists():
        return []
    with suppress(OSError, ValueError, csv.Error), path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file)
        if set(reader.fieldnames or COLUMNS) >= set(COLUMNS):
            return list(reader)
    raise RefprobeError(f"{path} is not a table with the columns of results.csv: {', '.join(COLUMNS)}.")


def write(path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str] = COLUMNS) -> None:
    with cache.atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([as_text(row.get(column)) for column in columns] for row in rows)


def as_text(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    formula = isinstance(value, str) and re.match(r"(?!-[\d.]+(e[-+]?\d+)?\Z)[-=+@\t\r]", value)
    return f"'{value}" if formula else value
