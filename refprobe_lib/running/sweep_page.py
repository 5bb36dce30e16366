"""A sweep's scores against its grid, as a notebook of outputs for `report` to write."""

from collections.abc import Sequence
from typing import Any

import nbformat
import pandas as pd

from refprobe_lib.publishing import charts, name, named, plain, results
from refprobe_lib.publishing.notebooks import Notebook

MOST_CHARTS = 12


def of(chapter: str, runs: Sequence[results.Row], rows: Sequence[results.Row], grid: list[str]) -> Notebook:
    done = sum(run["status"] == "done" for run in runs)
    scores = pd.DataFrame(rows, columns=[*results.COLUMNS, *grid, "run"])
    parts = [part for _, part in scores.groupby(["task", "metric"], sort=False, dropna=False)]
    parts.sort(key=lambda part: part["low"].isna().all())  # estimates come before counts
    left_out = f" The first {MOST_CHARTS} of their {len(parts)} kinds are drawn." * (len(parts) > MOST_CHARTS)
    said = (
        f"# A sweep of {plain(chapter)}\n\n{done} of {len(runs)} runs are done. Each point is one run's "
        f"score, with its 95% interval. results.csv has all {len(scores):,} scores.{left_out}"
    )
    charts.enable()
    specs = [charts.stored(_chart(part, grid).to_dict()) for part in parts[:MOST_CHARTS]]
    outputs = [nbformat.v4.new_output("display_data", {results.CHART: spec}) for spec in specs]
    drawn = nbformat.v4.new_code_cell(outputs=outputs, metadata={"tags": ["remove-input"]})
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(said), drawn])


def _chart(scores: pd.DataFrame, grid: list[str]) -> Any:
    """A curve over a parameter that is a number, or else a row for each value. Others part the series."""
    numbers = [column for column in grid if pd.api.types.is_numeric_dtype(scores[column])]
    numbers = [column for column in numbers if scores[column].dtype != bool and scores[column].nunique() > 1]
    across = max(numbers or grid, key=lambda column: scores[column].nunique())
    scores = named(scores.astype({"layer": "Int64"}))
    for column in set(grid) - set(numbers):
        scores[column] = [name(cell, markdown=False) for cell in scores[column].fillna("None").map(str)]
    # What merely follows from the grid, such as the model in a sweep over models, needs no menu.
    apart = scores.groupby(["run", "method"], dropna=False)
    menus = [
        column
        for column in ("corpus", "model", "layer", "split", "subset")
        if apart[column].nunique().max() > 1
    ]
    others = [column for column in grid if column != across and scores[column].nunique() > 1]
    labels = scores[["method", *others]].fillna("score").map(str)
    task, metric = (str(scores[column].iloc[0] or "score").replace("_", " ") for column in ("task", "metric"))
    return (charts.curves if numbers else charts.dots)(
        scores.assign(series=labels.agg(", ".join, axis=1)),
        across,
        title=f"{task.capitalize()}: {metric} by {across.removeprefix('grid_')}",
        series="series",
        select=menus,
        value_title=metric.capitalize(),
        percent=metric in ("accuracy", "share"),
    )
