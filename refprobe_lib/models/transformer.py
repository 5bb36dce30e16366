"""Word states from any Hugging Face causal model or encoder."""

from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from refprobe_lib import cache
from refprobe_lib.corpora.document import Document
from refprobe_lib.models.alignment import align, running_text
from refprobe_lib.models.network import Network, load_network
from refprobe_lib.models.passes import Passes
from refprobe_lib.models.reader import Head, Model, Piece, Pooling, Reader
from refprobe_lib.models.windows import windows


class Reading(NamedTuple):
    """One window, ready for the network. `first` and `last` point into `subwords`, a pair per word."""

    document: int
    first_word: int
    subwords: list[int]
    first: np.ndarray
    last: np.ndarray


def pool(states: Tensor, first: np.ndarray, last: np.ndarray, pooling: Pooling) -> Tensor:
    """Word states from subword states [subwords, width]."""
    if pooling != "mean":
        return states.index_select(
            0, torch.as_tensor(first if pooling == "first" else last, device=states.device)
        )
    counts = last - first + 1
    offsets = np.cumsum(counts) - counts
    rows = np.arange(counts.sum()) + np.repeat(first - offsets, counts)
    bags = (torch.as_tensor(array, device=states.device) for array in (rows, offsets))
    return functional.embedding_bag(next(bags), states, next(bags), mode="mean")


def transformer_model(name: str, revision: str, open_: Callable[[Head], tuple[Any, Any]]) -> Model:
    """`open_` gives a new float32 network and its tokenizer, which `revision` must determine."""

    def load(dtype: torch.dtype, device: torch.device) -> Reader:
        return TransformerReader(load_network(model, fast=True, dtype=dtype, device=device))

    code = cache.key(cache.code_version(__name__, "models.checkpoint"), version("transformers"))
    model = Model(name, revision, code, load, open_)
    return model


class TransformerReader:
    def __init__(self, network: Network) -> None:
        self.network, self.tokenizer, self.passes = network, network.tokenizer, Passes(network)
        traits = network.traits
        self.context, self.widths, self.causal = traits.context, traits.widths, traits.causal

    def read(self, documents: Sequence[Document], layers: Sequence[int], pooling: Pooling) -> Iterator[Piece]:
        readings = list(self.readings(documents))
        for indices, states in self.passes.run([reading.subwords for reading in readings], layers):
            batch = [readings[i] for i in indices]
            length = states[0].shape[1]
            first = np.concatenate([reading.first + row * length for row, reading in enumerate(batch)])
            last = np.concatenate([reading.last + row * length for row, reading in enumerate(batch)])
            pooled = states[0].new_zeros(len(layers), len(first), max(layer.shape[-1] for layer in states))
            for target, layer in zip(pooled, states, strict=True):
                target[:, : layer.shape[-1]] = pool(layer.flatten(0, 1), first, last, pooling)
            pieces = pooled.cpu().split([len(reading.first) for reading in batch], dim=1)
            for reading, piece in zip(batch, pieces, strict=True):
                yield Piece(reading.document, reading.first_word, piece)

    def readings(self, documents: Sequence[Document]) -> Iterator[Reading]:
        texts = [running_text(document) for document in documents]
        encoded = self.tokenizer(
            [text.text for text in texts],
            add_special_tokens=False,
            split_special_tokens=True,  # a corpus word spelt [SEP] stays text
            return_offsets_mapping=True,
            verbose=False,
        )
        prefix, suffix = self.network.prefix, self.network.suffix
        size = self.context - len(prefix) - len(suffix)
        for index, text in enumerate(texts):
            # A text of nothing but invisible characters is read as one unknown subword.
            subwords = encoded["input_ids"][index] or [self.tokenizer.unk_token_id or 0]
            first, last = align(text, encoded["offset_mapping"][index] or [(0, 0)])
            for window in windows(last, len(subwords), size, self.causal):
                start = window.subwords.start
                yield Reading(
                    index,
                    window.words.start,
                    prefix + subwords[window.subwords] + suffix,
                    first[window.words].clip(min=start) - start + len(prefix),
                    last[window.words] - start + len(prefix),
                )
