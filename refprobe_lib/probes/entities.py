"""The entity experiment: are the pronouns of one chain nearer to each other than to other pronouns?"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from refprobe_lib import cache, hardware
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.splits import Fold, folds
from refprobe_lib.errors import RefprobeError, Unsupported
from refprobe_lib.models.states import States
from refprobe_lib.probes import cosines, entity_scores, entity_training
from refprobe_lib.probes.entity_task import Pronouns, codes
from refprobe_lib.probes.entity_training import Example
from refprobe_lib.probes.seeds import choose_seeds
from refprobe_lib.progress import progress

MODULES = (
    "probes.entity_task",
    "probes.entity_training",
    "probes.cosines",
    "probes.training",
    "corpora.pronouns",
)

Columns = dict[str, Any]  # part of a table


@dataclass(frozen=True, repr=False)
class EntityResult:
    """Each table has the test documents' rows for each method, and for each seed of the probe."""

    predictions: pd.DataFrame  # each pronoun's `silhouette`
    pairs: pd.DataFrame  # the `cosine` of each two pronouns of one form, up to 400 words apart
    terms: pd.DataFrame  # each document's `total` and `weight` in each score, for paired comparisons
    history: pd.DataFrame  # dev silhouette by fold, seed and epoch
    vectors: Callable[
        [str], dict[str, Tensor]
    ]  # a test document's, for `cosine` and the first seed's `probe`

    @cached_property
    def scores(self) -> pd.DataFrame:
        return entity_scores.scores(self.terms)

    def __repr__(self) -> str:
        shown = self.scores.query("subset == 'all'")[["method", "metric", "value", "low", "high", "n"]]
        return f"EntityResult(\n{shown.round(3)})"


def probe_entities(
    corpus: Corpus,
    states: States,
    layer: int | None = None,
    split: str | None = None,
    seeds: int | Iterable[int] = 3,
    device: str = "auto",
) -> EntityResult:
    """Train and test the probe on one layer, by default the deepest that `states` holds.

    A document takes part if two of its pronouns corefer and two do not. `split` is "official", "reversed" or
    "cross_validated", by default the corpus's own. `seeds` is a count or a list.
    """
    chosen_seeds = choose_seeds(seeds)
    layer, where = states.choose_layer(layer, corpus), hardware.choose_device(device)
    split = split or corpus.default_split
    parts = folds(corpus, split)
    settings = cache.key(cache.code_version(*MODULES), corpus.digest, states.key, int(layer), where.type)
    examples = {
        index: Example(pronouns, states.stored(pronouns.document, layer)[pronouns.positions].float())
        for index, pronouns in enumerate(map(Pronouns.of, corpus.documents))
        if pronouns.usable
    }

    tables: list[tuple[Columns, ...]] = []
    histories, tested = [], {}
    with progress(f"Probing {states.model}, layer {layer}", len(parts) * len(chosen_seeds), "probes") as bar:
        for number, fold in enumerate(parts):
            training, dev, test = _parts(examples, fold, corpus.name)
            probes = {}
            for seed in chosen_seeds:
                train = partial(entity_training.train, training, dev, seed, where)
                probes[seed] = cache.tensors("probes", cache.key(settings, fold, seed), train)
                histories += [(number, seed, *e) for e in enumerate(probes[seed]["history"].tolist(), 1)]
                bar.update()
            for example in test:
                tables += _measure(example, probes, {"model": states.model, "layer": layer})
                tested[example.pronouns.document] = example.states, probes[chosen_seeds[0]]

    def vectors(document: str) -> dict[str, Tensor]:
        if document not in tested:
            raise RefprobeError(f"{document!r} was not tested. Choose a document of `predictions`.")
        raw, probe = tested[document]
        return {"cosine": raw, "probe": entity_training.project(probe, raw)}

    predictions, pairs, means = (_table(columns, corpus.name, split) for columns in zip(*tables, strict=True))
    # Within a bin, the nearer pair still corefers a little more often. This is what that alone is worth.
    nearer = pairs[pairs["method"] == "same_form"]
    nearer = nearer.assign(method="nearer_pair", cosine=-nearer["distance"])
    pairs = pairs[pairs["method"] != "same_form"].reset_index(drop=True)
    terms = entity_scores.by_document(
        entity_scores.silhouette_terms(predictions),
        *map(entity_scores.auc_terms, (nearer, pairs)),
        means[means["method"] != "same_form"],
    )
    history = pd.DataFrame(histories, columns=["fold", "seed", "epoch", "dev_silhouette"])
    return EntityResult(predictions, pairs, terms, history, vectors)


def _parts(examples: dict[int, Example], fold: Fold, corpus: str) -> list[list[Example]]:
    parts = [[examples[index] for index in documents if index in examples] for documents in fold]
    for name, part in zip(Fold._fields, parts, strict=True):
        if not part:
            raise Unsupported(
                f"No document in the {name} part of {corpus} has pronouns that corefer and others that "
                "do not. Add longer documents with coreference labels."
            )
    return parts


def _measure(
    example: Example, probes: dict[int, dict[str, Tensor]], source: Columns
) -> list[tuple[Columns, ...]]:
    """For each method on one document: its pronouns, its pairs, and appendix B's sums of cosines."""
    pronouns, raw = example
    forms, both, difficulty = codes(pronouns.forms), pronouns.forms_in_chains, pronouns.difficulty
    listed = first, second = pronouns.same_form_pairs(entity_scores.REACH)
    each = {"position": pronouns.positions, "pronoun": pronouns.forms, "chain": pronouns.chains}
    pairs = {
        "position": pronouns.positions[second],
        "pronoun": pronouns.forms[second],
        "distance": pronouns.positions[second] - pronouns.positions[first],
        "corefer": pronouns.chains[first] == pronouns.chains[second],
    }

    def measure(vectors: Tensor, method: str, seed: int | None, source: Columns) -> tuple[Columns, ...]:
        units = cosines.unit_vectors(vectors)
        labels = {**source, "method": method, "seed": seed, "document": pronouns.document}
        in_chain, in_form, in_both = (
            np.array([float(term) for term in cosines.within_groups(units, groups)])
            for groups in (pronouns.chains, forms, both)
        )
        totals, weights = np.transpose([in_chain, in_form - in_both])
        subsets = np.array(["same chain", "same form, other chain"])
        return (
            labels
            | each
            | {"difficulty": difficulty, "silhouette": cosines.silhouettes(units, pronouns.chains)},
            labels | pairs | {"cosine": cosines.of_pairs(units, listed)},
            labels | {"subset": subsets, "metric": "mean_cosine", "total": totals, "weight": weights},
        )

    return [
        measure(one_hot(torch.as_tensor(forms)), "same_form", None, dict.fromkeys(source)),
        measure(raw, "cosine", None, source),
        *(
            measure(entity_training.project(probe, raw), "probe", seed, source)
            for seed, probe in probes.items()
        ),
    ]


def _table(parts: tuple[Columns, ...], corpus: str, split: str) -> pd.DataFrame:
    """Join the parts. In each, a column is an array or one value for all rows, and the last is an array."""
    lengths = [len(list(part.values())[-1]) for part in parts]
    columns = {}
    for name, example in parts[0].items():
        values = [part[name] for part in parts]
        if isinstance(example, np.ndarray):
            columns[name] = np.concatenate(values)
        else:
            columns[name] = pd.array(values, dtype="Int64" if name in ("layer", "seed") else "str").repeat(
                lengths
            )
    return pd.DataFrame(columns).assign(corpus=corpus, split=split)
