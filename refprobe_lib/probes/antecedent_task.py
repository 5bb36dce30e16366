"""The antecedent task as arrays, and its windows as rows that are each used once."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import torch
from torch import Tensor

from refprobe_lib.corpora.antecedents import datapoints
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import RefprobeError

WIDEST_WINDOW = 2000


@dataclass(frozen=True)
class Task:
    """An entry per datapoint, in the corpus's order."""

    documents: np.ndarray  # places in the corpus
    positions: np.ndarray
    gold: np.ndarray  # [datapoints, window]. Column 0 is the word just before the pronoun.

    @classmethod
    def of(cls, corpus: Corpus, window: int) -> "Task":
        if not isinstance(window, Integral) or not 1 <= window <= WIDEST_WINDOW:
            raise RefprobeError(f"window is {window!r}. Give a number of words from 1 to {WIDEST_WINDOW}.")
        points = [
            (i, point)
            for i, document in enumerate(corpus.documents)
            for point in datapoints(document, window)
        ]
        if not points:
            raise RefprobeError(
                f"No pronoun in {corpus.name} has an antecedent. Use a corpus with coreference labels."
            )
        gold = np.zeros((len(points), window), dtype=bool)
        for row, (_, point) in zip(gold, points, strict=True):
            row[[point.position - 1 - word for word in point.gold]] = True
        return cls(np.array([i for i, _ in points]), np.array([point.position for _, point in points]), gold)

    @property
    def window(self) -> int:
        return self.gold.shape[1]

    @property
    def digest(self) -> str:
        arrays = self.documents, self.positions, self.gold
        return f"{self.window} {hashlib.sha256(b''.join(array.tobytes() for array in arrays)).hexdigest()}"

    def within(self, documents: list[int]) -> "Task":
        kept = np.isin(self.documents, documents)
        return Task(self.documents[kept], self.positions[kept], self.gold[kept])

    def by_document(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each document that has datapoints, and their positions."""
        documents, starts = np.unique(self.documents, return_index=True)
        return zip(documents.tolist(), np.split(self.positions, starts[1:]), strict=True)

    def is_gold(self, distances: np.ndarray) -> np.ndarray:
        """Whether the word so far before each pronoun is a right answer."""
        inside = (distances >= 1) & (distances <= self.window)
        return inside & self.gold[np.arange(len(distances)), np.where(inside, distances - 1, 0)]


@dataclass(frozen=True)
class Windows:
    """Some pronouns' windows. Neighbouring windows overlap, and a word that they share is listed once."""

    rows: Tensor  # the words needed
    pronouns: Tensor  # [pronouns], into `rows`
    candidates: Tensor  # [pronouns, window], into `rows`, nearest first
    absent: Tensor  # [pronouns, window]: before the document's first word

    @classmethod
    def of(cls, rows: np.ndarray, positions: np.ndarray, window: int, device: torch.device) -> "Windows":
        """`rows` says where each pronoun's state lies, and `positions` how many words come before it."""
        back = np.arange(window + 1)
        needed, places = np.unique(rows[:, None] - np.minimum(back, positions[:, None]), return_inverse=True)
        # Each new shape costs the matrix library a new kernel, so lengths are rounded up.
        needed = np.pad(needed, (0, -len(needed) % (64 if len(needed) < 1024 else 128)), mode="edge")
        arrays = needed, places[:, 0], places[:, 1:], back[1:] > positions[:, None]
        return cls(*(torch.as_tensor(array, device=device) for array in arrays))

    def scores(self, vectors: Tensor) -> Tensor:
        """Each pronoun's dot product with each word of its window, given a vector for each of `rows`."""
        products = (vectors.index_select(0, self.pronouns) @ vectors.T).gather(1, self.candidates)
        return products.float().masked_fill(self.absent, -1e30)
