import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from refprobe_lib.running import sweep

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


def test_a_sweep_goes_past_a_failure_and_a_restart_does_only_what_is_left(refprobe, write_chapter, table):
    def ran():
        marks = sorted(Path().glob("*.ran"))
        for mark in marks:
            mark.unlink()
        return [mark.stem for mark in marks]

    write_chapter(Path("a.ipynb"), "open(f'{corpus}.ran', 'w')\nopen(corpus)")
    Path("grid.yml").write_text("""
chapter: a.ipynb
parameters: {window: 20}
grid: {corpus: [first, second, first], models: [=x]}
""")
    Path("second").write_text("words")
    status, said = refprobe("sweep", "grid.yml", "--jobs", "2")
    assert (status, ran()) == (1, ["first", "second"])
    assert "1 of 2 runs failed" in said
    assert [(run["status"], "FileNotFoundError" in run["error"]) for run in table("runs/grid/runs.csv")] == [
        ("failed", True),
        ("done", False),
    ]
    assert [row["grid_corpus"] for row in table("runs/grid/results.csv")] == ["second"]

    Path("first").write_text("words")
    assert (refprobe("sweep", "grid.yml")[0], ran()) == (0, ["first"])
    rows = table("runs/grid/results.csv")
    assert [(row["corpus"], row["grid_corpus"], row["models"], row["value"]) for row in rows] == [
        ("grammar", "first", "'=x", "0.2"),
        ("grammar", "second", "'=x", "0.2"),
    ]
    assert (refprobe("sweep", "grid.yml")[0], ran()) == (0, [])

    Path("second").write_text("other")
    assert (refprobe("sweep", "grid.yml")[0], ran()) == (0, ["second"])

    Path("a.ipynb").write_text(Path("a.ipynb").read_text().replace("import altair as alt", "1 / 0"))
    assert "2 of 2 runs failed" in refprobe("sweep", "grid.yml", "--jobs", "2")[1]
    assert table("runs/grid/results.csv") == []  # the earlier code's scores are not passed off as this one's


def test_a_sweep_leaves_another_commands_results_alone(refprobe, write_notebook):
    write_notebook(Path("a.ipynb"), PARAMETERS)
    Path("grid.yml").write_text("chapter: a.ipynb\ngrid: {window: [1]}")
    Path("results.csv").write_text("mine")
    assert refprobe("sweep", "grid.yml", "--out", ".")[0] == 1
    assert Path("results.csv").read_text() == "mine"


def test_a_dask_sweep_outlives_a_worker_killed_mid_run(refprobe, write_chapter, table, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    # The first attempt at window 10 names its worker and hangs, so only a second attempt can finish it.
    hang = """\
import os, pathlib, time
pathlib.Path(f"{window} {os.getppid()}.attempt").touch()
if window == 10 and not os.path.exists("victim"):
    pathlib.Path("pid").write_text(str(os.getppid()))
    os.rename("pid", "victim")
    time.sleep(300)"""
    write_chapter(Path("a.ipynb"), hang)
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
