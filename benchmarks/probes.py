"""The antecedent probe on GPT-2's states of OntoGUM, against a plain float32 loop over windows."""

import os
import statistics
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

import refprobe_lib as rp
from benchmarks.harness import Row, in_turn, no_stored_results, seconds
from refprobe_lib.corpora.splits import folds
from refprobe_lib.probes.antecedent_task import Task
from refprobe_lib.probes.antecedent_training import RECIPES, Trainer
from refprobe_lib.probes.training import Schedule, fit, seeded

RECIPE = RECIPES["default"]
GRID = [(layer, seed) for layer in range(13) for seed in range(3)]
# The plain loop needs half an hour for the whole grid, so by default its time on these is scaled up.
SAMPLE = GRID if os.environ.get("FULL_GRID") else [(2, 0), (7, 1), (12, 2)]


class PlainProbe:
    """The same probe, standardising and stopping rule. Each step gathers 32 windows and projects them."""

    def __init__(self, corpus: rp.Corpus, states: rp.States, layer: int, tasks: list[Task]) -> None:
        self.train, self.dev, self.test = tasks
        self.starts = np.cumsum([0, *(len(document.words) for document in corpus.documents)])
        matrix = torch.cat([states.stored(document.id, layer) for document in corpus.documents]).float()
        seen = matrix[self.rows(self.train, np.arange(len(self.train.gold))).unique()]
        self.matrix = (matrix - seen.mean(0)) / seen.std(0)

    def rows(self, task: Task, chosen: np.ndarray) -> Tensor:
        words = (task.positions[chosen, None] - np.arange(61)).clip(min=0)
        return torch.from_numpy(self.starts[task.documents[chosen], None] + words)

    def scores(self, task: Task, chosen: np.ndarray) -> Tensor:
        vectors = self.layer(self.matrix[self.rows(task, chosen)]).relu()
        products = (vectors[:, 1:] @ vectors[:, 0, :, None]).squeeze(2) / 650**0.5
        return products.masked_fill(torch.from_numpy(np.arange(1, 61) > task.positions[chosen, None]), -1e30)

    @torch.no_grad()
    def accuracy(self, task: Task) -> float:
        batches = np.array_split(np.arange(len(task.gold)), len(task.gold) // 32)
        return task.is_gold(
            torch.cat([self.scores(task, chosen).argmax(1) for chosen in batches]).numpy() + 1
        ).mean()

    def fit(self, schedule: Schedule, seed: int) -> list[float]:
        def loss(chosen: np.ndarray) -> Tensor:
            gold = torch.from_numpy(self.train.gold[chosen]).float()
            return nn.functional.cross_entropy(
                self.scores(self.train, chosen), gold / gold.sum(1, keepdim=True)
            )

        with seeded(seed):
            self.layer = nn.Linear(self.matrix.shape[1], 650)
        count = len(self.train.gold)
        return fit(
            self.layer,
            lambda random: np.array_split(random.permutation(count), count // 32),
            loss,
            lambda: self.accuracy(self.dev),
            schedule,
            seed,
        )


def rows() -> Iterator[Row]:
    corpus = rp.load_corpus("ontogum")
    states = rp.extract(corpus, "openai-community/gpt2", "all")
    tasks = [Task.of(corpus, 60).within(part) for part in folds(corpus)[0]]

    once = replace(RECIPE, schedule=replace(RECIPE.schedule, epochs=1))
    plain = PlainProbe(corpus, states, 12, tasks)
    trainer = Trainer(
        tasks[0], tasks[1], lambda i: states.stored(corpus.documents[i].id, 12), once, torch.device("cpu")
    )
    first = seconds(lambda: trainer.train(0))
    times = in_turn(lambda: plain.fit(once.schedule, 0), lambda: trainer.train(0))
    yield Row(
        "An epoch of the antecedent probe", "a plain loop", *times, f"a process's first epoch: {first:.2g} s"
    )

    results, plain_scores, plain_epochs = {}, [], []

    def ours() -> None:
        with no_stored_results():
            results.update(
                {layer: rp.probe_antecedents(corpus, states, layer, seeds=3) for layer in states.layers}
            )

    def theirs() -> None:
        for layer in dict(SAMPLE):
            probe = PlainProbe(corpus, states, layer, tasks)
            for seed in (seed for own, seed in SAMPLE if own == layer):
                plain_epochs.append(len(probe.fit(RECIPE.schedule, seed)))
                plain_scores.append(probe.accuracy(tasks[2]))

    slow, fast = in_turn(theirs, ours, rounds=1)
    scores = [results[layer].predictions.query(f"seed == {seed}").correct.mean() for layer, seed in SAMPLE]
    epochs = sum(len(result.history) for result in results.values()) / len(GRID)
    notes = (
        f"the loop ran {len(SAMPLE)} of the {len(GRID)} probes; accuracy on those "
        f"{statistics.mean(plain_scores):.1%} against our {statistics.mean(scores):.1%}; "
        f"epochs a probe {statistics.mean(plain_epochs):.1f} against our {epochs:.1f}"
    )
    yield Row("13 layers with 3 seeds", "that loop", slow * len(GRID) / len(SAMPLE), fast, notes)
