"""The event experiment: five tasks at every layer, before and after fine-tuning."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from refprobe_lib import cache, hardware
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.events.pairs import DISTANCES, LABELS, MATCHES, count_pairs, event_pairs
from refprobe_lib.corpora.events.texts import CONTEXT
from refprobe_lib.corpora.splits import FOLDS, folds
from refprobe_lib.errors import Unsupported
from refprobe_lib.models.pair_encoder import encode_pairs
from refprobe_lib.models.resolve import resolve_model
from refprobe_lib.probes.pair_classifier import PairClassifier
from refprobe_lib.probes.pair_grid import train_and_predict
from refprobe_lib.probes.pair_scores import task_scores
from refprobe_lib.probes.seeds import choose_seeds
from refprobe_lib.progress import progress

SPLIT = "cross_validated"


@dataclass(frozen=True, repr=False)
class PairResult:
    corpus: str
    pairs: pd.DataFrame  # the sample, with each task's right answer and no text
    tasks: list[str]
    models: list[str]  # pretrained and, if there is one, fine-tuned
    layers: list[int]
    seeds: list[int]
    answers: np.ndarray  # [models, seeds, layers, tasks, pairs]: 1 or 0 for a match, else a distance
    constant: np.ndarray  # [tasks, pairs]: the training folds' commoner class or mean distance
    counts: dict[str, int]  # of documents and pairs, before and after those left out
    skipped: dict[str, str]  # why a task was not probed
    provenance: list[dict[str, Any]]

    @cached_property
    def scores(self) -> pd.DataFrame:
        tables = [
            task_scores(
                self.pairs, task, self.answers[:, :, :, i], self.constant[i], self.models, self.layers
            )
            for i, task in enumerate(self.tasks)
        ]
        scores = pd.concat(tables, ignore_index=True).astype({"layer": "Int64"})
        scores.insert(0, "corpus", self.corpus)
        scores.insert(5, "split", SPLIT)
        return scores

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row per pair, for each model, seed, layer and task that has a label for it."""
        axes = {"model": self.models, "seed": self.seeds, "layer": self.layers, "task": self.tasks}
        index = pd.MultiIndex.from_product([*axes.values(), self.pairs.index], names=[*axes, "pair"])
        truth = np.broadcast_to(self.pairs[self.tasks].to_numpy().T, self.answers.shape)
        table = pd.DataFrame({"answer": self.answers.ravel(), "truth": truth.ravel()}, index).dropna()
        return table.reset_index().join(self.pairs[["document", "first", "second", "coreferent"]], on="pair")

    def __repr__(self) -> str:
        return f"PairResult({self.corpus!r}, {len(self.pairs)} pairs, {self.tasks})"


def probe_event_pairs(
    corpus: Corpus,
    classifier: PairClassifier | str | Path,
    max_pairs: int | None = 2500,
    seeds: int | Iterable[int] = 3,
    sample_seed: int = 0,
) -> PairResult:
    """Probe each task that the corpus has labels for, on a seeded sample of at most `max_pairs` pairs.

    Documents that had a part in fine-tuning are left out. Each of the others is tested once, by a probe
    trained on other documents. A model's name or folder in place of a classifier probes that model alone.
    """
    chosen = choose_seeds(seeds)
    paired = [document for document in corpus.documents if len(document.events) > 1]
    if isinstance(classifier, PairClassifier):
        models, unseen = [classifier.pretrained, classifier.fine_tuned], classifier.unseen(paired)
        context, precision, where = classifier.context, classifier.precision, classifier.device
    else:
        models, unseen = [resolve_model(classifier)], paired
        context, precision, where = CONTEXT, "auto", "auto"
    device = hardware.choose_device(where)
    pairs = event_pairs(unseen, max_pairs, sample_seed, context)
    sampled = set(pairs["document"])
    documents = [document for document in unseen if document.id in sampled]
    if len(documents) < FOLDS:
        raise Unsupported(
            f"Probing needs pairs of events from {FOLDS} documents or more, and has {len(documents)}. "
            f"{corpus.name} has {len(paired)} documents with pairs, of which {len(paired) - len(unseen)} "
            "were used for fine-tuning. Add documents, raise max_pairs, or fine-tune with it in held_out."
        )
    parts = [
        [np.flatnonzero(pairs["document"].isin([documents[i].id for i in part])) for part in fold]
        for fold in folds(replace(corpus, documents=documents), SPLIT)
    ]
    skipped = {task: reason for task in (*MATCHES, *DISTANCES) if (reason := _obstacle(pairs, task, parts))}
    tasks = [task for task in (*MATCHES, *DISTANCES) if task not in skipped]
    if not tasks:
        raise Unsupported(f"The pairs of {corpus.name} differ in no label and no distance. Add events.")
    targets = torch.tensor(pairs[tasks].to_numpy().T.copy(), dtype=torch.float32)
    is_match = torch.tensor([task in MATCHES for task in tasks])

    texts = pairs.pop("first_text"), pairs.pop("second_text")
    encoded = [encode_pairs(*texts, model, "all", precision, where) for model in models]
    layers = encoded[0].layers[1:]  # [CLS] is the same for every pair in layer 0
    code = cache.code_version("probes.event_pairs", "probes.pair_grid", "probes.training")
    settings = cache.key(
        code, targets.tolist(), tasks, chosen, str(hardware.training_dtype(device)), device.type
    )

    def compute(model: int, fold: list[np.ndarray]) -> dict[str, torch.Tensor]:
        return {
            "answers": train_and_predict(encoded[model].states[1:], targets, is_match, fold, chosen, device)
        }

    answers = torch.empty(len(models), len(chosen), len(layers), *targets.shape)
    with progress(f"Probing {corpus.name}", len(models) * len(parts), "folds") as bar:
        for model, fold in product(range(len(models)), parts):
            key = cache.key(settings, encoded[model].key, [part.tolist() for part in fold])
            answers[model][..., fold[2]] = cache.tensors("probes", key, partial(compute, model, fold))[
                "answers"
            ]
            bar.update()
    constant = torch.empty_like(targets)
    for train, _, test in parts:
        constant[:, test] = targets[:, train].nanmean(1, keepdim=True)
    return PairResult(
        corpus=corpus.name,
        pairs=pairs,
        tasks=tasks,
        models=[model.name for model in models],
        layers=layers,
        seeds=chosen,
        answers=torch.where(is_match[:, None], answers > 0, answers).numpy(),
        constant=torch.where(is_match[:, None], constant >= 0.5, constant).numpy(),
        counts={
            "documents with pairs": len(paired),
            "used for fine-tuning": len(paired) - len(unseen),
            "pairs in the rest": count_pairs(unseen),
            "pairs probed": len(pairs),
        },
        skipped=skipped,
        provenance=[states.provenance for states in encoded],
    )


def _obstacle(pairs: pd.DataFrame, task: str, parts: list[list[np.ndarray]]) -> str | None:
    answers = pairs[task]
    if answers.isna().all():
        return f"no pair has {LABELS[MATCHES.index(task)]} labels"
    if answers.nunique() < 2:
        return "all its pairs have the same answer"
    if any(answers.iloc[train].isna().all() for train, _, _ in parts):
        return "too few documents have the label"
    return None
