"""The event experiment: five tasks at every layer, before and after fine-tuning."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from refprobe_lib import cache, hardware
from refprobe_lib.corpora.document import Corpus, Document
from refprobe_lib.corpora.events.pairs import DISTANCES, MATCHES, WORDING, count_pairs, event_pairs
from refprobe_lib.corpora.events.texts import CONTEXT
from refprobe_lib.corpora.fingerprints import Seen
from refprobe_lib.corpora.splits import folds
from refprobe_lib.errors import RefprobeError, Unsupported
from refprobe_lib.models.pair_encoder import PairStates, encode_pairs, resolve_encoder
from refprobe_lib.models.resolve import ModelLike
from refprobe_lib.probes import pair_grid
from refprobe_lib.probes.pair_classifier import PairClassifier, check_lengths
from refprobe_lib.probes.pair_floors import floor_answers
from refprobe_lib.probes.pair_result import PairResult
from refprobe_lib.probes.seeds import choose_seeds
from refprobe_lib.progress import progress

TASKS = (*MATCHES, *DISTANCES)


class PairSample(NamedTuple):
    pairs: pd.DataFrame
    split: str
    folds: list[list[np.ndarray]]  # the pairs of train, dev and test
    tasks: list[str]
    skipped: dict[str, str]
    counts: dict[str, int]


def sample_pairs(
    corpus: Corpus,
    seen: Container[Document] = (),
    max_pairs: int | None = 2500,
    sample_seed: int = 0,
    split: str | None = None,
    context: int = CONTEXT,
    model: ModelLike | None = None,
) -> PairSample:
    """The pairs to probe, from documents that are not in `seen`.

    It makes every refusal that probing would, and with a `model`, that of a pair too long for it.
    """
    paired = [document for document in corpus.documents if len(document.events) > 1]
    unseen = [document for document in paired if document not in seen]
    pairs = event_pairs(unseen, max_pairs, sample_seed, context)
    sampled, split = set(pairs["document"]), split or "cross_validated"
    documents = [document for document in unseen if document.id in sampled]
    try:
        found = folds(replace(corpus, documents=documents), split)
    except Unsupported as error:
        raise Unsupported(
            f"Too few documents of {corpus.name} are left to probe: {len(paired)} have pairs of events, "
            f"{len(paired) - len(unseen)} were used for fine-tuning, and the sample has {len(documents)}. "
            f"Raise max_pairs, or fine-tune on another corpus. {error}"
        ) from None
    parts = [
        [np.flatnonzero(pairs["document"].isin([documents[i].id for i in part])) for part in fold]
        for fold in found
    ]
    skipped = {task: reason for task in TASKS if (reason := _obstacle(pairs[task], parts))}
    if len(skipped) == len(TASKS):
        raise Unsupported(f"The pairs of {corpus.name} differ in no label and no distance. Add events.")
    if model is not None:
        check_lengths(pairs, resolve_encoder(model))
    counts = {
        "documents with pairs": len(paired),
        "used for fine-tuning": len(paired) - len(unseen),
        "pairs in the rest": count_pairs(unseen),
        "pairs probed": len(pairs),
    }
    return PairSample(pairs, split, parts, [task for task in TASKS if task not in skipped], skipped, counts)


def probe_event_pairs(
    corpus: Corpus,
    classifier: PairClassifier | list[PairClassifier] | ModelLike,
    max_pairs: int | None = 2500,
    seeds: int | Iterable[int] = 3,
    sample_seed: int = 0,
    split: str | None = None,
) -> PairResult:
    """Probe each task that the corpus has labels for, on a seeded sample of at most `max_pairs` pairs.

    Documents that had a part in fine-tuning are left out, and the others are by default cross-validated.
    Several classifiers are each probed once, with their own seed. A model in their place is probed alone.
    """
    chosen = choose_seeds(seeds)
    given: list[Any] = classifier if isinstance(classifier, list) else [classifier]
    tuned = [one for one in given if isinstance(one, PairClassifier)]
    if isinstance(classifier, list):
        settings = {(one.pretrained.revision, one.context) for one in tuned}
        if len(settings) != 1 or len({one.seed for one in tuned}) < len(given):
            raise RefprobeError("Give classifiers of one model and one context, each with another seed.")
    if len(tuned) > 1:
        chosen = [one.seed for one in tuned]
    first = tuned[0] if tuned else None
    pretrained = first.pretrained if first else resolve_encoder(given[0])
    context, precision, where = (
        (first.context, first.precision, first.device) if first else (CONTEXT, "auto", "auto")
    )
    runs = [
        (pretrained, chosen),
        *((one.fine_tuned, chosen if len(tuned) == 1 else [one.seed]) for one in tuned),
    ]
    seen = Seen(each for one in tuned for each in one.seen.fingerprints)
    sample = sample_pairs(corpus, seen, max_pairs, sample_seed, split, context)
    pairs, documents = sample.pairs, {document.id: document for document in corpus.documents}

    probed, provenance = [], []
    for model, own in runs:
        encoded = encode_pairs(pairs["first_text"], pairs["second_text"], model, "all", precision, where)
        probed.append(_answers(encoded, sample, own, where).numpy())
        provenance.append(encoded.provenance)

    def of_layer(layer: int) -> pd.DataFrame:
        if not 1 <= layer <= probed[0].shape[1]:
            raise RefprobeError(f"layer is {layer}. Give one from 1 to {probed[0].shape[1]}.")
        tables = [
            _outcomes(corpus, sample, {"model": [model.name], "seed": own}, answers[:, layer - 1])
            for (model, own), answers in zip(runs, probed, strict=True)
        ]
        return pd.concat(tables, ignore_index=True).assign(method="probe", layer=layer)

    floors = [floor_answers(pairs, documents, task, sample.folds) for task in sample.tasks]
    answers = np.array([[floor[method] for floor in floors] for method in floors[0]])
    return PairResult(
        corpus=corpus.name,
        pairs=pairs.drop(columns=WORDING),
        layer=of_layer,
        floors=_outcomes(corpus, sample, {"method": list(floors[0])}, answers),
        models=[model.name for model, _ in runs[:2]],
        layers=encoded.layers[1:],
        fine_tunes=len(tuned),
        counts=sample.counts,
        skipped=sample.skipped,
        provenance=provenance,
    )


def _answers(encoded: PairStates, sample: PairSample, seeds: list[int], where: str) -> Tensor:
    """[seeds, layers, tasks, pairs]: 1 or 0 for a match, else a distance, and NaN for an untested pair."""
    device, states = (
        hardware.choose_device(where),
        encoded.states[1:],
    )  # in layer 0, [CLS] is the same for every pair
    targets = torch.tensor(sample.pairs[sample.tasks].to_numpy().T.copy(), dtype=torch.float32)
    is_match = torch.tensor([task in MATCHES for task in sample.tasks])
    arithmetic = str(hardware.training_dtype(device)), device.type
    settings = cache.key(
        cache.code_version(pair_grid.__name__), encoded.key, targets.tolist(), sample.tasks, seeds, arithmetic
    )

    def compute(fold: list[np.ndarray]) -> dict[str, Tensor]:
        answers = pair_grid.train_and_predict(states, targets, is_match, fold, seeds, device)
        return {"answers": torch.where(is_match[:, None], answers > 0, answers)}

    answers = torch.full((len(seeds), len(states), *targets.shape), torch.nan)
    with progress("Probing event pairs", len(sample.folds), "folds") as bar:
        for fold in sample.folds:
            key = cache.key(settings, [part.tolist() for part in fold])
            answers[..., fold[2]] = cache.tensors("probes", key, partial(compute, fold))["answers"]
            bar.update()
    return answers


def _outcomes(
    corpus: Corpus, sample: PairSample, axes: dict[str, Sequence], answers: np.ndarray
) -> pd.DataFrame:
    """A row for each of `answers` [*axes, tasks, pairs] that was tested and has a label."""
    pairs, axes = sample.pairs, {**axes, "task": sample.tasks, "pair": range(len(sample.pairs))}
    index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    truth = np.broadcast_to(pairs[sample.tasks].to_numpy().T, answers.shape)
    table = pd.DataFrame({"answer": answers.ravel(), "truth": truth.ravel()}, index).dropna().reset_index()
    metrics = {task: "macro_f1" if task in MATCHES else "rmse" for task in sample.tasks}
    table = table.assign(corpus=corpus.name, split=sample.split, metric=table["task"].map(metrics))
    return table.join(pairs[["document", "group", "position", "first", "second", "coreferent"]], on="pair")


def _obstacle(answers: pd.Series, parts: list[list[np.ndarray]]) -> str | None:
    if answers.isna().all():
        return f"no pair has {str(answers.name).removesuffix('_match')} labels"
    if answers.nunique() < 2:
        return "all its pairs have the same answer"
    if any(answers.iloc[train].isna().all() for train, _, _ in parts):
        return "too few documents have the label"
    return None
