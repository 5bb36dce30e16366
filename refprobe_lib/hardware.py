"""Where tensors live, and whether bfloat16 is faster there."""

import tempfile
from functools import cache as remember

import numpy as np
import torch

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError

CPU = torch.device("cpu")
DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16}
LARGEST_IN_MEMORY = 2**29


def choose_device(device: str = "auto") -> torch.device:
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError) as error:
        raise RefprobeError(f"Device {device!r} cannot be used here ({error}). Try 'cpu'.") from error


@remember
def gains_from_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.cpu._is_avx512_bf16_supported()
    )


def training_dtype(device: torch.device) -> torch.dtype:
    """The type for a training step's matrix products. Weights and losses stay in float32."""
    return torch.bfloat16 if gains_from_bfloat16(device) else torch.float32


def scratch(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """An empty tensor. A large one is backed by a temporary file, so that it need not fit in memory."""
    size = int(np.prod(shape)) * dtype.itemsize
    if size <= LARGEST_IN_MEMORY:
        return torch.empty(shape, dtype=dtype)
    cache.require_space(size, "Working on this many states")
    with tempfile.TemporaryFile(dir=cache.folder("states")) as file:
        return torch.from_numpy(np.memmap(file, np.uint8, "w+", shape=size)).view(dtype).view(shape)
