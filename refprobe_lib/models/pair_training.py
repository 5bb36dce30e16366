"""Fine-tune an encoder to tell from `[CLS]` whether two texts name one event."""

import time
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import logit
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from refprobe_lib import cache, hardware
from refprobe_lib.models.network import Network
from refprobe_lib.models.pair_subwords import pair_subwords
from refprobe_lib.progress import progress

BATCH = 32
SORTED_TOGETHER = 8 * BATCH  # enough to save most padding, too few to disturb the order of training
WARM_UP = 0.05
# At the encoder's rate a new head stays tiny, and the encoder must bend [CLS] itself to give any confidence.
HEAD_RATE = 25
HEAD_START = 0.02  # the deviation of its first weights
SECONDS_BETWEEN_CHECKPOINTS = 120.0
ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


class _Classifier(nn.Module):
    def __init__(self, network: Any, share: float, seed: int) -> None:
        super().__init__()
        self.network = network
        # Most words never occur in training, so moving the others would only cost time and consistency.
        for module in network.modules():
            if isinstance(module, nn.Embedding):
                module.requires_grad_(False)
        # Not drawn from the caller's random numbers.
        self.head = nn.utils.skip_init(nn.Linear, network.config.hidden_size, 1)
        nn.init.normal_(self.head.weight, std=HEAD_START, generator=torch.Generator().manual_seed(seed))
        nn.init.constant_(self.head.bias, logit(np.clip(share, 0.01, 0.99)))

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        return self.head(self.network(**inputs).last_hidden_state[:, 0]).squeeze(1).float()


def train(
    network: Network,
    pairs: pd.DataFrame,
    learning_rate: float,
    seed: int,
    device: torch.device,
    checkpoint: Path,
) -> dict[str, Tensor]:
    """One pass over the pairs, from `checkpoint` if it is there. Gives the weights and each `loss`."""
    subwords = pair_subwords(network.tokenizer, pairs["first"], pairs["second"], network.traits.context)
    # No dropout: a pair is seldom seen twice, and a resumed run then equals an unbroken one.
    classifier = _Classifier(network.module, pairs["coreferent"].mean(), seed).eval().to(device)
    weights = {name: weight for name, weight in classifier.named_parameters() if weight.requires_grad}
    encoder = [weight for name, weight in weights.items() if name.startswith("network.")]
    groups = [{"params": encoder, "times": 1}, {"params": classifier.head.parameters(), "times": HEAD_RATE}]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.01, betas=(0.9, 0.98), fused=True)
    batches = _batches([len(ids) for ids in subwords["input_ids"]], network.traits.pads)
    targets = torch.tensor(pairs["coreferent"].tolist(), dtype=torch.float32, device=device)
    padding = {"input_ids": network.tokenizer.pad_token_id or 0}
    dtype = hardware.training_dtype(device)
    losses = _resume(checkpoint, weights, optimiser)
    saved_at = time.monotonic()
    with progress("Fine-tuning", len(batches), "batches", done=len(losses)) as bar:
        for step, batch in list(enumerate(batches))[len(losses) :]:
            done = (step + 0.5) / len(batches)
            for group in optimiser.param_groups:
                group["lr"] = group["times"] * learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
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


def _batches(lengths: list[int], pads: bool) -> list[list[int]]:
    random = np.random.default_rng(0)
    batches = []
    for start in range(0, len(lengths), SORTED_TOGETHER):
        ordered = start + np.argsort(lengths[start : start + SORTED_TOGETHER], kind="stable")
        batches += [
            ordered[i : i + BATCH].tolist() for i in random.permutation(range(0, len(ordered), BATCH))
        ]
    if pads:
        return batches
    return [list(equal) for batch in batches for _, equal in groupby(batch, lengths.__getitem__)]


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
