"""Word states from a network that carries its memory through a whole document."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache as remember
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from refprobe_lib import cache
from refprobe_lib.corpora.document import Document
from refprobe_lib.models.alignment import unescape
from refprobe_lib.models.memory.vocabulary import Vocabulary
from refprobe_lib.models.passes import pad
from refprobe_lib.models.reader import Model, Piece, Pooling
from refprobe_lib.models.transformer import pool

SEGMENT = 128
DOCUMENTS_AT_ONCE = 8


class _Text(NamedTuple):
    """A document's tokens, and the first and last of them for each word."""

    document: int
    tokens: list[int]
    first: np.ndarray
    last: np.ndarray


def as_model(
    name: str, revision: str, load: Callable[[], tuple[nn.Module, Vocabulary]], *modules: str
) -> Model:
    """`modules` are those that determine what `load` gives."""
    code = cache.code_version(__name__, *modules)
    return Model(name, revision, code, lambda dtype, device: WordReader(*load(), dtype, device))


class WordReader:
    causal = True

    def __init__(
        self, network: Any, vocabulary: Vocabulary, dtype: torch.dtype, device: torch.device
    ) -> None:
        self.network = network.to(device, dtype).eval().requires_grad_(False)
        self.vocabulary, self.device = vocabulary, device
        states, _ = self.network(torch.zeros(1, 1, dtype=torch.long, device=device), None)
        self.widths = [layer.shape[-1] for layer in states]

    def read(self, documents: Sequence[Document], layers: Sequence[int], pooling: Pooling) -> Iterator[Piece]:
        texts = sorted(self._texts(documents), key=lambda text: len(text.tokens))
        while texts:
            # Only documents of like length share a batch, since the short ones are padded to the end.
            batch = [
                text for text in texts[-DOCUMENTS_AT_ONCE:] if 2 * len(text.tokens) > len(texts[-1].tokens)
            ]
            del texts[-len(batch) :]
            yield from self._read_batch(batch, layers, pooling)

    def _texts(self, documents: Sequence[Document]) -> Iterator[_Text]:
        encode = remember(self.vocabulary.encode)
        start = self.vocabulary.lookup(self.vocabulary.start)
        unknown = self.vocabulary.lookup([self.vocabulary.unknown])
        for index, document in enumerate(documents):
            spelt = [unescape(word) for word in document.words_as_written]
            if self.vocabulary.spelling:
                spelt = self.vocabulary.spelling(spelt, document.space_after)
            # A word that is written inside the one before it, as "el" in "del", shares its last token.
            if words := [encode(word) or unknown if word or not i else [] for i, word in enumerate(spelt)]:
                counts = np.array([len(word) for word in words])
                ends = len(start) + np.cumsum(counts)
                yield _Text(index, [*start, *chain.from_iterable(words)], ends - counts.clip(min=1), ends - 1)

    def _read_batch(self, texts: list[_Text], layers: Sequence[int], pooling: Pooling) -> Iterator[Piece]:
        tokens = pad([text.tokens for text in texts], 0).to(self.device)
        # A word may begin in one segment and end in a later one, so the states of its start are kept.
        kept, origin, memory = [], 0, None
        for start in range(0, tokens.shape[1], SEGMENT):
            end = start + SEGMENT
            states, memory = self.network(tokens[:, start:end], memory)
            width = max(states[layer].shape[-1] for layer in layers)
            kept.append(torch.stack([_widened(states[layer], width) for layer in layers], dim=1))
            held, needed = torch.cat(kept, dim=2), end
            for text, rows in zip(texts, held, strict=True):
                words = slice(*np.searchsorted(text.last, [start, end]))
                if words.stop > words.start:
                    first, last = text.first[words] - origin, text.last[words] - origin
                    pooled = torch.stack([pool(layer, first, last, pooling) for layer in rows])
                    yield Piece(text.document, int(words.start), pooled.cpu())
                needed = int(text.first[words.stop : words.stop + 1].min(initial=needed))
            kept, origin = [held[:, :, needed - origin :]], needed


def _widened(states: torch.Tensor, width: int) -> torch.Tensor:
    return nn.functional.pad(states, (0, width - states.shape[-1]))
