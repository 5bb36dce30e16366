"""Reading and writing notebooks, and moving outputs between two copies of one."""

import ast
import copy
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import parameters, paths
from refprobe_lib.publishing.results import MARK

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
    text = f"{nbformat.writes(notebook)}\n".encode()
    if not path.is_file() or path.read_bytes() != text:
        with cache.atomic(path) as partial:
            partial.write_bytes(text)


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


def check(notebook: Notebook, given: Mapping[str, Any]) -> dict[str, Any]:
    """Typed values for a run. A notebook that was run before keeps that run's values, unless given anew."""
    earlier = [parameters.declared(cell.source) for cell in notebook.cells if tagged(cell, INJECTED)]
    values = {name: parameter.default for cell in earlier for name, parameter in cell.items()}
    return parameters.check(declared(notebook), values) | parameters.check(declared(notebook), given)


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
