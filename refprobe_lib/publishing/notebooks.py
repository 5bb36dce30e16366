"""Reading and writing notebooks, and moving outputs between two copies of one."""

import ast
import copy
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import parameters, paths
from refprobe_lib.publishing.results import CHART, MARK, outputs_of

Notebook = Any  # nbformat's NotebookNode, whose fields are not typed
INJECTED = "injected-parameters"


def read(path: Path) -> Notebook:
    try:
        return nbformat.reads(path.read_text("utf-8-sig"), as_version=4)
    except OSError as error:
        raise RefprobeError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise RefprobeError(
            f"{path} is not a whole Jupyter notebook. Restore it, or save it again."
        ) from error


def read_if_whole(path: Path) -> Notebook | None:
    try:
        return read(path)
    except RefprobeError:
        return None


def write(path: Path, notebook: Notebook) -> None:
    text = f"{_as_json(notebook)}\n".encode()
    if not path.is_file() or path.read_bytes() != text:
        with cache.atomic(path) as partial:
            partial.write_bytes(text)


def _as_json(notebook: Notebook) -> str:
    """As Jupyter writes it, but a chart takes a line for each part and each row of data, not each number."""
    notebook, charts = copy.deepcopy(notebook), []
    for data in (output.get("data", {}) for output in outputs_of(notebook)):
        if CHART in data:
            charts.append(data[CHART])
            data[CHART] = {MARK: len(charts) - 1}

    def laid_out(value: Any, levels: int) -> str:
        if levels and value and isinstance(value, dict):
            depths = {
                name: 2 if name == "datasets" else 1 if name == "layer" else levels - 1 for name in value
            }
            parts = [f"{json.dumps(name)}: {laid_out(value[name], depths[name])}" for name in sorted(value)]
            return "{\n" + ",\n".join(parts) + "\n}"
        if levels and value and isinstance(value, list):
            return "[\n" + ",\n".join(laid_out(item, 0) for item in value) + "\n]"
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)

    place = rf'(?<="{re.escape(CHART)}": ){{\s+"{MARK}": (\d+)\s+}}'
    return re.sub(place, lambda found: laid_out(charts[int(found[1])], 1), nbformat.writes(notebook))


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RefprobeError(f"Cannot make the folder {path}: {error.strerror}. Choose another.") from error
    return path


def tagged(cell: Any, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def own_cells(notebook: Notebook) -> list[Any]:
    """The cells less the one that a run injected."""
    return [cell for cell in notebook.cells if not tagged(cell, INJECTED)]


def code_cells(notebook: Notebook) -> list[Any]:
    return [cell for cell in own_cells(notebook) if cell.cell_type == "code"]


def declared(notebook: Notebook) -> dict[str, parameters.Parameter]:
    cell = next((cell for cell in notebook.cells if tagged(cell, "parameters")), None)
    try:
        return parameters.declared(cell.source) if cell else {}
    except (ValueError, SyntaxError) as error:
        raise RefprobeError(
            "The cell tagged `parameters` may hold only lines such as `window = 60`, with plain values. "
            "Move imports and computed values to a later cell."
        ) from error


def _injected(notebook: Notebook) -> dict[str, Any]:
    try:
        cells = [parameters.declared(cell.source) for cell in notebook.cells if tagged(cell, INJECTED)]
    except (ValueError, SyntaxError) as error:
        raise RefprobeError(
            f"The cell tagged `{INJECTED}` holds more than plain values. Delete it."
        ) from error
    return {name: parameter.default for cell in cells for name, parameter in cell.items()}


def values_of(notebook: Notebook, given: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The defaults, but for what a run put in their place and for the checked values of `given`."""
    known, changed = declared(notebook), _injected(notebook) | dict(given or {})
    defaults = {name: parameter.default for name, parameter in known.items()}
    typed = {name: defaults[name] for name in known if known[name].annotation and name not in changed}
    return defaults | parameters.check(known, typed) | changed


def check(notebook: Notebook, given: Mapping[str, Any]) -> dict[str, Any]:
    """Typed values for a run. A notebook that was run before keeps that run's values, unless given anew."""
    known = declared(notebook)
    return parameters.check(known, _injected(notebook)) | parameters.check(known, given)


def same_code(one: Notebook, other: Notebook) -> bool:
    """Prose, comments, layout and tags do not count."""

    def meaning(source: str) -> str:
        try:
            return ast.dump(ast.parse(source))
        except SyntaxError:  # a cell with a %magic
            return source

    ours, theirs = ([meaning(cell.source) for cell in code_cells(notebook)] for notebook in (one, other))
    return ours == theirs


def without_outputs(source: Notebook) -> Notebook:
    notebook = copy.deepcopy(source)
    notebook.cells = own_cells(notebook)
    for cell in notebook.cells:
        for timings in ("execution", "papermill", "ExecuteTime"):
            cell.metadata.pop(timings, None)
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    language = {"name": "python", "file_extension": ".py", "pygments_lexer": "ipython3"}
    kept = {
        name: value for name, value in notebook.metadata.items() if name not in (MARK, "papermill", "widgets")
    }
    notebook.metadata = nbformat.from_dict(kept | {"kernelspec": kernel, "language_info": language})
    return notebook


def with_outputs(source: Notebook, executed: Notebook) -> Notebook:
    """The cells of `source` with the outputs and injected values of a run of the same code."""
    notebook = without_outputs(source)
    for cell, ran in zip(code_cells(notebook), code_cells(executed), strict=True):
        cell.outputs, cell.execution_count = copy.deepcopy(ran.outputs), ran.execution_count
    if injected := [cell for cell in executed.cells if tagged(cell, INJECTED)]:
        after = next((i + 1 for i, cell in enumerate(notebook.cells) if tagged(cell, "parameters")), 0)
        notebook.cells[after:after] = copy.deepcopy(injected)
    if MARK in executed.metadata:
        notebook.metadata[MARK] = executed.metadata[MARK]
    return notebook


def injected_source(values: Mapping[str, Any]) -> str:
    """The cell that shows a run's values."""

    def literal(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)

    lines = [f"{name} = {literal(value)}" for name, value in paths.without_paths(dict(values)).items()]
    return "\n".join(["# Parameters", "# This run's values, in place of the defaults above.", *lines])
