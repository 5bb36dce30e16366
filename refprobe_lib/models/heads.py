"""Attention heads by their layer and number, both counted from 1."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from refprobe_lib.errors import RefprobeError, Unsupported
from refprobe_lib.models.attention import watching
from refprobe_lib.models.network import Network

# Pairs of layer and head, or a table with those two columns.
type Heads = Iterable[tuple[int, int]] | pd.DataFrame


def listed(heads: Heads) -> list[tuple[int, int]]:
    pairs: Any = heads[["layer", "head"]].to_numpy() if isinstance(heads, pd.DataFrame) else heads
    try:
        return sorted({(int(layer), int(head)) for layer, head in pairs})
    except TypeError, ValueError:
        raise RefprobeError("Give heads as pairs of layer and head, such as [(6, 9), (5, 7)].") from None


@torch.no_grad()
def grid(network: Network) -> tuple[int, int]:
    """How many layers of attention the network has, and how many heads in each."""
    counts: list[int] = []
    with watching(network.module, lambda _, attention: counts.append(attention.query.shape[1])):
        network.module(torch.zeros(1, 2, dtype=torch.long, device=network.module.device))
    if len(set(counts)) != 1:
        raise Unsupported(
            f"The heads of a {network.module.config.model_type} model cannot be reached: it has none, or "
            "computes them in a way of its own. Use a model such as GPT-2, Llama or pythia."
        )
    return len(counts), counts[0]


def marked(heads: list[tuple[int, int]], shape: tuple[int, int]) -> Tensor:
    """[layers, heads], true for those listed."""
    marks = torch.zeros(shape, dtype=torch.bool)
    for layer, head in heads:
        if not (1 <= layer <= shape[0] and 1 <= head <= shape[1]):
            raise RefprobeError(
                f"There is no head {layer}-{head}. Layers run from 1 to {shape[0]}, and heads from 1 to "
                f"{shape[1]}."
            )
        marks[layer - 1, head - 1] = True
    return marks
