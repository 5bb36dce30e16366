"""The one loader of Hugging Face networks."""

from dataclasses import dataclass
from typing import Any

import torch

from refprobe_lib import hardware
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models import packing, trial
from refprobe_lib.models.attention import use_our_attention
from refprobe_lib.models.reader import Head, Model


@dataclass(frozen=True, repr=False)
class Network:
    module: Any  # the caller's own copy, in eval mode
    tokenizer: Any
    traits: trial.Traits
    prefix: list[int]  # the special subwords that the tokenizer puts before a text
    suffix: list[int]  # and after it


def load_network(
    model: Model,
    head: bool = False,
    fast: bool = False,
    dtype: torch.dtype = torch.float32,
    device: torch.device = hardware.CPU,
) -> Network:
    """`head` keeps the output layer, causal or masked. A checkpoint that lacks it is refused.

    `fast` takes each shortcut that passed the trial. Such a network gives no gradients and cannot be saved.
    """
    kind: Head = ("causal" if trial.traits(model).causal else "masked") if head else None
    module, tokenizer, traits = trial.open_tried(model, kind)
    # Buffers keep their type: rounded rotary frequencies would shift every late position.
    for weight in module.parameters():
        weight.data = weight.data.to(dtype)
    module.to(device)
    if fast:
        _warm_up(module.requires_grad_(False), trial.trial_subwords(tokenizer, traits.context), model.name)
        if traits.attends:
            use_our_attention(module)
        if traits.packs:
            packing.pack(module)
    example = tokenizer("a", return_special_tokens_mask=True)
    ordinary = [place for place, special in enumerate(example["special_tokens_mask"]) if not special]
    subwords = example["input_ids"]
    return Network(module, tokenizer, traits, subwords[: ordinary[0]], subwords[ordinary[-1] + 1 :])


def _warm_up(module: Any, subwords: torch.Tensor, name: str) -> None:
    """Some networks rescale their weights in the first pass, and some cannot run in bfloat16 at all."""
    try:
        module(input_ids=subwords.to(module.device))
    except RuntimeError as error:
        raise RefprobeError(
            f"{name} cannot run in {module.dtype} on {module.device} ({error}). "
            "Give precision='float32', or another device."
        ) from error
