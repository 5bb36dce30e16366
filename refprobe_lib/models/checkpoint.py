"""A private float32 copy of a Hugging Face network, from disk or from memory. No checkpoint's code runs."""

import copy
import hashlib
import json
import os
from typing import Any

import torch
from torch import nn
lazy import transformers
lazy from transformers import AutoModel, AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError, Unsupported
from refprobe_lib.models.reader import Head


def read_network(location: str, revision: str | None, head: Head) -> Any:
    kind: Any = {"causal": AutoModelForCausalLM, "masked": AutoModelForMaskedLM}[head] if head else AutoModel
    network, report = _pretrained(kind, location, revision, dtype=torch.float32, output_loading_info=True)
    used = _part(network, head)
    # transformers fills in missing weights at random, which would pass for a trained model.
    needed = {id(weight) for weight in used.state_dict(keep_vars=True).values()}
    missing = sorted(
        name
        for name, weight in network.state_dict(keep_vars=True).items()
        if name in report["missing_keys"] and id(weight) in needed and "pooler" not in name
    )
    if missing and head:
        raise Unsupported(
            f"The checkpoint of {location!r} was saved without its output layer ({missing[0]}), so it gives "
            f"no probabilities. Give one that was saved from {kind.__name__}."
        )
    if missing:
        raise RefprobeError(
            f"The checkpoint of {location!r} lacks {len(missing)} weights, such as {missing[0]}."
        )
    return used


def read_tokenizer(location: str, revision: str | None) -> Any:
    cure = "Save its tokenizer beside its weights, or name one: rp.resolve_model(folder, tokenizer=...)."
    tokenizer = _pretrained(AutoTokenizer, location, revision, cure)
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise RefprobeError(f"{location!r} needs a tokenizer.json. {cure}")
    return tokenizer


def copy_network(network: Any, head: Head) -> Any:
    if head and network.get_output_embeddings() is None:
        raise Unsupported(
            f"This {type(network).__name__} has no output layer, so it gives no probabilities. "
            "Load it with AutoModelForCausalLM or AutoModelForMaskedLM."
        )
    used = _part(network, head)
    # The copy's weights go straight to the CPU, so that the user's device never holds them twice.
    weights = {
        id(weight): nn.Parameter(weight.detach().to("cpu", torch.float32, copy=True))
        for weight in used.parameters()
    }
    return copy.deepcopy(used, weights).to("cpu", torch.float32)


def network_digest(network: Any) -> str:
    """Changes with the weights, the settings and the kinds of module."""
    digest = hashlib.sha256()
    for name, tensor in (*network.named_parameters(), *network.named_buffers()):
        digest.update(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode())
        digest.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    kinds = [type(module).__qualname__ for module in network.modules()]
    return cache.key(digest.hexdigest(), kinds, network.config.to_json_string())


def hooks_digest(network: Any) -> str:
    """What a user's hook does cannot be known, so a network that has one never shares cached results."""
    hooks = [
        hook
        for module in network.modules()
        for hook in (*module._forward_hooks.values(), *module._forward_pre_hooks.values())
    ]
    own = all(str(getattr(hook, "__module__", "")).startswith("transformers.") for hook in hooks)
    return "" if own else os.urandom(8).hex()


def tokenizer_digest(tokenizer: Any) -> str:
    rules = json.loads(tokenizer.backend_tokenizer.to_str())
    # These two are only what the tokenizer's last call asked for.
    return cache.key(rules | {"truncation": None, "padding": None}, tokenizer.model_max_length)


def _part(network: Any, head: Head) -> Any:
    """The network that reads a text: of an encoder-decoder, the encoder."""
    base = network.base_model
    # An encoder that was saved alone is loaded with a random decoder, and its settings deny having one.
    has_both = hasattr(base, "decoder") and hasattr(getattr(base, "encoder", None), "base_model")
    if not (network.config.is_encoder_decoder or has_both):
        return network if head else base
    if head:
        raise Unsupported("An encoder-decoder gives no probabilities here. Give a causal or a masked model.")
    return network.get_encoder()


def _pretrained(kind: Any, location: str, revision: str | None, cure: str = "", **options: Any) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return kind.from_pretrained(location, revision=revision, trust_remote_code=False, **options)
    except Exception as error:  # each library below has its own kinds, and any means the same here
        cause = str(error).partition("\nModel type should be")[0]
        raise RefprobeError(f"Cannot load the model {location!r}: {cause} {cure}".strip()) from error
