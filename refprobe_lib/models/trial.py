"""Measure on a short text what we assume of a network, in place of code for each architecture."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import Tensor, nn

from refprobe_lib import cache, hardware
from refprobe_lib.errors import RefprobeError, Unsupported
from refprobe_lib.models import packing
from refprobe_lib.models.attention import use_our_attention
from refprobe_lib.models.reader import Head, Model

LONGEST_CONTEXT = 8192
CONTEXT_SETTINGS = ("max_encoder_position_embeddings", "max_position_embeddings", "max_seq_len")
TRIAL_SUBWORDS = 24
# Shares of a state's length. Routing to experts moves it by about 1e-6, and another kernel by up to 1e-4.
NO_INFLUENCE = 2e-5
SAME_STATES = 1e-3


@dataclass(frozen=True)
class Traits:
    context: int  # how many subwords it reads at once, special ones included
    widths: list[int]  # of each layer, from 0; 0 for one that merges neighbouring subwords
    causal: bool
    gives_embeddings: bool  # False if the first state that it gives has passed through a block
    pads: bool  # padding leaves the states as they were
    packs: bool  # so do packed weights
    attends: bool  # so does our attention function

    @property
    def depth(self) -> int:
        return len(self.widths) - 1


def traits(model: Model) -> Traits:
    """The model is loaded only the first time that it is ever tried."""
    # Under a key of its own, since an entry is locked while it is computed.
    return _remembered(model, "any", lambda: open_tried(model, None)[2])


def open_tried(model: Model, head: Head) -> tuple[Any, Any, Traits]:
    """A float32 network on the CPU, its tokenizer and its traits."""
    if model.open is None:
        raise Unsupported(f"{model.name} gives states and nothing else. This needs a Hugging Face model.")
    network, tokenizer = model.open(head)
    network.eval().config.use_cache = False
    guard = _SameModules(network.base_model)

    def measure() -> Traits:
        if tokenizer.vocab_size > (rows := network.config.get_text_config().vocab_size):
            raise RefprobeError(
                f"The tokenizer of {model.name} has {tokenizer.vocab_size:,} subwords, and the network "
                f"{rows:,}. Give the tokenizer that it was trained with."
            )
        try:
            return _measure(network, tokenizer, guard, head)
        except Exception as error:  # whatever the architecture's own code raises
            raise RefprobeError(f"{model.name} cannot read a plain text ({error}). Try another.") from error

    return network, tokenizer, _remembered(model, head, measure)


def trial_subwords(tokenizer: Any, context: int) -> Tensor:
    """One row of ordinary subwords."""
    ordinary = sorted(set(range(min(tokenizer.vocab_size, 2000))) - set(tokenizer.all_special_ids))
    return torch.tensor([(ordinary[::-1] * TRIAL_SUBWORDS)[: min(TRIAL_SUBWORDS, context)]])


def _remembered(model: Model, head: str | None, measure: Callable[[], Traits]) -> Traits:
    packable = packing.can_pack(torch.float32, hardware.CPU)
    key = cache.key("traits", model.revision, model.code_version, head, packable)
    return Traits(**cache.record("models", key, lambda: asdict(measure())))


@torch.no_grad()
def _measure(network: Any, tokenizer: Any, guard: _SameModules, head: Head) -> Traits:
    def states(subwords: Tensor, **options: Tensor) -> list[Tensor]:
        output = network(input_ids=subwords, output_hidden_states=True, **options)
        return [*output.hidden_states, *([output.logits] if head else [])]

    context = _context_length(network, tokenizer)
    text = trial_subwords(tokenizer, context)
    length, other = text.shape[1], text.clone()
    before, after = slice(length // 3), slice(2 * length // 3, length)
    other[:, before.stop : after.start] = text[:, before.stop + 1 : after.start + 1]
    plain, changed = states(text), states(other)
    widths = [layer.shape[-1] * (layer.shape[1] >= length) for layer in plain[: -1 if head else None]]
    causal = all(widths) and _agree(plain, changed, NO_INFLUENCE, before)

    def pads() -> bool:
        mask = {} if causal else {"attention_mask": (torch.arange(length)[None] < before.stop).long()}
        padded = states(text, **mask)
        alone = _agree(states(text[:, before]), padded, SAME_STATES, before)
        return alone and _agree(padded, states(other, **mask), NO_INFLUENCE, before)

    def packs() -> bool:
        # What breaks is a parent that reads its layer's weights, so one layer of each kind will tell.
        kinds = {(type(parent), name): parent for parent, name in packing.slow_layers(network)}
        with ExitStack() as undo:
            for (_, name), parent in kinds.items():
                undo.callback(setattr, parent, name, getattr(parent, name))
                setattr(parent, name, packing.faster(getattr(parent, name)))
            return _agree(plain, states(text), SAME_STATES)

    def attends() -> bool:
        with ExitStack() as undo:
            undo.callback(network.set_attn_implementation, network.config._attn_implementation)
            return use_our_attention(network) and _agree(plain, states(text), SAME_STATES)

    return Traits(
        context,
        widths,
        causal,
        gives_embeddings=not causal or _agree(plain[:1], changed[:1], NO_INFLUENCE, after),
        # A network that rebuilds itself for a short text would treat a padded one differently.
        pads=all(widths) and not guard.undid and _holds(pads),
        packs=packing.can_pack(torch.float32, hardware.CPU) and _holds(packs),
        attends=_holds(attends),
    )


def _holds(check: Callable[[], bool]) -> bool:
    try:
        return check()
    except Exception:  # a shortcut that the architecture's own code cannot take, for whatever reason
        return False


def _agree(first: Sequence[Tensor], second: Sequence[Tensor], share: float, at: slice = slice(None)) -> bool:
    pairs = [(a[:, at], b[:, at]) for a, b in zip(first, second, strict=True)]
    return all(bool(((a - b).norm(dim=-1) <= share * a.norm(dim=-1)).all()) for a, b in pairs)


def _context_length(network: Any, tokenizer: Any) -> int:
    settings = network.config.get_text_config()
    positions = next(filter(None, (getattr(settings, name, None) for name in CONTEXT_SETTINGS)), -1)
    for name, module in network.named_modules():
        # RoBERTa's kind numbers its positions from the padding index on.
        if "position" in name and isinstance(module, nn.Embedding) and module.padding_idx is not None:
            positions = module.num_embeddings - module.padding_idx - 1
    return min(positions if positions > 0 else tokenizer.model_max_length, LONGEST_CONTEXT)


class _SameModules:
    """Undoes a pass that replaces modules. After one short text, BigBird would keep full attention."""

    def __init__(self, network: nn.Module) -> None:
        self.undid = False
        network.register_forward_pre_hook(self._note)
        network.register_forward_hook(self._restore, always_call=True)

    def _note(self, network: nn.Module, *_: Any) -> None:
        self._noted = [(module, dict(vars(module)), dict(module._modules)) for module in network.modules()]

    def _restore(self, *_: Any) -> None:
        noted, self._noted = self._noted, []
        if any(module._modules != children for module, _, children in noted):
            self.undid = True
            for module, attributes, children in noted:
                vars(module).update(attributes)
                module._modules.update(children)
