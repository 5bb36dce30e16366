"""The `[CLS]` state of each pair of texts, through the batching of `extract`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from refprobe_lib import cache, hardware
from refprobe_lib.errors import Unsupported
from refprobe_lib.models import loaded, trial
from refprobe_lib.models.extraction import Layers, choose_layers
from refprobe_lib.models.network import Network
from refprobe_lib.models.pair_precision import switching_network
from refprobe_lib.models.pair_subwords import pair_subwords
from refprobe_lib.models.passes import Passes
from refprobe_lib.models.precision import LEAST_COSINE, TRIAL_TEXT, choose_precision, standardised_cosines
from refprobe_lib.models.reader import Model
from refprobe_lib.models.resolve import ModelLike, resolve_model
from refprobe_lib.progress import progress

PAIRS_PER_ENTRY = 1024  # what an interrupted run loses at most


@dataclass(frozen=True, repr=False)
class PairStates:
    states: Tensor  # [layers, pairs, width]
    layers: list[int]
    key: str  # changes whenever a state does
    provenance: dict[str, Any]


def resolve_encoder(model: ModelLike) -> Model:
    source = resolve_model(model)
    if source.open is None or trial.traits(source).causal:
        raise Unsupported(f"{source.name} reads left to right. Event pairs need an encoder, such as BERT.")
    return source


def encode_pairs(
    first: Sequence[str],
    second: Sequence[str],
    model: ModelLike,
    layers: Layers = "all",
    precision: str = "auto",
    device: str = "auto",
) -> PairStates:
    """Read `[CLS] first [SEP] second [SEP]` once for all `layers`, from the cache where it is there."""
    source, where = resolve_encoder(model), hardware.choose_device(device)
    traits = trial.traits(source)
    chosen = choose_layers(layers, traits.depth, source.name)
    exact = _exact_layers(precision, source, chosen, where)
    settings = cache.key(source.revision, source.code_version, cache.code_version(__name__), where.type)
    pairs = list(zip(first, second, strict=True))
    # Sorted by length, an entry's pairs need next to no padding.
    order = sorted(range(len(pairs)), key=lambda i: len(pairs[i][0]) + len(pairs[i][1]))
    size = len(chosen), len(pairs), max(traits.widths[layer] for layer in chosen)
    states = hardware.scratch(size, torch.float32 if exact else torch.bfloat16)

    def compute(part: list[tuple[str, str]]) -> dict[str, Tensor]:
        found = _first_states(switching_network(source, exact, where), part, chosen)
        return {"states": found.to(states.dtype)}

    with progress(f"{source.name} on event pairs", len(pairs), "pairs") as bar:
        for start in range(0, len(pairs), PAIRS_PER_ENTRY):
            rows = order[start : start + PAIRS_PER_ENTRY]
            part = [pairs[i] for i in rows]
            key = cache.key(settings, chosen, exact, part)
            states[:, rows] = cache.tensors("states", key, partial(compute, part))["states"]
            bar.update(len(rows))
    used = " and ".join(["float32"] * (exact > 0) + ["bfloat16"] * (exact < traits.depth))
    provenance = {"model": source.name, "revision": source.revision, "precision": used}
    return PairStates(states, chosen, cache.key(settings, chosen, exact, pairs), provenance)


def _first_states(network: Network, pairs: list[tuple[str, str]], layers: Sequence[int]) -> Tensor:
    first, second = zip(*pairs, strict=True)
    subwords = pair_subwords(network.tokenizer, first, second, network.traits.context)
    found = torch.zeros(len(layers), len(pairs), max(network.traits.widths[layer] for layer in layers))
    for batch, hidden in Passes(network).run(subwords["input_ids"], layers, subwords.get("token_type_ids")):
        for target, layer in zip(found, hidden, strict=True):
            target[batch, : layer.shape[-1]] = layer[:, 0].to("cpu", torch.float32)
    return found


def _exact_layers(precision: str, model: Model, layers: list[int], device: torch.device) -> int:
    """How many layers run in float32. Low in a model `[CLS]` hardly varies, and bfloat16 can blur it.

    So `auto` tries `[CLS]` itself, and takes float32 up to the deepest layer that fails.
    """
    depth = trial.traits(model).depth
    if (taken := choose_precision(precision, model, layers, device)) == "float32" or precision != "auto":
        return depth if taken == "float32" else 0

    def compare() -> list[float]:
        words = TRIAL_TEXT.split()
        pairs = list(pairwise(" ".join(words[i : i + 7]) for i in range(0, len(words) - 7, 7)))
        rounded, exact = (
            _first_states(loaded.network(model, dtype=kind, device=device), pairs, range(depth + 1))
            for kind in (torch.bfloat16, torch.float32)
        )
        return standardised_cosines(exact, rounded).nan_to_num().tolist()

    key = cache.key(cache.code_version(__name__), model.revision, model.code_version, device.type)
    cosines = cache.record("models", key, compare)
    return max((layer for layer in layers if cosines[layer] < LEAST_COSINE), default=0)
