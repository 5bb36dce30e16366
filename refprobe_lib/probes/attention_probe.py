"""The attention probe's features, and a fitted probe, which can be applied to new text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from refprobe_lib import hardware
from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus, Document
from refprobe_lib.corpora.pronouns import pronoun_words
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.attention_extraction import Heads
from refprobe_lib.models.attention_reading import Question
from refprobe_lib.models.resolve import ModelLike, resolve_model
from refprobe_lib.probes.antecedent_task import Task
from refprobe_lib.probes.attention_fit import NEVER
from refprobe_lib.probes.readers import PronounReader

LEAST_ATTENTION = 1e-4  # added before the logarithm, so that a head's indifference counts for little


def as_features(attention: Tensor) -> Tensor:
    return attention.float().add_(LEAST_ATTENTION).log_().half()


def features_by_document(heads: Heads, corpus: Corpus, task: Task) -> Iterator[Tensor]:
    if task.window >= heads.traits.context:
        raise RefprobeError(
            f"The window is {task.window} words, but {heads.model.name} reads only {heads.traits.context} "
            "subwords at once, and a head cannot attend beyond them. Give a narrower window."
        )
    questions, rows = [], []
    for index, positions in task.by_document():
        # Every pronoun is asked about, so that what the model reads does not depend on the labels.
        document = corpus.documents[index]
        pronouns = np.union1d(positions, list(pronoun_words(document)) or positions)
        pronouns = pronouns[pronouns > 0]
        questions.append(
            Question(document, pronouns, (pronouns[:, None] - 1 - np.arange(task.window)).clip(-1))
        )
        rows.append(np.searchsorted(pronouns, positions))
    for attention, own in zip(heads.read(questions, corpus.name), rows, strict=True):
        yield as_features(attention[own])


def gather_features(heads: Heads, corpus: Corpus, task: Task) -> Tensor:
    features, start = hardware.scratch((*task.gold.shape, len(heads)), torch.float16), 0
    for some in features_by_document(heads, corpus, task):
        features[start : start + len(some)] = some
        start += len(some)
    return features


def attention_features(corpus: Corpus, model: ModelLike, window: int = WINDOW) -> Tensor:
    """[datapoints, window, heads]: the logarithm of the attention that each head pays each word.

    Column 0 is the word just before the pronoun. Heads go layer by layer.
    """
    task = Task.of(corpus, window)
    return gather_features(Heads(model), corpus, task)


def present_words(task: Task) -> Tensor:
    """[datapoints, window]: False before a document's first word."""
    return torch.from_numpy(np.arange(task.window) < task.positions[:, None])


@dataclass(frozen=True, repr=False)
class AttentionProbe(PronounReader):
    heads: Heads
    weights: Tensor  # of the features as they are, not standardised
    best_head: tuple[int, int]  # on dev: its layer and its place there, from 1
    window: int
    texts: list[str]
    method: str = "attention_probe"

    @property
    def labels(self) -> dict[str, Any]:
        return {"method": self.method, "model": self.heads.model.name}

    @property
    def seen(self) -> list[str]:
        return self.texts

    def __repr__(self) -> str:
        return f"AttentionProbe({self.heads.model.name!r}, {self.weights.count_nonzero()} heads)"

    def head(self, layer: int, head: int) -> AttentionProbe:
        """One head as a probe, counted from 1. It points to the word that it attends to most."""
        names = self.heads.names
        if (layer, head) not in names:
            raise RefprobeError(
                f"{self.heads.model.name} has no head {layer}-{head}. "
                f"Its heads run from 1-1 to {names[-1][0]}-{names[-1][1]}."
            )
        weights = torch.tensor([name == (layer, head) for name in names]).float()
        return replace(self, weights=weights, method="attention_head")

    def window_scores(self, corpus: Corpus, task: Task, model: Any = None) -> Tensor:
        if model is not None and (given := resolve_model(model)).revision != self.heads.model.revision:
            raise RefprobeError(
                f"This probe was fitted to {self.heads.model.name}, and {given.name} has other weights. "
                "Leave `model` out, or fit a probe to that one."
            )
        scores = [some.float() @ self.weights for some in features_by_document(self.heads, corpus, task)]
        return torch.cat(scores).where(present_words(task), NEVER)

    def span_scores(
        self, documents: Sequence[Document], pronouns: Sequence[int], spans: Sequence[Sequence[Sequence[int]]]
    ) -> np.ndarray:
        """[documents, spans]: the score of each span of words for one pronoun, at any distance from it.

        A softmax makes them weights. A span that the model cannot see, such as one that follows the pronoun
        in a causal model, has minus infinity.
        """
        questions = [
            Question(document, np.array([pronoun]), np.concatenate(own)[None])
            for document, pronoun, own in zip(documents, pronouns, spans, strict=True)
        ]
        rows = []
        for (attention,), own in zip(self.heads.read(questions, "spans"), spans, strict=True):
            scores = (as_features(attention).float() @ self.weights).where(attention.any(1), -torch.inf)
            rows.append([words.logsumexp(0).item() for words in scores.split([*map(len, own)])])
        return np.array(rows)
