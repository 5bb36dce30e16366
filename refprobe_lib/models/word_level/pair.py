"""An AWD-LSTM and a Transformer-XL on equal ground: one text, one vocabulary, one budget, one size."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from refprobe_lib import cache, hardware
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.reader import Model
from refprobe_lib.models.word_level import training
from refprobe_lib.models.word_level.texts import TrainingText
from refprobe_lib.models.word_level.training import LanguageModel, Plan
from refprobe_lib.models.word_reader import as_model

UNTRAINED = ", untrained"  # after the name of a twin
LSTM_LAYERS = 3
HEAD_WIDTH = 64
LARGEST_SIZE_RATIO = 1.2
SEGMENTS_IN_A_PASSAGE = 16
FEWEST_ROUNDS = 50  # a small budget is read in shorter passages, so that each is followed by another text


@dataclass(frozen=True, repr=False)
class Trained:
    plan: Plan
    model: Model
    untrained: Model  # the same network before its first step
    losses: pd.DataFrame  # `tokens` read so far, a held-out `passage`, and its mean `loss` in nats

    def __repr__(self) -> str:
        return f"Trained({self.model.name!r})"


def parameter_count(plan: Plan) -> int:
    with torch.device("meta"):
        return sum(weight.numel() for weight in LanguageModel(plan).parameters())


def plan_pair(
    text: TrainingText,
    tokens: int,
    width: int,
    layers: int,
    span: int,
    lstm_rate: float,
    transformer_rate: float,
    dropout: float = 0.0,
) -> tuple[Plan, Plan]:
    """A Transformer-XL of `layers`, and before it the three-layer AWD-LSTM that is nearest in size."""
    for name, count in {"tokens": tokens, "width": width, "layers": layers, "span": span}.items():
        if not isinstance(count, Integral) or count < 1:
            raise RefprobeError(f"{name} is {count!r}. Give a whole number above 0.")
    if width % (HEAD_WIDTH if width > HEAD_WIDTH else 8):
        raise RefprobeError(f"width is {width}. Give a multiple of {HEAD_WIDTH}, or of 8 below that.")
    for name, share in {
        "lstm_rate": lstm_rate,
        "transformer_rate": transformer_rate,
        "dropout": dropout,
    }.items():
        if not isinstance(share, Real) or not 0 <= share < 1 or (share == 0 and name != "dropout"):
            raise RefprobeError(f"{name} is {share!r}. Give a number between 0 and 1.")

    batch, segment = 16, 64
    segments = int(np.clip(tokens // (FEWEST_ROUNDS * batch * segment), 1, SEGMENTS_IN_A_PASSAGE))

    def plan(architecture: str, rate: float, **sizes: Any) -> Plan:
        sizes |= {"vocabulary": len(text.vocabulary.tokens), "width": width, "dropout": float(dropout)}
        return Plan(architecture, sizes, tokens, rate, batch, segment, segments * segment)

    heads = max(1, width // HEAD_WIDTH)
    transformer = plan(
        "Transformer-XL", transformer_rate, hidden=3 * width, layers=layers, heads=heads, span=span
    )
    target = parameter_count(transformer)
    lstms = [plan("AWD-LSTM", lstm_rate, hidden=width * n // 8, layers=LSTM_LAYERS) for n in range(1, 65)]
    lstm = min(lstms, key=lambda plan: abs(parameter_count(plan) - target))
    if not 1 / LARGEST_SIZE_RATIO <= parameter_count(lstm) / target <= LARGEST_SIZE_RATIO:
        raise RefprobeError(f"No LSTM of width {width} is as large as {layers} layers. Ask for fewer.")
    return lstm, transformer


def train_language_model(plan: Plan, text: TrainingText, device: str = "auto") -> Trained:
    """Train, go on from a checkpoint, or read the finished model from the cache."""
    weights = dict(training.train(plan, text.train, text.held_out, hardware.choose_device(device)))
    curve = weights.pop("curve").numpy()
    losses = pd.DataFrame(curve[:, 1:], index=pd.Index(curve[:, 0].astype(int), name="tokens"))
    losses = losses.rename_axis(columns="passage").stack().rename("loss").reset_index()

    def model(name: str, weights: dict[str, Tensor]) -> Model:
        def network() -> nn.Module:
            language_model = LanguageModel(plan)
            language_model.load_state_dict(weights)
            return language_model.network

        digests = {name: hashlib.sha256(weight.numpy().data).hexdigest() for name, weight in weights.items()}
        revision = cache.key(digests, asdict(plan), text.vocabulary.tokens)
        return as_model(name, revision, lambda: (network(), text.vocabulary), training.__name__)

    untrained = model(plan.architecture + UNTRAINED, LanguageModel(plan).state_dict())
    return Trained(plan, model(plan.architecture, weights), untrained, losses)


def held_out_losses(models: Sequence[Trained], text: TrainingText) -> pd.DataFrame:
    """Outcomes: each held-out passage's mean loss in nats, after so many `tokens` of training.

    The method `unigram` knows only how frequent each token is.
    """
    unigram = training.unigram(text.train, len(text.vocabulary.tokens))
    losses = -unigram[training.passages(text.held_out, models[0].plan.passage)[:, 1:].long()].mean(dim=1)
    tables = [each.losses.assign(model=each.model.name, method="next_token") for each in models]
    tables.append(pd.DataFrame({"passage": range(len(losses)), "loss": losses.numpy(), "method": "unigram"}))
    table = pd.concat(tables, ignore_index=True).rename(columns={"passage": "document", "loss": "total"})
    return table.assign(corpus=text.name, task="language_model", split="held_out", metric="loss")
