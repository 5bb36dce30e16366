"""The paper's coreference model: an encoder fine-tuned to classify pairs of events."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from scipy.special import expit, logit
from torch import Tensor

from refprobe_lib import cache, hardware
from refprobe_lib.corpora.document import Corpus, Document
from refprobe_lib.corpora.events.examples import training_pairs
from refprobe_lib.corpora.events.pairs import MOST_PAIRS, chained_pairs, check_count, has_chains, has_links
from refprobe_lib.corpora.events.texts import CONTEXT
from refprobe_lib.corpora.fingerprints import Seen
from refprobe_lib.corpora.splits import folds
from refprobe_lib.errors import RefprobeError, Unsupported, check_choice
from refprobe_lib.models import pair_training
from refprobe_lib.models.network import load_network
from refprobe_lib.models.pair_encoder import encode_pairs, resolve_encoder
from refprobe_lib.models.reader import Head, Model
from refprobe_lib.models.resolve import ModelLike
from refprobe_lib.models.transformer import transformer_model

EXAMPLES = 24_000
NEAR_THE_BEST = 0.95
DEV_PAIRS = 20_000  # more would not move the threshold


@dataclass(frozen=True, repr=False)
class PairClassifier:
    pretrained: Model
    fine_tuned: Model  # which `extract` and `encode_pairs` take too
    head: tuple[Tensor, Tensor]  # weight and bias
    threshold: float  # a pair that scores this or more is taken as coreferent
    seen: Seen  # the documents that set the weights or the threshold
    kinds: dict[str, int]  # how many training pairs were of each kind
    losses: list[float]  # of each batch
    seed: int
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
        return [document for document in documents if document not in self.seen]

    def predict(self, documents: Sequence[Document], max_pairs: int | None = None) -> pd.DataFrame:
        """The pairs of the documents that have chains, with a `score` and whether they are `linked`."""
        pairs = chained_pairs(documents, max_pairs, self.context)
        scores = self.score(pairs["first_text"], pairs["second_text"])
        return pairs.assign(score=scores, linked=scores >= self.threshold)

    def __repr__(self) -> str:
        return f"PairClassifier({self.pretrained.name!r})"


def fine_tune(
    corpus: Corpus,
    model: ModelLike,
    held_out: Sequence[Corpus] = (),
    examples: int = EXAMPLES,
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
    train, dev = fine_tuning_documents(corpus, held_out)
    pairs, on_dev = training_pairs(train, examples, context, seed), chained_pairs(dev, DEV_PAIRS, context)
    pretrained, where = resolve_encoder(model), hardware.choose_device(device)
    key = cache.key(
        pretrained.revision,
        cache.code_version(pair_training.__name__),
        pairs[["first", "second", "coreferent"]].to_numpy().tolist(),
        learning_rate,
        seed,
        where.type,
        torch.get_num_threads() if where.type == "cpu" else None,  # threads change the order of sums
        str(hardware.training_dtype(where)),
    )
    checkpoint = cache.folder("models") / f"{key}.unfinished.safetensors"

    def train_weights() -> dict[str, Tensor]:
        check_lengths(on_dev, pretrained)
        trained = pair_training.train(load_network(pretrained), pairs, learning_rate, seed, where, checkpoint)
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
        seen=Seen.of(train + dev),
        kinds=pairs["kind"].value_counts().sort_index().to_dict(),
        losses=weights["loss"].tolist(),
        seed=seed,
        context=context,
        precision=precision,
        device=device,
        provenance={"model": pretrained.name, "revision": pretrained.revision, "fine-tuned on": corpus.name}
        | {"training documents": len(train), "dev documents": len(dev), "training pairs": examples}
        | {"learning rate": learning_rate},
    )
    scores = classifier.score(on_dev["first_text"], on_dev["second_text"])
    return replace(classifier, threshold=steady_threshold(scores, on_dev["coreferent"]))


def steady_threshold(scores: ArrayLike, coreferent: ArrayLike) -> float:
    """The middle, in log odds, of the thresholds whose pairwise F1 is near the best.

    The very best one jumps with the few pairs that happen to lie beside it.
    """
    levels, level_of = np.unique(np.asarray(scores), return_inverse=True)
    linked = np.cumsum(np.bincount(level_of)[::-1])[::-1]
    right = np.cumsum(np.bincount(level_of, np.asarray(coreferent, dtype=float))[::-1])[::-1]
    f1 = 2 * right / (linked + right[0])
    near = np.flatnonzero(f1 >= NEAR_THE_BEST * f1.max()).tolist()
    return float(expit(logit(levels[[max(near[0] - 1, 0), near[-1]]].clip(1e-12, 1 - 1e-12)).mean()))


def check_chains(corpus: Corpus) -> None:
    if not any(map(has_chains, corpus.documents)):
        raise Unsupported(f"{corpus.name} has no event chains to fine-tune on. Try ecbplus or builtin.")


def check_lengths(pairs: pd.DataFrame, model: Model) -> None:
    """Read the longest pairs now, so that one too long for the model is refused before any training."""
    longest = pairs.iloc[np.argsort(pairs["first_text"].str.len() + pairs["second_text"].str.len())[-16:]]
    encode_pairs(longest["first_text"], longest["second_text"], model, [0], "float32")


def fine_tuning_documents(
    corpus: Corpus, held_out: Sequence[Corpus] = ()
) -> tuple[list[Document], list[Document]]:
    """Those that set the weights, and those that set the threshold."""
    check_chains(corpus)
    [fold] = folds(corpus, "official")
    reserved = [document for other in held_out for document in other.documents]
    # A copy of a test document in train or dev would make the test no test.
    apart = Seen.of([*reserved, *(corpus.documents[i] for i in fold.test)])
    parts = [[corpus.documents[i] for i in part] for part in (fold.train, fold.dev)]
    train, dev = ([d for d in part if has_chains(d) and d not in apart] for part in parts)
    if not train:
        raise Unsupported(
            f"Every training document of {corpus.name} that has chains is held out. Hold out fewer corpora: "
            "the test documents of this one are never used for fine-tuning anyway."
        )
    if not any(map(has_links, dev)):
        raise Unsupported(
            f"No dev document of {corpus.name} has coreferent events, so no threshold can be chosen. "
            "Give a larger corpus, or put documents with chains in its dev split."
        )
    return train, dev


def seen_in_fine_tuning(corpus: Corpus, held_out: Sequence[Corpus] = ()) -> Seen:
    """What a classifier's `seen` will be, known before it is trained."""
    return Seen.of(document for part in fine_tuning_documents(corpus, held_out) for document in part)


def _load_fine_tuned(pretrained: Model, weights: dict[str, Tensor], head: Head) -> tuple[Any, Any]:
    assert pretrained.open
    network, tokenizer = pretrained.open(head)
    trained = {name.removeprefix("network."): w for name, w in weights.items() if name.startswith("network.")}
    # Not strict, since the frozen embeddings are not stored again.
    unexpected = network.load_state_dict(trained, strict=False).unexpected_keys
    assert not unexpected, unexpected
    return network, tokenizer
