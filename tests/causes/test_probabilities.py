import copy
import os

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

import refprobe_lib as rp
from refprobe_lib.models import probabilities

CONTEXTS = ["the nurse said that", "the nurse said that the pilot saw her because", "the pilot", "the pilot"]
CANDIDATES = [[" she left .", " she was tired ."], [" he", " herself"], [" ran", " ran home"], [" ran"] * 2]


@torch.no_grad()
def one_by_one(network, tokenizer, contexts, candidates, front=()):
    def value(context, candidate):
        before, own = (tokenizer(text, add_special_tokens=False).input_ids for text in (context, candidate))
        logits = network(torch.tensor([[*front, *before, *own]])).logits[0, -len(own) - 1 : -1]
        return logits.log_softmax(-1)[range(len(own)), own].sum().item()

    return np.array([[value(c, text) for text in own] for c, own in zip(contexts, candidates, strict=True)])


@pytest.mark.parametrize(
    ("kind", "settings", "shares"),
    [
        ("gpt2", {}, True),
        ("llama", {"num_key_value_heads": 2}, True),
        ("gemma2", {"num_key_value_heads": 2, "head_dim": 8, "final_logit_softcapping": 2.0}, True),
        ("mistral", {"num_key_value_heads": 2, "sliding_window": 3}, False),
        ("bloom", {}, False),
        ("mamba", {}, False),
    ],
)
def test_values_are_those_of_a_plain_pass_whether_or_not_prefixes_can_be_shared(
    tiny_pair, monkeypatch, kind, settings, shares
):
    pair, verdicts, trial = tiny_pair(kind, **settings), [], probabilities._reads_trees
    monkeypatch.setattr(probabilities, "TREE_SUBWORDS", 8)
    monkeypatch.setattr(probabilities, "_reads_trees", lambda *a: verdicts.append(trial(*a)) or verdicts[0])
    found = rp.log_probabilities(pair, CONTEXTS, CANDIDATES)
    np.testing.assert_allclose(found, one_by_one(*pair, CONTEXTS, CANDIDATES), atol=1e-3)
    assert verdicts == [shares]


def test_a_real_model_agrees_with_a_plain_pass_however_the_join_is_written():
    name = "distilbert/distilgpt2"
    pair = AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    contexts, candidates = ["Ann said that", "She saw her"], [[" she left.", " zoë"], ["self", "\n"]]
    found = rp.log_probabilities(name, [*contexts, "Ann said that "], [*candidates, ["she left.", "zoë"]])
    np.testing.assert_allclose(found, one_by_one(*pair, contexts, candidates)[[0, 1, 0]], atol=1e-3)


@pytest.mark.parametrize("template", ["$A", "<s> $A", "$A </s>", "<s> $A </s>"])
def test_tokens_in_front_are_read_and_an_end_token_is_not_scored(tiny_pair, template):
    pair = tiny_pair(template=template)
    found = rp.log_probabilities(pair, ["the nurse", ""], [[" left"], ["she left"]])
    front = [1] * template.startswith("<s>")
    assert found[0] == pytest.approx(one_by_one(*pair, ["the nurse"], [[" left"]], front)[0], abs=1e-4)
    assert found[1] == pytest.approx(one_by_one(*pair, [""], [["she left"]], [1])[0], abs=1e-4)


@pytest.mark.parametrize("after", ["", " very late ."])
def test_an_encoder_gives_the_pseudo_log_likelihood(tiny_pair, after):
    network, tokenizer = pair = tiny_pair("bert", "<s> $A </s>", AutoModelForMaskedLM)
    contexts, candidates = ["the nurse saw", ""], [[" herself", " him"], ["she left", "he left"]]
    found = rp.log_probabilities(pair, contexts, candidates, after=[after] * 2)
    for (item, column), value in np.ndenumerate(found):
        written = contexts[item] + candidates[item][column]
        ids, expected = torch.tensor(tokenizer(written + after).input_ids), 0
        for at in range(1 + len(contexts[item].split()), 1 + len(tokenizer.tokenize(written))):
            masked = ids.index_fill(0, torch.tensor(at), tokenizer.mask_token_id)
            expected += network(masked[None]).logits[0, at].log_softmax(-1)[ids[at]].item()
        assert value == pytest.approx(expected, abs=1e-4)


def test_a_loaded_pair_is_left_as_it_was_and_is_cached_by_its_weights(tiny_pair, monkeypatch):
    network, tokenizer = pair = tiny_pair(num_hidden_layers=2)
    before = copy.deepcopy(network.train())
    first = rp.log_probabilities(pair, CONTEXTS, CANDIDATES)
    assert network.training and repr(network) == repr(before) and network.config == before.config
    torch.testing.assert_close(network.state_dict(), before.state_dict(), atol=0, rtol=0)
    with monkeypatch.context() as patch:
        patch.setattr(probabilities, "loaded", None)
        np.testing.assert_array_equal(rp.log_probabilities((before, tokenizer), CONTEXTS, CANDIDATES), first)
    network.transformer.h[0].mlp.c_fc.weight.data *= 2
    assert not np.allclose(rp.log_probabilities(pair, CONTEXTS, CANDIDATES), first, atol=0.01)


def test_switching_heads_off_is_the_same_as_zeroing_their_weights(tiny_pair):
    network, tokenizer = pair = tiny_pair("llama", num_key_value_heads=2)
    found = rp.log_probabilities(pair, CONTEXTS, CANDIDATES, without=[(1, 2), (3, 4)])
    network.model.layers[0].self_attn.o_proj.weight.data[:, 8:16] = 0
    network.model.layers[2].self_attn.o_proj.weight.data[:, 24:] = 0
    np.testing.assert_allclose(found, one_by_one(network, tokenizer, CONTEXTS, CANDIDATES), atol=1e-3)


def test_a_checkpoint_without_its_output_layer_is_refused(tiny_pair, tmp_path):
    network, tokenizer = tiny_pair("llama", tie_word_embeddings=False)
    network.base_model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    for model in (tmp_path, (network.base_model, tokenizer)):
        with pytest.raises(rp.RefprobeError, match="output layer"):
            rp.log_probabilities(model, CONTEXTS, CANDIDATES)


@pytest.mark.parametrize(
    ("contexts", "candidates", "options", "message"),
    [
        ("she", [[" left"]], {}, "contexts must be a list"),
        (["she"], [" left"], {}, r"candidates\[0\] must be a list"),
        (["she", "he"], [[" left"]], {}, "2 contexts and 1 lists"),
        (["she", "he"], [[" left"], [" left", " ran"]], {}, r"candidates\[1\] has 2"),
        (["she"], [[" left", ""]], {}, r"candidates\[0\]\[1\] has no subword"),
        (["she", "very " * 64], [[" left"]] * 2, {}, r"contexts\[1\] .* 65 subwords.* 64"),
        (["she"], [[" left"]], {"without": [(0, 1)]}, "no head 0-1"),
        (["she"], [[" left"]], {"without": (1, 1)}, "pairs of layer and head"),
    ],
)
def test_bad_input_is_refused_by_name(tiny_pair, contexts, candidates, options, message):
    with pytest.raises(rp.RefprobeError, match=message):
        rp.log_probabilities(tiny_pair(), contexts, candidates, **options)


@pytest.mark.skipif("REFPROBE_DATA" not in os.environ, reason="needs the real corpora")
def test_gpt2_has_the_score_that_lm_eval_gives_it_on_blimp():
    pairs = [item for item in rp.load_corpus("blimp").documents if item.kind == "anaphor_gender_agreement"]
    outcomes = rp.score_challenge(rp.Corpus("blimp", pairs), ["openai-community/gpt2"]).outcomes
    assert outcomes.query("method == 'probability'").correct.sum() == 997
