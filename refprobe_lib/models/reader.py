"""What extraction asks of any kind of model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import torch

from refprobe_lib.corpora.document import Document

Pooling = Literal["first", "last", "mean"]
Head = Literal["causal", "masked", None]  # the kind of output layer


class Piece(NamedTuple):
    """The states of consecutive words of one document."""

    document: int  # its place among the documents given
    first_word: int
    states: torch.Tensor  # [layers, words, width]


class Reader(Protocol):
    """A loaded model."""

    widths: list[int]  # of each layer, from 0, the embeddings
    causal: bool

    def read(self, documents: Sequence[Document], layers: Sequence[int], pooling: Pooling) -> Iterator[Piece]:
        """Give each word's states exactly once, in any order. Narrower layers are padded with zeros."""
        ...


@dataclass(frozen=True, repr=False)
class Model:
    """A model that is not loaded until a state is missing from the cache."""

    name: str  # never a path, since it is shown in notebooks
    revision: str  # the hub's commit, or a digest of the weights
    code_version: str  # of the modules that run it
    load: Callable[[torch.dtype, torch.device], Reader]
    open: Callable[[Head], tuple[Any, Any]] | None = None  # a new float32 Hugging Face network, and tokenizer
    step: int | None = None  # of training, where its name tells

    def __repr__(self) -> str:
        return f"Model({self.name!r})"
