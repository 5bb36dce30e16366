"""The gradient of equation 5, worked out by hand so that it can skip the words that barely matter.

Most words of a window are plainly no antecedent, get almost no weight, and so pull on the probe very little.
"""

import numpy as np
import torch
from torch import Tensor

from refprobe_lib.probes.antecedent_task import Windows
from refprobe_lib.probes.pointer import Pointer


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
def gradient(
    pointer: Pointer,
    states: Tensor,
    windows: Windows,
    gold: Tensor,
    scores_dtype: torch.dtype,
    share: float,
    random: np.random.Generator,
) -> tuple[Tensor, Tensor]:
    """The mean loss's gradient for the weight and the bias: exact if `share` is 1, and else unbiased.

    `states` holds the standardised states of `windows.rows`.
    """
    vectors = pointer(states)
    weights = (pointer.scale * windows.scores(vectors.to(scores_dtype))).softmax(1)
    errors = (weights - gold / gold.sum(1, keepdim=True)) * (pointer.scale / len(gold))
    pulls = errors.new_zeros(len(gold), len(states)).scatter_add_(1, windows.candidates, errors)

    sample = priority_sample(pulls.abs().sum(0).cpu().numpy(), int(share * len(states)), random)
    kept, factors = (torch.as_tensor(array, device=states.device) for array in sample)
    pulls = (pulls.index_select(1, kept) * factors.float()).to(states.dtype)

    rows = torch.cat([windows.pronouns, kept])
    outputs = vectors.index_select(0, rows)
    pronouns, words = outputs.split([len(gold), len(kept)])
    changes = torch.cat([pulls @ words, pulls.T @ pronouns]).mul_(outputs.sign())  # the slope of ReLU
    return (states.index_select(0, rows).T @ changes).float(), changes.sum(0).float()
