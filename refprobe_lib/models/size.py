"""A model's size and family, for tables that set models side by side."""

from typing import Any

from refprobe_lib import cache
from refprobe_lib.models.network import load_network
from refprobe_lib.models.resolve import ModelLike, resolve_model


def describe_model(model: ModelLike) -> dict[str, Any]:
    """`weights` leaves out the output layer. A `family` has one architecture and size of vocabulary."""
    source = resolve_model(model)

    def measure() -> dict[str, Any]:
        network = load_network(source)
        settings = network.module.config.get_text_config()
        return {
            "weights": sum(weight.numel() for weight in network.module.parameters()),
            "family": f"{settings.model_type} {settings.vocab_size}",
            "causal": network.traits.causal,
        }

    key = cache.key(cache.code_version(__name__), source.revision)
    return {"model": source.name} | cache.record("models", key, measure)
