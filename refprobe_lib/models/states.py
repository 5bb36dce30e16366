"""A model's word states for a corpus."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from refprobe_lib import cache
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import RefprobeError


@dataclass(frozen=True, repr=False, eq=False)
class States(Mapping[str, Tensor]):
    """`states[document.id]` is a float32 tensor [layers, words, width]."""

    model: str
    layers: list[int]
    lengths: dict[str, int]  # words in each document
    key: str  # of all that determines a layer's states, whichever layers were asked for
    provenance: dict[str, Any]
    stored: Callable[[str, int], Tensor]  # a document's layer [words, width] as stored: do not write to it
    source: Any = None  # the Model that gave them, with which a probe can read other texts

    def __getitem__(self, document: str) -> Tensor:
        layers = [self.stored(document, layer) for layer in self.layers]
        # A few models have layers of unequal width. The narrower ones end in zeros.
        states = torch.zeros(len(layers), self.lengths[document], max(layer.shape[1] for layer in layers))
        for target, layer in zip(states, layers, strict=True):
            target[:, : layer.shape[1]] = layer
        return states

    def __contains__(self, document: object) -> bool:
        return document in self.lengths

    def __iter__(self) -> Iterator[str]:
        return iter(self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __repr__(self) -> str:
        return f"States({self.model!r}, layers {self.layers}, {len(self)} documents)"

    def choose_layer(self, layer: int | None, corpus: Corpus) -> int:
        """`layer`, or the deepest one held, after checking that these states are those of `corpus`."""
        for document in corpus.documents:
            if self.lengths.get(document.id) != len(document.words):
                raise RefprobeError(
                    f"These states are not those of {document.id!r}. Extract them from this corpus."
                )
        if layer is not None and layer not in self.layers:
            raise RefprobeError(f"These states hold layers {self.layers}, not {layer!r}. Extract that layer.")
        return max(self.layers) if layer is None else layer

    @classmethod
    def from_tensors(cls, model: str, tensors: Mapping[str, Tensor]) -> States:
        """States made elsewhere: a tensor [layers, words, width] per document id. Layers count from 0."""
        held = {
            name: tensor.detach().to("cpu", torch.float32, copy=True).contiguous()
            for name, tensor in tensors.items()
        }
        if len({tensor.shape[::2] for tensor in held.values()}) != 1 or any(
            t.ndim != 3 for t in held.values()
        ):
            raise RefprobeError(
                "Give a tensor [layers, words, width] for each document, all with the same layers and width."
            )
        for name, tensor in held.items():
            if not tensor.isfinite().all():
                raise RefprobeError(
                    f"The states of {name!r} hold a NaN or an infinity. Check what made them."
                )
        key = cache.key(
            {
                name: [tensor.shape, hashlib.sha256(tensor.numpy().data).hexdigest()]
                for name, tensor in held.items()
            }
        )
        return cls(
            model,
            list(range(len(next(iter(held.values()))))),
            {name: tensor.shape[1] for name, tensor in held.items()},
            key,
            {"model": model, "revision": key},
            lambda document, layer: held[document][layer],
        )
