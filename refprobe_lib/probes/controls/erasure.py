"""Take a concept out of the states with LEACE (Belrose et al. 2023), and check that it is gone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor
lazy from sklearn.covariance import ledoit_wolf

from refprobe_lib import cache
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.pronouns import pronoun_words
from refprobe_lib.corpora.splits import Fold, folds
from refprobe_lib.errors import check_choice
from refprobe_lib.models.states import States
from refprobe_lib.probes.training import standardiser

CONCEPTS = ("gender", "number", "person", "form", "position")
POSITION_BIN = 32  # words. All words past the last bin share it.
POSITION_BINS = 32
OTHER_WORDS = 20_000  # about this many words that are no pronoun show the eraser the states' shape
FEWEST_OF_A_CLASS = 10


def leace(centred: Tensor, labels: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    """`left` and `right`, where `x - left @ right @ x` is the nearest state that covaries with no label."""
    centred = centred.double()
    # Shrunk, since a small corpus has hardly more words than a state has dimensions.
    covariance, _ = ledoit_wolf(centred.numpy(), assume_centered=True)
    variances, axes = torch.linalg.eigh(torch.from_numpy(covariance))
    deviations = variances.clamp(min=1e-12).sqrt()
    whitened = (axes / deviations).T @ (centred.T @ labels)
    directions = torch.linalg.svd(whitened, full_matrices=False).U[:, :rank]
    return (axes * deviations) @ directions, ((axes / deviations) @ directions).T


class Concepts:
    """A sample of a corpus's words, with each concept's class. Only pronouns have any but position."""

    def __init__(self, corpus: Corpus, states: States, layer: int | None = None) -> None:
        self.corpus, self.states, self.layer = corpus, states, int(states.choose_layer(layer, corpus))
        self._key = cache.key(cache.code_version(__name__), corpus.digest, corpus.default_split, self.layer)
        parts = {
            i: part for part, members in zip(Fold._fields, folds(corpus)[0], strict=True) for i in members
        }
        step = (
            1
            + sum(len(d.words) for i, d in enumerate(corpus.documents) if parts.get(i) == "train")
            // OTHER_WORDS
        )
        rows = []
        for index, document in enumerate(corpus.documents):
            marked = pronoun_words(document)
            for i in sorted({*marked, *range(index % step, len(document.words), step)}):
                form, person, gender, number = marked.get(i, (None,) * 4)
                position = min(i // POSITION_BIN, POSITION_BINS - 1)
                rows.append(
                    (document.id, document.group, parts.get(index), i, gender, number, person, form, position)
                )
        self.words = pd.DataFrame(rows, columns=["document", "group", "part", "word", *CONCEPTS])

    def _sample(self, states: States, words: pd.DataFrame) -> Tensor:
        groups = words.groupby("document", sort=False)["word"]
        return torch.cat(
            [states.stored(name, self.layer)[places.tolist()].double() for name, places in groups]
        )

    @cached_property
    def _train(self) -> pd.DataFrame:
        return self.words[self.words["part"] == "train"]

    def _labels(self, concepts: Sequence[str]) -> Tensor:
        """A column per class, centred among the words that have the concept, and 0 for the rest.

        So erasing gender leaves alone whether a word is a pronoun.
        """
        columns = []
        for concept in concepts:
            check_choice("concept", concept, CONCEPTS)
            classes = pd.get_dummies(self._train[concept], dtype=float)[self._train[concept].notna()]
            columns.append((classes - classes.mean()).reindex(self._train.index, fill_value=0.0))
        return torch.tensor(pd.concat(columns, axis=1).to_numpy())

    def directions(self, concepts: Sequence[str]) -> int:
        """How many directions erasing these concepts takes out."""
        labels = self._labels(concepts)
        return int(torch.linalg.matrix_rank(labels.T @ labels, hermitian=True, rtol=1e-10))

    def erased(self, concepts: Sequence[str], random: bool = False) -> States:
        """Standardised states, less the concepts. `random` takes out as many directions that mean nothing."""

        def fit() -> dict[str, Tensor]:
            sample, labels = self._sample(self.states, self._train), self._labels(concepts)
            if random:
                noise = np.random.default_rng(0).normal(size=(len(labels), self.directions(concepts)))
                labels = torch.from_numpy(noise)
            mean, deviation = standardiser([sample])
            left, right = leace((sample - mean) / deviation, labels, self.directions(concepts))
            parts = {"mean": mean, "deviation": deviation, "left": left, "right": right}
            return {name: part.float() for name, part in parts.items()}

        key = cache.key(self._key, self.states.key, list(concepts), random)
        eraser = cache.tensors("probes", key, fit)

        def stored(document: str, layer: int) -> Tensor:
            standardised = (self.states.stored(document, layer) - eraser["mean"]) / eraser["deviation"]
            return standardised.addmm_(standardised @ eraser["right"].T, eraser["left"].T, alpha=-1)

        return replace(self.states, layers=[self.layer], key=key, stored=stored, source=None)

    def readability(self, states: States, concept: str, fit_on: str = "train") -> pd.DataFrame:
        """A linear classifier's outcomes for `concept` on the test words, with what `chance` gives.

        It is fitted on the part `fit_on` by ridge regression, with the classes weighted alike. There are no
        rows unless two classes are common enough in all three parts.
        """
        check_choice("concept", concept, CONCEPTS)
        known = self.words[self.words[concept].notna()]
        counts = pd.crosstab(known[concept], known["part"]).reindex(columns=Fold._fields, fill_value=0)
        classes = counts.index[counts.min(axis=1) >= FEWEST_OF_A_CLASS]
        known = known[known[concept].isin(classes) & (len(classes) > 1)]
        seen, test = (known[known["part"] == part] for part in (fit_on, "test"))

        def classify() -> dict[str, Tensor]:
            inputs, tested = self._sample(states, seen), self._sample(states, test)
            targets = torch.eye(len(classes), dtype=torch.float64)[classes.get_indexer(seen[concept])]
            weights = (targets / targets.sum(0)).sum(1, keepdim=True) / len(classes)
            mean, deviation = (weights * inputs).sum(0), standardiser([inputs])[1]
            inputs, tested = (inputs - mean) / deviation, (tested - mean) / deviation
            weighted = (weights * inputs).T
            scores = tested @ torch.linalg.solve(
                weighted @ inputs + 0.1 * torch.eye(len(mean)), weighted @ targets
            )
            # A whisper of noise breaks the ties that would otherwise be settled by rounding errors.
            noise = torch.from_numpy(np.random.default_rng(0).normal(scale=1e-4, size=scores.shape))
            return {"guesses": (scores + noise).argmax(1)}

        key = cache.key(self._key, states.key, concept, fit_on)
        guesses = cache.tensors("probes", key, classify)["guesses"].numpy() if len(test) else 0
        labels = {
            "corpus": self.corpus.name,
            "model": self.states.model,
            "layer": self.layer,
            "task": "concept",
        }
        labels |= {"split": self.corpus.default_split, "subset": concept, "metric": "balanced_accuracy"}
        answers = {
            "answer": guesses,
            "truth": classes.get_indexer(test[concept]),
            "chance": 1 / max(len(classes), 1),
        }
        return test[["document", "group"]].assign(
            position=test["word"], method="classifier", **labels, **answers
        )
