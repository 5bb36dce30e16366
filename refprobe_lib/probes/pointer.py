"""The network of the antecedent probe: Sorodoc et al.'s equations 2 to 4."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from refprobe_lib.probes.antecedent_task import Windows

WIDTH = 650
PRONOUNS_AT_ONCE = 128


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
    def from_weights(cls, weights: dict[str, Tensor]) -> "Pointer":
        with torch.device("meta"):
            pointer = cls(weights["mean"], weights["deviation"], 1.0)
        pointer.load_state_dict({name: weights[name] for name in pointer.state_dict()}, assign=True)
        return pointer

    def forward(self, standardised: Tensor) -> Tensor:
        dtype = standardised.dtype
        return torch.addmm(self.bias.to(dtype), standardised, self.weight.to(dtype)).relu_()

    def scores(self, states: Tensor, positions: np.ndarray, window: int) -> Tensor:
        """[pronouns, window], from one document's raw states. A softmax makes them weights."""
        return self.scale * window_scores(
            lambda rows: self((rows - self.mean) / self.deviation), states, positions, window
        )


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
