import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import refprobe_lib as rp
from refprobe_lib.probes import antecedents
from refprobe_lib.probes.antecedent_task import Task, split_task
from refprobe_lib.publishing import arithmetic, notebooks, results
from refprobe_lib.running import guard, runner
from refprobe_lib.running.job import Job

ROW = dict.fromkeys(results.KEY, "x") | {"value": 0.75, "low": 0.71, "high": 0.79, "n": 450, "spread": 0.005}
RULE = ROW | {"method": "same_form", "spread": 0}


@pytest.mark.parametrize(
    ("stored", "change", "passes"),
    [
        ({}, {"value": 0.72, "low": 0.6}, True),
        ({}, {"value": 0.70}, False),
        ({}, {"value": 0.80}, False),
        ({"spread": 0.02}, {"value": 0.70}, True),
        ({}, {"value": None}, False),
        ({}, {"n": 451}, False),
        ({}, {"subset": "another"}, False),
        ({}, {"layer": 5}, False),
        ({"subset": "errors", "n": 90}, {"n": 97}, True),
        ({"value": 0.01, "low": 0.001, "high": 0.02}, {"value": 0.002}, True),
        ({"value": 0.01, "low": 0.001, "high": 0.02}, {"value": -0.002}, False),
        ({"value": 0.01, "low": -0.001, "high": 0.02}, {"value": -0.002}, True),
        ({"method": "constant", "spread": 0}, {"value": 0.7501}, False),
        ({"metric": "count", "value": 1, "spread": None}, {"value": 0.99}, False),
        ({"metric": "rmse", "value": 12.3, "low": None, "high": None}, {"value": 12.6}, True),
    ],
)
def test_on_other_arithmetic_noise_passes_and_a_fault_does_not(stored, change, passes):
    was, now = [RULE, ROW | stored], [RULE, ROW | stored | change]
    assert (guard.differences(was, now, exactly=False) == []) == passes
    assert guard.differences(was, now, exactly=True)


def test_dev_may_choose_another_of_the_layers_that_were_scored():
    layers = [ROW | {"layer": layer} for layer in (1, 2)]
    was, now = ([*layers, row | {"subset": "chosen"}] for row in layers)
    assert guard.differences(was, now, exactly=False) == []
    assert guard.differences(was, [*layers, now[2] | {"value": 0.6}], exactly=False)


@pytest.mark.parametrize("n", [30, 300, 3000])
def test_equally_good_probes_that_often_disagree_pass_in_every_row(n):
    random = np.random.default_rng(0)
    chance = random.choice([0.0, 0.5, 1.0], n, p=[0.15, 0.2, 0.65])  # a fifth of the datapoints are toss-ups

    def row(subset):
        seeds = (random.random((2, n)) < chance).mean(axis=1)
        value, half = seeds.mean(), 1.96 * np.sqrt(seeds.mean() * (1 - seeds.mean()) / n)
        numbers = {"value": value, "low": value - half, "high": value + half, "spread": seeds.std(ddof=1)}
        return ROW | numbers | {"subset": subset, "n": n}

    assert guard.differences(*([row(i) for i in range(1000)] for _ in range(2)), exactly=False) == []


@pytest.fixture(scope="module")
def scored():
    """Scores a probe on states whose layer 1 tells each word's chain, and whose layer 0 barely does."""
    random, documents, tensors = np.random.default_rng(0), [], {}
    for number in range(40):
        chains = dict(zip(range(2, 100, 5), random.integers(4, size=20).tolist(), strict=True))
        mentions = [rp.Mention(i, i + 1, str(chain)) for i, chain in chains.items()]
        words = ["it" if i in chains else "word" for i in range(100)]
        documents.append(
            rp.Document(f"d{number}", words, mentions, ["train", "train", "dev", "test"][number % 4])
        )
        states = random.normal(size=(2, 100, 12))
        states[:, list(chains), list(chains.values())] += [[2], [4]]
        tensors[f"d{number}"] = torch.tensor(states)
    corpus, states = rp.Corpus("planted", documents), rp.States.from_tensors("planted", tensors)

    def score(layer=1, seeds=(0, 1)):
        result = rp.probe_antecedents(corpus, states, layer, "official", window=30, seeds=seeds)
        table = rp.scores(result.predictions).assign(layer=1).astype(object)
        rows = table.where(table.notna(), None).to_dict("records")
        return [results.clean(row) | {"spread": row["spread"]} for row in rows]

    return score


def shifted_gold(task, corpus, split):
    return split_task(replace(task, gold=np.roll(task.gold, 1, axis=1)), corpus, split)


def dev_in_train(task: Task, corpus, split):
    folds = split_task(task, corpus, split)
    return [[task.within([*train.documents, *dev.documents]), dev, test] for train, dev, test in folds]


def test_the_wrong_layer_shifted_gold_and_dev_in_train_are_caught(scored, monkeypatch, tmp_path):
    stored = scored()
    monkeypatch.setenv("REFPROBE_CACHE", str(tmp_path))
    assert guard.differences(stored, scored(), exactly=True) == []
    assert guard.differences(stored, scored(seeds=(2, 3)), exactly=False) == []
    faulty = {"layer": scored(layer=0)}
    for fault in (shifted_gold, dev_in_train):
        monkeypatch.setattr(antecedents, "split_task", fault)
        faulty[fault] = scored()
    assert all(guard.differences(stored, rows, exactly=True) for rows in faulty.values())
    # A little more training data moves a score no further than other seeds do.
    assert all(guard.differences(stored, faulty[fault], exactly=False) for fault in ("layer", shifted_gold))


@pytest.mark.slow
def test_nbval_is_exact_on_the_same_arithmetic_and_allows_noise_on_other(write_chapter, tmp_path):
    if not (processor := arithmetic.describe()["processor"]):
        pytest.skip("This system does not name its processor.")
    chatter = "import os, sys\nprint(os.getpid(), file=sys.stderr)\nprint(len(scores), 'rows')"
    job = Job.of(write_chapter(path := tmp_path / "source.ipynb", chatter), {}, tmp_path)
    notebooks.write(path, runner.execute(replace(job, environment=arithmetic.repeatable()), relay=False))
    moved = path.read_text("utf-8").replace("int = 60", "int = 62")
    (tmp_path / "other.ipynb").write_text(moved.replace(processor, "another"), "utf-8")
    (tmp_path / "same.ipynb").write_text(moved.replace("1 rows", "2 rows"), "utf-8")
    command = [sys.executable, "-m", "pytest", "--nbval", "-p", guard.__name__, "other.ipynb", "same.ipynb"]
    threads = os.environ | dict.fromkeys(arithmetic.THREADS, "3")
    said = subprocess.run(command, cwd=tmp_path, env=threads, capture_output=True, text=True).stdout
    assert "2 failed, 8 passed" in said
    assert "FAILED same.ipynb::Cell 3" in said
    assert "on the same arithmetic" in said
    assert "was 0.6 and is 0.62" in said
