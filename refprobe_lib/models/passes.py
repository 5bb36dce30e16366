"""Run many subword sequences through a network, in batches of like length."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

# On a CPU, a larger batch falls out of the processor's cache and is no faster.
CPU_BATCH_SUBWORDS = 1024
GPU_BATCH_SUBWORDS = 16384


def batches_by_length(lengths: Sequence[int], subwords: int) -> Iterator[list[int]]:
    """Indices, longest first, in batches of at most `subwords` with padding, or of one sequence."""
    batch: list[int] = []
    for index in np.argsort(np.negative(lengths), kind="stable").tolist():
        if batch:
            padded = lengths[batch[0]] * (len(batch) + 1)
            wasteful = lengths[index] < 0.85 * lengths[batch[0]] and padded > subwords // 4
            if padded > subwords or wasteful:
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

    def __init__(self, network: Any) -> None:
        self.network = network
        weight = next(network.parameters())
        self.dtype, self.device = weight.dtype, weight.device
        self._trial = {"input_ids": torch.tensor([[5, 6, 7, 8]], device=self.device)}
        self._trial_states = self._all_layers(self._trial)
        self.depth = len(self._trial_states) - 1
        # A network is causal if changing the last subword leaves the earlier states as they were.
        changed = self._all_layers({"input_ids": torch.tensor([[5, 6, 7, 9]], device=self.device)})
        self.causal = torch.allclose(self._trial_states[-1][:, :3], changed[-1][:, :3], atol=1e-6)

    def run(
        self,
        sequences: Sequence[Sequence[int]],
        layers: Sequence[int],
        segments: Sequence[Sequence[int]] | None = None,
    ) -> Iterator[tuple[list[int], list[Tensor]]]:
        """Each batch's indices into `sequences`, and its states [batch, subwords, width] in each layer."""
        size = CPU_BATCH_SUBWORDS if self.device.type == "cpu" else GPU_BATCH_SUBWORDS
        deepest = max(layers)
        for batch in batches_by_length([len(sequence) for sequence in sequences], size):
            inputs = {"input_ids": pad([sequences[i] for i in batch], 0)}
            # A causal network never looks at padding on the right, and is faster with no mask.
            if not self.causal:
                inputs["attention_mask"] = pad([[1] * len(sequences[i]) for i in batch], 0)
            if segments is not None:
                inputs["token_type_ids"] = pad([segments[i] for i in batch], 0)
            inputs = {name: tensor.to(self.device) for name, tensor in inputs.items()}
            if deepest < self.depth and self._blocks is not None:
                states = self._block_inputs(self._blocks[: deepest + 1], inputs)
            else:
                states = self._all_layers(inputs)
            yield batch, [states[layer] for layer in layers]

    @torch.no_grad()
    def _all_layers(self, inputs: dict[str, Tensor]) -> Sequence[Tensor]:
        return self.network(**inputs, output_hidden_states=True).hidden_states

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
    def _blocks(self) -> list[nn.Module] | None:
        """The stack of blocks whose inputs prove to be the layers' states, if there is one."""
        for module in self.network.modules():
            if isinstance(module, nn.ModuleList) and len(module) == self.depth:
                seen = self._block_inputs(list(module), self._trial)
                if len(seen) == self.depth and all(
                    isinstance(state, Tensor) and torch.equal(state, expected)
                    for state, expected in zip(seen, self._trial_states, strict=False)
                ):
                    return list(module)
        return None
