"""Keep the last model loaded, and remember on disk what is known of each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from refprobe_lib import cache, hardware
from refprobe_lib.models.network import Network, load_network
from refprobe_lib.models.reader import Model, Reader
from refprobe_lib.models.transformer import TransformerReader

_loaded: dict[tuple, Any] = {}


def load(model: Model, dtype: torch.dtype, device: torch.device) -> Reader:
    return kept((model.revision, model.code_version, dtype, device), lambda: model.load(dtype, device))


def network(
    model: Model, head: bool = False, dtype: torch.dtype = torch.float32, device: torch.device = hardware.CPU
) -> Network:
    """The fast network, shared with other callers: leave it as it is."""
    if not head and model.open and isinstance(reader := load(model, dtype, device), TransformerReader):
        return reader.network
    key = (model.revision, model.code_version, dtype, device, head)
    return kept(key, lambda: load_network(model, head, True, dtype, device))


def kept[T](key: tuple, make: Callable[[], T]) -> T:
    if key not in _loaded:
        _loaded.clear()  # first, so that two models never share the memory
        _loaded[key] = make()
    return _loaded[key]


@dataclass(frozen=True)
class Shape:
    causal: bool
    widths: list[int]  # of each layer, from 0; 0 for one that has no state for each word

    @property
    def depth(self) -> int:
        return len(self.widths) - 1


def shape(model: Model, dtype: torch.dtype, device: torch.device) -> Shape:
    def measure() -> dict:
        reader = load(model, dtype, device)
        return {"causal": reader.causal, "widths": reader.widths}

    return Shape(**cache.record("models", cache.key("shape", model.revision, model.code_version), measure))
