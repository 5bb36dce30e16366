"""Load a Hugging Face network, and make it quick at inference with no code per architecture."""

import inspect
from typing import Any

import torch
from torch import Tensor, nn

from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.attention import use_our_attention

LONGEST_CONTEXT = 8192


def load_pretrained(location: str, revision: str | None) -> tuple[Any, Any]:
    """The float32 network, without its head, and its tokenizer. Neither runs code from the checkpoint."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options = {"revision": revision, "trust_remote_code": False}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(location, **options)
        network, report = transformers.AutoModel.from_pretrained(
            location, dtype=torch.float32, output_loading_info=True, **options
        )
    except Exception as error:  # each library below has its own kinds, and any means the same here
        raise RefprobeError(f"Cannot load the model {location!r}: {error}") from error
    # transformers fills in missing weights at random, which would pass for a trained model.
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise RefprobeError(
            f"The checkpoint of {location!r} lacks {len(missing)} weights, such as {missing[0]}."
        )
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise RefprobeError(f"{location!r} needs a tokenizer.json. Save its tokenizer beside its weights.")
    return (network.get_encoder() if network.config.is_encoder_decoder else network).eval(), tokenizer


def context_length(network: Any, tokenizer: Any) -> int:
    """How many subwords the network reads at once, special ones included."""
    positions = getattr(network.config.get_text_config(), "max_position_embeddings", None) or -1
    for name, module in network.named_modules():
        # RoBERTa's kind numbers its positions from the padding index on.
        if "position" in name and isinstance(module, nn.Embedding) and module.padding_idx is not None:
            positions = module.num_embeddings - module.padding_idx - 1
    return min(positions if positions > 0 else tokenizer.model_max_length, LONGEST_CONTEXT)


class PackedLinear(nn.Module):
    """A linear layer whose weights are laid out once for oneDNN, and not at each call."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), 1024)
        self.bias = None if bias is None else bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


def for_inference(network: Any, dtype: torch.dtype, device: torch.device) -> Any:
    """Change `network` in place. It can no longer be trained or saved."""
    from transformers.activations import NewGELUActivation
    from transformers.pytorch_utils import Conv1D

    network.eval().requires_grad_(False).to(device)
    network.config.use_cache = False
    use_our_attention(network)
    # Buffers keep their type: rounded rotary frequencies would shift every late position.
    for weight in network.parameters():
        weight.data = weight.data.to(dtype)
    can_pack = (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        and (dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported())
    )
    for parent in list(network.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is NewGELUActivation:  # the same formula, in one pass and not eight
                setattr(parent, name, nn.GELU(approximate="tanh"))
            elif can_pack and type(child) in (nn.Linear, Conv1D) and _only_called(parent):
                weight = child.weight.T if type(child) is Conv1D else child.weight
                setattr(parent, name, PackedLinear(weight, child.bias))
    return network


def _only_called(parent: nn.Module) -> bool:
    """False if `parent` may read its layers' weights itself, which packing would break."""
    codes = [getattr(inspect.unwrap(member), "__code__", None) for member in vars(type(parent)).values()]
    return not any("weight" in code.co_names for code in codes if code and code.co_name != "__init__")
