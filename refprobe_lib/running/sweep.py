"""Run one chapter over a grid of parameters, in threads here or on Dask workers.

Both are a `concurrent.futures.Executor`. A worker is sent the notebook and sends it back executed, so only
this process writes to the sweep's folder.
"""

import itertools
import json
import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import notebooks, parameters, paths, results, settings
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.running import fingerprint, kernel, report, runner, sweep_page
from refprobe_lib.running.job import Job
from refprobe_lib.running.outputs import Outputs, tell
from refprobe_lib.running.project import find_notebook

MOST_RUNS = 10_000
CONNECT_SECONDS = 20
SUMMARIES = ("runs.csv", "results.csv", "results.html")
_OWN_COLUMNS = (*results.COLUMNS, "run", "status", "error")


@dataclass
class Run:
    name: str
    job: Job
    columns: dict[str, Any]  # the values that the grid varies, as they appear in the tables
    status: str = "waiting"
    error: str = ""
    rows: list[results.Row] = field(default_factory=list)


def read_grid(path: Path) -> list[Run]:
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
    job_of = partial(Job.of, notebook, here=Path.cwd(), source=source)
    fixed, choices = job_of(fixed).values, {}
    for offered, listed in varied.items():
        if not isinstance(listed, list) or not listed:
            raise RefprobeError(f"{path}: `{offered}` under `grid` needs a list of values, such as [a, b].")
        name = parameters.meant(offered, notebooks.declared(source)) or offered
        if name in choices or name in fixed.keys() - job_of({}).values.keys():
            raise RefprobeError(
                f"{path} has `{name}` twice, or under both `parameters` and `grid`. Keep one."
            )
        checked = [job_of({offered: value}).values[name] for value in listed]
        choices[name] = _labelled(checked)
    if (count := math.prod(map(len, choices.values()))) > MOST_RUNS:
        raise RefprobeError(f"{path} makes {count:,} runs, and the limit is {MOST_RUNS:,}. Split the grid.")
    runs, headings = [], [f"grid_{name}" if name in _OWN_COLUMNS else name for name in choices]
    for combination in itertools.product(*choices.values()):
        point, labels = zip(*combination, strict=True)
        job = job_of(dict(sorted((fixed | dict(zip(choices, point, strict=True))).items())))
        name = f"{job.name}-{cache.key(repr(job.values))[:10]}"
        runs.append(Run(name, job, dict(zip(headings, labels, strict=True))))
    return runs


def _labelled(values: list[Any]) -> list[tuple[Any, Any]]:
    """Each value once, with its cell in the tables. Paths that are cut to the same name get a number."""
    pairs, seen = [], Counter[str]()
    for value in {repr(value): value for value in values}.values():
        cell = paths.without_paths(value[0] if isinstance(value, list) and len(value) == 1 else value)
        cell = json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else cell
        seen[repr(cell)] += 1
        pairs.append((value, cell if seen[repr(cell)] == 1 else f"{cell} ({seen[repr(cell)]})"))
    return pairs


def sweep(runs: list[Run], out: Path, scheduler: str | None = None, jobs: int = 1) -> list[Run]:
    """Run what is not yet done, write the tables and the page, and return the runs that failed."""
    outputs, chapter = Outputs(out, "sweep"), runs[0].job.name
    outputs.check([*SUMMARIES, *(f"{run.name}.ipynb" for run in runs)])
    for run in runs:
        earlier = notebooks.read_if_whole(out / f"{run.name}.ipynb")
        if earlier and not fingerprint.why_stale(run.job, earlier):
            run.status, run.rows = "done", results.rows_of(chapter, earlier)
    waiting = [run for run in runs if run.status == "waiting"]
    tell(f"{len(runs)} runs of {chapter}: {len(runs) - len(waiting)} already done.")
    environment = {
        name: os.environ[name] for name in ("REFPROBE_DATA", "REFPROBE_CACHE") if name in os.environ
    }
    if jobs > 1 and not scheduler:  # each kernel would otherwise start a thread for every core
        environment["OMP_NUM_THREADS"] = str(max(1, (os.cpu_count() or 1) // jobs))
    with _executor(scheduler if waiting else None, jobs) as executor:
        if waiting:
            _keep(outputs, runs, {})
        futures = {executor.submit(_attempt, run.job, environment, jobs == 1): run for run in waiting}
        for position, future in enumerate(as_completed(futures), 1):
            run, fresh, message = futures.pop(future), {}, ""
            try:
                fresh[f"{run.name}.ipynb"] = executed = future.result()
                run.status, run.rows = "done", results.rows_of(chapter, executed)
            except (Exception, CancelledError) as error:  # also a run that kills each worker it is given to
                run.status, run.error = "failed", getattr(error, "brief", type(error).__name__)
                message = str(error) if isinstance(error, RefprobeError) else repr(error)
            _keep(outputs, runs, fresh)
            tell(f"[{position}/{len(waiting)}] {run.status}: {describe(run)}\n{message}".strip())
    _keep(outputs, runs, {}, with_page=True)
    return [run for run in runs if run.status == "failed"]


def describe(run: Run) -> str:
    return f"{run.name} ({', '.join(f'{name}={value}' for name, value in run.columns.items())})"


def _attempt(job: Job, offered: Mapping[str, str], relay: bool) -> Notebook:
    """A worker's own variables win. One on another file system can still run named corpora and models."""
    environment = {name: value for name, value in offered.items() if name not in os.environ}
    directory = job.directory if job.directory.is_dir() else Path.cwd()
    return runner.execute(replace(job, environment=environment, directory=directory), relay)


def _keep(outputs: Outputs, runs: list[Run], fresh: Mapping[str, Notebook], with_page: bool = False) -> None:
    """The tables are true at every moment. The page is removed until the end, and so is never stale."""
    added = list(runs[0].columns)
    states = [{"run": run.name, "status": run.status, "error": run.error} | run.columns for run in runs]
    rows = [row | run.columns | {"run": run.name} for run in runs for row in run.rows]
    with outputs.writing([*fresh, *SUMMARIES]) as folder:
        for name, executed in fresh.items():
            notebooks.write(folder / name, executed)
        results.write(folder / "runs.csv", states, ["run", *added, "status", "error"])
        results.write(folder / "results.csv", rows, [*results.COLUMNS, *added, "run"])
        if with_page:
            report.write(folder / "results.html", sweep_page.of(runs[0].job.name, states, rows, added))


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
            tell("The scheduler has no workers yet. The runs will start when some join.")
        yield client.get_executor(pure=False)
