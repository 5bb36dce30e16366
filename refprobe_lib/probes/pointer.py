"""The network of the antecedent probe: Sorodoc et al.'s equations 2 to 5."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from refprobe_lib.probes.antecedent_task import Windows

WIDTH = 650
PRONOUNS_AT_ONCE = 128

Loss = Callable[[Tensor, Tensor], Tensor]  # of scores and gold words, both [pronouns, window]


def pointing_loss(scores: Tensor, gold: Tensor) -> Tensor:
    """Equation 5, less a constant: the gold words should share all the weight equally."""
    return -(scores.log_softmax(1) * gold / gold.sum(1, keepdim=True)).sum(1).mean()


def any_gold_loss(scores: Tensor, gold: Tensor) -> Tensor:
    """The marginal likelihood, for which weight on any one gold word will do."""
    return (scores.logsumexp(1) - scores.masked_fill(~gold, -1e30).logsumexp(1)).mean()


class Sampling(NamedTuple):
    share: float  # of the words, from which the gradient is estimated without bias. At 1 it is exact.
    random: np.random.Generator
    scores_dtype: torch.dtype


class Pointer(nn.Module):
    mean: Tensor
    deviation: Tensor
    scale: Tensor

    def __init__(self, mean: Tensor, deviation: Tensor, scale: float) -> None:
        super().__init__()
        bound = len(mean) ** -0.5  # as nn.Linear starts. Its transposed layout would slow the gradient.
        self.weight = nn.Parameter(torch.empty(len(mean), WIDTH).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(WIDTH).uniform_(-bound, bound))
        self.register_buffer("mean", mean)
        self.register_buffer("deviation", deviation)
        self.register_buffer("scale", torch.tensor(scale))

    @classmethod
    def from_weights(cls, weights: dict[str, Tensor]) -> Pointer:
        with torch.device("meta"):
            pointer = cls(weights["mean"], weights["deviation"], 1.0)
        pointer.load_state_dict({name: weights[name] for name in pointer.state_dict()}, assign=True)
        return pointer

    def forward(self, standardised: Tensor) -> Tensor:
        dtype = standardised.dtype
        return torch.addmm(self.bias.to(dtype), standardised, self.weight.to(dtype)).relu_()

    def training_scores(self, states: Tensor, windows: Windows, sampling: Sampling) -> Tensor:
        """[pronouns, window], from the standardised states of `windows.rows`, ready for any loss."""
        return self.scale * _Products.apply(self.weight, self.bias, self, states, windows, sampling)

    def scores(self, states: Tensor, positions: np.ndarray, window: int) -> Tensor:
        """[pronouns, window], from one document's raw states. A softmax makes them weights."""
        return self.scale * window_scores(
            lambda rows: self((rows - self.mean) / self.deviation), states, positions, window
        )


class _Products(torch.autograd.Function):
    """Most words are plainly no antecedent and barely pull on the probe, so the way back skips many."""

    @staticmethod
    def forward(kept: Any, _weight: Tensor, _bias: Tensor, pointer: Pointer, *step: Any) -> Tensor:
        states, windows, sampling = kept.step = step
        kept.vectors = pointer(states)
        return windows.scores(kept.vectors.to(sampling.scores_dtype))

    @staticmethod
    def backward(kept: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        states, windows, sampling = kept.step
        errors = gradients[0].masked_fill(windows.absent, 0)
        pulls = errors.new_zeros(len(errors), len(states)).scatter_add_(1, windows.candidates, errors)
        masses, count = pulls.abs().sum(0).cpu().numpy(), int(sampling.share * len(states))
        drawn, factors = priority_sample(masses, count, sampling.random)
        words = torch.as_tensor(drawn, device=states.device)
        pulls = (pulls.index_select(1, words) * pulls.new_tensor(factors)).to(states.dtype)

        rows = torch.cat([windows.pronouns, words])
        outputs = kept.vectors.index_select(0, rows)
        pronouns, others = outputs.split([len(errors), len(words)])
        changes = torch.cat([pulls @ others, pulls.T @ pronouns]).mul_(outputs.sign())  # the slope of ReLU
        return (states.index_select(0, rows).T @ changes).float(), changes.sum(0).float(), *[None] * 4


def priority_sample(
    masses: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`count` places, and a factor for each that makes any sum over them unbiased.

    This is Duffield, Lund and Thorup's priority sampling. A large mass is always kept, with a factor of 1.
    """
    if count >= len(masses):
        return np.arange(len(masses)), np.ones(len(masses))
    masses = masses + 1e-12
    priorities = masses / (1 - random.random(len(masses)))
    order = np.argpartition(-priorities, count)
    kept = np.sort(order[:count])
    return kept, np.maximum(1, priorities[order[count]] / masses[kept])


@torch.no_grad()
def window_scores(
    transform: Callable[[Tensor], Tensor], states: Tensor, positions: np.ndarray, window: int
) -> Tensor:
    """The dot products of transformed states, for the pronouns at `positions` of one document."""
    scores = [torch.empty(0, window)]
    for start in range(0, len(positions), PRONOUNS_AT_ONCE):
        some = positions[start : start + PRONOUNS_AT_ONCE]
        windows = Windows.of(some, some, window, states.device)
        scores.append(windows.scores(transform(states[windows.rows].float())))
    return torch.cat(scores)
