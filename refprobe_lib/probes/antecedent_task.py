"""The antecedent task as arrays, and its windows as rows that are each used once."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.splits import Fold, folds
from refprobe_lib.errors import Unsupported
from refprobe_lib.probes.antecedent_cases import describe_datapoints


@dataclass(frozen=True)
class Task:
    """An entry per datapoint, in the corpus's order."""

    documents: np.ndarray  # places in the corpus
    positions: np.ndarray
    gold: np.ndarray  # [datapoints, window]. Column 0 is the word just before the pronoun.

    @classmethod
    def of(cls, corpus: Corpus, window: int) -> Task:
        points = describe_datapoints(corpus, window)
        gold = np.zeros((len(points), window), dtype=bool)
        distances = points["gold_distances"].explode()
        gold[distances.index, distances.to_numpy(int) - 1] = True
        places = pd.Index([document.id for document in corpus.documents]).get_indexer(points["document"])
        return cls(places, points["position"].to_numpy(copy=True), gold)

    @property
    def window(self) -> int:
        return self.gold.shape[1]

    @property
    def digest(self) -> str:
        arrays = self.documents, self.positions, self.gold
        return f"{self.window} {hashlib.sha256(b''.join(array.tobytes() for array in arrays)).hexdigest()}"

    def within(self, documents: list[int]) -> Task:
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

    def accuracy(self, scores: Tensor) -> float:
        """Of the arg max of `scores` [datapoints, window]."""
        return float(self.is_gold(distances_of(scores)).mean())

    def places_in(self, whole: Task) -> np.ndarray:
        """Where these datapoints stand among those of the task that they were taken from."""
        return np.flatnonzero(np.isin(whole.documents, self.documents))


def distances_of(scores: Tensor) -> np.ndarray:
    """How far back the best word of each window lies."""
    return scores.argmax(1).cpu().numpy() + 1


def split_task(task: Task, corpus: Corpus, split: str | None) -> list[list[Task]]:
    """The train, dev and test parts of each fold."""
    parts = [[task.within(documents) for documents in fold] for fold in folds(corpus, split)]
    for fold in parts:
        for name, part in zip(Fold._fields, fold, strict=True):
            if not len(part.positions):
                raise Unsupported(
                    f"The {name} part of {corpus.name} has no pronoun with an antecedent. Add documents."
                )
    return parts


def check_corpus(corpus: Corpus, split: str | None = None, window: int = WINDOW) -> None:
    """Raise now what a pronoun probe would raise after the model had read the corpus."""
    split_task(Task.of(corpus, window), corpus, split)


@dataclass(frozen=True)
class Windows:
    """Some pronouns' windows. Neighbouring windows overlap, and a word that they share is listed once."""

    rows: Tensor  # the words needed
    pronouns: Tensor  # [pronouns], into `rows`
    candidates: Tensor  # [pronouns, window], into `rows`, nearest first
    absent: Tensor  # [pronouns, window]: before the document's first word

    @classmethod
    def of(cls, rows: np.ndarray, positions: np.ndarray, window: int, device: torch.device) -> Windows:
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
