"""Train the antecedent probe, projecting each word once and not once per window."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from refprobe_lib import hardware
from refprobe_lib.probes.antecedent_task import Task, Windows
from refprobe_lib.probes.pointer import WIDTH, Pointer
from refprobe_lib.probes.pointer_gradient import gradient
from refprobe_lib.probes.training import Schedule, fit, seeded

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


def _statistics(task: Task, states: DocumentStates) -> tuple[Tensor, Tensor]:
    """The mean and deviation of the states in `task`'s windows."""
    origin = None
    count, sums = 0, torch.zeros((), dtype=torch.float64)
    for document, words, _ in _words_in_windows(task):
        for some in words.split(1024):
            rows = states(document).index_select(0, some).float()
            # Summing around a rough mean keeps float32 exact enough for dimensions with a huge offset.
            origin = rows.mean(0) if origin is None else origin
            rows -= origin
            count, sums = count + len(rows), sums + torch.stack([rows.sum(0), rows.square_().sum(0)]).double()
    shift, squares = sums / count
    deviation = (squares - shift**2).clamp(min=0).sqrt().float()
    return origin + shift.float(), torch.where(deviation > 1e-6, deviation, 1.0)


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
            _statistics(train, states) if recipe.standardised else (torch.zeros(width), torch.ones(width))
        )
        self._train, self._dev = (_Examples(task, states, *self._statistics, device) for task in (train, dev))
        # Unscaled scores run into the thousands, where bfloat16 cannot tell neighbours apart.
        self._scores_dtype = self._train.matrix.dtype if recipe.standardised else torch.float32

    def train(self, seed: int) -> tuple[Pointer, list[float]]:
        """The probe at its best epoch, and the dev accuracy after each epoch."""
        with seeded(seed):
            pointer = Pointer(*self._statistics, WIDTH**-0.5 if self.recipe.standardised else 1.0).to(
                self.device
            )
        history = fit(
            pointer,
            self._batches,
            lambda batch: self._loss(pointer, *batch),
            lambda: self._dev_accuracy(pointer),
            self.recipe.schedule,
            seed,
        )
        return pointer.cpu(), history

    def _batches(self, random: np.random.Generator) -> Iterator[tuple[np.ndarray, np.random.Generator]]:
        count, run = len(self._train.rows), self.recipe.run
        runs = np.split(np.arange(count), np.arange(random.integers(1, run + 1), count, run))
        order = random.permutation(len(runs))
        together = max(1, min(self.recipe.batch // run, len(runs) // FEWEST_STEPS))
        for start in range(0, len(runs), together):
            yield np.concatenate([runs[i] for i in order[start : start + together]]), random

    def _loss(self, pointer: Pointer, chosen: np.ndarray, random: np.random.Generator) -> Tensor:
        """A stand-in that has the gradient of equation 5."""
        gold = torch.as_tensor(self._train.task.gold[chosen], device=self.device)
        states, windows = self._train.batch(chosen)
        weight, bias = gradient(pointer, states, windows, gold, self._scores_dtype, self.recipe.share, random)
        return pointer.weight.flatten() @ weight.flatten() + pointer.bias @ bias

    def _dev_accuracy(self, pointer: Pointer) -> float:
        count, choices = len(self._dev.rows), []
        for chosen in np.split(np.arange(count), np.arange(self.recipe.batch, count, self.recipe.batch)):
            states, windows = self._dev.batch(chosen)
            choices.append(windows.scores(pointer(states).to(self._scores_dtype)).argmax(1))
        return float(self._dev.task.is_gold(torch.cat(choices).cpu().numpy() + 1).mean())
