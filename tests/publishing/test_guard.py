import subprocess
import sys

import numpy as np
import pytest

from refprobe_lib.publishing import notebooks, results
from refprobe_lib.running import guard, runner

ROW = dict.fromkeys(results.KEY, "x") | {"value": 0.75, "low": 0.71, "high": 0.79, "n": 450}


@pytest.mark.parametrize(
    ("stored", "change", "passes"),
    [
        ({}, {"value": 0.72, "low": 0.6}, True),
        ({}, {"value": 0.65}, False),
        ({}, {"value": 0.85}, False),
        ({}, {"value": None}, False),
        ({}, {"n": 451}, False),
        ({}, {"subset": "another"}, False),
        ({"n": 12, "low": 0.5, "high": 1}, {"value": 0.5}, True),
        ({"method": "same_form"}, {"value": 0.7501}, False),
        ({"metric": "count", "value": 1}, {"value": 0.99}, False),
        ({"metric": "words", "value": 5000.0, "low": None, "high": None}, {"value": 5001}, False),
        ({"metric": "rmse", "value": 12.3, "low": None, "high": None}, {"value": 12.6}, True),
    ],
)
def test_noise_passes_and_a_fault_does_not(stored, change, passes):
    assert (guard.differences([ROW | stored], [ROW | stored | change]) == []) == passes


@pytest.mark.parametrize("n", [30, 300, 3000])
def test_two_equally_good_probes_that_often_disagree_pass(n):
    random = np.random.default_rng(0)
    chance = random.choice([0.0, 0.5, 1.0], n, p=[0.15, 0.2, 0.65])  # a fifth of the datapoints are toss-ups
    was, *others = (random.random((500, n)) < chance).mean(axis=1)
    half = 1.96 * np.sqrt(was * (1 - was) / n)
    stored = ROW | {"value": was, "low": was - half, "high": was + half, "n": n}
    assert not any(guard.differences([stored], [stored | {"value": value}]) for value in others)


def test_nbval_ignores_progress_and_noise_but_not_a_changed_score_or_count(write_chapter, tmp_path):
    chatter = "import os, sys\nprint(os.getpid(), file=sys.stderr)\nprint(len(scores), 'rows')"
    source = notebooks.read(write_chapter(tmp_path / "source.ipynb", chatter))
    notebooks.write(tmp_path / "source.ipynb", runner.execute("a", source, {}, tmp_path, relay=False))
    stored = (tmp_path / "source.ipynb").read_text("utf-8")
    (tmp_path / "noise.ipynb").write_text(stored.replace("window = 60", "window = 62"), "utf-8")
    faults = stored.replace("window = 60", "window = 45").replace("1 rows", "2 rows")
    (tmp_path / "faults.ipynb").write_text(faults, "utf-8")
    command = [sys.executable, "-m", "pytest", "--nbval", "-p", guard.__name__, "noise.ipynb", "faults.ipynb"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "2 failed, 8 passed" in said
    assert "FAILED faults.ipynb::Cell 3" in said
    assert "was 0.6 and is 0.45" in said
