"""Link the events of test documents, by fine-tuned classifiers and by rules."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd

from refprobe_lib.corpora.document import FOLDS, Corpus, Document, Part
from refprobe_lib.corpora.events.pairs import MOST_PAIRS, chained_pairs, count_pairs, has_chains, has_links
from refprobe_lib.corpora.events.texts import CONTEXT
from refprobe_lib.corpora.fingerprints import Seen
from refprobe_lib.corpora.splits import folds
from refprobe_lib.errors import RefprobeError, Unsupported
from refprobe_lib.metrics import CHAIN_METRICS
from refprobe_lib.models import trial
from refprobe_lib.models.pair_encoder import resolve_encoder
from refprobe_lib.models.reader import Model
from refprobe_lib.models.resolve import ModelLike
from refprobe_lib.outcomes import compare, scores
from refprobe_lib.probes.event_chains import chain_outcomes
from refprobe_lib.probes.pair_classifier import (
    DEV_PAIRS,
    EXAMPLES,
    PairClassifier,
    check_chains,
    check_lengths,
    fine_tune,
    fine_tuning_documents,
)
from refprobe_lib.probes.pair_floors import LemmaRule, word_overlap
from refprobe_lib.probes.seeds import choose_seeds

OF_PAIRS = ["f1", "precision", "recall", "average_precision"]
OF_CHAINS = [*(f"{name}_f1" for name in CHAIN_METRICS), "conll_f1"]
DESCRIBED = [
    "document",
    "group",
    "position",
    "first",
    "second",
    "same_trigger",
    "overlap",
    "sentence_distance",
]


@dataclass(frozen=True, repr=False)
class Linking:
    predictions: pd.DataFrame  # outcomes of every method for each pair: `score`, `answer` and `truth`
    chains: pd.DataFrame  # and for each document's chains
    classifiers: list[PairClassifier]  # for each fold and seed
    lemma_rules: list[LemmaRule]  # what each fold's dev documents chose
    to_probe: list[PairClassifier] | Model  # the pretrained model if too few documents are left unseen
    provenance: dict[str, Any]

    @property
    def outcomes(self) -> pd.DataFrame:
        return self.predictions.query("method == 'classifier'")

    @property
    def floor(self) -> pd.DataFrame:
        return self.predictions.query("method == 'same_lemma'")

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Each method's scores, and the classifier's less each rule's. `n` counts pairs."""
        tables = []
        for table, metrics in ((self.predictions, OF_PAIRS), (self.chains, OF_CHAINS)):
            own = dict(list(table.groupby("method")))
            for metric in metrics:
                tables.append(scores(table, metric=metric))
                for rule in ("same_lemma", "same_trigger"):
                    gain = compare(own["classifier"], own[rule], "corpus", metric)
                    tables.append(gain.assign(metric=f"{metric}_minus_{rule}"))
        rows = pd.concat(tables, ignore_index=True)
        return rows.assign(n=rows["corpus"].map(self.floor["corpus"].value_counts()))

    def __repr__(self) -> str:
        return f"Linking({list(self.floor['corpus'].unique())}, {len(self.floor)} pairs)"


def link_events(
    corpus: Corpus,
    model: ModelLike,
    held_out: Sequence[Corpus] = (),
    examples: int | None = None,
    learning_rate: float | None = None,
    context: int = CONTEXT,
    seeds: int | Iterable[int] = 2,
    split: str | None = None,
    others: Sequence[Corpus] = (),
) -> Linking:
    """Fine-tune once for each seed and fold, and test on `corpus` and on the unseen documents of `others`.

    By default `examples` suits the size of the corpus, and `learning_rate` that of the model.
    """
    chosen, split, encoder = choose_seeds(seeds), split or corpus.default_split, resolve_encoder(model)
    if examples is None:
        examples = min(EXAMPLES, 800 * max(1, sum(len(d.events) for d in corpus.documents) // 200))
    if learning_rate is None:
        learning_rate = 2e-4 if trial.traits(encoder).widths[-1] < 512 else 4e-5
    # All that can be refused is, before the first fine-tune.
    parts = list(_parts(corpus, split))
    used = [fine_tuning_documents(part, held_out) for part in parts]
    seen = Seen.of(document for train, dev in used for document in train + dev)
    tests = [
        [_Test.of(part, split, [d for d in part.documents if d.split == "test"], context)] for part in parts
    ]
    for other in (other for other in others if other.digest != corpus.digest):
        unseen = [document for document in other.documents if document not in seen]
        tests[0].append(_Test.of(other, "transfer", unseen, context))
    every = [test for own in tests for test in own]
    for name in (corpus.name, *(other.name for other in others if other.digest != corpus.digest)):
        if not any(test.pairs["coreferent"].any() for test in every if test.corpus == name):
            raise Unsupported(
                f"{name} has no coreferent events to test on, outside the documents of fine-tuning. "
                "Add test documents with chains, or leave that corpus out."
            )
    check_lengths(pd.concat(test.pairs for test in every), encoder)

    classifiers, rules, found = [], [], []
    for part, (_, dev), own in zip(parts, used, tests, strict=True):
        rules.append(LemmaRule.chosen_on(chained_pairs(dev, DEV_PAIRS)))
        for test in own:
            found.append(test.outcomes("same_lemma", rules[-1].links(test.pairs)))
            found.append(test.outcomes("same_trigger", test.pairs["same_trigger"]))
            found.append(test.outcomes("all_singletons", np.zeros(len(test.pairs))))
        for seed in chosen:
            classifiers.append(
                tuned := fine_tune(part, encoder, held_out, examples, learning_rate, context, seed)
            )
            for test in own:
                score = tuned.score(test.pairs["first_text"], test.pairs["second_text"])
                found.append(test.outcomes("classifier", score, tuned.threshold, tuned.fine_tuned.name, seed))
    predictions, chains = (pd.concat(tables, ignore_index=True) for tables in zip(*found, strict=True))
    left = {d.group for d in corpus.documents if len(d.events) > 1 and d not in seen}
    to_probe = classifiers if len(parts) == 1 and len(left) >= FOLDS else encoder
    return Linking(predictions, chains, classifiers, rules, to_probe, classifiers[0].provenance)


class _Test(NamedTuple):
    corpus: str
    split: str
    documents: list[Document]
    pairs: pd.DataFrame

    @classmethod
    def of(cls, corpus: Corpus, split: str, documents: list[Document], context: int) -> _Test:
        if (count := count_pairs(list(filter(has_chains, documents)))) > MOST_PAIRS:
            raise RefprobeError(
                f"{corpus.name} has {count:,} pairs of events to test, and the limit is {MOST_PAIRS:,}. "
                "Chains need every pair of a document, so cut the longest documents up, or give fewer."
            )
        pairs = chained_pairs(documents, context=context)
        return cls(corpus.name, split, documents, pairs.assign(overlap=word_overlap(pairs)))

    def outcomes(
        self, method: str, score: Any, threshold: float = 0.5, model: str | None = None, seed: float = np.nan
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Those of the pairs, and those of the chains."""
        pairs = self.pairs[DESCRIBED].assign(score=np.asarray(score, float), truth=self.pairs["coreferent"])
        pairs = pairs.assign(answer=pairs["score"] >= threshold, metric="f1")
        labels = {"corpus": self.corpus, "model": model, "task": "event_coreference", "method": method}
        more = {"split": self.split, "seed": seed}
        return pairs.assign(**labels, **more), chain_outcomes(self.documents, pairs, threshold).assign(
            **labels, **more
        )


def _parts(corpus: Corpus, split: str) -> Iterator[Corpus]:
    """For each fold, the corpus with that fold as its own split."""
    check_chains(corpus)
    documents = corpus.documents
    linked = {document.group for document in documents if has_links(document)}
    for train, dev, test in folds(corpus, split):
        # The few dev documents of a small corpus may hold no link to choose a threshold by.
        if split == "cross_validated" and not any(documents[i].group in linked for i in dev):
            lent = next((documents[i].group for i in train if documents[i].group in linked), None)
            dev = dev + [i for i in train if documents[i].group == lent]
        part = {i: name for name, own in zip(get_args(Part), (train, dev, test), strict=True) for i in own}
        yield replace(corpus, documents=[replace(documents[i], split=part[i]) for i in sorted(part)])
