"""Layers that compute the same as a network's own, faster."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
lazy from transformers.activations import NewGELUActivation
lazy from transformers.pytorch_utils import Conv1D


class PackedLinear(nn.Module):
    """A linear layer whose weights are laid out once for oneDNN, and not at each call."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), 1024)
        self.bias = None if bias is None else bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


def can_pack(dtype: torch.dtype, device: torch.device) -> bool:
    return (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        and (dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported())
    )


def pack(network: nn.Module) -> None:
    """Change a network, or a part of one, in place. Each layer keeps the type that it has."""
    for parent, name in slow_layers(network):
        layer = getattr(parent, name)
        if all(can_pack(weight.dtype, weight.device) for weight in layer.parameters()):
            setattr(parent, name, faster(layer))


def slow_layers(network: nn.Module) -> Iterator[tuple[nn.Module, str]]:
    """Each layer that has a faster form, as its parent and its name there."""
    for parent in [module for module in network.modules() if module._modules]:
        for name in list(parent._modules):
            layer = getattr(parent, name)
            if type(layer) in (nn.Linear, Conv1D, NewGELUActivation) and not _hooked(layer):
                yield parent, name


def faster(layer: Any) -> nn.Module:
    if not hasattr(layer, "weight"):
        return nn.GELU(approximate="tanh")  # the same formula, in one pass and not eight
    return PackedLinear(layer.weight if isinstance(layer, nn.Linear) else layer.weight.T, layer.bias)


def _hooked(layer: nn.Module) -> bool:
    return bool(layer._forward_hooks or layer._forward_pre_hooks)
