"""Word states from any Hugging Face causal model or encoder."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from refprobe_lib.corpora.document import Document
from refprobe_lib.models.alignment import align, running_text
from refprobe_lib.models.network import context_length, for_inference
from refprobe_lib.models.passes import Passes
from refprobe_lib.models.reader import Piece, Pooling
from refprobe_lib.models.windows import windows


class _Reading(NamedTuple):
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


class TransformerReader:
    def __init__(self, network: Any, tokenizer: Any, dtype: torch.dtype, device: torch.device) -> None:
        self.tokenizer = tokenizer
        self.context = context_length(network, tokenizer)
        self.passes = Passes(for_inference(network, dtype, device))
        self.depth, self.causal = self.passes.depth, self.passes.causal
        example = tokenizer("a", return_special_tokens_mask=True)
        ordinary = np.flatnonzero(np.equal(example["special_tokens_mask"], 0))
        self._prefix = example["input_ids"][: ordinary[0]]
        self._suffix = example["input_ids"][ordinary[-1] + 1 :]

    def read(self, documents: Sequence[Document], layers: Sequence[int], pooling: Pooling) -> Iterator[Piece]:
        readings = list(self._readings(documents))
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

    def _readings(self, documents: Sequence[Document]) -> Iterator[_Reading]:
        texts = [running_text(document) for document in documents]
        encoded = self.tokenizer(
            [text.text for text in texts],
            add_special_tokens=False,
            split_special_tokens=True,  # a corpus word spelt [SEP] stays text
            return_offsets_mapping=True,
            verbose=False,
        )
        size = self.context - len(self._prefix) - len(self._suffix)
        for index, text in enumerate(texts):
            # A text of nothing but invisible characters is read as one unknown subword.
            subwords = encoded["input_ids"][index] or [self.tokenizer.unk_token_id or 0]
            first, last = align(text, encoded["offset_mapping"][index] or [(0, 0)])
            for window in windows(last, len(subwords), size, self.causal):
                start = window.subwords.start
                yield _Reading(
                    index,
                    window.words.start,
                    self._prefix + subwords[window.subwords] + self._suffix,
                    first[window.words].clip(min=start) - start + len(self._prefix),
                    last[window.words] - start + len(self._prefix),
                )
