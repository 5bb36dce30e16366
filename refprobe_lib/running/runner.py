"""Run a notebook by papermill, and leave in it nothing that belongs to this machine or this moment."""

import copy
import json
import logging
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError, Unsupported
from refprobe_lib.publishing import notebooks, paths, results
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.running import figures, fingerprint, kernel, reads, report
from refprobe_lib.running.job import Job
from refprobe_lib.running.outputs import Outputs

TRACEBACK_LINES = 40


class ChapterFailed(RefprobeError):
    """A cell raised an error, or its kernel died."""

    def __init__(self, message: str, brief: str = "") -> None:
        super().__init__(message)
        self.brief = brief  # fit to share: the message may quote paths or the corpus


def run(path: Path, given: Mapping[str, Any], out: Path) -> list[Path]:
    """Write the executed notebook, its page, outcomes and figures to `out`, and its rows to results.csv."""
    job, outputs = Job.of(path, given, Path.cwd()), Outputs(out, "run")
    names = [path.name, "results.csv", *(job.name + end for end in (".html", "-outcomes.csv", "-figures"))]
    notebook, table, page, outcomes, charts = names
    if (out / notebook).resolve() == path.resolve():
        raise RefprobeError(f"The run would overwrite {path} itself. Choose another --out.")
    outputs.check(names)
    with tempfile.TemporaryDirectory(prefix="refprobe-") as scratch:
        kept = Path(scratch, outcomes)
        executed = execute(replace(job, environment={results.OUTCOMES_VARIABLE: str(kept)}))
        with outputs.writing(names, keep_if_new=notebook) as folder:
            notebooks.write(folder / notebook, executed)
            results.write(
                folder / table, _other_rows(out / table, job.name) + results.rows_of(job.name, executed)
            )
            report.write(folder / page, executed)
            figures.write(folder / charts, executed)
            if kept.exists():
                shutil.move(kept, folder)
    return [out / name for name in names if (out / name).exists()]


def _other_rows(table: Path, chapter: str) -> list[results.Row]:
    with suppress(RefprobeError):  # a table that was edited beyond reading is moved aside whole
        return [row for row in results.read(table) if row["chapter"] != results.as_text(chapter)]
    return []


def execute(job: Job, relay: bool = True) -> Notebook:
    """With `relay`, the run's stderr shows as it comes."""
    inputs, defaults = fingerprint.of_values(job), notebooks.values_of(job.source, job.values)
    passed = {
        name: value for name, value in job.located.items() if name in job.values or value != defaults[name]
    }
    reached: list[Any] = []
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # all that it would say is said below
    with tempfile.TemporaryDirectory(prefix="refprobe-") as scratch:
        log = Path(scratch, "reads")
        with kernel.manager_class(_environment(job, log)) as manager:
            try:
                executed = papermill.execute_notebook(
                    notebooks.without_outputs(job.source),
                    None,
                    parameters=passed,
                    kernel_name="python3",
                    language="python",
                    progress_bar=False,
                    start_timeout=300,
                    stderr_file=sys.stderr if relay else None,
                    kernel_manager_class=manager,
                    resources={"metadata": {"path": str(job.directory)}},
                    on_cell_execute=lambda cell, **_: reached.append(cell),
                )
            except (papermill.PapermillExecutionError, DeadKernelError) as error:
                raise _failure(job.name, reached, error) from None
        if any(output.get("ename") == "SystemExit" for output in results.outputs_of(executed)):
            raise _failure(job.name, reached, SystemExit())
        executed.metadata[results.MARK] = {"values": inputs, "read": fingerprint.of_reads(job, log)}
    return notebooks.with_outputs(job.source, tidied(executed, job))


def _environment(job: Job, log: Path) -> dict[str, str]:
    """The kernel may run in another folder than the command, so it is told of folders by whole paths."""
    folders = [name for name in ("REFPROBE_DATA", "REFPROBE_CACHE") if os.environ.get(name)]
    environment = {name: str(Path(os.environ[name]).expanduser().absolute()) for name in folders}
    if job.edition is not None:
        log.with_name(fingerprint.EDITION).write_text(json.dumps(job.edition), "utf-8")
        environment[results.EDITION_VARIABLE] = str(log.with_name(fingerprint.EDITION))
    return environment | dict(job.environment) | {reads.VARIABLE: str(log)}


def _failure(name: str, reached: list[Any], error: BaseException) -> ChapterFailed:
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
        return ChapterFailed(f"{name} failed before its first cell.\n{cause}", "failed before its first cell")
    cell = reached[-1]
    number = sum(not notebooks.tagged(earlier, notebooks.INJECTED) for earlier in reached)
    first, *rest = cell.source.strip().splitlines()
    # A refusal is about the input, and the cell's first line would seem to be blamed for it.
    code = "" if refusal else f" {first}{' ...' * bool(rest)}"
    where = f"in code cell {number} (id {cell.get('id')})"
    kind = getattr(error, "ename", type(error).__name__)
    return ChapterFailed(f"{name} failed {where}:{code}\n{cause}", f"{kind} {where}")


def tidied(executed: Notebook, job: Job) -> Notebook:
    places: list[str | Path] = [
        *paths.texts(job.located),
        job.directory,
        paths.book_around(job.directory) or "",
        Path.cwd(),
        cache.root(),
        os.environ.get("REFPROBE_DATA", ""),
        Path.home(),
    ]
    local = {str(Path(place)) for place in places if Path(place).is_absolute() and Path(place).name}
    pattern = re.compile(rf"(?<![\w./<])(?:{'|'.join(map(re.escape, sorted(local, key=len)[::-1]))})(?!\w)")

    def scrubbed(text: str) -> str:
        return pattern.sub(lambda path: paths.without_paths(path[0]), text)

    executed = copy.deepcopy(executed)
    executed.cells = [
        cell for cell in executed.cells if job.values or not notebooks.tagged(cell, notebooks.INJECTED)
    ]
    for cell in executed.cells:
        if notebooks.tagged(cell, notebooks.INJECTED):
            cell.source, cell.metadata = notebooks.injected_source(job.values), {"tags": [notebooks.INJECTED]}
            if executed.nbformat_minor >= 5:
                cell.id = notebooks.INJECTED
            else:
                cell.pop("id", None)
        if cell.cell_type == "code":
            cell.outputs = nbformat.from_dict(paths.with_texts(_steady(cell.outputs), scrubbed))
            # With true counts, a new cell would change every later one. nbval skips a cell that has none.
            for counted in (cell, *cell.outputs):
                if counted.get("execution_count"):
                    counted.execution_count = 1
    return executed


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
