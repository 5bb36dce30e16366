"""What may stand for a model, and the one loader."""

import pytest
import torch
import transformers

import refprobe_lib as rp
from refprobe_lib.models.network import load_network

CORPUS = rp.Corpus("text", [rp.Document("0", "The keeper said that she had locked it".split())])
SUBWORDS = torch.arange(1000, 1012)[None]


def states(model):
    return rp.extract(CORPUS, model, "all", precision="float32")["0"]


def pair(folder, kind=transformers.AutoModel, **options):
    return kind.from_pretrained(folder, **options), transformers.AutoTokenizer.from_pretrained(folder)


def test_a_loaded_pair_is_left_as_it_was_and_keyed_by_its_weights(tiny_bert):
    network, tokenizer = pair(tiny_bert, transformers.AutoModelForMaskedLM, attn_implementation="eager")
    network.train()
    before = repr(network), network.config.to_dict(), {n: w.clone() for n, w in network.state_dict().items()}
    first = states((network, tokenizer))
    torch.testing.assert_close(first, states(tiny_bert))
    rp.extract(CORPUS, (network, tokenizer), precision="bfloat16")
    assert (repr(network), network.config.to_dict()) == before[:2]
    torch.testing.assert_close(network.state_dict(), before[2], rtol=0, atol=0)
    assert network.training and network.config._attn_implementation == "eager"
    assert all(weight.requires_grad for weight in network.parameters())

    earlier = rp.resolve_model((network, tokenizer))
    assert earlier.revision == rp.resolve_model((network, tokenizer)).revision
    assert str(tiny_bert.parent) not in earlier.name
    network.bert.encoder.layer[2].output.dense.weight.data.zero_()
    edited = states((network, tokenizer))
    assert torch.equal(edited[:3], first[:3]) and not torch.allclose(edited[3], first[3], atol=1e-3)
    with pytest.raises(rp.RefprobeError, match="changed since"):
        load_network(earlier)


def test_a_hook_on_a_loaded_network_counts(tiny_bert):
    network, tokenizer = pair(tiny_bert)
    states((network, tokenizer))
    layer = network.encoder.layer[2].output.dense
    with layer.register_forward_hook(lambda module, inputs, output: output * 0):
        hooked = states((network, tokenizer))
    layer.weight.data.zero_()
    torch.testing.assert_close(hooked, states((network, tokenizer)))


@pytest.mark.parametrize(
    ("kind", "auto"),
    [("llama", transformers.AutoModelForCausalLM), ("bert", transformers.AutoModelForMaskedLM)],
)
def test_the_output_layer_is_the_checkpoints_own_or_refused(tiny_model, kind, auto):
    folder = tiny_model(kind)
    for headless in (folder, pair(folder)):
        with pytest.raises(rp.RefprobeError, match="output layer"):
            load_network(rp.resolve_model(headless), head=True)
    network, tokenizer = pair(folder, auto)
    network.save_pretrained(folder)
    for source, fast in ((folder, True), ((network, tokenizer), False)):
        loaded = load_network(rp.resolve_model(source), head=True, fast=fast)
        logits = loaded.module(SUBWORDS).logits
        torch.testing.assert_close(logits, network(SUBWORDS).logits)
        assert logits.requires_grad != fast and (loaded.prefix, loaded.suffix) == ([101], [102])
    twin = rp.random_weights((network, tokenizer))
    with_head, without = load_network(twin, head=True).module.base_model, load_network(twin).module
    assert torch.equal(with_head(SUBWORDS)[0], without(SUBWORDS)[0])
    assert not torch.allclose(without(SUBWORDS)[0], network.base_model(SUBWORDS)[0], atol=0.1)


def test_weights_are_cast_before_they_go_to_the_device(tiny_bert, monkeypatch):
    moved = []
    monkeypatch.setattr(transformers.BertModel, "to", lambda network, device: moved.append(network.dtype))
    load_network(rp.resolve_model(tiny_bert), dtype=torch.bfloat16)
    assert moved == [torch.bfloat16]


def test_a_pattern_gives_checkpoints_in_numeric_order_with_a_tokenizer(tiny_bert, tmp_path):
    network, _ = pair(tiny_bert)
    for name in ("a/checkpoint-1000", "a/checkpoint-200", "b/checkpoint-200"):
        network.save_pretrained(tmp_path / name)
    (tmp_path / "a" / "logs").mkdir()
    models = rp.resolve_models(
        [f"{tmp_path}/a/*", tmp_path / "b/checkpoint-200", *[tiny_bert] * 2], tiny_bert
    )
    assert [model.name for model in models[:3]] == ["a/checkpoint-200", "checkpoint-1000", "b/checkpoint-200"]
    assert [model.step for model in models] == [200, 1000, 200, None, None]
    assert len({model.name for model in models}) == 5
    torch.testing.assert_close(states(models[0]), states(tiny_bert))
    with pytest.raises(rp.RefprobeError, match="tokenizer="):
        states(tmp_path / "b/checkpoint-200")
    with pytest.raises(rp.RefprobeError, match="the tokenizer that it was trained with"):
        states(rp.resolve_model(tiny_bert, tokenizer="distilbert/distilgpt2"))
    with pytest.raises(rp.RefprobeError, match="No folder"):
        rp.resolve_models([f"{tmp_path}/c/*"])
    with pytest.raises(rp.RefprobeError, match=r"\(network, tokenizer\)"):
        rp.resolve_model(network)


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ({"a": torch.ones(1, 2, 3), "b": torch.full((1, 2, 3), torch.nan)}, "'b' hold a NaN"),
        ({"a": torch.ones(2, 3)}, r"\[layers, words, width\]"),
        ({"a": torch.ones(1, 2, 3), "b": torch.ones(1, 2, 4)}, "same layers and width"),
    ],
)
def test_unsound_tensors_are_refused(tensors, message):
    with pytest.raises(rp.RefprobeError, match=message):
        rp.States.from_tensors("mine", tensors)
