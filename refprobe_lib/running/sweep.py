"""Run one chapter over a grid of parameters, in threads here or on Dask workers.

Both are a `concurrent.futures.Executor`. A worker is sent the notebook and sends it back executed, so only
this process writes to the sweep's folder.
"""

import itertools
import json
import math
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import notebooks, parameters, results, settings
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.running import kernel, runner
from refprobe_lib.running.fingerprint import Fingerprints
from refprobe_lib.running.project import find_notebook

MOST_RUNS = 10_000
CONNECT_SECONDS = 20
_OWN_COLUMNS = (*results.COLUMNS, "run", "status", "error")


@dataclass
class Run:
    name: str
    values: dict[str, Any]
    columns: dict[str, Any]  # the values that the grid varies, as they appear in the tables
    status: str = "waiting"
    error: str = ""
    rows: list[results.Row] = field(default_factory=list)


@dataclass(frozen=True)
class Grid:
    chapter: str
    source: Notebook
    runs: list[Run]


def read_grid(path: Path) -> Grid:
    """Check the whole file: its keys, the chapter, and every parameter's name and value."""
    file = settings.read(path)
    for key in file.keys() - (keys := ["chapter", "parameters", "grid"]):
        raise RefprobeError(f"{path}: {parameters.unknown('key', key, keys)}")
    fixed = settings.mapping(file.get("parameters"), f"`parameters` in {path}")
    varied = settings.mapping(file.get("grid"), f"`grid` in {path}")
    if not file.get("chapter") or not varied:
        raise RefprobeError(
            f"{path} needs `chapter: NAME`, and under `grid:` lines such as `window: [20, 60]`."
        )
    notebook = find_notebook(str(file["chapter"]))
    source = notebooks.read(notebook)
    declared, fixed_values = notebooks.declared(source), notebooks.check(source, fixed)
    choices = {}
    for name, listed in varied.items():
        if name in fixed:
            raise RefprobeError(f"{path} has `{name}` under both `parameters` and `grid`. Keep one.")
        if not isinstance(listed, list) or not listed:
            raise RefprobeError(f"{path}: `{name}` under `grid` needs a list of values, such as [a, b].")
        checked = [parameters.check(declared, {name: value})[name] for value in listed]
        choices[name] = list({repr(value): value for value in checked}.values())
    if (count := math.prod(map(len, choices.values()))) > MOST_RUNS:
        raise RefprobeError(f"{path} makes {count:,} runs, and the limit is {MOST_RUNS:,}. Split the grid.")
    runs = []
    for combination in itertools.product(*choices.values()):
        point = dict(zip(choices, combination, strict=True))
        values = dict(sorted((fixed_values | point).items()))
        columns = {f"grid_{name}" if name in _OWN_COLUMNS else name: _cell(v) for name, v in point.items()}
        runs.append(Run(f"{notebook.stem}-{cache.key(repr(values))[:10]}", values, columns))
    return Grid(notebook.stem, source, runs)


def _cell(value: Any) -> Any:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def sweep(grid: Grid, out: Path, scheduler: str | None = None, jobs: int = 1) -> list[Run]:
    """Run what is not yet done, write runs.csv and results.csv, and return the runs that failed."""
    if (out / "results.csv").exists() and not (out / "runs.csv").exists():
        raise RefprobeError(
            f"{out / 'results.csv'} is not a sweep's, so it is left alone. Choose another --out."
        )

    def keep(run: Run, executed: Notebook) -> None:
        notebooks.write(out / f"{run.name}.ipynb", executed)
        run.status, run.rows = "done", results.rows_of(grid.chapter, executed)

    now = Fingerprints(Path.cwd())
    for run in grid.runs:
        earlier = notebooks.read_if_whole(out / f"{run.name}.ipynb")
        if now.still_holds(earlier, grid.source, run.values):
            keep(run, notebooks.with_outputs(grid.source, earlier))
    waiting = [run for run in grid.runs if run.status == "waiting"]
    runner.tell(f"{len(grid.runs)} runs of {grid.chapter}: {len(grid.runs) - len(waiting)} already done.")
    environment = {
        name: os.environ[name] for name in ("REFPROBE_DATA", "REFPROBE_CACHE") if name in os.environ
    }
    if jobs > 1 and not scheduler:  # each kernel would otherwise start a thread for every core
        environment["OMP_NUM_THREADS"] = str(max(1, (os.cpu_count() or 1) // jobs))
    task = (grid.chapter, notebooks.without_outputs(grid.source), Path.cwd(), environment, jobs == 1)
    with _executor(scheduler if waiting else None, jobs) as executor:
        _gather(grid, notebooks.make_folder(out))
        try:
            futures = {executor.submit(_attempt, run.values, *task): run for run in waiting}
            for position, future in enumerate(as_completed(futures), 1):
                run = futures.pop(future)
                try:
                    executed = future.result()
                except (
                    Exception,
                    CancelledError,
                ) as error:  # also a run that kills each worker it is given to
                    known = isinstance(error, RefprobeError)
                    run.status, run.error = "failed", str(error) if known else repr(error)
                else:
                    keep(run, executed)
                runner.tell(f"[{position}/{len(waiting)}] {run.status}: {describe(run)}\n{run.error}".strip())
        finally:
            _gather(grid, out)
    return [run for run in grid.runs if run.status == "failed"]


def describe(run: Run) -> str:
    return f"{run.name} ({', '.join(f'{name}={value}' for name, value in run.columns.items())})"


def _attempt(
    values: Mapping[str, Any],
    chapter: str,
    source: Notebook,
    directory: Path,
    environment: Mapping[str, str],
    relay: bool,
) -> Notebook:
    # A worker on another file system can still run named corpora and models.
    return runner.execute(
        chapter, source, values, directory if directory.is_dir() else None, environment, relay
    )


def _gather(grid: Grid, out: Path) -> None:
    added = list(grid.runs[0].columns)
    states = [{"run": run.name, "status": run.status, "error": run.error} | run.columns for run in grid.runs]
    results.write(out / "runs.csv", states, ["run", *added, "status", "error"])
    rows = (row | run.columns | {"run": run.name} for run in grid.runs for row in run.rows)
    results.write(out / "results.csv", rows, [*results.COLUMNS, *added, "run"])


@contextmanager
def _executor(scheduler: str | None, jobs: int) -> Iterator[Executor]:
    if scheduler is None:
        threads = ThreadPoolExecutor(jobs)
        try:
            yield threads
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            kernel.stop_all()
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise RefprobeError('--scheduler needs Dask. In the clone, run: pip install -e ".[dask]"') from error
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RefprobeError(
            f"No Dask scheduler answers at {scheduler} ({error}). Check the address."
        ) from error
    with client:
        if not client.nthreads():
            runner.tell("The scheduler has no workers yet. The runs will start when some join.")
        yield client.get_executor(pure=False)
