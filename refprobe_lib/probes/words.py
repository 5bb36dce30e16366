"""Probe any property of words, beside floors that have no model, and a control task."""

import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache as remember
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from refprobe_lib import cache, hardware, outcomes
from refprobe_lib.corpora.document import Corpus, Document
from refprobe_lib.corpora.splits import folds
from refprobe_lib.errors import RefprobeError, Unsupported
from refprobe_lib.models.states import States
from refprobe_lib.probes.choice import Choice
from refprobe_lib.probes.logistic import logistic_regression
from refprobe_lib.probes.training import standardiser

MOST_CLASSES = 200

Labels = Mapping[str, Sequence[Any]] | Sequence[Sequence[Any]] | Callable[[Document], Sequence[Any]]
Features = Callable[[list[pd.DataFrame]], list[Any]]  # of the words of train, dev and test


@dataclass(frozen=True, repr=False)
class WordAnswers:
    outcomes: pd.DataFrame  # a row per test word, with its `truth` and the `answer`
    history: pd.DataFrame  # each fold's accuracy on dev


@dataclass(frozen=True, repr=False)
class WordResult(WordAnswers):
    """It stands for the probe, as in `rp.compare(result, result.floors)`."""

    floors: Choice  # which stands for the floor that dev chooses
    control: WordAnswers  # the same probe, where each word form has drawn its label by chance

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return outcomes.outcomes_of([self, self.floors.predictions, self.control])

    @cached_property
    def scores(self) -> pd.DataFrame:
        return outcomes.scores(self.predictions)

    def __repr__(self) -> str:
        return f"WordResult(\n{self.scores[['method', 'layer', 'value', 'low', 'high']].round(3)})"


def probe_words(
    corpus: Corpus,
    states: States,
    labels: Labels,
    layer: int | None = None,
    split: str | None = None,
    task: str = "words",
) -> WordResult:
    """Read each word's label from its state, by standardised logistic regression.

    `labels` holds one for each word, or None where a word is not asked about. It maps a document's id to that
    list, or is a function from the document to it. `task` names the question in the tables.
    """
    layer, split = states.choose_layer(layer, corpus), split or corpus.default_split
    words, classes = _asked(corpus, labels)
    divided = [[words[words["index"].isin(part)] for part in fold] for fold in folds(corpus, split)]
    for name, parts in {"training": [f[0] for f in divided], "dev": [f[1] for f in divided]}.items():
        if not all(map(len, parts)):
            raise Unsupported(f"No word of the {name} documents has a label. Label more documents.")
    if not any(len(test) for _, _, test in divided):
        raise Unsupported('No word of the test documents has a label. Try split="cross_validated".')

    def answers(method: str, features: Features, at: int | None = None, truth: str = "truth") -> WordAnswers:
        def compute(parts: list[pd.DataFrame]) -> dict[str, torch.Tensor]:
            train, dev, test = zip(features(parts), (part[truth].to_numpy() for part in parts), strict=True)
            weights, biases = logistic_regression(train, dev, len(classes))
            said = {"dev": dev[0] @ weights + biases, "test": test[0] @ weights + biases}
            return {name: torch.from_numpy(scores.argmax(1)) for name, scores in said.items()}

        read = states.provenance.get("causal") if at is None else (states.key, at)
        tables, history = [], []
        for fold, (train, dev, test) in enumerate(divided):
            asked = [part[["index", "position", truth]].to_numpy().tolist() for part in (train, dev, test)]
            key = cache.key(cache.code_version(__name__), corpus.digest, method, read, len(classes), asked)
            said = cache.tensors("probes", key, partial(compute, [train, dev, test]))
            history.append((fold, None, (said["dev"].numpy() == dev[truth]).mean()))
            answer, right = said["test"].numpy(), test[truth].to_numpy()
            table = test[["group", "document", "position"]]
            tables.append(table.assign(truth=classes[right], answer=classes[answer], correct=answer == right))
        run = {
            "corpus": corpus.name,
            "model": None if at is None else states.model,
            "layer": at,
            "seed": None,
        }
        table = pd.concat(tables, ignore_index=True).assign(**run, task=task, method=method, split=split)
        return WordAnswers(table, pd.DataFrame(history, columns=["fold", "seed", "dev_accuracy"]))

    neighbours = (-2, -1) if states.provenance.get("causal") else (-2, -1, 1, 2)
    floors = {
        "constant": answers("constant", lambda parts: [np.zeros((len(p), 0), np.float32) for p in parts]),
        "word_form": answers("word_form", partial(_spelling, corpus, ())),
        "word_and_neighbours": answers("word_and_neighbours", partial(_spelling, corpus, neighbours)),
    }
    if 0 in states.layers and layer != 0:
        floors["layer_0"] = answers("layer_0", partial(_standardised, states, 0), 0)
    probe = answers("probe", partial(_standardised, states, layer), layer)
    control = answers("control_task", partial(_standardised, states, layer), layer, "drawn")
    return WordResult(probe.outcomes, probe.history, Choice(corpus, floors), control)


def _asked(corpus: Corpus, labels: Labels) -> tuple[pd.DataFrame, np.ndarray]:
    """A row per labelled word, with its class and its class in the control task. And each class's label."""
    rows = [
        (index, document.group, document.id, position, label)
        for index, (document, own) in enumerate(zip(corpus.documents, _lists(corpus, labels), strict=True))
        for position, label in enumerate(own)
        if not (pd.api.types.is_scalar(label) and pd.isna(label))
    ]
    words = pd.DataFrame(rows, columns=["index", "group", "document", "position", "label"])
    if not all(map(pd.api.types.is_hashable, words["label"])):
        raise RefprobeError("A word's label is a list or the like. Give it one text, number or True/False.")
    words["truth"], classes = pd.factorize(words["label"])
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise RefprobeError(
            f"The labels have {len(classes):,} distinct values, and a probe needs 2 to {MOST_CLASSES}. "
            "Put a quantity into bands, and rare labels together."
        )
    # Each form takes the label of a word drawn by chance, so labels are about as frequent as they were.
    forms = (corpus.documents[index].words[position].lower() for index, _, _, position, _ in rows)
    draws = [zlib.crc32(form.encode(errors="replace")) / 2**32 for form in forms]
    words["drawn"] = np.sort(words["truth"])[(np.array(draws) * len(words)).astype(int)]
    return words, classes.to_numpy()


def _lists(corpus: Corpus, labels: Labels) -> Iterator[Sequence[Any]]:
    documents = corpus.documents
    if isinstance(labels, Sequence) and not isinstance(labels, str) and len(labels) == len(documents):
        labels = {document.id: own for document, own in zip(documents, labels, strict=True)}
    if not callable(labels) and not isinstance(labels, Mapping):
        raise RefprobeError(
            "Give labels as {document id: a label for each word}, or a function of a document."
        )
    for document in documents:
        if isinstance(labels, Mapping) and document.id not in labels:
            raise RefprobeError(f"The labels lack {document.id!r}. Give None for words that are not asked.")
        own: Any = labels[document.id] if isinstance(labels, Mapping) else labels(document)
        own = own.tolist() if hasattr(own, "tolist") else own
        if isinstance(own, str) or not isinstance(own, Sequence) or len(own) != len(document.words):
            raise RefprobeError(
                f"{document.id!r} has {len(document.words)} words, so it needs a list of as many labels. "
                "Give None for words that are not asked."
            )
        yield own


def _standardised(states: States, layer: int, parts: list[pd.DataFrame]) -> list[np.ndarray]:
    width = states.stored(parts[0]["document"].iloc[0], layer).shape[1]
    tables = [hardware.scratch((len(part), width), torch.float32) for part in parts]
    for part, table in zip(parts, tables, strict=True):
        positions = part["position"].to_numpy()
        for document, rows in part.groupby("document").indices.items():
            table[rows] = states.stored(str(document), layer)[positions[rows]].float()
    mean, deviation = standardiser(tables[0].split(8192))
    return [table.sub_(mean).div_(deviation).numpy() for table in tables]


def _spelling(corpus: Corpus, neighbours: Sequence[int], parts: list[pd.DataFrame]) -> list[sparse.csr_array]:
    """A column for each form, beginning, ending and shape that training has, at each offset from the word."""

    @remember
    def marks(word: str) -> list[str]:
        lower, shape = word.lower(), "".join("A" if c.isupper() else "a" if c.isalpha() else c for c in word)
        shape = re.sub(r"(.)\1+", r"\1", re.sub(r"\d", "0", shape))
        return [lower, shape, lower[-2:], word, lower[:3], lower[-1:], lower[-3:]]

    def row(index: int, position: int) -> list[str]:
        words = corpus.documents[index].words
        near = [marks(words[position + o] if 0 <= position + o < len(words) else "") for o in neighbours]
        own = marks(words[position])
        return own + [mark for other in near for mark in (*other[:3], f"{other[0]} {own[0]}")]

    asked = pd.concat(parts)
    table = pd.DataFrame(map(row, asked["index"], asked["position"], strict=True), dtype=object)
    columns = []
    for name in table:
        # Values are numbered as they first occur, so those of training come first.
        codes = pd.factorize(table[name])[0]
        ones = sparse.csr_array((np.ones(len(codes), np.float32), (np.arange(len(codes)), codes)))
        columns.append(ones[:, : codes[: len(parts[0])].max() + 1])
    whole, ends = sparse.hstack(columns, format="csr"), np.cumsum([len(part) for part in parts])
    return [whole[end - len(part) : end] for part, end in zip(parts, ends, strict=True)]
