"""The `[CLS]` state of each pair of texts, through the batching and precision of `extract`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from refprobe_lib import cache, hardware
from refprobe_lib.errors import RefprobeError, check_choice
from refprobe_lib.models import loaded
from refprobe_lib.models.extraction import Layers, choose_layers
from refprobe_lib.models.pair_subwords import pair_subwords
from refprobe_lib.models.precision import LEAST_COSINE, TRIAL_TEXT, choose_precision, standardised_cosines
from refprobe_lib.models.reader import Model
from refprobe_lib.models.resolve import resolve_model
from refprobe_lib.models.transformer import TransformerReader
from refprobe_lib.progress import progress

PAIRS_PER_ENTRY = 1024  # what an interrupted run loses at most


@dataclass(frozen=True, repr=False)
class PairStates:
    states: Tensor  # [layers, pairs, width]
    layers: list[int]
    key: str  # changes whenever a state does
    provenance: dict[str, Any]


def encode_pairs(
    first: Sequence[str],
    second: Sequence[str],
    model: str | Path | Model,
    layers: Layers = "all",
    precision: str = "auto",
    device: str = "auto",
) -> PairStates:
    """Read `[CLS] first [SEP] second [SEP]` once for all `layers`, from the cache where it is there."""
    check_choice("precision", precision, ["auto", *hardware.DTYPES])
    source, where = resolve_model(model), hardware.choose_device(device)
    shape = loaded.shape(source, hardware.DTYPES.get(precision, torch.float32), where)
    if shape.causal:
        raise RefprobeError(f"{source.name} reads left to right. Event pairs need an encoder, such as BERT.")
    chosen = choose_layers(layers, shape.depth, source.name)
    plan = _layers_by_precision(precision, source, chosen, where)
    code = cache.code_version("models.pair_encoder", "models.pair_subwords")
    settings = cache.key(source.revision, source.code_version, code, where.type)
    pairs = list(zip(first, second, strict=True))
    # Sorted by length, an entry's pairs need next to no padding.
    order = sorted(range(len(pairs)), key=lambda i: len(pairs[i][0]) + len(pairs[i][1]))
    size = len(chosen), len(pairs), max(shape.widths[layer] for layer in chosen)
    states = hardware.scratch(size, torch.float32 if "float32" in plan else torch.bfloat16)

    def compute(part: list[tuple[str, str]], name: str) -> dict[str, Tensor]:
        return {"states": _first_states(source, part, plan[name], size[2], hardware.DTYPES[name], where)}

    for name, own in plan.items():
        places = [place for place, layer in enumerate(chosen) if layer in own]
        with progress(f"{source.name} on event pairs, in {name}", len(pairs), "pairs") as bar:
            for start in range(0, len(pairs), PAIRS_PER_ENTRY):
                rows = order[start : start + PAIRS_PER_ENTRY]
                part = [pairs[i] for i in rows]
                key = cache.key(settings, name, own, size[2], part)
                found = cache.tensors("states", key, partial(compute, part, name))["states"]
                for place, layer in zip(places, found, strict=True):
                    states[place, rows] = layer.to(states.dtype)
                bar.update(len(rows))
    provenance = {"model": source.name, "revision": source.revision, "precision": " and ".join(plan)}
    return PairStates(states, chosen, cache.key(settings, chosen, plan, pairs), provenance)


def _first_states(
    model: Model,
    pairs: list[tuple[str, str]],
    layers: Sequence[int],
    width: int,
    dtype: torch.dtype,
    device: torch.device,
) -> Tensor:
    reader = loaded.load(model, dtype, device)
    assert isinstance(reader, TransformerReader)
    subwords = pair_subwords(reader.tokenizer, [a for a, _ in pairs], [b for _, b in pairs], reader.context)
    found = torch.zeros(len(layers), len(pairs), width, dtype=dtype)
    for batch, hidden in reader.passes.run(subwords["input_ids"], layers, subwords.get("token_type_ids")):
        for target, layer in zip(found, hidden, strict=True):
            target[batch, : layer.shape[-1]] = layer[:, 0].to("cpu", dtype)
    return found


def _layers_by_precision(
    precision: str, model: Model, layers: list[int], device: torch.device
) -> dict[str, list[int]]:
    """Low in a model `[CLS]` hardly varies, and bfloat16 can blur what little it does.

    So `auto` tries `[CLS]` itself, and takes float32 up to the deepest layer that fails. That pass is short.
    """
    if (taken := choose_precision(precision, model, layers, device)) == "float32" or precision != "auto":
        return {taken: layers}

    def compare() -> list[float]:
        words, shape = TRIAL_TEXT.split(), loaded.shape(model, torch.float32, device)
        texts = [" ".join(words[i : i + 7]) for i in range(0, len(words) - 7, 7)]
        exact, rounded = (
            _first_states(
                model, list(pairwise(texts)), range(shape.depth + 1), max(shape.widths), kind, device
            )
            for kind in (torch.float32, torch.bfloat16)
        )
        return standardised_cosines(exact, rounded.float()).nan_to_num().tolist()

    code = cache.code_version("models.pair_encoder", "models.precision")
    cosines = cache.record(
        "models", cache.key(code, model.revision, model.code_version, device.type), compare
    )
    blurred = max((layer for layer in layers if cosines[layer] < LEAST_COSINE), default=-1)
    plan = {"float32": [i for i in layers if i <= blurred], "bfloat16": [i for i in layers if i > blurred]}
    return {name: own for name, own in plan.items() if own}
