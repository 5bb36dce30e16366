import itertools
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from refprobe_lib.publishing import results
from refprobe_lib.running import sweep, sweep_page

PARAMETERS = ("window = 60\ncorpus = 'builtin'\nmodels = ['a']", "parameters")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid: {windw: [1]}", "Did you mean `window`?"),
        ("grid: {window: [1, wide]}", "cannot be 'wide'"),
        ("grid: {window: [1]}\nparameters: {corpos: a}", "Did you mean `corpus`?"),
        ("grid: {window: [1]}\nparameters: {window: 2}", "under both"),
        ("grid: {window: 1}", "needs a list"),
        ("grid: {window: []}", "needs a list"),
        ("grid:\n  window: [1]\n  window: [2]", "line 4"),
        ("grid: [window]", "`name: value`"),
        ("grid: {window: [1}", "not valid YAML"),
        ("gird: {window: [1]}", "Did you mean `grid`?"),
        ("", "under `grid:`"),
        (f"grid: {{window: {list(range(101))}, corpus: {list(range(100))}}}", "10,100 runs"),
    ],
    ids=lambda text: text[:30],
)
def test_a_faulty_grid_is_refused_before_anything_runs(refprobe, write_notebook, text, message):
    write_notebook(Path("a.ipynb"), PARAMETERS)
    Path("grid.yml").write_text(f"chapter: a.ipynb\n{text}")
    status, said = refprobe("sweep", "grid.yml")
    assert (status, Path("runs").exists()) == (1, False)
    assert message in said


SCORE = """\
from refprobe_lib.publishing import results
row = dict.fromkeys(results.COLUMNS) | {"task": "a", "method": "probe", "metric": "accuracy"}
report = {"kind": "results", "rows": [results.encode(row | {"value": window / 100})]}
display({"text/plain": "done"}, raw=True, metadata={results.MARK: report})"""


@pytest.mark.slow
def test_a_sweep_goes_past_a_failure_and_a_restart_does_only_what_is_left(
    refprobe, write_notebook, table, tmp_path
):
    def ran():
        marks = sorted(Path().glob("*.ran"))
        for mark in marks:
            mark.unlink()
        return [mark.stem for mark in marks]

    reading = """\
import os
name = os.path.basename(corpus)
open(f"{name}.ran", "w")
os.system(f"cp runs/grid/runs.csv {name}.csv")
assert os.path.exists(corpus), f"{corpus} says Mira"
"""
    write_notebook(Path("a.ipynb"), PARAMETERS, reading, SCORE)
    Path("grid.yml").write_text(f"""
chapter: a.ipynb
parameters: {{window: 20}}
grid: {{corpus: [1.10, {tmp_path}/second, 1.10], model: [=x]}}
""")
    Path("1.10").write_text("words")
    status, said = refprobe("sweep", "grid.yml")
    assert (status, ran()) == (1, ["1.10", "second"])
    assert "1 of 2 runs failed" in said
    assert "says Mira" in said
    assert [(run["grid_corpus"], run["status"], run["error"]) for run in table("runs/grid/runs.csv")] == [
        ("1.10", "done", ""),
        (".../second", "failed", "AssertionError in code cell 2 (id cell-1)"),
    ]
    assert table("second.csv")[0]["status"] == "done"  # what a kill during the second run would have left

    Path("second").write_text("words")
    annotated = Path("runs/grid/results.csv").read_text().replace("\n", ",note\n")
    Path("runs/grid/results.csv").write_text(annotated)
    assert (refprobe("sweep", "grid.yml")[0], ran()) == (0, ["second"])
    assert Path("runs/grid/earlier/sweep-1/results.csv").read_text() == annotated
    rows = table("runs/grid/results.csv")
    assert [(row["grid_corpus"], row["models"], row["value"]) for row in rows] == [
        ("1.10", "'=x", "0.2"),
        (".../second", "'=x", "0.2"),
    ]
    page = Path("runs/grid/results.html").read_text("utf-8")
    assert "accuracy by corpus" in page
    assert str(tmp_path) not in page

    write_notebook(Path("a.ipynb"), PARAMETERS, "1 / 0")
    assert "2 of 2 runs failed" in refprobe("sweep", "grid.yml", "--jobs", "2")[1]
    assert table("runs/grid/results.csv") == []  # the earlier code's scores are not passed off as this one's


def test_the_page_draws_each_score_against_the_grid():
    rows = [
        dict.fromkeys(results.COLUMNS)
        | {"task": "antecedent", "metric": "accuracy", "method": "probe", "model": model, "subset": subset}
        | {"value": window / 100, "models": model, "window": window, "run": f"{model}{window}"}
        for model, window, subset in itertools.product("ab", (20, 60, 90), ("all", "hard"))
    ]
    [output] = sweep_page.of("a", [], rows, ["models", "window"]).cells[1].outputs
    spec = output.data[results.CHART]
    [drawn] = spec["datasets"].values()
    assert {(row["series"], row["at"], row["value"]) for row in drawn} == {
        (f"probe, {row['model']}", row["window"], row["value"]) for row in rows
    }
    assert [param["bind"]["options"] for param in spec["params"] if "bind" in param] == [["all", "hard"]]


@pytest.mark.parametrize("name", ["results.csv", "runs.csv", "results.html"])
def test_a_sweep_leaves_the_users_files_alone(refprobe, write_notebook, name):
    write_notebook(Path("a.ipynb"), PARAMETERS)
    Path("grid.yml").write_text("chapter: a.ipynb\ngrid: {window: [1]}")
    Path(name).write_text("mine")
    assert refprobe("sweep", "grid.yml", "--out", ".")[0] == 1
    assert Path(name).read_text() == "mine"


@pytest.mark.slow
def test_a_dask_sweep_outlives_a_worker_killed_mid_run(
    refprobe, write_notebook, table, tmp_path, monkeypatch
):
    distributed = pytest.importorskip("distributed")
    # The first attempt at window 10 names its worker and hangs, so only a second attempt can finish it.
    hang = """\
import os, pathlib, time
pathlib.Path(f"{window} {os.getppid()}.attempt").touch()
if window == 10 and not os.path.exists("victim"):
    pathlib.Path("pid").write_text(str(os.getppid()))
    os.rename("pid", "victim")
    time.sleep(300)"""
    write_notebook(Path("a.ipynb"), PARAMETERS, hang, SCORE)
    Path("grid.yml").write_text("chapter: a.ipynb\ngrid: {window: [10, 20, 30]}")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with (
        distributed.LocalCluster(n_workers=0, protocol="tcp", **local) as cluster,
        ThreadPoolExecutor() as thread,
    ):
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--local-directory", tmp_path / "dask"]
        started = [
            subprocess.Popen(command, cwd=tmp_path.parent, stderr=subprocess.DEVNULL) for _ in range(2)
        ]
        workers = {worker.pid: worker for worker in started}
        try:
            cluster.wait_for_workers(2, timeout=120)
            sweeping = thread.submit(refprobe, "sweep", "grid.yml", "--scheduler", address)
            while not Path("victim").exists() and not sweeping.done():
                time.sleep(0.1)
            workers[int(Path("victim").read_text())].kill()
            status, said = sweeping.result(timeout=240)
        finally:
            for worker in started:
                worker.kill()
                worker.wait()
            cluster.close()
    assert status == 0, said
    assert {path.stem for path in Path().glob("10 *.attempt")} == {f"10 {pid}" for pid in workers}
    rows = table("runs/grid/results.csv")
    assert [(row["window"], row["value"]) for row in rows] == [("10", "0.1"), ("20", "0.2"), ("30", "0.3")]
    assert "3 already done" in refprobe("sweep", "grid.yml")[1]

    monkeypatch.setattr(sweep, "CONNECT_SECONDS", 1)
    status, said = refprobe("sweep", "grid.yml", "--scheduler", address, "--out", "later")
    assert status == 1
    assert "No Dask scheduler answers" in said
