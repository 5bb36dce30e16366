"""Architectures that break what is usually true of a network, against a plain forward pass."""

import numpy as np
import pytest
import torch
import transformers

import refprobe_lib as rp
from refprobe_lib import hardware
from refprobe_lib.models.trial import traits

WORDS = list(np.random.default_rng(0).choice("the cat saw a dog and he ran to her house".split(), 150))
EXPERTS = {"num_hidden_layers": 16, "num_key_value_heads": 2, "num_experts_per_tok": 2}
SEQ2SEQ = {"encoder_ffn_dim": 64, "decoder_ffn_dim": 64, "decoder_layers": 1, "decoder_attention_heads": 4}
MOBILE = {"embedding_size": 16, "intra_bottleneck_size": 16, "num_feedforward_networks": 1}


def extracted(model, lengths, layers="last", precision="float32"):
    corpus = rp.Corpus("c", [rp.Document(str(length), WORDS[:length]) for length in lengths])
    return rp.extract(corpus, model, layers, precision=precision)


@torch.no_grad()
def plain(folder, length, kind=transformers.AutoModel):
    """The output of a newly loaded network for one text, whose words are one subword each."""
    network = kind.from_pretrained(folder)
    network = network.get_encoder() if network.config.is_encoder_decoder else network
    subwords = transformers.AutoTokenizer.from_pretrained(folder)(" ".join(WORDS[:length]))["input_ids"]
    return network(torch.tensor([subwords]), output_hidden_states=True)


def assert_plain(folder, lengths, **options):
    states = extracted(folder, lengths)
    for length in lengths:
        expected = plain(folder, length, **options).last_hidden_state[:, 1:-1]
        assert ((states[str(length)] - expected).norm(dim=-1) <= 2e-5 * expected.norm(dim=-1)).all()


@pytest.mark.parametrize(("kind", "sizes"), [("olmoe", {"num_experts": 4}), ("mixtral", {})])
def test_a_mixture_of_experts_is_causal(tiny_model, kind, sizes):
    assert traits(rp.resolve_model(tiny_model(kind, **EXPERTS, **sizes))).causal


@pytest.mark.parametrize(("kind", "causal"), [("gpt2", True), ("bert", False)])
def test_the_usual_networks_take_every_shortcut(tiny_model, kind, causal):
    from refprobe_lib.models.packing import can_pack

    found = traits(rp.resolve_model(tiny_model(kind)))
    assert found.causal == causal and found.gives_embeddings and found.pads and found.attends
    assert found.packs == can_pack(torch.float32, hardware.CPU)


@pytest.mark.parametrize(("kind", "sizes"), [("mamba", {}), ("rwkv", {"rescale_every": 2})])
def test_layer_0_of_a_recurrent_network_is_its_embeddings(tiny_model, kind, sizes):
    folder = tiny_model(kind, **sizes)
    states, expected = extracted(folder, [30], "all")["30"], plain(folder, 30).hidden_states
    repeats = states[0, np.equal(WORDS[:30], WORDS[0])]
    assert len(repeats) > 1 and (repeats == repeats[0]).all()
    torch.testing.assert_close(states[1:], torch.cat([*expected[:2], expected[-1]])[:, 1:-1])
    torch.testing.assert_close(extracted(folder, [29], [0, 1])["29"], states[:2, :29])


@pytest.mark.parametrize(
    ("kind", "sizes"), [("fnet", {}), ("mobilebert", MOBILE), ("convbert", {"embedding_size": 32})]
)
def test_padding_never_leaks(tiny_model, kind, sizes):
    folder = tiny_model(kind, **sizes)
    assert not traits(rp.resolve_model(folder)).pads
    assert_plain(folder, [20, 18])


def test_bigbird_stays_block_sparse_after_a_short_text(tiny_model):
    folder = tiny_model("big_bird", block_size=8, num_random_blocks=2, max_position_embeddings=256)
    assert_plain(folder, [5])
    assert_plain(folder, [149, 60])


@pytest.mark.parametrize(("kind", "sizes"), [("xglm", {"ffn_dim": 64}), ("fnet", {})])
def test_a_network_that_cannot_run_in_bfloat16_gets_float32(tiny_model, kind, sizes, monkeypatch):
    monkeypatch.setattr(hardware, "gains_from_bfloat16", lambda device: True)
    folder = tiny_model(kind, **sizes)
    assert extracted(folder, [9], precision="auto").provenance["precision"] == "float32"
    with pytest.raises(rp.RefprobeError, match="precision='float32'"):
        extracted(folder, [9], precision="bfloat16")


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        ("mpt", {"max_seq_len": 32}),
        ("led", {"max_encoder_position_embeddings": 32, "attention_window": 8, **SEQ2SEQ}),
    ],
)
def test_the_context_is_the_one_that_the_settings_give(tiny_model, kind, sizes):
    folder = tiny_model(kind, max_position_embeddings=None, **sizes)
    assert_plain(folder, [30, 27])
    assert extracted(folder, [150])["150"].norm(dim=-1).min() > 0


def test_a_t5_that_was_saved_without_its_decoder(tiny_model):
    folder = tiny_model("t5", d_ff=64, d_kv=8)
    transformers.T5EncoderModel.from_pretrained(folder).save_pretrained(folder)
    assert_plain(folder, [20, 18], kind=transformers.T5EncoderModel)


def test_layers_that_pool_subwords_are_refused(tiny_model):
    sizes = {"block_sizes": [1, 1], "d_head": 8, "d_inner": 64, "num_hidden_layers": None}
    folder = tiny_model("funnel", architectures=["FunnelModel"], **sizes)
    with pytest.raises(rp.RefprobeError, match="pools neighbouring subwords in layer 2"):
        extracted(folder, [20], "all")
    assert_plain(folder, [20, 18])
    assert len(extracted(folder, [20], precision="auto")["20"][0]) == 20
