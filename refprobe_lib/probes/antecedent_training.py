"""Train the antecedent probe, projecting each word once and not once per window."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from refprobe_lib import hardware
from refprobe_lib.probes.antecedent_task import Task, Windows
from refprobe_lib.probes.pointer import WIDTH, Loss, Pointer, Sampling, pointing_loss
from refprobe_lib.probes.training import Schedule, fit, in_batches, seeded, standardiser

DocumentStates = Callable[[int], Tensor]  # [words, width], by the document's place in the corpus

FEWEST_STEPS = 64  # an epoch of a small corpus takes smaller batches, down to one run


@dataclass(frozen=True)
class Recipe:
    schedule: Schedule
    standardised: bool  # the states by the training set's statistics, and the scores by their width
    batch: int  # pronouns in a step
    run: int  # pronouns that stay together when shuffled, so that their windows share words
    share: float  # of a step's words that its gradient is estimated from


RECIPES = {
    "default": Recipe(
        Schedule(learning_rate=1e-3, epochs=12, patience=2), standardised=True, batch=64, run=32, share=0.25
    ),
    "paper": Recipe(Schedule(learning_rate=1e-5, epochs=50), standardised=False, batch=32, run=16, share=1.0),
}


def _words_in_windows(task: Task) -> Iterator[tuple[int, Tensor, np.ndarray]]:
    """Each document, its words that lie in some window, and its pronouns' places among those."""
    for document, positions in task.by_document():
        edges = np.bincount((positions - task.window).clip(min=0), minlength=positions[-1] + 2)
        words = np.flatnonzero(np.cumsum(edges - np.bincount(positions + 1)))
        yield document, torch.from_numpy(words), np.searchsorted(words, positions)


def _chunks(task: Task, states: DocumentStates) -> Iterator[Tensor]:
    for document, words, _ in _words_in_windows(task):
        yield from (states(document).index_select(0, some) for some in words.split(1024))


class _Examples:
    """A task with the standardised states of its windows in one matrix."""

    def __init__(
        self, task: Task, states: DocumentStates, mean: Tensor, deviation: Tensor, device: torch.device
    ) -> None:
        self.task, self.device = task, device
        documents = list(_words_in_windows(task))
        length = sum(len(words) for _, words, _ in documents)
        self.matrix = hardware.scratch((length, len(mean)), hardware.training_dtype(device))
        rows, filled = [], 0
        for document, words, pronouns in documents:
            rows.append(filled + pronouns)
            for some in words.split(1024):
                raw = states(document).index_select(0, some).float()
                self.matrix[filled : filled + len(some)] = raw.sub_(mean).div_(deviation)
                filled += len(some)
        self.rows = np.concatenate(rows)

    def batch(self, chosen: np.ndarray) -> tuple[Tensor, Windows]:
        windows = Windows.of(self.rows[chosen], self.task.positions[chosen], self.task.window, self.device)
        return self.matrix.index_select(0, windows.rows.cpu()).to(self.device), windows


class Trainer:
    """Prepares a training set once, for any number of seeds."""

    def __init__(
        self, train: Task, dev: Task, states: DocumentStates, recipe: Recipe, device: torch.device
    ) -> None:
        self.recipe, self.device = recipe, device
        width = states(train.documents[0]).shape[1]
        self._statistics = (
            standardiser(_chunks(train, states))
            if recipe.standardised
            else (torch.zeros(width), torch.ones(width))
        )
        self._train, self._dev = (_Examples(task, states, *self._statistics, device) for task in (train, dev))
        # Unscaled scores run into the thousands, where bfloat16 cannot tell neighbours apart.
        self._scores_dtype = self._train.matrix.dtype if recipe.standardised else torch.float32

    def train(self, seed: int, loss: Loss = pointing_loss) -> tuple[Pointer, list[float]]:
        """The probe at its best epoch, and each epoch's dev accuracy."""
        with seeded(seed):
            pointer = Pointer(*self._statistics, WIDTH**-0.5 if self.recipe.standardised else 1.0)
        pointer.to(self.device)
        train, dev = self._train.task, self._dev.task
        gold = torch.as_tensor(train.gold, device=self.device)

        def batch_loss(batch: tuple[np.ndarray, np.random.Generator]) -> Tensor:
            chosen, random = batch
            sampling = Sampling(self.recipe.share, random, self._scores_dtype)
            scores = pointer.training_scores(*self._train.batch(chosen), sampling)
            return loss(scores, gold[chosen])

        def dev_accuracy() -> float:
            batches = map(self._dev.batch, in_batches(np.arange(len(dev.gold)), self.recipe.batch))
            products = [windows.scores(pointer(states).to(self._scores_dtype)) for states, windows in batches]
            return dev.accuracy(torch.cat(products))

        history = fit(pointer, self._batches, batch_loss, dev_accuracy, self.recipe.schedule, seed)
        return pointer.cpu(), history

    def _batches(self, random: np.random.Generator) -> Iterator[tuple[np.ndarray, np.random.Generator]]:
        count, run = len(self._train.rows), self.recipe.run
        runs = np.split(np.arange(count), np.arange(random.integers(1, run + 1), count, run))
        order = random.permutation(len(runs))
        together = max(1, min(self.recipe.batch // run, len(runs) // FEWEST_STEPS))
        for start in range(0, len(runs), together):
            yield np.concatenate([runs[i] for i in order[start : start + together]]), random
