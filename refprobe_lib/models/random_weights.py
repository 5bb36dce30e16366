"""A model's untrained twin: the same architecture and tokenizer, with freshly drawn weights."""

from typing import Any

import torch

from refprobe_lib import cache
from refprobe_lib.errors import Unsupported
from refprobe_lib.models.reader import Head, Model
from refprobe_lib.models.resolve import ModelLike, resolve_model
from refprobe_lib.models.transformer import transformer_model


def untrained(network: Any, seed: int) -> Any:
    """Built anew from the settings, since drawing weights again in place misses some in some models."""
    with torch.random.fork_rng(devices=[]):
        # Not the bare seed, which the model itself may have started from.
        torch.default_generator.manual_seed(int(cache.key("twin", seed)[:15], 16))
        return type(network)(network.config)


def random_weights(model: ModelLike, seed: int = 0) -> Model:
    """The twin of a Hugging Face model, which any call takes in the model's place."""
    trained = resolve_model(model)
    if (open_trained := trained.open) is None:
        raise Unsupported(f"{trained.name} has no twin with random weights. Give a Hugging Face model.")

    def open_(head: Head) -> tuple[Any, Any]:
        network, tokenizer = open_trained(head)
        twin = untrained(network, seed)
        if head:  # the same twin with its output layer as without
            twin.base_model.load_state_dict(open_(None)[0].state_dict(), strict=False)
        return twin, tokenizer

    revision = cache.key(trained.revision, seed, torch.__version__, cache.code_version(__name__))
    return transformer_model(f"{trained.name} with random weights", revision, open_)
