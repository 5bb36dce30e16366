"""The `[CLS]` state of each pair of texts, through the batching and precision of `extract`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from refprobe_lib import cache, hardware
from refprobe_lib.errors import RefprobeError, check_choice
from refprobe_lib.models import loaded
from refprobe_lib.models.extraction import Layers, choose_layers
from refprobe_lib.models.pair_subwords import pair_subwords
from refprobe_lib.models.precision import choose_precision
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
    precision = choose_precision(precision, source, chosen, where)
    dtype = hardware.DTYPES[precision]
    code = cache.code_version("models.pair_encoder", "models.pair_subwords")
    settings = cache.key(source.revision, source.code_version, code, chosen, precision, where.type)
    pairs = list(zip(first, second, strict=True))
    # Sorted by length, an entry's pairs need next to no padding.
    order = sorted(range(len(pairs)), key=lambda i: len(pairs[i][0]) + len(pairs[i][1]))
    states = hardware.scratch((len(chosen), len(pairs), max(shape.widths[layer] for layer in chosen)), dtype)

    def compute(part: list[tuple[str, str]]) -> dict[str, Tensor]:
        reader = loaded.load(source, dtype, where)
        assert isinstance(reader, TransformerReader)
        subwords = pair_subwords(reader.tokenizer, [a for a, _ in part], [b for _, b in part], reader.context)
        found = torch.zeros(len(chosen), len(part), states.shape[-1], dtype=dtype)
        for batch, hidden in reader.passes.run(subwords["input_ids"], chosen, subwords.get("token_type_ids")):
            for target, layer in zip(found, hidden, strict=True):
                target[batch, : layer.shape[-1]] = layer[:, 0].to("cpu", dtype)
        return {"states": found}

    with progress(f"{source.name} on event pairs", len(pairs), "pairs") as bar:
        for start in range(0, len(pairs), PAIRS_PER_ENTRY):
            rows = order[start : start + PAIRS_PER_ENTRY]
            part = [pairs[i] for i in rows]
            states[:, rows] = cache.tensors("states", cache.key(settings, part), partial(compute, part))[
                "states"
            ]
            bar.update(len(rows))
    provenance = {"model": source.name, "revision": source.revision, "precision": precision}
    return PairStates(states, chosen, cache.key(settings, pairs), provenance)
