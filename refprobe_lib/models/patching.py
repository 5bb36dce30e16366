"""Probabilities with some attention heads taken from a run on another text.

One pass reads both texts. Then each patch is a row of a batch, which holds only the subwords that it can
change, and which joins at the layer of its first head.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from refprobe_lib import cache, hardware
from refprobe_lib.errors import RefprobeError, Unsupported, check_choice
from refprobe_lib.models import heads, loaded
from refprobe_lib.models.attention import Attention, watching
from refprobe_lib.models.continuations import (
    Text,
    Tree,
    checked_items,
    checked_texts,
    encode,
    encode_contexts,
    score,
    shared_length,
)
from refprobe_lib.models.network import Network
from refprobe_lib.models.probabilities import BATCH_SUBWORDS, score_plainly
from refprobe_lib.models.reader import Model
from refprobe_lib.models.resolve import ModelLike, resolve_model
from refprobe_lib.models.trial import traits, trial_subwords
from refprobe_lib.progress import progress

_proved: WeakKeyDictionary[nn.Module, tuple[list[Any], tuple[int, int]]] = WeakKeyDictionary()


def patch_heads(
    model: ModelLike,
    contexts: Sequence[str],
    others: Sequence[str],
    candidates: Sequence[Sequence[str]],
    what: str = "output",
    where: str = "last",
    sets: Sequence[heads.Heads] | None = None,
    device: str = "auto",
) -> np.ndarray:
    """[items, candidates, layers, heads]: `log_probabilities` with each head taken from a run on `others[i]`.

    `what` is the head's "output" or its "attention" weights. `where` is the context's "last" subword or
    "all" of them. With `sets`, each a list of (layer, head) from 1 that are patched together, the result is
    [items, candidates, sets].
    """
    contexts, candidates = checked_items(contexts, candidates)
    others = checked_texts("others", others, len(contexts))
    check_choice("what", what, ["output", "attention"])
    check_choice("where", where, ["last", "all"])
    groups = None if sets is None else [heads.listed(group) for group in sets]
    if groups == []:
        raise RefprobeError(
            "sets is empty. Give lists of heads, such as [[(6, 9), (5, 7)]], or leave it out."
        )
    source, place = resolve_model(model), hardware.choose_device(device)

    def compute() -> dict[str, Tensor]:
        require_causal(source)
        network = loaded.network(source, True, torch.float32, place)
        items, (blocks, shape) = _items(network, contexts, others, candidates), _blocks(network)
        if groups is None:
            patches = torch.eye(shape[0] * shape[1], dtype=torch.bool).view(-1, *shape)
        else:
            patches = torch.stack([heads.marked(group, shape) for group in groups])
        values = []
        with progress(f"Patching {source.name}", len(items), "items") as bar:
            for texts, other in items:
                values.append(_Run(network.module, blocks, texts, other, what, where).patched(patches))
                bar.update()
        return {"values": torch.stack(values).unflatten(2, shape if groups is None else (-1,))}

    versions = (cache.code_version(__name__), source.revision, source.code_version, place.type)
    key = cache.key(*versions, contexts, others, candidates, what, where, groups)
    return cache.tensors("probes", key, compute)["values"].numpy().copy()


def require_causal(model: Model) -> None:
    if not traits(model).causal:
        raise Unsupported(f"{model.name} is an encoder. Patching needs a causal model, such as GPT-2.")


def _items(
    network: Network, contexts: list[str], others: list[str], candidates: list[list[str]]
) -> list[tuple[list[Text], tuple[int, ...]]]:
    texts, width, items = encode(network, contexts, candidates), len(candidates[0]), []
    for index, other in enumerate(encode_contexts(network, others)):
        own = texts[index * width : (index + 1) * width]
        if len(other) != own[0].scored.start:
            raise RefprobeError(
                f"contexts[{index}] has {own[0].scored.start} subwords and others[{index}] has {len(other)}, "
                "so their positions do not match. Keep only the pairs whose `count_subwords` are equal."
            )
        items.append((own, other))
    return items


def _blocks(network: Network) -> tuple[list[Any], tuple[int, int]]:
    """The stack of blocks and the grid of heads, once a rerun with no patch has proved to be a plain pass."""
    module = network.module
    if module not in _proved:
        shape = heads.grid(network)
        ids = tuple(trial_subwords(network.tokenizer, network.traits.context)[0].tolist())
        texts = [Text(ids[:6] + ending, range(6, 8)) for ending in (ids[6:8], ids[7:5:-1])]
        stacks = (list(m) for m in module.modules() if isinstance(m, nn.ModuleList) and len(m) == shape[0])
        blocks, nothing = next(stacks, []), torch.zeros(1, *shape, dtype=torch.bool)
        if not blocks or not torch.allclose(
            _Run(module, blocks, texts, ids[5::-1], "output", "last").patched(nothing)[:, 0],
            score_plainly(network, texts),
            atol=1e-3,
        ):
            raise Unsupported(
                f"A {module.config.model_type} model cannot be patched, since attention is not its only "
                "link between positions. Use a model such as GPT-2, Llama or pythia."
            )
        _proved[module] = blocks, shape
    return _proved[module]


class _Run:
    """One item's pass over both texts, and the reruns that start from what it computed."""

    def __init__(
        self, module: Any, blocks: list[Any], texts: list[Text], other: tuple[int, ...], what: str, where: str
    ) -> None:
        self.module, self.blocks, self.what, self.count = module, blocks, what, len(texts)
        self.device = module.device
        self.tree = Tree([*texts, Text((*other, 0), range(0))])
        # Before the first subword in which the texts differ, a patch changes nothing.
        alike = shared_length(texts[0].subwords[: len(other) - 1], other)
        self.start = len(other) - 1 if where == "last" else alike
        self.rerun = slice(self.start, max(path[-1] for path in self.tree.paths[:-1]) + 1)
        self.layers: list[Attention] = []
        self.donated: list[Tensor] = []  # by the other text: [heads, patched subwords, width or keys]
        self.block_calls: list[tuple[Tensor, Any]] = []
        with torch.no_grad(), watching(module, self._record), _around(blocks, self._keep):
            module.base_model(**self._inputs(slice(None), 1))

    def patched(self, patches: Tensor) -> Tensor:
        """[candidates, patches], for patches [patches, layers, heads]."""
        length = self.rerun.stop - self.start
        firsts, order = patches.any(2).int().argmax(1).sort(stable=True)
        values = torch.empty(len(patches), self.count, dtype=torch.float64)
        for batch in torch.arange(len(patches)).split(max(1, BATCH_SUBWORDS // length)):
            wanted = [
                (row * length + node - self.start, subword, row * self.count + text)
                for row in range(len(batch))
                for node, subword, text in self.tree.wanted
            ]
            attend = partial(self._attend, patches[order[batch]].to(self.device), int(firsts[batch[0]]))
            with watching(self.module, attend), _around(self.blocks, partial(self._join, firsts[batch])):
                found = score(
                    self.module, self._inputs(self.rerun, len(batch)), wanted, len(batch) * self.count
                )
            values[order[batch]] = found.view(len(batch), -1)
        return values.T

    def _inputs(self, nodes: slice, rows: int) -> dict[str, Tensor]:
        ids, positions = (
            torch.tensor([own[nodes]], device=self.device)
            for own in (self.tree.subwords, self.tree.positions)
        )
        ids = ids.expand(rows, -1)
        return {"input_ids": ids, "position_ids": positions, "attention_mask": torch.ones_like(ids)}

    def _keep(self, layer: int, block: Callable, states: Tensor) -> Any:
        self.block_calls.append((states[:, self.rerun].clone(), block(states)))
        return self.block_calls[-1][1]

    def _record(self, layer: int, attention: Attention) -> Tensor:
        mask = self.tree.visible.to(self.device)[None, None]
        if attention.mask is not None:  # the layer's own, such as a sliding window, goes by position
            mask = mask & attention.mask[:, :, self.tree.positions][..., self.tree.positions]
        attention = replace(attention, mask=mask, causal=False)
        output, path = attention.output(), torch.tensor(self.tree.paths[-1], device=self.device)
        rows = path[self.start :]
        self.donated.append(
            output[0][:, rows] if self.what == "output" else attention.weights(rows)[0][..., path]
        )
        self.layers.append(attention)
        return output

    def _join(self, firsts: Tensor, layer: int, block: Callable, states: Tensor) -> Any:
        given, result = self.block_calls[layer]
        running, joining = int((firsts < layer).sum()), int((firsts == layer).sum())
        if not running + joining:
            return result
        fresh = given.expand(joining, -1, -1)
        return block(torch.cat([states[:running], fresh]) if running else fresh.clone())

    def _attend(self, patches: Tensor, first: int, called: int, own: Attention) -> Tensor:
        layer = first + called
        stored: Any = self.layers[layer]
        key, value = stored.key[:, :, : self.start], stored.value[:, :, : self.start]
        output = _after(key, value, own, stored.mask[0, 0, self.rerun, : self.rerun.stop])
        rows, chosen = patches[: len(output), layer].nonzero().T
        donated = self.donated[layer][chosen]
        if self.what == "attention":
            shared = chosen // (own.query.shape[1] // value.shape[1])
            donated = donated @ torch.cat([value[0, shared], own.value[rows, shared, : donated.shape[1]]], 1)
        output[rows, chosen, : donated.shape[1]] = donated
        return output


def _after(key: Tensor, value: Tensor, own: Attention, mask: Tensor) -> Tensor:
    """The output of rows that all come after the same stored keys and values."""
    rows, _, length, _ = own.query.shape
    if key.shape[2] <= 4 * length:
        key, value = (
            torch.cat([old.expand(rows, -1, -1, -1), new], 2)
            for old, new in ((key, own.key), (value, own.value))
        )
        return replace(own, key=key, value=value, mask=mask[None, None], causal=False).output()
    # Short rows go side by side in one, so that the stored keys are not copied for each.
    query, keys, values = (
        part.transpose(0, 1).flatten(1, 2)[None] for part in (own.query, own.key, own.value)
    )
    mask = torch.cat([mask[:, :-length].repeat(rows, 1), torch.block_diag(*[mask[:, -length:]] * rows)], 1)
    key, value = torch.cat([key, keys], 2), torch.cat([value, values], 2)
    output = replace(own, query=query, key=key, value=value, mask=mask[None, None], causal=False).output()
    return output[0].unflatten(1, (rows, length)).transpose(0, 1)


@contextmanager
def _around(blocks: list[Any], wrap: Callable[[int, Callable, Tensor], Any]) -> Iterator[None]:
    """Have `wrap(layer, block, states)` run in each block's place."""

    def forward(layer: int, plain: Callable, hidden_states: Tensor, *rest: Any, **named: Any) -> Any:
        return wrap(layer, lambda states: plain(states, *rest, **named), hidden_states)

    for layer, block in enumerate(blocks):
        block.forward = partial(forward, layer, block.forward)
    try:
        yield
    finally:
        for block in blocks:
            del block.forward
