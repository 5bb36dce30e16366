"""What any trained pronoun probe can do: point in a passage, and be scored on another corpus."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from refprobe_lib.corpora.antecedents import datapoints
from refprobe_lib.corpora.document import Corpus, Document
from refprobe_lib.corpora.fingerprints import Seen, fingerprint
from refprobe_lib.corpora.passages import passage
from refprobe_lib.corpora.pronouns import pronoun_words
from refprobe_lib.errors import RefprobeError
from refprobe_lib.probes.antecedent_outcomes import (
    AntecedentResult,
    history_table,
    pointing_outcomes,
    rule_outcomes,
)
from refprobe_lib.probes.antecedent_task import Task, distances_of

APPLIED = ["document", "position", "pronoun", "candidate", "word", "weight", "predicted", "gold"]


def texts_of(corpus: Corpus, *tasks: Task) -> list[str]:
    """What a probe keeps of the documents that shaped it, so that it is never scored on them."""
    return [fingerprint(corpus.documents[i]) for task in tasks for i in np.unique(task.documents)]


class PronounReader(ABC):
    window: int

    @property
    @abstractmethod
    def labels(self) -> Mapping[str, Any]:
        """The `method` of its outcomes and, where it has them, their `model`, `layer` and `seed`."""

    @property
    @abstractmethod
    def seen(self) -> Iterable[str]:
        """`texts_of` its training and dev documents."""

    @abstractmethod
    def window_scores(self, corpus: Corpus, task: Task, model: Any = None) -> Tensor:
        """[datapoints, window], nearest word first. A softmax makes them weights."""

    def apply(
        self, text: str | Document | Corpus | Iterable[str | Document], model: Any = None
    ) -> pd.DataFrame:
        """The weight on each word before each pronoun: a row per pronoun and word.

        `text` is a Document, plain text, a passage such as "[Mira|a] lost [her|a] hat", a list of those or a
        Corpus. `model` is needed only by a saved probe of a local model, since no path is saved.
        """
        corpus = text if isinstance(text, Corpus) else Corpus("passages", _documents(text))
        places = [(i, place) for i, d in enumerate(corpus.documents) for place in pronoun_words(d) if place]
        if not places:
            return pd.DataFrame(columns=APPLIED).astype({"predicted": bool, "gold": bool})
        documents, positions = np.transpose(places)
        task = Task(documents, positions, np.zeros((len(places), self.window), dtype=bool))
        gold = {
            (i, point.position): point.gold
            for i, document in enumerate(corpus.documents)
            for point in datapoints(document, self.window)
        }
        rows = []
        for place, weights in zip(
            places, self.window_scores(corpus, task, model).softmax(1).numpy(), strict=True
        ):
            document, position = corpus.documents[place[0]], place[1]
            pronoun, choice = (
                (document.id, position, document.words[position]),
                position - 1 - weights.argmax(),
            )
            rows += [
                (
                    *pronoun,
                    i,
                    document.words[i],
                    float(weights[position - 1 - i]),
                    i == choice,
                    i in gold.get(place, ()),
                )
                for i in range(max(0, position - self.window), position)
            ]
        return pd.DataFrame(rows, columns=APPLIED)

    def evaluate(self, corpus: Corpus, model: Any = None) -> AntecedentResult:
        """Test on every document of `corpus` that had no part in training, beside the rules."""
        if not isinstance(corpus, Corpus):
            raise RefprobeError(
                "evaluate takes a corpus. Give it rp.load_corpus(...), or use apply on a text."
            )
        seen = Seen(self.seen)
        known = {document.group for document in corpus.documents if document in seen}
        if not (unseen := [document for document in corpus.documents if document.group not in known]):
            raise RefprobeError(
                f"This probe was trained on every document of {corpus.name}. Give other ones."
            )
        if known:
            left_out = len(corpus.documents) - len(unseen)
            print(f"Left out {left_out} documents of {corpus.name} that shaped this probe.", file=sys.stderr)
            corpus = replace(corpus, documents=unseen)
        task = Task.of(corpus, self.window)
        distances = distances_of(self.window_scores(corpus, task, model))
        tables = (
            rule_outcomes(corpus, "transfer", task),
            pointing_outcomes(corpus, "transfer", task, distances, **self.labels),
        )
        return AntecedentResult(
            self.labels["method"], pd.concat(tables, ignore_index=True), history_table([]), {(0, 0): self}
        )


def _documents(text: Any) -> list[Document]:
    if isinstance(text, str | Document) or not isinstance(text, Iterable):
        return [text if isinstance(text, Document) else passage(text)]
    return [
        one if isinstance(one, Document) else passage(one, f"passage {i}") for i, one in enumerate(text, 1)
    ]
