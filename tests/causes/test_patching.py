import json
import os
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM

import refprobe_lib as rp
from refprobe_lib.errors import Unsupported
from refprobe_lib.models import patching

CONTEXTS = ["the nurse said that she was very late and the pilot saw her because", "he said"]
OTHERS = ["the nurse said that he was very late and the pilot saw him because", "she ran"]
CANDIDATES = [[" he was tired", " she left", " he"], [" that", " herself", " that he left"]]
KINDS = {
    "gpt2": {},
    "llama": {"num_key_value_heads": 2},
    "gemma2": {"num_key_value_heads": 2, "head_dim": 8, "sliding_window": 4, "attn_logit_softcapping": 1.0},
}


@torch.no_grad()
def whole_passes(pair, context, other, candidate, heads, what, where):
    """The same patch, by two whole passes through transformers' own eager attention."""
    (network, tokenizer), donated = pair, {}
    home = sys.modules[type(network).__module__]
    eager = home.eager_attention_forward
    context, other, own = (tokenizer(text).input_ids for text in (context, other, candidate))
    size = len(context)
    rows = slice(size - 1 if where == "last" else 0, size)

    def attend(module, query, key, value, *rest, **named):
        output, weights = eager(module, query, key, value, *rest, **named)
        given, given_weights = donated.setdefault(module.layer_idx, (output.clone(), weights))
        values = value.repeat_interleave(query.shape[1] // value.shape[1], 1)[0, :, :size]
        for head in (head - 1 for layer, head in heads if layer - 1 == module.layer_idx):
            mixed = given_weights[0, head, rows] @ values[head]
            output[0, rows, head] = given[0, rows, head] if what == "output" else mixed
        return output, weights

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(home, "eager_attention_forward", attend)
        network(torch.tensor([other]))
        logits = network(torch.tensor([context + own])).logits[0, size - 1 : -1]
    return logits.log_softmax(-1)[range(len(own)), own].sum().item()


@pytest.mark.parametrize(("what", "where"), list(product(["output", "attention"], ["last", "all"])))
@pytest.mark.parametrize("kind", KINDS)
def test_each_head_and_each_set_agrees_with_whole_passes(tiny_pair, monkeypatch, kind, what, where):
    monkeypatch.setattr(patching, "BATCH_SUBWORDS", 70)  # so that batches start at different layers
    pair, sets = tiny_pair(kind, **KINDS[kind]), [[(3, 1), (2, 4)], [], [(1, 2), (1, 3), (3, 3)]]
    single = rp.patch_heads(pair, CONTEXTS, OTHERS, CANDIDATES, what, where)
    assert single.shape == (2, 3, 3, 4) and np.ptp(single, axis=(2, 3)).min() > 0.01
    together = rp.patch_heads(pair, CONTEXTS, OTHERS, CANDIDATES, what, where, sets)
    patches = [[head] for head in product((1, 2, 3), (1, 2, 3, 4))] + sets
    for (item, column, patch), value in np.ndenumerate(np.dstack([single.reshape(2, 3, -1), together])):
        texts = CONTEXTS[item], OTHERS[item], CANDIDATES[item][column]
        assert value == pytest.approx(whole_passes(pair, *texts, patches[patch], what, where), abs=1e-3)


@pytest.mark.parametrize(("what", "where"), [("output", "all"), ("attention", "last")])
def test_a_patch_from_the_same_text_changes_nothing(tiny_pair, what, where):
    pair, contexts = tiny_pair("gpt_neox"), [CONTEXTS[0], ""]
    found = rp.patch_heads(pair, contexts, contexts, CANDIDATES, what, where)
    assert np.abs(found - rp.log_probabilities(pair, contexts, CANDIDATES)[..., None, None]).max() < 1e-4


def test_a_planted_head_carries_the_whole_effect(tiny_pair):
    """Only the first dimension tells "he" from "she", and only head 2-3 reads it."""
    network, tokenizer = pair = tiny_pair("llama", tie_word_embeddings=False)
    he, she = tokenizer.convert_tokens_to_ids(["he", "she"])
    embeddings, layers = network.model.embed_tokens.weight.data, network.model.layers
    embeddings[he], embeddings[:, 0] = embeddings[she], 0
    embeddings[he, 0], embeddings[she, 0] = 1, -1
    for module in layers.modules():
        if isinstance(module, torch.nn.Linear):
            module.weight.data[:, 0] = module.weight.data[0] = 0
    planted = layers[1].self_attn
    planted.q_proj.weight.data[16:24], planted.v_proj.weight.data[16:24, 0] = 0, 10
    contexts, candidates = ["he said that", "she said that"], [[" he"]] * 2
    own, other = rp.log_probabilities(pair, contexts, candidates)[:, 0]
    [[found]] = rp.patch_heads(pair, contexts[:1], contexts[1:], candidates[:1], where="all")
    assert abs(other - own) > 0.05 and found[1, 2] == pytest.approx(other, abs=1e-4)
    assert np.abs(np.delete(found[:2].ravel(), 6) - own).max() < 1e-4


@pytest.mark.parametrize(
    ("others", "options", "message"),
    [
        ([OTHERS[0], "she ran home"], {}, r"contexts\[1\] has 2 subwords and others\[1\] has 3"),
        (OTHERS[:1], {}, "others has 1"),
        (OTHERS, {"what": "values"}, "output, attention"),
        (OTHERS, {"where": "first"}, "last, all"),
        (OTHERS, {"sets": [[(4, 1)]]}, "no head 4-1"),
        (OTHERS, {"sets": []}, "sets is empty"),
    ],
)
def test_bad_input_is_refused_by_name(tiny_pair, others, options, message):
    with pytest.raises(rp.RefprobeError, match=message):
        rp.patch_heads(tiny_pair(), CONTEXTS, others, CANDIDATES, **options)


def test_models_that_cannot_be_patched_are_refused(tiny_pair):
    for pair, message in [
        (tiny_pair("bert", auto=AutoModelForMaskedLM), "is an encoder"),
        (tiny_pair("mamba"), "cannot be reached"),
        (tiny_pair("lfm2", num_key_value_heads=2, full_attn_idxs=[1]), "not its only link"),
    ]:
        with pytest.raises(Unsupported, match=message):
            rp.patch_heads(pair, CONTEXTS, OTHERS, CANDIDATES)


@pytest.mark.skipif("REFPROBE_DATA" not in os.environ, reason="needs the real corpora")
def test_gpt2_gives_the_effects_that_vig_et_al_stored():
    folder, model = Path(os.environ["REFPROBE_DATA"], "mediation/winobias_data"), "openai-community/gpt2"
    stored = json.loads((folder / "attention_intervention_gpt2_filtered_dev.json").read_text())["results"]
    for example in (stored[1], stored[4], stored[11]):
        texts = [example["base_string1"]], [example["base_string2"]]
        # Their file has a space between every two subwords.
        candidates = [" " + example[name].replace(" .", ".") for name in ("candidate1", "candidate2")]
        signs = np.array([-1, 1]) / rp.count_subwords(model, candidates)
        base, swapped = rp.log_probabilities(model, [*texts[0], *texts[1]], [candidates] * 2) @ signs
        patched = np.tensordot(signs, rp.patch_heads(model, *texts, [candidates], "attention", "all")[0], 1)
        assert np.expm1(swapped - base) == pytest.approx(example["total_effect"], abs=1e-3)
        np.testing.assert_allclose(np.expm1(patched - base), example["indirect_effect_head"], atol=1e-3)
