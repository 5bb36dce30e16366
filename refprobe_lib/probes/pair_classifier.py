"""The paper's coreference model: an encoder fine-tuned to classify pairs of events."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from refprobe_lib import cache, hardware
from refprobe_lib.corpora.document import Corpus, Document
from refprobe_lib.corpora.events.examples import training_pairs
from refprobe_lib.corpora.events.pairs import MOST_PAIRS, check_count, event_pairs, has_chains
from refprobe_lib.corpora.events.texts import CONTEXT, fingerprint
from refprobe_lib.corpora.splits import folds
from refprobe_lib.errors import RefprobeError, Unsupported, check_choice
from refprobe_lib.models import pair_training
from refprobe_lib.models.network import load_network
from refprobe_lib.models.pair_encoder import encode_pairs
from refprobe_lib.models.pair_subwords import pair_subwords
from refprobe_lib.models.reader import Head, Model
from refprobe_lib.models.resolve import resolve_model
from refprobe_lib.models.transformer import transformer_model

DEV_PAIRS = 20_000  # more would not move the threshold


@dataclass(frozen=True, repr=False)
class PairClassifier:
    pretrained: Model
    fine_tuned: Model  # which `extract` and `encode_pairs` take too
    head: tuple[Tensor, Tensor]  # weight and bias
    threshold: float  # a pair that scores this or more is taken as coreferent
    seen: frozenset[str]  # the fingerprints of the documents that set the weights or the threshold
    kinds: dict[str, int]  # how many training pairs were of each kind
    losses: list[float]  # of each batch
    context: int
    precision: str
    device: str
    provenance: dict[str, Any]

    def score(self, first: Sequence[str], second: Sequence[str]) -> np.ndarray:
        """Each pair's probability of being coreferent, in the class mix of training."""
        states = encode_pairs(first, second, self.fine_tuned, "last", self.precision, self.device).states[0]
        weight, bias = self.head
        return torch.sigmoid((states.float() @ weight[0] + bias).double()).numpy()

    def unseen(self, documents: Sequence[Document]) -> list[Document]:
        """The documents whose text had no part in fine-tuning, in whichever corpus it stood."""
        return [document for document in documents if fingerprint(document) not in self.seen]

    def predict(self, documents: Sequence[Document], max_pairs: int | None = None) -> pd.DataFrame:
        """The pairs of the documents that have chains, with a `score` and whether they are `linked`."""
        pairs = event_pairs([d for d in documents if has_chains(d)], max_pairs, context=self.context)
        pairs = pairs.dropna(subset="coreferent", ignore_index=True).astype({"coreferent": bool})
        scores = self.score(pairs["first_text"], pairs["second_text"])
        return pairs.assign(score=scores, linked=scores >= self.threshold)

    def __repr__(self) -> str:
        return f"PairClassifier({self.pretrained.name!r})"


def fine_tune(
    corpus: Corpus,
    model: str | Path,
    held_out: Sequence[Corpus] = (),
    examples: int = 24_000,
    learning_rate: float = 4e-5,
    context: int = CONTEXT,
    seed: int = 0,
    precision: str = "auto",
    device: str = "auto",
) -> PairClassifier:
    """Train on `examples` pairs from the corpus's training documents, and choose the threshold on dev.

    Any text that also stands in a corpus of `held_out` is used for neither, so that it can be probed.
    An interrupted run resumes, and a finished one comes from the cache. `precision` is that of scoring.
    """
    check_count("examples", examples)
    check_count("context", context, 0)
    check_choice("precision", precision, ["auto", *hardware.DTYPES])
    if examples > MOST_PAIRS:
        raise RefprobeError(f"examples is {examples:,}. The limit is {MOST_PAIRS:,}.")
    if not 0 < learning_rate < 0.1:
        raise RefprobeError(f"learning_rate is {learning_rate!r}. Give a small number, such as 0.00004.")
    train, dev = _documents(corpus, held_out)
    if not (event_pairs(dev, DEV_PAIRS)["coreferent"] == 1).any():
        raise Unsupported(
            f"No dev document of {corpus.name} has coreferent events, so no threshold can be chosen. "
            "Give a larger corpus, or put documents with chains in its dev split."
        )
    pairs = training_pairs(train, examples, context, seed)
    pretrained, where = resolve_model(model), hardware.choose_device(device)
    key = cache.key(
        pretrained.revision,
        cache.code_version("models.pair_training", "models.pair_subwords"),
        pairs[["first", "second", "coreferent"]].to_numpy().tolist(),
        learning_rate,
        where.type,
        str(hardware.training_dtype(where)),
    )
    checkpoint = cache.folder("models") / f"{key}.unfinished.safetensors"

    def train_weights() -> dict[str, Tensor]:
        loaded = load_network(pretrained)
        network, tokenizer = loaded.module, loaded.tokenizer
        subwords = pair_subwords(tokenizer, pairs["first"], pairs["second"], loaded.traits.context)
        trained = pair_training.train(
            network, subwords, pairs["coreferent"], learning_rate, where, checkpoint
        )
        if not trained["loss"].isfinite().all():
            raise RefprobeError("Fine-tuning diverged. Lower learning_rate.")
        return trained

    weights = cache.tensors("models", key, train_weights)
    checkpoint.unlink(missing_ok=True)
    # The same pairs can give other weights on another processor, so states are keyed on the result too.
    revision = cache.key(key, weights["loss"].tolist())
    load = partial(_load_fine_tuned, pretrained, weights)
    classifier = PairClassifier(
        pretrained=pretrained,
        fine_tuned=transformer_model(f"{pretrained.name}, fine-tuned", revision, load),
        head=(weights["head.weight"], weights["head.bias"]),
        threshold=0.5,
        seen=frozenset(map(fingerprint, train + dev)),
        kinds=pairs["kind"].value_counts().sort_index().to_dict(),
        losses=weights["loss"].tolist(),
        context=context,
        precision=precision,
        device=device,
        provenance={"model": pretrained.name, "revision": pretrained.revision, "fine-tuned on": corpus.name}
        | {"training documents": len(train), "dev documents": len(dev), "training pairs": examples},
    )
    on_dev = classifier.predict(dev, DEV_PAIRS)
    return replace(classifier, threshold=best_threshold(on_dev["score"], on_dev["coreferent"]))


def best_threshold(scores: Sequence[float], coreferent: Sequence[bool]) -> float:
    """The threshold with the best pairwise F1, halfway between two scores."""
    levels, level_of = np.unique(np.asarray(scores), return_inverse=True)
    linked = np.cumsum(np.bincount(level_of)[::-1])[::-1]
    right = np.cumsum(np.bincount(level_of, np.asarray(coreferent, dtype=float))[::-1])[::-1]
    best = int(np.argmax(right / (linked + right[0])))
    return float(levels[best] + levels[max(best - 1, 0)]) / 2


def _documents(corpus: Corpus, held_out: Sequence[Corpus]) -> tuple[list[Document], list[Document]]:
    if not any(map(has_chains, corpus.documents)):
        raise Unsupported(f"{corpus.name} has no event chains to fine-tune on. Try ecbplus or builtin.")
    [fold] = folds(corpus, "official")
    reserved = {fingerprint(document) for other in held_out for document in other.documents}
    # A copy of a test document in train or dev would make the test no test.
    reserved |= {fingerprint(corpus.documents[i]) for i in fold.test}
    parts = [[corpus.documents[i] for i in part] for part in (fold.train, fold.dev)]
    train, dev = ([d for d in part if has_chains(d) and fingerprint(d) not in reserved] for part in parts)
    if not train:
        raise Unsupported(
            f"Every training document of {corpus.name} that has chains is held out. Hold out fewer corpora: "
            "the test documents of this one are never used for fine-tuning anyway."
        )
    return train, dev


def _load_fine_tuned(pretrained: Model, weights: dict[str, Tensor], head: Head) -> tuple[Any, Any]:
    assert pretrained.open
    network, tokenizer = pretrained.open(head)
    trained = {name.removeprefix("network."): w for name, w in weights.items() if name.startswith("network.")}
    # Not strict, since the frozen embeddings are not stored again.
    unexpected = network.load_state_dict(trained, strict=False).unexpected_keys
    assert not unexpected, unexpected
    return network, tokenizer
