"""One copy of a network whose low layers run in float32 and the rest in bfloat16."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from refprobe_lib.models import loaded, packing, trial
from refprobe_lib.models.attention import use_our_attention
from refprobe_lib.models.network import Network, load_network
from refprobe_lib.models.passes import Passes
from refprobe_lib.models.reader import Model


def switching_network(model: Model, exact: int, device: torch.device) -> Network:
    """The fast network, with its first `exact` layers in float32. Without a stack of blocks, all are."""
    if exact in (0, trial.traits(model).depth):
        return loaded.network(model, dtype=torch.float32 if exact else torch.bfloat16, device=device)

    def make() -> Network:
        network = load_network(model, device=device)
        module, traits = network.module.requires_grad_(False), network.traits
        if rounded := (Passes(network).blocks or [])[exact:]:
            for block in rounded:
                for weight in block.parameters():
                    weight.data = weight.data.bfloat16()
                # Masks and positions reach each block from outside, so each casts its own inputs.
                block.register_forward_pre_hook(
                    lambda _, *given: _cast(given, torch.bfloat16), with_kwargs=True
                )
            rounded[-1].register_forward_hook(lambda _, __, output: _cast(output, torch.float32))
        if traits.attends:
            use_our_attention(module)
        if traits.packs:
            packing.pack(module)
        return network

    return loaded.kept((model.revision, model.code_version, exact, device), make)


def _cast(values: Any, dtype: torch.dtype) -> Any:
    return tree_map_only(
        Tensor, lambda value: value.to(dtype) if value.is_floating_point() else value, values
    )
