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

from refprobe_lib import cache, hardware, outcomes
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.splits import Fold, folds
from refprobe_lib.errors import RefprobeError, Unsupported, check_choice
from refprobe_lib.models.states import States
from refprobe_lib.probes import cosines, entity_scores, entity_training
from refprobe_lib.probes.entity_task import Pronouns, codes
from refprobe_lib.probes.entity_training import Example
from refprobe_lib.probes.seeds import choose_seeds
from refprobe_lib.progress import progress


@dataclass(frozen=True, repr=False)
class EntityResult:
    """Each table has the test documents' rows for each method, and for each seed of the probe."""

    terms: pd.DataFrame  # the outcomes of every method: each document's `total` and `weight` in each score
    predictions: pd.DataFrame  # each pronoun's `silhouette`
    pairs: pd.DataFrame  # outcomes too: the `cosine` of each two pronouns of one form, up to 400 words apart
    history: pd.DataFrame  # dev silhouette by fold, seed and epoch
    vectors: Callable[[str], dict[str, Tensor]]  # a test document's, raw and from the first seed's probe

    def of(self, method: str) -> pd.DataFrame:
        """One method's outcomes, for `rp.compare`."""
        check_choice("method", method, self.terms["method"].unique().tolist())
        return self.terms[self.terms["method"] == method]

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        return self.of("probe")

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Rows for results.csv. `n` counts documents."""
        return outcomes.scores(self.terms)

    def map(self, document: str) -> pd.DataFrame:
        """A test document's pronouns with a place on a plane, `x` and `y`, for each of its `vectors`."""
        rows = self.predictions[self.predictions["document"] == document]
        places = {method: cosines.flatten(vectors).T for method, vectors in self.vectors(document).items()}
        return pd.concat(
            rows[rows["method"] == method].drop_duplicates("position").assign(x=x, y=y)
            for method, (x, y) in places.items()
        )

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
    code = cache.code_version(entity_training.__name__)
    settings = cache.key(code, corpus.digest, states.key, int(layer), where.type)
    examples = {
        index: Example(pronouns, states.stored(pronouns.document, layer)[pronouns.positions].float())
        for index, pronouns in enumerate(map(Pronouns.of, corpus.documents))
        if pronouns.usable
    }
    parts = [(fold, _parts(examples, fold, corpus.name)) for fold in folds(corpus, split)]

    history = []
    tested: dict[str, tuple[Example, dict[int, dict[str, Tensor]]]] = {}
    with progress(f"Probing {states.model}, layer {layer}", len(parts) * len(chosen_seeds), "probes") as bar:
        for number, (fold, (training, dev, held_out)) in enumerate(parts):
            probes = {}
            for seed in chosen_seeds:
                train = partial(entity_training.train, training, dev, seed, where)
                probes[seed] = cache.tensors("probes", cache.key(settings, fold, seed), train)
                history += [(number, seed, *e) for e in enumerate(probes[seed]["history"].tolist(), 1)]
                bar.update()
            tested |= {example.pronouns.document: (example, probes) for example in held_out}

    def vectors(document: str, seed: int = chosen_seeds[0]) -> dict[str, Tensor]:
        if document not in tested:
            raise RefprobeError(f"{document!r} was not tested. Choose a document of `predictions`.")
        (_, raw), probes = tested[document]
        return {"cosine": raw, "probe": entity_training.project(probes[seed], raw)}

    run = {
        "corpus": corpus.name,
        "task": "entity",
        "split": split,
        "model": None,
        "layer": None,
        "seed": None,
    }
    source = run | {"model": states.model, "layer": layer}
    test = [example.pronouns for example, _ in tested.values()]
    tables = entity_scores.Tables(test)
    tables.add_floor(run | {"method": "same_form"}, (_places(codes(each.forms)) for each in test))
    tables.add_floor(run | {"method": "same_agreement"}, (_places(each.agreement) for each in test))
    tables.add_pair_floor(run | {"method": "nearer_pair"}, "distance")
    tables.add_pair_floor(run | {"method": "fewer_sentence_ends"}, "sentence_ends")
    tables.add(source | {"method": "cosine"}, (example.states for example, _ in tested.values()))
    for seed in chosen_seeds:
        tables.add(source | {"method": "probe", "seed": seed}, (vectors(id, seed)["probe"] for id in tested))
    epochs = pd.DataFrame(history, columns=["fold", "seed", "epoch", "dev_silhouette"])
    terms, predictions, pairs = map(_joined, (tables.terms, tables.predictions, tables.pairs))
    return EntityResult(terms, predictions, pairs, epochs, vectors)


def _parts(examples: dict[int, Example], fold: Fold, corpus: str) -> list[list[Example]]:
    parts = [[examples[index] for index in documents if index in examples] for documents in fold]
    for name, part in zip(Fold._fields, parts, strict=True):
        if not part:
            raise Unsupported(
                f"No document in the {name} part of {corpus} has pronouns that corefer and others that "
                "do not. Add longer documents with coreference labels."
            )
    return parts


def _places(classes: np.ndarray) -> Tensor:
    """Vectors that put each class in a place of its own."""
    return one_hot(torch.as_tensor(classes))


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    types: dict[str, Any] = {"model": "str", "layer": "Int64", "seed": "Int64"}
    return pd.concat([table.astype(types) for table in tables], ignore_index=True)
