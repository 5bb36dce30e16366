"""Attention as plain matrix products, for processors on which torch's fused bfloat16 kernel is slow."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

QUERIES_AT_ONCE = 128  # so that their scores stay in the processor's cache


def blocked_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Stands in for `scaled_dot_product_attention` at inference, where there is no dropout."""
    length, lowest = query.shape[-2], torch.finfo(query.dtype).min
    query = query * (query.shape[-1] ** -0.5 if scale is None else scale)
    if enable_gqa:
        key, value = (part.repeat_interleave(query.shape[-3] // part.shape[-3], -3) for part in (key, value))
    key, value = key.contiguous(), value.contiguous()
    if attn_mask is not None:
        if attn_mask.dtype == torch.bool:
            attn_mask = torch.where(attn_mask, query.new_zeros(()), lowest)
        attn_mask = attn_mask.expand(*attn_mask.shape[:-2], length, -1)
    blocks = []
    for start in range(0, length, QUERIES_AT_ONCE):
        rows = slice(start, start + QUERIES_AT_ONCE)
        seen = slice(min(rows.stop, length) if is_causal else None)
        scores = query[..., rows, :] @ key[..., seen, :].mT
        if is_causal:
            scores[..., start:] += scores.new_full(scores[..., start:].shape[-2:], lowest).triu_(1)
        if attn_mask is not None:
            scores += attn_mask[..., rows, seen]
        blocks.append(scores.softmax(-1) @ value[..., seen, :])
    return torch.cat(blocks, -2)


class _Blocked(TorchFunctionMode):
    def __torch_function__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.scaled_dot_product_attention:
            func = blocked_attention
        return func(*args, **(kwargs or {}))


def fastest_attention(dtype: torch.dtype, device: torch.device) -> AbstractContextManager:
    """A block in which any network's attention takes the faster way. The fused kernel wins with AMX."""
    slow = device.type == "cpu" and dtype == torch.bfloat16 and not torch.cpu._is_amx_tile_supported()
    return _Blocked() if slow else nullcontext()
