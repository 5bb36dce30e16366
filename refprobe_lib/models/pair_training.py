"""Fine-tune an encoder to tell from `[CLS]` whether two texts name one event."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from refprobe_lib import cache, hardware
from refprobe_lib.progress import progress

BATCH = 32
SORTED_TOGETHER = 8 * BATCH  # enough to save most padding, too few to disturb the order of training
WARM_UP = 0.05
SECONDS_BETWEEN_CHECKPOINTS = 120.0
ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


class _Classifier(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        # Most words never occur in training, so moving the others would only cost time and consistency.
        for module in network.modules():
            if isinstance(module, nn.Embedding):
                module.requires_grad_(False)
        self.head = nn.Linear(network.config.hidden_size, 1)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        return self.head(self.network(**inputs).last_hidden_state[:, 0]).squeeze(1).float()


def train(
    network: Any,
    subwords: Any,
    labels: Sequence[bool],
    learning_rate: float,
    device: torch.device,
    checkpoint: Path,
) -> dict[str, Tensor]:
    """One pass over the pairs, from `checkpoint` if it is there. Gives the weights and each `loss`."""
    # No dropout: a pair is seldom seen twice, and a resumed run then equals an unbroken one.
    classifier = _Classifier(network).eval().to(device)
    weights = {name: weight for name, weight in classifier.named_parameters() if weight.requires_grad}
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.01, betas=(0.9, 0.98), fused=True)
    batches = _batches([len(ids) for ids in subwords["input_ids"]])
    targets = torch.tensor(list(labels), dtype=torch.float32, device=device)
    padding = {"input_ids": getattr(network.config, "pad_token_id", None) or 0}
    dtype = hardware.training_dtype(device)
    losses = _resume(checkpoint, weights, optimiser)
    saved_at = time.monotonic()
    with progress("Fine-tuning", len(batches), "batches", done=len(losses)) as bar:
        for step, batch in list(enumerate(batches))[len(losses) :]:
            done = (step + 0.5) / len(batches)
            optimiser.param_groups[0]["lr"] = learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
            inputs = {
                name: pad_sequence([torch.tensor(rows[i]) for i in batch], True, padding.get(name, 0)).to(
                    device
                )
                for name, rows in subwords.items()
            }
            with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
                loss = functional.binary_cross_entropy_with_logits(classifier(inputs), targets[batch])
            loss.backward()
            nn.utils.clip_grad_norm_(weights.values(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            losses.append(loss.item())
            bar.update()
            if time.monotonic() - saved_at >= SECONDS_BETWEEN_CHECKPOINTS:
                state = {
                    f"{part}/{name}": tensor
                    for name, weight in weights.items()
                    for part, tensor in optimiser.state[weight].items()
                }
                cache.write_tensors(checkpoint, {**weights, **state, "loss": torch.tensor(losses)})
                saved_at = time.monotonic()
    return {**weights, "loss": torch.tensor(losses)}


def _batches(lengths: list[int]) -> list[list[int]]:
    random = np.random.default_rng(0)
    batches = []
    for start in range(0, len(lengths), SORTED_TOGETHER):
        ordered = start + np.argsort(lengths[start : start + SORTED_TOGETHER], kind="stable")
        batches += [
            ordered[i : i + BATCH].tolist() for i in random.permutation(range(0, len(ordered), BATCH))
        ]
    return batches


@torch.no_grad()
def _resume(
    checkpoint: Path, weights: dict[str, nn.Parameter], optimiser: torch.optim.Optimizer
) -> list[float]:
    """Restore the weights and Adam's state, and give the losses so far."""
    if (saved := cache.read_tensors(checkpoint)) is None:
        return []
    for name, weight in weights.items():
        weight.copy_(saved[name])
        if f"step/{name}" in saved:  # not for a weight that the loss never reaches, such as the pooler's
            optimiser.state[weight] = {
                part: saved[f"{part}/{name}"].to(weight.device, copy=True) for part in ADAM_STATE
            }
    return saved["loss"].tolist()
