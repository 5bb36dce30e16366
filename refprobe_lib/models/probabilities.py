"""How likely a model finds each of the texts that may follow a context."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from refprobe_lib import cache, hardware
from refprobe_lib.errors import RefprobeError, check_choice
from refprobe_lib.models import heads, loaded
from refprobe_lib.models.attention import Attention, watching
from refprobe_lib.models.continuations import (
    Text,
    Tree,
    checked_items,
    checked_texts,
    encode,
    score,
    shared_length,
    subwords,
)
from refprobe_lib.models.network import Network
from refprobe_lib.models.resolve import ModelLike, resolve_model
from refprobe_lib.progress import progress

TREE_SUBWORDS = 256  # in a larger tree, attention between unrelated texts costs more than is saved
BATCH_SUBWORDS = 1024
# The lengths of text and sizes of tree with which each loaded network has passed the trial.
_passed: WeakKeyDictionary[torch.nn.Module, list[tuple[int, int]]] = WeakKeyDictionary()


def log_probabilities(
    model: ModelLike,
    contexts: Sequence[str],
    candidates: Sequence[Sequence[str]],
    after: Sequence[str] | None = None,
    without: heads.Heads = (),
    precision: str = "float32",
    device: str = "auto",
) -> np.ndarray:
    """[items, candidates]: the summed log probability, in nats, of `candidates[i][j]` after `contexts[i]`.

    A candidate brings its own leading space. An encoder gives the pseudo log-likelihood: it predicts each
    of the candidate's subwords with that one masked. It also sees `after[i]`, which is not scored.
    `without` lists heads, as (layer, head) from 1, whose output is set to zero.
    """
    contexts, candidates = checked_items(contexts, candidates)
    after = None if after is None else checked_texts("after", after, len(contexts))
    check_choice("precision", precision, hardware.DTYPES)
    source, place, off = resolve_model(model), hardware.choose_device(device), heads.listed(without)

    def compute() -> dict[str, Tensor]:
        network = loaded.network(source, True, hardware.DTYPES[precision], place)
        texts = encode(network, contexts, candidates, after)
        values = torch.zeros(len(texts), dtype=torch.float64)
        with (
            _switched_off(network, off),
            progress(f"Probabilities by {source.name}", len(texts), "texts") as bar,
        ):
            groups = list(_neighbours(texts)) if network.traits.causal else []
            way = _in_tree
            if not groups or not _reads_trees(network, [[texts[i] for i in group] for group in groups]):
                way, groups = score_plainly, list(_of_like_length(texts))
            for group in groups:
                values[group] = way(network, [texts[i] for i in group])
                bar.update(len(group))
        return {"values": values.view(len(contexts), -1)}

    versions = (cache.code_version(__name__), source.revision, source.code_version, precision, place.type)
    key = cache.key(*versions, contexts, candidates, after, off)
    return cache.tensors("probes", key, compute)["values"].numpy().copy()


def count_subwords(model: ModelLike, texts: Sequence[str], device: str = "auto") -> np.ndarray:
    """How many subwords each text has, without special tokens."""
    texts, source = checked_texts("texts", texts), resolve_model(model)

    def count() -> list[int]:
        network = loaded.network(source, True, torch.float32, hardware.choose_device(device))
        return [len(ids) for ids in subwords(network.tokenizer, texts)] if texts else []

    key = cache.key(cache.code_version(__name__), source.revision, source.code_version, texts)
    return np.array(cache.record("probes", key, count))


def score_plainly(network: Network, texts: Sequence[Text]) -> Tensor:
    """A row for each text, or for each masked subword. No row is padded, and equal ones run once."""
    rows: dict[int, dict[tuple[int, ...], list]] = defaultdict(lambda: defaultdict(list))
    mask = network.tokenizer.mask_token_id
    if mask is None and not network.traits.causal:
        raise RefprobeError(
            "This encoder's tokenizer has no mask token. Give it the one it was trained with."
        )
    for index, (ids, scored) in enumerate(texts):
        for at in scored:
            row, place = (
                (ids[:-1], at - 1) if network.traits.causal else ((*ids[:at], mask, *ids[at + 1 :]), at)
            )
            rows[len(row)][row].append((place, ids[at], index))
    values = torch.zeros(len(texts), dtype=torch.float64)
    for length, alike in rows.items():
        waiting, size = list(alike), max(1, BATCH_SUBWORDS // length)
        for start in range(0, len(waiting), size):
            batch = waiting[start : start + size]
            wanted = [(i * length + at, *rest) for i, row in enumerate(batch) for at, *rest in alike[row]]
            values += score(network.module, {"input_ids": torch.tensor(batch)}, wanted, len(texts))
    return values


def _in_tree(network: Network, texts: Sequence[Text]) -> Tensor:
    tree, dtype = Tree(texts), network.module.dtype
    inputs = {
        "input_ids": torch.tensor([tree.subwords]),
        "position_ids": torch.tensor([tree.positions]),
        "attention_mask": torch.where(tree.visible, 0, torch.finfo(dtype).min).to(dtype)[None, None],
    }
    return score(network.module, inputs, tree.wanted, len(texts))


def _reads_trees(network: Network, groups: list[list[Text]]) -> bool:
    """Try the longest text behind a fork and a full tree. Recurrence, ALiBi or a sliding window fail."""
    longest = max((text.subwords for group in groups for text in group), key=len)
    fullest = max(groups, key=lambda group: len(Tree(group).subwords))
    size, passed = (len(longest), len(Tree(fullest).subwords)), _passed.setdefault(network.module, [])
    if any(np.less_equal(size, larger).all() for larger in passed):
        return True
    whole, half = Text(longest, range(1, len(longest))), len(longest) // 2
    crowd = [text.subwords for text in fullest] + [longest[:half] + longest[half:][::-1]]
    expected = score_plainly(network, [whole])
    try:
        found = _in_tree(network, [*(Text(ids, range(0)) for ids in crowd), whole])
    except Exception:  # each architecture has its own way to reject the mask
        return False
    if agrees := torch.allclose(found[-1:], expected, atol=1e-3, rtol=1e-5):
        passed.append(size)
    return agrees


def _neighbours(texts: Sequence[Text]) -> Iterator[list[int]]:
    """Groups that begin alike, each with about a tree's worth of subwords beyond what they share."""
    group: list[int] = []
    previous: tuple[int, ...] = ()
    size = 0
    for index in sorted(range(len(texts)), key=lambda i: texts[i].subwords):
        read = texts[index].subwords[:-1]
        shared = shared_length(previous, read)
        if group and size + len(read) - shared > TREE_SUBWORDS + shared:
            yield group
            group, size, shared = [], 0, 0
        group.append(index)
        size, previous = size + len(read) - shared, read
    yield group


def _of_like_length(texts: Sequence[Text]) -> Iterator[list[int]]:
    order = sorted(range(len(texts)), key=lambda i: (len(texts[i].subwords), texts[i].subwords))
    return (order[start : start + 256] for start in range(0, len(order), 256))


def _switched_off(network: Network, off: list[tuple[int, int]]) -> AbstractContextManager:
    if not off:
        return nullcontext()
    marks = heads.marked(off, heads.grid(network))

    def silence(layer: int, attention: Attention) -> Tensor:
        return attention.output().masked_fill(marks[layer, :, None, None].to(attention.query.device), 0)

    return watching(network.module, silence)
