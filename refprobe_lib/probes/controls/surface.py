"""Probes that are given no model: only which word each word is, and how far apart words lie."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from refprobe_lib import cache
from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.pronouns import pronouns
from refprobe_lib.models.states import States
from refprobe_lib.probes.antecedent_task import Task
from refprobe_lib.probes.antecedents import AntecedentResult, predictions_table, split_task
from refprobe_lib.probes.seeds import choose_seeds
from refprobe_lib.probes.training import Schedule, fit, seeded

METHOD = "word_and_distance"
SCHEDULE = Schedule(learning_rate=5e-3, epochs=30, patience=3)
BATCH = 64
WIDTH = 48
RARE = 3  # a form seen less often in training is known only as capitalised or not


class SurfacePointer(nn.Module):
    """Scores a word by a hidden layer over its form, the pronoun's, their distance and their being alike."""

    def __init__(self, forms: int, window: int) -> None:
        super().__init__()
        self.word, self.pronoun = nn.Embedding(forms, WIDTH), nn.Embedding(forms, WIDTH)
        self.distance = nn.Parameter(torch.zeros(window, WIDTH))
        self.slope, self.alike, self.capital = (nn.Parameter(torch.zeros(WIDTH)) for _ in range(3))
        self.output = nn.Linear(WIDTH, 1)
        for table in (self.word, self.pronoun):
            nn.init.normal_(table.weight, std=0.1)

    def forward(self, forms: Tensor, capitals: Tensor, absent: Tensor) -> Tensor:
        """Column 0 of `forms` and `capitals` is the pronoun, and the rest its window, nearest first."""
        pronoun, words = forms[:, :1], forms[:, 1:]
        # The slope carries what neighbouring distances share, so that the table need not learn each alone.
        distance = 0.1 * self.distance + torch.arange(1, len(self.distance) + 1).log()[:, None] * self.slope
        marks = torch.stack([words == pronoun, capitals[:, 1:]], -1).float() @ torch.stack(
            [self.alike, self.capital]
        )
        hidden = self.word(words) + self.pronoun(pronoun) + distance + marks
        return self.output(hidden.relu()).squeeze(-1).masked_fill(absent, -1e30)


def _train(corpus: Corpus, parts: list[Task], seed: int) -> dict[str, Tensor]:
    train, dev, test = parts
    counts = Counter(word.lower() for i, _ in train.by_document() for word in corpus.documents[i].words)
    known = {form: i for i, form in enumerate((form for form in counts if counts[form] >= RARE), 1)}
    words = [word for document in corpus.documents for word in document.words]
    forms = torch.tensor([known.get(word.lower(), 0) for word in words])
    capitals = torch.tensor([word[:1].isupper() for word in words])
    starts = np.cumsum([0, *(len(document.words) for document in corpus.documents)])
    with seeded(seed):
        pointer = SurfacePointer(len(known) + 1, train.window)

    def scores(task: Task, chosen: np.ndarray) -> Tensor:
        places = task.positions[chosen, None] - np.arange(task.window + 1)
        rows = torch.from_numpy(starts[task.documents[chosen], None] + places.clip(min=0))
        return pointer(forms[rows], capitals[rows], torch.from_numpy(places[:, 1:] < 0))

    def batches(order: np.ndarray) -> list[np.ndarray]:
        return np.split(order, np.arange(BATCH, len(order), BATCH))

    def loss(chosen: np.ndarray) -> Tensor:
        gold = torch.from_numpy(train.gold[chosen]).float()
        return nn.functional.cross_entropy(scores(train, chosen), gold / gold.sum(1, keepdim=True))

    @torch.no_grad()
    def point(task: Task) -> Tensor:
        return torch.cat(
            [scores(task, chosen).argmax(1) + 1 for chosen in batches(np.arange(len(task.gold)))]
        )

    history = fit(
        pointer,
        lambda random: batches(random.permutation(len(train.gold))),
        loss,
        lambda: float(dev.is_gold(point(dev).numpy()).mean()),
        SCHEDULE,
        seed,
    )
    return {"history": torch.tensor(history), "distances": point(test)}


def probe_surface(
    corpus: Corpus, split: str | None = None, window: int = WINDOW, seeds: int | Iterable[int] = 3
) -> AntecedentResult:
    """The antecedent task from word identity and distance alone. The result holds no probe to save."""
    split = split or corpus.default_split
    code = cache.code_version("probes.controls.surface", "probes.training")
    tables, histories = [], []
    for fold, parts in enumerate(split_task(Task.of(corpus, window), corpus, split)):
        for seed in choose_seeds(seeds):
            key = cache.key(code, corpus.digest, [part.digest for part in parts], seed)
            run = cache.tensors("probes", key, partial(_train, corpus, parts, seed))
            tables.append(
                predictions_table(corpus, split, parts[2], run["distances"].numpy(), METHOD, seed=seed)
            )
            histories += [(fold, seed, *epoch) for epoch in enumerate(run["history"].tolist(), 1)]
    history = pd.DataFrame(histories, columns=["fold", "seed", "epoch", "dev_accuracy"])
    return AntecedentResult(pd.concat(tables, ignore_index=True), history, {})


def surface_states(corpus: Corpus) -> States:
    """States for the entity probe: a pronoun's form, and waves that give its place in the document."""
    listed = sorted(
        {pronoun.form for document in corpus.documents for pronoun in pronouns(document).values()}
    )
    forms = {form: i for i, form in enumerate(listed)}
    documents = {document.id: document for document in corpus.documents}
    rates = torch.logspace(-0.5, -3.5, 32)

    def stored(name: str, layer: int) -> Tensor:
        words = documents[name].words
        codes = torch.tensor([forms.get(word.lower(), len(forms)) for word in words], dtype=torch.int64)
        angles = torch.arange(len(words))[:, None] * rates
        return torch.cat([nn.functional.one_hot(codes, len(forms) + 1), angles.sin(), angles.cos()], 1)

    key = cache.key(cache.code_version("probes.controls.surface"), corpus.digest, listed)
    lengths = {name: len(document.words) for name, document in documents.items()}
    return States(METHOD, [0], lengths, key, {"model": METHOD, "revision": key}, stored)
