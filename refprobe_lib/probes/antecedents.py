"""The antecedent experiment: the probe and its three baselines, on each fold and seed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache as remember
from functools import cached_property, partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import normalize

from refprobe_lib import cache, hardware, intervals
from refprobe_lib.corpora.antecedents import NOWHERE, WINDOW, closest_mention, same_form
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.splits import Fold, folds
from refprobe_lib.errors import RefprobeError, check_choice
from refprobe_lib.models.states import States
from refprobe_lib.probes.antecedent_probe import AntecedentProbe
from refprobe_lib.probes.antecedent_task import Task
from refprobe_lib.probes.antecedent_training import RECIPES, DocumentStates, Trainer
from refprobe_lib.probes.pointer import Pointer, window_scores
from refprobe_lib.probes.seeds import choose_seeds
from refprobe_lib.progress import progress

MODULES = (
    "probes.antecedent_task",
    "probes.antecedent_training",
    "probes.pointer",
    "probes.pointer_gradient",
    "probes.training",
    "probes.antecedents",
    "corpora.antecedents",
    "corpora.pronouns",
)
SCORED_BY = ["corpus", "model", "layer", "method", "split"]


@dataclass(frozen=True, repr=False)
class AntecedentResult:
    predictions: pd.DataFrame  # a row per test datapoint, for each baseline and each seed of the probe
    history: pd.DataFrame  # dev accuracy by fold, seed and epoch
    probes: dict[tuple[int, int], AntecedentProbe]  # by fold and seed

    @property
    def probe(self) -> AntecedentProbe:
        """The first fold's probe with the first seed."""
        return next(iter(self.probes.values()))

    @cached_property
    def scores(self) -> pd.DataFrame:
        return accuracies(self.predictions)

    def __repr__(self) -> str:
        return f"AntecedentResult(\n{self.scores[['method', 'value', 'low', 'high', 'n']].round(3)})"


def accuracies(predictions: pd.DataFrame, subset: str = "all") -> pd.DataFrame:
    """Each method's accuracy on these predictions, as rows for results.csv."""
    scores = intervals.means(predictions, "correct", SCORED_BY)
    scores.insert(3, "task", "antecedent")
    scores.insert(6, "subset", subset)
    scores.insert(7, "metric", "accuracy")
    return scores


def probe_antecedents(
    corpus: Corpus,
    states: States,
    layer: int | None = None,
    split: str | None = None,
    window: int = WINDOW,
    recipe: str = "default",
    seeds: int | Iterable[int] = 3,
    device: str = "auto",
) -> AntecedentResult:
    """Train and test the probe on one layer, by default the deepest that `states` holds.

    `split` is "official", "reversed" or "cross_validated", by default the corpus's own.
    `seeds` is a count or a list.
    """
    check_choice("recipe", recipe, RECIPES)
    chosen_seeds = choose_seeds(seeds)
    layer, where = states.choose_layer(layer, corpus), hardware.choose_device(device)
    split = split or corpus.default_split
    whole, parts = Task.of(corpus, window), folds(corpus, split)
    settings = cache.key(cache.code_version(*MODULES), corpus.digest, states.key, int(layer), int(window))
    arithmetic = (where.type, str(hardware.training_dtype(where)))

    def document_states(index: int) -> Tensor:
        return states.stored(corpus.documents[index].id, layer)

    def train(trainer: Callable[[], Trainer], test: Task, seed: int) -> dict[str, Tensor]:
        pointer, history = trainer().train(seed)
        distances = _best(test, document_states, pointer.scores)
        return {**pointer.state_dict(), "history": torch.tensor(history), "distances": distances}

    def cosine(test: Task) -> dict[str, Tensor]:
        return {"distances": _best(test, document_states, partial(window_scores, normalize))}

    tables, histories, probes = [], [], {}
    with progress(f"Probing {states.model}, layer {layer}", len(parts) * len(chosen_seeds), "probes") as bar:
        for number, fold in enumerate(parts):
            training, dev, test = _tasks(whole, fold, corpus)
            table = partial(_predictions, corpus, test)
            tables += [table(distances, method=method) for method, distances in _rules(corpus, test)]
            raw = cache.tensors("probes", cache.key(settings, "cosine", fold.test), partial(cosine, test))
            tables.append(table(raw["distances"].numpy(), method="cosine", model=states.model, layer=layer))
            # Made only if some seed is missing from the cache.
            trainer = remember(partial(Trainer, training, dev, document_states, RECIPES[recipe], where))
            for seed in chosen_seeds:
                key = cache.key(settings, recipe, arithmetic, fold, seed)
                run = cache.tensors("probes", key, partial(train, trainer, test, seed))
                method = "probe" if recipe == "default" else f"probe_{recipe}_recipe"
                tables.append(
                    table(run["distances"].numpy(), method=method, model=states.model, layer=layer, seed=seed)
                )
                histories += [(number, seed, *epoch) for epoch in enumerate(run["history"].tolist(), 1)]
                probes[number, seed] = AntecedentProbe(
                    Pointer.from_weights(run), int(layer), int(window), states.provenance
                )
                bar.update()
    predictions = pd.concat(tables, ignore_index=True).astype(
        {"layer": "Int64", "seed": "Int64", "model": "str"}
    )
    history = pd.DataFrame(histories, columns=["fold", "seed", "epoch", "dev_accuracy"])
    return AntecedentResult(predictions.assign(corpus=corpus.name, split=split), history, probes)


def _tasks(whole: Task, fold: Fold, corpus: Corpus) -> list[Task]:
    tasks = [whole.within(documents) for documents in fold]
    for part, task in zip(Fold._fields, tasks, strict=True):
        if not len(task.positions):
            raise RefprobeError(
                f"The {part} part of {corpus.name} has no pronoun with an antecedent. Add documents to it."
            )
    return tasks


def _best(test: Task, states: DocumentStates, scores: Callable[[Tensor, np.ndarray, int], Tensor]) -> Tensor:
    """How far back each pronoun's highest score lies."""
    return torch.cat(
        [scores(states(i), positions, test.window).argmax(1) + 1 for i, positions in test.by_document()]
    )


def _rules(corpus: Corpus, test: Task) -> Iterator[tuple[str, np.ndarray]]:
    for method, rule in (
        ("closest_mention", closest_mention),
        ("same_form", partial(same_form, window=test.window)),
    ):
        words = np.concatenate(
            [rule(corpus.documents[i], positions.tolist()) for i, positions in test.by_document()]
        )
        yield method, np.where(words == NOWHERE, 0, test.positions - words)


def _predictions(
    corpus: Corpus,
    test: Task,
    distances: np.ndarray,
    method: str,
    model: str | None = None,
    layer: int | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """A distance of 0 is no answer."""
    documents = [corpus.documents[i] for i in test.documents]
    return pd.DataFrame(
        {
            "model": model,
            "layer": layer,
            "method": method,
            "seed": seed,
            "document": [document.id for document in documents],
            "position": test.positions,
            "pronoun": [
                document.words[i].lower() for document, i in zip(documents, test.positions, strict=True)
            ],
            "predicted": np.where(distances > 0, test.positions - distances, NOWHERE),
            "correct": test.is_gold(distances),
        }
    )
