"""Train a network to predict the next token. A killed training goes on from its last checkpoint."""

import math
import time
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear, pad

from refprobe_lib import cache, hardware
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.memory.awd_lstm import AwdLstm
from refprobe_lib.models.memory.transformer_xl import TransformerXl
from refprobe_lib.progress import progress

NETWORKS = {"AWD-LSTM": AwdLstm, "Transformer-XL": TransformerXl}
COMMON_TOKENS = 2000
CURVE_POINTS = 12
SECONDS_BETWEEN_CHECKPOINTS = 30


@dataclass(frozen=True)
class Plan:
    """One training. A round reads `batch` passages from their start, `segment` tokens a step."""

    architecture: str
    sizes: dict[str, Any]  # the network's arguments
    tokens: int
    learning_rate: float
    batch: int = 32
    segment: int = 64
    passage: int = 1024
    seed: int = 0

    @property
    def rounds(self) -> int:
        return math.ceil(self.tokens / (self.batch * self.passage))


class LanguageModel(nn.Module):
    """A network under a softmax that shares its embeddings. Token ids must go from frequent to rare.

    The softmax has two steps, which makes it several times cheaper: first a common token or "a rare one",
    then, only where it is rare, which.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(plan.seed)
            self.network = NETWORKS[plan.architecture](**plan.sizes)
        vocabulary, width = self.network.embedding.weight.shape
        self.common = min(COMMON_TOKENS, vocabulary - 1)
        self.bias = nn.Parameter(torch.zeros(vocabulary))
        self.rare_weight = nn.Parameter(torch.zeros(1, width))
        self.rare_bias = nn.Parameter(torch.zeros(1))

    @torch.no_grad()
    def start_from(self, unigram: Tensor) -> None:
        """Set the biases to the tokens' log probabilities, so that no steps are spent on learning them."""
        self.bias.copy_(unigram)
        self.rare_bias.copy_(unigram[self.common :].logsumexp(0))

    def forward(self, tokens: Tensor, memory: Any) -> tuple[Tensor, Any]:
        """The loss on each token but the first, in nats."""
        states, memory = self.network(tokens[:, :-1], memory)
        state, target = states[-1].flatten(0, 1), tokens[:, 1:].flatten()
        weight, common = self.network.embedding.weight, self.common
        first_step = linear(
            state,
            torch.cat([weight[:common], self.rare_weight]),
            torch.cat([self.bias[:common], self.rare_bias]),
        )
        losses = cross_entropy(first_step, target.clamp(max=common), reduction="none")
        rare = (target >= common).nonzero()[:, 0]
        # Few distinct shapes, because each new one makes bfloat16 build a new kernel.
        second_step = linear(
            pad(state[rare], (0, 0, 0, -len(rare) % 32)), weight[common:], self.bias[common:]
        )
        which = cross_entropy(second_step[: len(rare)], target[rare] - common, reduction="none")
        return losses.index_add(0, rare, which).view(len(tokens), -1), memory


def unigram(text: Tensor, vocabulary: int) -> Tensor:
    """Each token's log probability, with one added to every count."""
    counts = torch.bincount(text, minlength=vocabulary) + 1
    return (counts / counts.sum()).log()


def passages(text: Tensor, length: int) -> Tensor:
    """Rows of `length` tokens to predict, each after the one token that precedes it."""
    return text.unfold(0, length + 1, length)


def train(plan: Plan, text: Tensor, held_out: Tensor, device: torch.device) -> dict[str, Tensor]:
    """The weights of a `LanguageModel`, and `curve`: the tokens read, then each held-out passage's loss."""
    content = [(len(tokens), zlib.crc32(tokens.numpy().data)) for tokens in (text, held_out)]
    arithmetic = device.type, str(hardware.training_dtype(device))
    key = cache.key(asdict(plan), content, arithmetic, cache.code_version(__name__))
    checkpoint = cache.folder("models") / f"{key}.checkpoint"
    trained = cache.tensors("models", key, lambda: _train(plan, text, held_out, device, checkpoint))
    checkpoint.unlink(missing_ok=True)
    return trained


def _train(
    plan: Plan, text: Tensor, held_out: Tensor, device: torch.device, checkpoint: Path
) -> dict[str, Tensor]:
    model = LanguageModel(plan).to(device)
    model.start_from(unigram(text, plan.sizes["vocabulary"]))
    optimiser = torch.optim.Adam(model.parameters(), betas=(0.9, 0.98), fused=True)
    done, curve = _resume(checkpoint, model, optimiser)

    rows, random = passages(text, plan.passage), np.random.default_rng(plan.seed)
    passes = math.ceil(plan.rounds * plan.batch / len(rows))
    order = torch.from_numpy(np.concatenate([random.permutation(len(rows)) for _ in range(passes)]))
    measured = set(np.ceil(np.linspace(0, plan.rounds, CURVE_POINTS + 1)))
    per_round, saved = plan.batch * plan.passage, time.monotonic()
    with progress(
        f"Training {plan.architecture}", plan.rounds * per_round, "tokens", done * per_round
    ) as bar:
        for number in range(done, plan.rounds):
            batch = rows[order[number * plan.batch : (number + 1) * plan.batch]]
            _train_round(model, optimiser, batch.to(device), plan, number)
            if number + 1 in measured:
                losses = _held_out_losses(model, passages(held_out, plan.passage).to(device), plan)
                curve.append(pad(losses.cpu().double(), (1, 0), value=(number + 1) * per_round))
            if time.monotonic() - saved >= SECONDS_BETWEEN_CHECKPOINTS:
                _save(checkpoint, model, optimiser, number + 1, curve)
                saved = time.monotonic()
            bar.update(per_round)
    return {**model.state_dict(), "curve": torch.stack(curve)}


def _losses(model: LanguageModel, rows: Tensor, start: int, plan: Plan, memory: Any) -> tuple[Tensor, Any]:
    mixed = hardware.training_dtype(rows.device) == torch.bfloat16
    with torch.autocast(rows.device.type, torch.bfloat16, enabled=mixed):
        return model(rows[:, start : start + plan.segment + 1].long(), memory)


def _train_round(
    model: LanguageModel, optimiser: torch.optim.Optimizer, rows: Tensor, plan: Plan, number: int
) -> None:
    model.train()
    starts, memory = range(0, plan.passage, plan.segment), None
    steps = plan.rounds * len(starts)
    # Dropout is seeded by the round, so that a resumed training equals an unbroken one.
    with torch.random.fork_rng(devices=[rows.device] if rows.is_cuda else []):
        torch.manual_seed(plan.seed * plan.rounds + number)
        for step, start in enumerate(starts, number * len(starts)):
            # The rate climbs for a twentieth of the steps, then falls in a line to zero.
            rate = min((step + 1) / (0.05 * steps), (steps - step) / (0.95 * steps))
            optimiser.param_groups[0]["lr"] = plan.learning_rate * rate
            losses, memory = _losses(model, rows, start, plan, memory)
            optimiser.zero_grad()
            losses.mean().backward()
            if not nn.utils.clip_grad_norm_(model.parameters(), 1.0).isfinite():
                raise RefprobeError(
                    f"{plan.architecture} diverged. Try a learning rate below {plan.learning_rate}."
                )
            optimiser.step()


@torch.no_grad()
def _held_out_losses(model: LanguageModel, held_out: Tensor, plan: Plan) -> Tensor:
    model.eval()
    means = []
    for rows in held_out.split(plan.batch):
        total, memory = torch.zeros(len(rows), device=rows.device), None
        for start in range(0, plan.passage, plan.segment):
            losses, memory = _losses(model, rows, start, plan, memory)
            total += losses.sum(dim=1)
        means.append(total / plan.passage)
    return torch.cat(means)


def _save(
    path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, done: int, curve: list[Tensor]
) -> None:
    tensors = {**model.state_dict(), "done": torch.tensor([done])}
    tensors |= {f"curve/{index}": point for index, point in enumerate(curve)}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"adam/{index}/{name}": moment for name, moment in moments.items()}
    cache.write_tensors(path, tensors)


def _resume(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer) -> tuple[int, list[Tensor]]:
    """Load the checkpoint, if there is a sound one. Return the rounds done and the curve so far."""
    if (tensors := cache.read_tensors(path)) is None:
        return 0, []
    model.load_state_dict({name: tensors[name] for name in model.state_dict()})
    saved = optimiser.state_dict()
    for name in tensors:
        if name.startswith("adam/"):
            _, index, moment = name.split("/")
            saved["state"].setdefault(int(index), {})[moment] = tensors[name].clone()
    optimiser.load_state_dict(saved)
    points = sum(name.startswith("curve/") for name in tensors)
    return int(tensors["done"]), [tensors[f"curve/{index}"].clone() for index in range(points)]
