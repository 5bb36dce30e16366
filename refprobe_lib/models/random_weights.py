"""A model's untrained twin: the same architecture and tokenizer, with freshly drawn weights."""

from pathlib import Path
from typing import Any

import torch

from refprobe_lib import cache
from refprobe_lib.models.network import load_pretrained
from refprobe_lib.models.reader import Model, Reader
from refprobe_lib.models.resolve import locate, resolve_model
from refprobe_lib.models.transformer import TransformerReader


def untrained(network: Any, seed: int) -> Any:
    """Built anew from the settings, since drawing weights again in place misses some in some models."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return type(network)(network.config)


def random_weights(model: str | Path, seed: int = 0) -> Model:
    """The twin of a Hugging Face model, to give to `extract`."""
    trained = resolve_model(model)

    def load(dtype: torch.dtype, device: torch.device) -> Reader:
        network, tokenizer = load_pretrained(*locate(model))
        return TransformerReader(untrained(network, seed), tokenizer, dtype, device)

    revision = cache.key(
        trained.revision, seed, cache.code_version("models.random_weights"), torch.__version__
    )
    return Model(f"{trained.name} with random weights", revision, trained.code_version, load)
