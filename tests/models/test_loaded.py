"""Which models stay in memory."""

from types import SimpleNamespace

import pytest
import torch

from refprobe_lib.models import loaded
from refprobe_lib.models.reader import Model


@pytest.mark.parametrize(("causal", "expected"), [(False, "aaba"), (True, "aaaaba")])
def test_an_encoder_stays_in_both_precisions_until_another_model_comes(causal, expected, monkeypatch):
    monkeypatch.setattr(loaded, "_loaded", {})
    loads = []

    def use(name, dtype):
        def load(dtype, device):
            loads.append(name)
            return SimpleNamespace(causal=causal)

        loaded.load(Model(name, name, "", load), dtype, torch.device("cpu"))

    for dtype in [torch.float32, torch.bfloat16] * 2:
        use("a", dtype)
    use("b", torch.float32)
    use("a", torch.float32)
    assert "".join(loads) == expected
