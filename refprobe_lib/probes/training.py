"""The training loop that all probes share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    epochs: int
    patience: int | None = None  # stop after this many epochs with no gain on dev


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the weights made in this block, and leave the caller's random numbers as they were."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def in_batches(order: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(order, np.arange(size, len(order), size))


def standardiser(chunks: Iterable[Tensor]) -> tuple[Tensor, Tensor]:
    """The mean and deviation of the training rows, given in chunks. A constant column gets 1."""
    origin = None
    count, sums = 0, torch.zeros((), dtype=torch.float64)
    for rows in chunks:
        # Summing around a rough mean keeps float32 exact enough for dimensions with a huge offset.
        origin = rows.float().mean(0) if origin is None else origin
        centred = rows.float() - origin
        count += len(rows)
        sums = sums + torch.stack([centred.sum(0), centred.square_().sum(0)]).cpu().double()
    assert origin is not None
    shift, squares = sums / count
    deviation = (squares - shift**2).clamp(min=0).sqrt().float().to(origin.device)
    return origin + shift.float().to(origin.device), torch.where(deviation > 1e-6, deviation, 1.0)


def fit[Batch](
    probe: nn.Module,
    batches: Callable[[np.random.Generator], Iterable[Batch]],
    loss: Callable[[Batch], Tensor],
    dev_score: Callable[[], float],
    schedule: Schedule,
    seed: int,
) -> list[float]:
    """Train with Adam, leave `probe` at its best epoch on dev, and return each epoch's dev score."""
    optimiser = torch.optim.Adam(probe.parameters(), lr=schedule.learning_rate, fused=True)
    random = np.random.default_rng(seed)
    scores: list[float] = []
    best_epoch, best_weights = 0, {}
    for epoch in range(schedule.epochs):
        for batch in batches(random):
            optimiser.zero_grad()
            loss(batch).backward()
            optimiser.step()
        with torch.no_grad():
            scores.append(dev_score())
        if epoch == 0 or scores[epoch] > scores[best_epoch]:
            best_epoch = epoch
            best_weights = {name: weight.clone() for name, weight in probe.state_dict().items()}
        if schedule.patience is not None and epoch - best_epoch >= schedule.patience:
            break
    probe.load_state_dict(best_weights)
    return scores
