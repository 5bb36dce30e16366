"""Contexts and their candidates as subwords, and the passes of a network that score them."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from operator import eq
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.network import Network


class Text(NamedTuple):
    subwords: tuple[int, ...]
    scored: range  # the candidate's


def checked_texts(name: str, texts: Any, count: int | None = None) -> list[str]:
    listed = list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else None
    if listed is None or not all(isinstance(text, str) for text in listed):
        raise RefprobeError(f'{name} must be a list of texts, such as ["She said"].')
    if count not in (None, len(listed)):
        raise RefprobeError(f"{name} has {len(listed)} texts, where {count} are needed.")
    return listed


def checked_items(contexts: Any, candidates: Any) -> tuple[list[str], list[list[str]]]:
    contexts, candidates = checked_texts("contexts", contexts), list(candidates)
    if not contexts or len(candidates) != len(contexts):
        raise RefprobeError(
            f"There are {len(contexts)} contexts and {len(candidates)} lists of candidates. "
            "Give at least one context, and one list for each."
        )
    width = len(checked_texts("candidates[0]", candidates[0])) or 1
    return contexts, [checked_texts(f"candidates[{i}]", own, width) for i, own in enumerate(candidates)]


def subwords(tokenizer: Any, texts: Sequence[str]) -> list[tuple[int, ...]]:
    """With no special token, even where a text spells one."""
    encoded = tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True, verbose=False)
    return [tuple(ids) for ids in encoded["input_ids"]]


def encode_contexts(network: Network, contexts: Sequence[str]) -> list[tuple[int, ...]]:
    """With the special tokens that go in front. Spaces at the end belong to what follows."""
    tokenizer = network.tokenizer
    encoded = [(*network.prefix, *ids) for ids in subwords(tokenizer, [c.rstrip(" ") for c in contexts])]
    if all(encoded) or not network.traits.causal:
        return encoded
    start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    if start is None:
        raise RefprobeError(
            f"contexts[{encoded.index(())}] is empty, and this model has no start token. Give it some text."
        )
    return [ids or (start,) for ids in encoded]


def encode(
    network: Network, contexts: list[str], candidates: list[list[str]], after: list[str] | None = None
) -> list[Text]:
    """Each item's context with each of its candidates in turn."""
    tokenizer, width, texts = network.tokenizer, len(candidates[0]), []
    bare = subwords(tokenizer, [context.rstrip(" ") for context in contexts])
    written = [context + text for context, own in zip(contexts, candidates, strict=True) for text in own]
    joined = subwords(tokenizer, written)
    endings: list[tuple[int, ...]] = [()] * len(contexts)
    if not network.traits.causal:
        endings = [(*ids, *network.suffix) for ids in subwords(tokenizer, after or [""] * len(contexts))]
    for item, context in enumerate(encode_contexts(network, contexts)):
        for column in range(width):
            index = item * width + column
            start, candidate = joined[index][: len(bare[item])], joined[index][len(bare[item]) :]
            if start != bare[item]:  # a subword would span the join
                [candidate] = subwords(tokenizer, [written[index][len(contexts[item].rstrip(" ")) :]])
            if not candidate:
                raise RefprobeError(f"candidates[{item}][{column}] has no subword to score. Give it text.")
            text = Text(context + candidate + endings[item], range(len(context), len(context + candidate)))
            if len(text.subwords) > network.traits.context:
                raise RefprobeError(
                    f"contexts[{item}] with its candidate is too long: it has {len(text.subwords):,} "
                    f"subwords, and the model's context holds {network.traits.context:,}. Shorten it."
                )
            texts.append(text)
    return texts


def shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    """How many subwords two texts have in common before they differ."""
    return sum(takewhile(bool, map(eq, one, other, strict=False)))


class Tree:
    """What a causal network reads to score some texts, in one row where a shared beginning occurs once."""

    def __init__(self, texts: Sequence[Text]) -> None:
        nodes: dict[tuple[int, int], int] = {}  # by parent and subword
        self.positions: list[int] = []
        self.paths: list[list[int]] = []
        self.wanted: list[tuple[int, int, int]] = []  # a node, the subword that it predicts, and the text
        for index, text in enumerate(texts):
            path = [-1]
            for position, subword in enumerate(text.subwords[:-1]):
                path.append(nodes.setdefault((path[-1], subword), len(nodes)))
                if len(nodes) > len(self.positions):
                    self.positions.append(position)
            self.paths.append(path[1:])
            self.wanted += [(path[position], text.subwords[position], index) for position in text.scored]
        self.subwords = [subword for _, subword in nodes]
        visible = np.eye(len(nodes), dtype=bool)
        for (parent, _), node in nodes.items():
            if parent >= 0:
                visible[node] |= visible[parent]
        self.visible = torch.from_numpy(visible)  # [nodes, nodes]: itself and its ancestors


@torch.no_grad()
def score(
    module: Any, inputs: dict[str, Tensor], wanted: Sequence[tuple[int, int, int]], size: int
) -> Tensor:
    """`size` sums of log probabilities, where `wanted` has a place in the flat batch, a subword and a sum."""
    device = module.device
    places, targets, sums = torch.tensor(wanted, device=device).T
    needed, rows = places.unique(return_inverse=True)
    narrowed = False

    def narrow(_: Any, arguments: tuple[Tensor, ...]) -> Tensor:
        nonlocal narrowed
        narrowed = True
        return arguments[0].flatten(0, 1)[None, needed]

    # The output layer can cost as much as half of the rest, so it gets only the places that are scored.
    with (module.get_output_embeddings() or torch.nn.Identity()).register_forward_pre_hook(narrow):
        logits = module(**{name: tensor.to(device) for name, tensor in inputs.items()}).logits
    logits = logits[0] if narrowed else logits.flatten(0, 1)[needed]
    # A few rows at a time stay in the processor's cache.
    totals = torch.cat([part.float().logsumexp(1) for part in logits.split(8 if logits.is_cpu else 1024)])
    found = (logits[rows, targets] - totals[rows]).cpu().double()
    return found.new_zeros(size).index_add_(0, sums.cpu(), found)
