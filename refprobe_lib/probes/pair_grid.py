"""The paper's pair probe for every layer and task at once.

Each probe has its own weights, loss and best epoch, and Adam treats every weight alone. So training them
side by side gives what training them in turn would, in a few large matrix products.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from refprobe_lib import hardware
from refprobe_lib.probes.training import Schedule, fit, seeded, standardiser

HIDDEN = 64
BATCH = 256
SCHEDULE = Schedule(learning_rate=2e-3, epochs=12)
_SCORED_TOGETHER = 2048


class PairProbes(nn.Module):
    """Two layers of LayerNorm(ReLU(W h)) and a linear head, for each layer of the model and each task."""

    def __init__(self, layers: int, tasks: int, width: int) -> None:
        super().__init__()

        def same_for_all(start: Tensor) -> nn.Parameter:
            # So that no probe's result depends on which others are trained with it.
            return nn.Parameter(start.expand(layers, tasks, *start.shape).clone())

        # [layers, width, tasks, hidden] is how its gradient comes, which saves a transposition a step.
        first = same_for_all(nn.Linear(width, HIDDEN, bias=False).weight.detach())
        self.first = nn.Parameter(first.detach().permute(0, 3, 1, 2).contiguous())
        self.second = same_for_all(nn.Linear(HIDDEN, HIDDEN, bias=False).weight.detach())
        self.head = same_for_all(torch.zeros(1, HIDDEN))  # so that an untrained probe is the constant
        self.gains = nn.ParameterList(same_for_all(torch.ones(1, HIDDEN)) for _ in range(2))
        self.shifts = nn.ParameterList(same_for_all(torch.zeros(1, HIDDEN)) for _ in range(2))
        self.bias = same_for_all(torch.zeros(1))

    def by_probe(self) -> list[Tensor]:
        """Views of all the weights, each [layers, tasks, ...]."""
        return [
            (weight.transpose(1, 2) if weight is self.first else weight).detach()
            for weight in self.parameters()
        ]

    def forward(self, states: Tensor) -> Tensor:
        """[layers, pairs, width] to [layers, tasks, pairs]. The first product is in the type of `states`."""
        layers, tasks = self.second.shape[:2]
        hidden = states @ self.first.flatten(2).to(states.dtype)
        hidden = hidden.view(layers, -1, tasks, HIDDEN).transpose(1, 2)
        hidden = functional.layer_norm(hidden.relu().contiguous(), [HIDDEN])
        # A LayerNorm's gain and shift are folded into the small matrix after it, not applied to every pair.
        second = (self.second * self.gains[0]).to(states.dtype)
        hidden = hidden @ second.mT + (self.shifts[0] @ self.second.mT).to(states.dtype)
        hidden = functional.layer_norm(hidden.relu(), [HIDDEN])
        answers = (hidden @ (self.head * self.gains[1]).to(states.dtype).mT).squeeze(3).float()
        return answers + (self.shifts[1] * self.head).sum(3) + self.bias


def train_and_predict(
    states: Tensor,
    targets: Tensor,
    is_match: Tensor,
    parts: Sequence[np.ndarray],
    seeds: Sequence[int],
    device: torch.device,
) -> Tensor:
    """Each probe's answers on test, [seeds, layers, tasks, pairs]: a logit for a match, else a distance.

    `states` is [layers, pairs, width]. `targets` is [tasks, pairs], with NaN for a blank label. `parts`
    holds the pairs of train, dev and test.
    """
    inputs = _standardised(states, parts[0], hardware.training_dtype(device))
    train, dev, test = (torch.from_numpy(part) for part in parts)
    is_match, known = is_match.to(device)[:, None], ~targets.isnan().to(device)
    targets = targets.float().to(device)
    mean = targets[:, train].nanmean(1, keepdim=True)
    spread = ((targets[:, train] - mean) ** 2).nanmean(1, keepdim=True).sqrt().clamp(min=1e-6)
    # Most pairs match. Each class gets half the weight, or the probe would learn to say "match" alone.
    balance = 0.5 / torch.where(targets == 1, mean, 1 - mean).clamp(min=1e-6)
    weights = torch.where(known, torch.where(is_match, balance, 1), 0).nan_to_num()
    goals = torch.where(is_match, targets, (targets - mean) / spread).nan_to_num()

    layer_starts = torch.arange(len(inputs))[:, None] * inputs.shape[1]

    def gather(pairs: Tensor) -> Tensor:
        # Picking whole rows of a matrix is twice as fast as picking along a middle axis.
        rows = inputs.flatten(0, 1).index_select(0, (layer_starts + pairs).ravel())
        return rows.view(len(inputs), len(pairs), -1).to(device)

    def run(seed: int) -> Tensor:
        with seeded(seed):
            probes = PairProbes(len(states), len(targets), states.shape[2]).to(device)
        best = torch.full((len(states), len(targets)), -torch.inf, device=device)
        kept = [weight.clone() for weight in probes.by_probe()]

        def answer(pairs: Tensor) -> Tensor:
            return torch.cat([probes(gather(run)) for run in pairs.split(_SCORED_TOGETHER)], dim=2)

        def loss(batch: Tensor) -> Tensor:
            answers, wanted = answer(batch), goals[:, batch]
            errors = torch.where(
                is_match, functional.softplus(answers) - wanted * answers, (answers - wanted) ** 2
            )
            return (errors * weights[:, batch]).sum() / BATCH

        def keep_the_best() -> float:
            score = _dev_scores(answer(dev), goals[:, dev], known[:, dev], is_match)
            # On a tie, as when dev has no label, the later epoch wins.
            improved = score >= best
            best[improved] = score[improved]
            for copy, weight in zip(kept, probes.by_probe(), strict=True):
                copy[improved] = weight[improved]
            return 0.0

        with torch.no_grad():
            keep_the_best()  # where there is nothing to learn, every epoch only adds noise
        fit(
            probes,
            lambda random: torch.from_numpy(random.permutation(parts[0])).split(BATCH),
            loss,
            keep_the_best,
            SCHEDULE,
            seed,
        )
        for copy, weight in zip(kept, probes.by_probe(), strict=True):
            weight.copy_(copy)
        with torch.no_grad():
            answers = answer(test)
        return torch.where(is_match, answers, answers * spread + mean).cpu()

    return torch.stack([run(seed) for seed in seeds])


def _standardised(states: Tensor, train: np.ndarray, dtype: torch.dtype) -> Tensor:
    """By the training pairs' statistics. In low layers [CLS] hardly varies, and raw states teach nothing."""
    inputs = hardware.scratch(tuple(states.shape), dtype)
    for target, layer in zip(inputs, states, strict=True):
        mean, deviation = standardiser([layer[train]])
        target.copy_((layer - mean).div_(deviation))
    return inputs


def _dev_scores(answers: Tensor, goals: Tensor, known: Tensor, is_match: Tensor) -> Tensor:
    """[layers, tasks]: macro F1, or the squared error made negative."""
    said, true = answers > 0, goals == 1
    hits, rejections, errors = ((own & known).sum(2) for own in (said & true, ~said & ~true, said != true))
    macro_f1 = hits / (2 * hits + errors) + rejections / (2 * rejections + errors)
    error = ((answers - goals) ** 2 * known).sum(2)
    return torch.where(is_match[:, 0], macro_f1.nan_to_num(0), -error)
