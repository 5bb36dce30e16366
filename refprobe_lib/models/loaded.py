"""Keep the last model loaded, and remember on disk what is known of each."""

from dataclasses import dataclass

import torch

from refprobe_lib import cache
from refprobe_lib.corpora.document import Document
from refprobe_lib.models.reader import Model, Reader

_loaded: dict[tuple, Reader] = {}


def load(model: Model, dtype: torch.dtype, device: torch.device) -> Reader:
    key = (model.revision, model.code_version, dtype, device)
    if key not in _loaded:
        # First, so that two models never share the memory. An encoder stays in its other precision,
        # since event pairs take low layers in float32 and the rest in bfloat16.
        for other in [k for k in _loaded if k[:2] != key[:2] or k[3] != device or _loaded[k].causal]:
            del _loaded[other]
        _loaded[key] = model.load(dtype, device)
    return _loaded[key]


@dataclass(frozen=True)
class Shape:
    causal: bool
    widths: list[int]  # of each layer, from 0

    @property
    def depth(self) -> int:
        return len(self.widths) - 1


def shape(model: Model, dtype: torch.dtype, device: torch.device) -> Shape:
    def measure() -> dict:
        reader = load(model, dtype, device)
        trial = [Document("trial", ["a"])]
        pieces = [next(reader.read(trial, [layer], "last")) for layer in range(reader.depth + 1)]
        return {"causal": reader.causal, "widths": [piece.states.shape[-1] for piece in pieces]}

    return Shape(**cache.record("models", cache.key("shape", model.revision, model.code_version), measure))
