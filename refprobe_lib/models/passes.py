"""Run many subword sequences through a network, in batches of like length."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from refprobe_lib.models.network import Network
from refprobe_lib.models.trial import trial_subwords

# On a CPU, a larger batch falls out of the processor's cache and is no faster.
CPU_BATCH_SUBWORDS = 1024
GPU_BATCH_SUBWORDS = 16384


def batches_by_length(lengths: Sequence[int], subwords: int, pads: bool = True) -> Iterator[list[int]]:
    """Indices, longest first, in batches of at most `subwords` with padding, or of one sequence.

    Without `pads`, only sequences of one length share a batch.
    """
    batch: list[int] = []
    for index in np.argsort(np.negative(lengths), kind="stable").tolist():
        if batch:
            padded = lengths[batch[0]] * (len(batch) + 1)
            wasteful = lengths[index] < 0.85 * lengths[batch[0]] and padded > subwords // 4
            if padded > subwords or wasteful or (not pads and lengths[index] < lengths[batch[0]]):
                yield batch
                batch = []
        batch.append(index)
    if batch:
        yield batch


def pad(rows: Sequence[Sequence[int]], value: int) -> Tensor:
    padded = np.full((len(rows), max(map(len, rows))), value, dtype=np.int64)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return torch.from_numpy(padded)


class _DeepEnough(Exception):
    pass


class Passes:
    """Forward passes of one network, which stop at the deepest layer asked for."""

    def __init__(self, network: Network) -> None:
        self.network, self.traits, self.device = network.module, network.traits, network.module.device
        self._trial = {"input_ids": trial_subwords(network.tokenizer, self.traits.context).to(self.device)}

    def run(
        self,
        sequences: Sequence[Sequence[int]],
        layers: Sequence[int],
        segments: Sequence[Sequence[int]] | None = None,
    ) -> Iterator[tuple[list[int], list[Tensor]]]:
        """Each batch's indices into `sequences`, and its states [batch, subwords, width] in each layer."""
        size = CPU_BATCH_SUBWORDS if self.device.type == "cpu" else GPU_BATCH_SUBWORDS
        deepest = max(layers)
        for batch in batches_by_length([len(sequence) for sequence in sequences], size, self.traits.pads):
            inputs = {"input_ids": pad([sequences[i] for i in batch], 0)}
            # A causal network never looks at padding on the right, and is faster with no mask.
            if self.traits.pads and not self.traits.causal:
                inputs["attention_mask"] = pad([[1] * len(sequences[i]) for i in batch], 0)
            if segments is not None:
                inputs["token_type_ids"] = pad([segments[i] for i in batch], 0)
            inputs = {name: tensor.to(self.device) for name, tensor in inputs.items()}
            if deepest < self.traits.depth and self.blocks is not None:
                states = self._block_inputs(self.blocks[: deepest + 1], inputs)
            else:
                states = self._all_layers(inputs)
            # Some networks add padding of their own.
            yield batch, [states[layer][:, : len(sequences[batch[0]])] for layer in layers]

    @torch.no_grad()
    def _all_layers(self, inputs: dict[str, Tensor]) -> Sequence[Tensor]:
        states = self.network(**inputs, output_hidden_states=True).hidden_states
        if self.traits.gives_embeddings:
            return states
        # Such a network gives each block's output, and the last one again after its final norm.
        return [self.network.get_input_embeddings()(inputs["input_ids"]), *states[:-2], states[-1]]

    @torch.no_grad()
    def _block_inputs(self, blocks: Sequence[nn.Module], inputs: dict[str, Tensor]) -> Sequence[Tensor]:
        states: list[Any] = []

        def keep(block: nn.Module, arguments: tuple, keywords: dict) -> None:
            states.append(arguments[0] if arguments else keywords.get("hidden_states"))
            if len(states) == len(blocks):
                raise _DeepEnough

        hooks = [block.register_forward_pre_hook(keep, with_kwargs=True) for block in blocks]
        try:
            with suppress(_DeepEnough):
                self.network(**inputs)
        finally:
            for hook in hooks:
                hook.remove()
        return states

    @cached_property
    def blocks(self) -> list[nn.Module] | None:
        """The stack of blocks whose inputs prove to be the layers' states, if there is one."""
        states = self._all_layers(self._trial)
        for module in list(self.network.modules()):
            if isinstance(module, nn.ModuleList) and len(module) == self.traits.depth:
                seen = self._block_inputs(list(module), self._trial)
                if len(seen) == self.traits.depth and all(
                    isinstance(state, Tensor) and torch.equal(state, expected)
                    for state, expected in zip(seen, states, strict=False)
                ):
                    return list(module)
        return None
