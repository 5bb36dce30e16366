"""The strongest floor for pronouns: a small network over cues in the text, with no language model."""

import hashlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache as remember
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor, nn

from refprobe_lib import cache
from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import RefprobeError
from refprobe_lib.probes.antecedent_outcomes import (
    AntecedentResult,
    Pointed,
    history_table,
    pointing_outcomes,
    rule_outcomes,
)
from refprobe_lib.probes.antecedent_task import Task, distances_of, split_task
from refprobe_lib.probes.pointer import any_gold_loss
from refprobe_lib.probes.readers import PronounReader, texts_of
from refprobe_lib.probes.seeds import choose_seeds
from refprobe_lib.probes.text_features import Text
from refprobe_lib.probes.training import Schedule, fit, in_batches, seeded, standardiser
from refprobe_lib.progress import progress

SCHEDULE = Schedule(learning_rate=4e-3, epochs=30, patience=4)
BATCH = 64
FEWEST_STEPS = 48  # in an epoch. With fewer, a small corpus's floor would stop before it had begun to learn.
WIDTH = 48
COMMON = 0.2  # a value must be in this share of the training documents, or the floor learns them by heart
PAIR_VALUES = 64
AT_ONCE = 2048


class Cues:
    """A task's cues, as rows of one table of embeddings."""

    def __init__(self, text: Text, task: Task, known: dict[str, np.ndarray], added: Tensor | None) -> None:
        self.task, self.added, self.size = task, added, 0

        def rows(cues: dict[str, np.ndarray], places: np.ndarray) -> np.ndarray:
            columns = [np.empty((len(places), 0), np.int32)]
            for name in filter(known.__contains__, cues):
                # An unknown value comes as -1, and so takes its cue's first row.
                columns.append(self.size + 1 + pd.Index(known[name]).get_indexer(cues[name][places])[:, None])
                self.size += len(known[name]) + 1
            return np.hstack(columns, dtype=np.int32)

        places = text.places(task)
        needed, self.windows = np.unique(places[:, 1:], return_inverse=True)
        self.words, self.pronouns = rows(text.of_words, needed), rows(text.of_pronouns, places[:, 0])
        chunks = in_batches(np.arange(len(places)), AT_ONCE)
        pairs = (text.of_pairs(Task(task.documents[c], task.positions[c], task.gold[c])) for c in chunks)
        self.pairs = np.concatenate([np.stack([own[n] for n in own if n in known], -1) for own in pairs])
        self.offsets = self.size + PAIR_VALUES * np.arange(self.pairs.shape[-1], dtype=np.int32)
        self.size += PAIR_VALUES * len(self.offsets)

    def bags(self, chosen: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Which embeddings each word of each window sums, and which each pronoun does."""
        words = np.concatenate([self.words[self.windows[chosen]], self.pairs[chosen] + self.offsets], -1)
        return self._bag(words.reshape(-1, words.shape[-1])), self._bag(self.pronouns[chosen])

    def _bag(self, rows: np.ndarray) -> sparse.csr_array:
        ends = np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1]
        return sparse.csr_array((np.ones(rows.size, np.float32), rows.ravel(), ends), (len(rows), self.size))


class _Summed(torch.autograd.Function):
    """`embedding_bag`, whose own way back sorts all the rows and takes most of a step."""

    @staticmethod
    def forward(kept: Any, table: Tensor, bags: sparse.csr_array) -> Tensor:
        kept.bags = bags
        return torch.from_numpy(bags @ table.detach().numpy())

    @staticmethod
    def backward(kept: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return torch.from_numpy(kept.bags.T @ gradients[0].numpy()), None


def _scores(weights: Any, cues: Cues, chosen: np.ndarray) -> Tensor:
    """Summed embeddings, a ReLU and a linear score. Added features get one weight each."""
    words, pronouns = (_Summed.apply(weights["table"], bags) for bags in cues.bags(chosen))
    scores = (words.view(len(chosen), -1, WIDTH) + pronouns[:, None]).relu_() @ weights["output"]
    if cues.added is not None:
        scores = scores + cues.added[chosen].float() @ (weights["added"] / weights["deviation"])
    absent = np.arange(1, cues.task.window + 1) > cues.task.positions[chosen, None]
    return scores.masked_fill(torch.from_numpy(absent), -1e30)


@torch.no_grad()
def _all_scores(weights: Any, cues: Cues) -> Tensor:
    return torch.cat([_scores(weights, cues, some) for some in in_batches(np.arange(len(cues.pairs)), BATCH)])


def _known(text: Text, train: Task, names: Collection[str] | None) -> dict[str, np.ndarray]:
    """The values of each cue that get an embedding of their own."""
    places, first = np.unique(text.places(train), return_index=True)
    documents = train.documents[first // (train.window + 1)]
    least, known = min(max(2, COMMON * len(set(documents))), len(set(documents))), {}
    for name, values in (text.of_words | text.of_pronouns).items():
        found, counts = np.unique(
            np.unique(values[places].astype(np.int64) << 24 | documents) >> 24, return_counts=True
        )
        known[name] = found[counts >= least]
    known |= dict.fromkeys(text.of_pairs(train.within([train.documents[0]])), np.arange(PAIR_VALUES))
    if unknown := set(names or ()) - known.keys():
        raise RefprobeError(f"There is no cue {unknown.pop()!r}. Choose among: {', '.join(known)}.")
    return {name: values for name, values in known.items() if names is None or name in names}


def _train(known: dict[str, np.ndarray], train: Cues, dev: Cues, test: Cues, seed: int) -> dict[str, Tensor]:
    with seeded(seed):
        start = {"table": 0.03 * torch.randn(train.size, WIDTH), "output": torch.randn(WIDTH) / WIDTH**0.5}
    weights = nn.ParameterDict(start)
    if train.added is not None:
        weights["added"] = torch.zeros(train.added.shape[-1])
        deviation = standardiser(some.flatten(0, 1) for some in train.added.split(BATCH))[1]
        weights["deviation"] = nn.Parameter(deviation, requires_grad=False)
    gold = torch.from_numpy(train.task.gold)
    size = int(np.clip(len(gold) // FEWEST_STEPS, 1, BATCH))
    history = fit(
        weights,
        lambda random: in_batches(random.permutation(len(gold)), size),
        lambda chosen: any_gold_loss(_scores(weights, train, chosen), gold[chosen]),
        lambda: dev.task.accuracy(_all_scores(weights, dev)),
        SCHEDULE,
        seed,
    )
    found = {
        "history": torch.tensor(history),
        "on_dev": _all_scores(weights, dev),
        "on_test": _all_scores(weights, test),
    }
    return {**weights.state_dict(), **found, **{f"known {n}": torch.tensor(v) for n, v in known.items()}}


_texts: dict[str, Text] = {}


def _text(corpus: Corpus) -> Text:
    if corpus.digest not in _texts:
        _texts.clear()
        _texts[corpus.digest] = Text.of(corpus)
    return _texts[corpus.digest]


@dataclass(frozen=True, repr=False)
class TextProbe(PronounReader):
    weights: dict[str, Tensor]
    window: int
    method: str
    seed: int
    texts: list[str]

    @property
    def labels(self) -> dict[str, Any]:
        return {"method": self.method, "seed": self.seed}

    @property
    def seen(self) -> list[str]:
        return self.texts

    def window_scores(self, corpus: Corpus, task: Task, model: Any = None) -> Tensor:
        known = {
            name[6:]: values.numpy() for name, values in self.weights.items() if name.startswith("known ")
        }
        return _all_scores(self.weights, Cues(_text(corpus), task, known, None))


def probe_text(
    corpus: Corpus,
    split: str | None = None,
    window: int = WINDOW,
    seeds: int | Iterable[int] = 3,
    added: Tensor | None = None,
    cues: Collection[str] | None = None,
    method: str = "text_features",
    model: str | None = None,
) -> AntecedentResult:
    """The antecedent task from the text alone, or from some `cues` of it.

    `added` holds a `model`'s features [datapoints, window, features] for `Task.of(corpus, window)`. The gain
    from them is the conditional measure of Hewitt et al. (2021). That result holds no probe.
    """
    split, chosen, task = split or corpus.default_split, choose_seeds(seeds), Task.of(corpus, window)
    parts = split_task(task, corpus, split)
    features = (
        None
        if added is None
        else hashlib.sha256(added.contiguous().view(torch.uint8).numpy().data).hexdigest()
    )
    settings = cache.key(cache.code_version(__name__), corpus.digest, cues and sorted(cues), features)

    def prepare(fold: list[Task]) -> tuple[Any, ...]:
        known = _known(_text(corpus), fold[0], cues)
        own = (None if added is None else added[part.places_in(task)] for part in fold)
        return known, *(Cues(_text(corpus), part, known, more) for part, more in zip(fold, own, strict=True))

    def run(prepared: Callable[[], tuple[Any, ...]], seed: int) -> dict[str, Tensor]:
        known, train, dev, test = prepared()
        return _train(known, train, dev, test, seed)

    tested = task.within([i for _, _, test in parts for i in test.documents])
    tables, histories, probes = [rule_outcomes(corpus, split, tested)], [], {}
    pointed = {}
    with progress(f"Training {method}", len(parts) * len(chosen), "probes") as bar:
        for number, fold in enumerate(parts):
            prepared, texts = remember(partial(prepare, fold)), texts_of(corpus, *fold[:2])
            for seed in chosen:
                key = cache.key(settings, [part.digest for part in fold], seed)
                found = cache.tensors("probes", key, partial(run, prepared, seed))
                tables.append(
                    pointing_outcomes(
                        corpus, split, fold[2], distances_of(found["on_test"]), method, model, seed=seed
                    )
                )
                pointed[number, seed] = Pointed(fold[1], fold[2], found["on_dev"], found["on_test"])
                histories.append((number, seed, found["history"].tolist()))
                if added is None:
                    probes[number, seed] = TextProbe(found, int(window), method, seed, texts)
                bar.update()
    return AntecedentResult(
        method, pd.concat(tables, ignore_index=True), history_table(histories), probes, pointed=pointed
    )
