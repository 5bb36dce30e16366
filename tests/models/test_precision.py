import pytest
import torch

import refprobe_lib as rp
from refprobe_lib import hardware

CORPUS = rp.Corpus("text", [rp.Document("0", "The keeper said that she had locked it".split())])


@pytest.fixture
def fast_bfloat16(monkeypatch):
    monkeypatch.setattr(hardware, "gains_from_bfloat16", lambda device: True)


def test_a_model_that_bfloat16_damages_stays_in_float32(tiny_model, fast_bfloat16):
    from transformers import AutoModel

    # As in pythia, a huge offset leaves the upper layers few digits for what differs between words.
    network = AutoModel.from_pretrained(folder := tiny_model("gpt2"))
    torch.nn.init.constant_(network.h[1].mlp.c_proj.bias, 10)
    network.save_pretrained(folder)

    def chosen(layers):
        return rp.extract(CORPUS, folder, layers).provenance["precision"]

    assert [chosen("last"), chosen([0, 2]), chosen([0, 1])] == ["float32", "float32", "bfloat16"]


def test_bfloat16_is_taken_only_where_the_hardware_gains(tiny_bert, fast_bfloat16, monkeypatch):
    assert rp.extract(CORPUS, tiny_bert).provenance["precision"] == "bfloat16"
    monkeypatch.setattr(hardware, "gains_from_bfloat16", lambda device: False)
    assert rp.extract(CORPUS, tiny_bert).provenance["precision"] == "float32"


def with_final_gain(folder, gain):
    from transformers import AutoModel

    network = AutoModel.from_pretrained(folder)
    torch.nn.init.constant_(network.ln_f.weight, gain)
    network.save_pretrained(folder)
    return folder


def test_states_beyond_the_range_of_float16_are_stored_whole(tiny_model):
    folder = with_final_gain(tiny_model("gpt2"), 1e6)
    exact, rounded = (rp.extract(CORPUS, folder, precision=name)["0"] for name in ("float32", "bfloat16"))
    assert exact.abs().max() > 1e6
    assert (rounded - exact).norm() < 0.02 * exact.norm()


def test_states_that_are_not_finite_are_refused(tiny_model):
    with pytest.raises(rp.RefprobeError, match="not finite"):
        rp.extract(CORPUS, with_final_gain(tiny_model("gpt2"), float("nan")))
