"""Run a notebook by papermill, and leave in it nothing that belongs to this machine or this moment."""

import logging
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError, Unsupported
from refprobe_lib.publishing import notebooks, paths, results
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.running import kernel, report
from refprobe_lib.running.fingerprint import Fingerprints

TRACEBACK_LINES = 40


class ChapterFailed(RefprobeError):
    """A cell raised an error, or its kernel died."""


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(path: Path, given: Mapping[str, Any], out: Path) -> Path:
    """Write the executed notebook and its web page to `out`, and replace its rows in results.csv there."""
    source = notebooks.read(path)
    values = notebooks.check(source, given)
    target, table = out / path.name, out / "results.csv"
    if target.resolve() == path.resolve():
        raise RefprobeError(f"The run would overwrite {path} itself. Choose another --out.")
    lock = notebooks.make_folder(out) / ".results"
    with cache.locked(lock):  # find out now, not after an hour, if the results cannot be kept
        results.read(table)
        report.check_replaceable(target.with_suffix(".html"))
    executed = execute(path.stem, source, values)
    rows = results.rows_of(path.stem, executed)
    with cache.locked(lock):
        others = [row for row in results.read(table) if row["chapter"] != results.as_text(path.stem)]
        notebooks.write(target, executed)
        results.write(table, others + rows)
        report.write(target.with_suffix(".html"), executed)
    return target


def execute(
    name: str,
    source: Notebook,
    values: Mapping[str, Any],
    directory: Path | None = None,
    environment: Mapping[str, str] | None = None,
    relay: bool = True,
) -> Notebook:
    """Run `source` with checked `values`, in `directory`. With `relay`, its stderr shows as it comes."""
    directory = directory or Path.cwd()
    before = Fingerprints(directory)
    inputs, _ = before.of_inputs(source, values), before.package
    notebook = notebooks.without_outputs(source)
    reached: list[Any] = []
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # all that it would say is said below
    with kernel.manager_class(environment or {}) as manager:
        try:
            executed = papermill.execute_notebook(
                notebook,
                None,
                parameters=dict(values),
                kernel_name="python3",
                language="python",
                progress_bar=False,
                start_timeout=300,
                stderr_file=sys.stderr if relay else None,
                kernel_manager_class=manager,
                resources={"metadata": {"path": str(directory)}},
                on_cell_execute=lambda cell, **_: reached.append(cell),
            )
        except (papermill.PapermillExecutionError, DeadKernelError) as error:
            raise ChapterFailed(_failure(name, reached, error)) from None
    if any(output.get("ename") == "SystemExit" for output in results.outputs_of(executed)):
        raise ChapterFailed(_failure(name, reached, SystemExit()))
    _tidy(executed, values, directory)
    executed.metadata[results.MARK] = {"inputs": inputs, "package": before.of_package(executed)}
    return notebooks.with_outputs(source, executed)


def _failure(name: str, reached: list[Any], error: BaseException) -> str:
    refusal = getattr(error, "ename", None) in (RefprobeError.__name__, Unsupported.__name__)
    if not isinstance(error, papermill.PapermillExecutionError):
        stopped = isinstance(error, SystemExit)
        cause = "It called exit()." if stopped else "The kernel died. Most often, it has run out of memory."
    elif refusal:
        cause = error.evalue
    else:
        lines = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback)).strip("-\n").splitlines()
        cause = "\n".join(lines[-TRACEBACK_LINES:]) or f"{error.ename}: {error.evalue}"
    if not reached:
        return f"{name} failed before its first cell.\n{cause}"
    cell = reached[-1]
    number = sum(not notebooks.tagged(earlier, notebooks.INJECTED) for earlier in reached)
    first, *rest = cell.source.strip().splitlines()
    # A refusal is about the input, and the cell's first line would seem to be blamed for it.
    code = "" if refusal else f" {first}{' ...' * bool(rest)}"
    return f"{name} failed in code cell {number} (id {cell.get('id')}):{code}\n{cause}"


def _tidy(executed: Notebook, values: Mapping[str, Any], directory: Path) -> None:
    places: list[str | Path] = [
        *paths.texts(values),
        directory,
        cache.root(),
        os.environ.get("REFPROBE_DATA", ""),
        Path.home(),
    ]
    local = {str(Path(place)) for place in places if Path(place).is_absolute() and Path(place).name}
    pattern = re.compile(rf"(?<![\w./<])(?:{'|'.join(map(re.escape, sorted(local, key=len)[::-1]))})(?!\w)")

    def scrubbed(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: scrubbed(item) for key, item in value.items()}
        if isinstance(value, list):
            return [scrubbed(item) for item in value]
        if isinstance(value, str):
            return pattern.sub(lambda path: paths.without_paths(path[0]), value)
        return value

    for cell in executed.cells:
        if notebooks.tagged(cell, notebooks.INJECTED):
            cell.source, cell.metadata = notebooks.injected_source(values), {"tags": [notebooks.INJECTED]}
            if executed.nbformat_minor >= 5:
                cell.id = notebooks.INJECTED
            else:
                cell.pop("id", None)
        if cell.cell_type == "code":
            cell.outputs = nbformat.from_dict(scrubbed(_steady(cell.outputs)))


def _steady(outputs: list[Any]) -> list[Any]:
    """Outputs less stderr and widgets, with stdout joined however it happened to be cut."""
    kept: list[Any] = []
    for output in outputs:
        if output.get("name") == "stderr" or "application/vnd.jupyter.widget-view+json" in output.get(
            "data", {}
        ):
            continue
        if kept and output.output_type == kept[-1].output_type == "stream":
            kept[-1].text += output.text
        else:
            kept.append(output)
    return kept
