"""One attention function for every architecture, which a caller can watch or overrule layer by layer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
lazy from transformers import AttentionInterface, AttentionMaskInterface
lazy from transformers.masking_utils import sdpa_mask

IMPLEMENTATION = "refprobe"
QUERIES_AT_ONCE = 128  # so that their scores stay in the processor's cache


@dataclass(frozen=True)
class Attention:
    """All that one layer's attention is computed from. Positions are already rotated in."""

    query: Tensor  # [batch, heads, queries, width]
    key: Tensor  # [batch, heads or fewer, keys, width]: neighbouring heads may share one
    value: Tensor
    scaling: float
    mask: Tensor | None = None  # [batch or 1, heads or 1, queries or 1, keys]: True to attend, or added
    causal: bool = False  # stands in for a mask, with the queries as the last of the keys
    softcap: float | None = None
    bias: Tensor | None = None  # added to the scores, and shaped like a mask
    sinks: Tensor | None = None  # [heads]: the score of attending to nothing

    def weights(self, rows: Tensor | slice = slice(None)) -> Tensor:
        """[batch, heads, rows, keys] in float32. A tensor of rows is [rows], or [batch, rows]."""
        return self._weights(rows, self.key.shape[2], torch.float32)

    def mix(self, weights: Tensor) -> Tensor:
        """Each head's output [batch, heads, rows, width], had it these weights over the first keys."""
        return _grouped_product(weights.to(self.value.dtype), self.value[:, :, : weights.shape[-1]])

    def output(self) -> Tensor:
        """Each head's output [batch, heads, queries, width]."""
        queries, keys = self.query.shape[2], self.key.shape[2]
        plain = self.softcap is None and self.bias is None and self.sinks is None
        if plain and (queries == keys or not self.causal) and not _fused_kernel_is_slow(self.query):
            grouped = self.key.shape[1] != self.query.shape[1]
            return nn.functional.scaled_dot_product_attention(
                *(self.query, self.key, self.value, self.mask),
                is_causal=self.causal,
                scale=self.scaling,
                enable_gqa=grouped,
            )
        laid_out = replace(self, key=self.key.contiguous(), value=self.value.contiguous())
        blocks = []
        for start in range(0, queries, QUERIES_AT_ONCE):
            stop = min(start + QUERIES_AT_ONCE, queries)
            seen = stop + keys - queries if self.causal else keys
            blocks.append(laid_out.mix(laid_out._weights(slice(start, stop), seen, self.query.dtype)))
        return torch.cat(blocks, 2)

    def _weights(self, rows: Tensor | slice, seen: int, dtype: torch.dtype) -> Tensor:
        query = _rows(self.query, rows).to(dtype) * self.scaling
        scores = _grouped_product(query, self.key[:, :, :seen].to(dtype).mT)
        lowest = torch.finfo(dtype).min
        if self.softcap is not None:
            scores = torch.tanh(scores / self.softcap) * self.softcap
        for added in (self.bias, self.mask):
            if added is not None:
                added = _rows(added, rows)[..., :seen] if added.shape[2] > 1 else added[..., :seen]
                scores += (
                    torch.where(added, 0, scores.new_tensor(lowest)) if added.dtype == torch.bool else added
                )
        if self.causal:
            places = torch.arange(self.key.shape[2], device=scores.device)
            own = _rows(places[None, None, -self.query.shape[2] :, None], rows)
            # No key before a block's first query is hidden from any of it.
            hidden = slice(max(rows.start or 0, 0) if isinstance(rows, slice) else 0, seen)
            scores[..., hidden] += torch.where(places[hidden] > own, scores.new_tensor(lowest), 0)
        if self.sinks is None:
            return scores.softmax(-1)
        sinks = self.sinks.to(dtype).view(1, -1, 1, 1).expand(*scores.shape[:-1], 1)
        return torch.cat([scores, sinks], -1).softmax(-1)[..., :-1]


def _rows(tensor: Tensor, rows: Tensor | slice) -> Tensor:
    if isinstance(rows, slice) or rows.ndim == 1:
        return tensor[:, :, rows]
    items = torch.arange(len(rows), device=rows.device)[:, None]
    return tensor.expand(len(rows), -1, -1, -1)[items, :, rows].transpose(1, 2)


def _grouped_product(each: Tensor, shared: Tensor) -> Tensor:
    """`each @ shared`, where several heads of `each` may go with one of `shared`, which is not copied."""
    batch, heads, rows, width = each.shape
    return (each.reshape(batch, shared.shape[1], -1, width) @ shared).view(batch, heads, rows, -1)


def _fused_kernel_is_slow(query: Tensor) -> bool:
    return query.is_cpu and query.dtype == torch.bfloat16 and not torch.cpu._is_amx_tile_supported()


_overrule: ContextVar[Callable[[Attention], Tensor | None] | None] = ContextVar("overrule", default=None)


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None, **given: Any
) -> tuple[Tensor, None]:
    """What transformers calls. It has no dropout, so it is not for training."""
    causal = getattr(module, "is_causal", True) if given.get("is_causal") is None else given["is_causal"]
    attention = Attention(
        *(query, key, value, given.get("scaling") or query.shape[-1] ** -0.5, attention_mask),
        causal=bool(causal) and attention_mask is None and query.shape[2] > 1,
        softcap=given.get("softcap"),
        bias=given.get("position_bias"),
        sinks=given.get("s_aux"),
    )
    overrule = _overrule.get()
    output = overrule(attention) if overrule else None
    return (attention.output() if output is None else output).transpose(1, 2).contiguous(), None


def use_our_attention(network: Any) -> bool:
    """Switch `network` over for good. False for the older architectures that can only use their own."""
    AttentionInterface.register(IMPLEMENTATION, _attend)
    AttentionMaskInterface.register(IMPLEMENTATION, sdpa_mask)
    # Only a network that is written for fused kernels tells the function all that it needs to know.
    if network._can_set_attn_implementation() and (network._supports_sdpa or network._supports_flash_attn):
        network.set_attn_implementation(IMPLEMENTATION)
    return network.config._attn_implementation == IMPLEMENTATION


@contextmanager
def watching(network: Any, watch: Callable[[int, Attention], Tensor | None]) -> Iterator[None]:
    """Call `watch(layer, attention)` in each layer, counted from 0 in every pass of `network`.

    What it returns, unless None, replaces `attention.output()`. The network must use our attention.
    """
    layer = -1

    def restart(*_: Any) -> None:
        nonlocal layer
        layer = -1

    def overrule(attention: Attention) -> Tensor | None:
        nonlocal layer
        layer += 1
        return watch(layer, attention)

    token = _overrule.set(overrule)
    hooks = [module.register_forward_pre_hook(restart) for module in {network, network.base_model}]
    try:
        yield
    finally:
        _overrule.reset(token)
        for hook in hooks:
            hook.remove()
