"""States on disk: a file for each layer of each run of documents, so that a killed extraction resumes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from refprobe_lib import cache, hardware
from refprobe_lib.corpora.document import Document
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.reader import Piece

SHARD_WORDS = 8192

Read = Callable[[Sequence[Document], Sequence[int]], Iterable[Piece]]


def group(documents: Iterable[Document]) -> Iterator[list[Document]]:
    run, words = [], 0
    for document in documents:
        run.append(document)
        words += len(document.words)
        if words >= SHARD_WORDS:
            yield run
            run, words = [], 0
    if run:
        yield run


class Shard:
    def __init__(
        self, documents: list[Document], settings: str, widths: list[int], dtype: torch.dtype, read: Read
    ) -> None:
        self.documents, self._widths, self._dtype, self._read = documents, widths, dtype, read
        self._starts = [0, *accumulate(len(document.words) for document in documents)]
        self.words = self._starts[-1]
        self.key = cache.key(settings, [(d.words, d.space_after, d.written) for d in documents])
        self._stem = cache.folder("states") / self.key[:2] / self.key
        self._open: dict[int, Tensor] = {}

    def missing(self, layers: Sequence[int]) -> list[int]:
        """The layers whose file is absent or cut short. Other damage shows when a file is first read."""
        return [layer for layer in layers if not _is_whole(self._path(layer))]

    def fill(self, layers: Sequence[int], advance: Callable[[int], object] = lambda words: None) -> None:
        with cache.locked(self._stem):
            if not (layers := self.missing(layers)):  # another process was quicker
                advance(self.words)
                return
            for left_by_a_kill in self._stem.parent.glob(f".{self.key}*.partial"):
                left_by_a_kill.unlink()
            width = max(self._widths[layer] for layer in layers)
            states = hardware.scratch((len(layers), self.words, width), self._dtype)
            for piece in self._read(self.documents, layers):
                start, words = self._starts[piece.document] + piece.first_word, piece.states.shape[1]
                states[:, start : start + words] = piece.states
                advance(words)
            for layer, rows in zip(layers, states, strict=True):
                if not rows.sum().isfinite():
                    raise RefprobeError(
                        f"The model gave states that are not finite in layer {layer}. Check its weights."
                    )
                cache.write_tensors(self._path(layer), {"states": rows[:, : self._widths[layer]]})

    def states(self, index: int, layer: int) -> Tensor:
        if layer not in self._open:
            if (found := cache.read_tensors(self._path(layer))) is None:
                self._path(layer).unlink(missing_ok=True)
                self.fill([layer])
                found = cache.read_tensors(self._path(layer))
            if found is None:
                raise RefprobeError(
                    f"{self._path(layer)} was damaged as soon as it was written. Check that disk."
                )
            self._open[layer] = found["states"]
        return self._open[layer][self._starts[index] : self._starts[index + 1]]

    def _path(self, layer: int) -> Path:
        return self._stem.with_name(f"{self.key}-{layer}.safetensors")


def _is_whole(path: Path) -> bool:
    try:
        with safe_open(path, "pt"):
            return True
    except OSError, SafetensorError:
        return False
