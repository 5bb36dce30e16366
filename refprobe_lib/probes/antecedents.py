"""The antecedent experiment: the probe and its three baselines, on each fold and seed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from refprobe_lib import intervals
from refprobe_lib.corpora.antecedents import NOWHERE, WINDOW, closest_mention, require_datapoints, same_form
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.splits import Fold, folds
from refprobe_lib.errors import Unsupported
from refprobe_lib.models.states import States
from refprobe_lib.probes.antecedent_probe import AntecedentProbe
from refprobe_lib.probes.antecedent_task import Task
from refprobe_lib.probes.antecedent_trials import Trials
from refprobe_lib.probes.pointer import Pointer
from refprobe_lib.probes.seeds import choose_seeds
from refprobe_lib.progress import progress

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
    trials, chosen = Trials(corpus, states, layer, recipe, device), choose_seeds(seeds)
    split = split or corpus.default_split
    parts = split_task(Task.of(corpus, window), corpus, split)
    method = "probe" if recipe == "default" else f"probe_{recipe}_recipe"
    tables, histories, probes = [], [], {}
    with progress(f"Probing {states.model}, layer {trials.layer}", len(parts) * len(chosen), "probes") as bar:
        for fold, (train, dev, test) in enumerate(parts):
            table = partial(predictions_table, corpus, split, test)
            tables += [table(distances, rule) for rule, distances in _rules(corpus, test)]
            tables.append(table(trials.cosine(test), "cosine", states.model, trials.layer))
            for seed, run in zip(chosen, trials.probes(train, dev, test, chosen), strict=True):
                tables.append(table(run["distances"].numpy(), method, states.model, trials.layer, seed))
                histories += [(fold, seed, *epoch) for epoch in enumerate(run["history"].tolist(), 1)]
                probes[fold, seed] = AntecedentProbe(
                    Pointer.from_weights(run), trials.layer, int(window), states.provenance
                )
                bar.update()
    history = pd.DataFrame(histories, columns=["fold", "seed", "epoch", "dev_accuracy"])
    return AntecedentResult(pd.concat(tables, ignore_index=True), history, probes)


def check_corpus(corpus: Corpus, split: str | None = None, window: int = WINDOW) -> None:
    """Raise now what `probe_antecedents` would raise after the states were extracted."""
    require_datapoints(corpus, window)
    split_task(Task.of(corpus, window), corpus, split)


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


def _rules(corpus: Corpus, test: Task) -> Iterator[tuple[str, np.ndarray]]:
    rules: dict[str, Callable] = {
        "closest_mention": closest_mention,
        "same_form": partial(same_form, window=test.window),
    }
    for method, rule in rules.items():
        words = np.concatenate(
            [rule(corpus.documents[i], positions.tolist()) for i, positions in test.by_document()]
        )
        yield method, np.where(words == NOWHERE, 0, test.positions - words)


def predictions_table(
    corpus: Corpus,
    split: str,
    test: Task,
    distances: np.ndarray,
    method: str,
    model: str | None = None,
    layer: int | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """A row per datapoint, given how far back `method` points for each. A distance of 0 is no answer."""
    documents = [corpus.documents[i] for i in test.documents]
    return pd.DataFrame(
        {
            "corpus": corpus.name,
            "model": model,
            "layer": layer,
            "method": method,
            "split": split,
            "seed": seed,
            "document": [document.id for document in documents],
            "position": test.positions,
            "pronoun": [
                document.words[i].lower() for document, i in zip(documents, test.positions, strict=True)
            ],
            "predicted": np.where(distances > 0, test.positions - distances, NOWHERE),
            "correct": test.is_gold(distances),
        }
    ).astype({"model": "str", "layer": "Int64", "seed": "Int64"})
