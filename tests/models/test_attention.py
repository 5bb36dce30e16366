"""Our attention function against transformers' own eager attention."""

import copy

import pytest
import torch
from transformers import AutoConfig, AutoModel

from refprobe_lib.models import attention
from refprobe_lib.models.attention import use_our_attention, watching

GROUPED = {"num_key_value_heads": 2, "head_dim": 8}
ARCHITECTURES = {
    "gpt2": {"scale_attn_by_inverse_layer_idx": True},
    "bert": {},
    "roberta": {},
    "llama": GROUPED,
    "gpt_neox": {},
    "mistral": GROUPED | {"sliding_window": 5},
    "gemma2": GROUPED | {"sliding_window": 5, "attn_logit_softcapping": 0.5, "query_pre_attn_scalar": 3},
    "gpt_oss": GROUPED | {"sliding_window": 5, "num_local_experts": 2, "num_experts_per_tok": 1},
    "modernbert": {"local_attention": 8},
    "t5": {"d_ff": 16, "d_kv": 8},
}


def eager_and_ours(kind):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 16}
    sizes |= {"vocab_size": 50, "pad_token_id": 0, "initializer_range": 0.3}
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **sizes, **ARCHITECTURES[kind])
    eager = AutoModel.from_config(config, attn_implementation="eager").eval().requires_grad_(False)
    eager = eager.get_encoder() if config.is_encoder_decoder else eager
    ours = copy.deepcopy(eager)
    assert use_our_attention(ours)
    return eager, ours


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_weights_and_states_match_eager_attention(kind, monkeypatch):
    eager, ours = eager_and_ours(kind)
    ids, rows = torch.randint(3, 50, (2, 20)), torch.tensor([[3, 19, 0], [14, 7, 7]])
    padding = (torch.arange(20) < torch.tensor([[20], [15]])).long()
    monkeypatch.setattr(attention, "QUERIES_AT_ONCE", 8)
    for mask, in_blocks in [(None, False), (None, True), (padding, False), (padding, True)]:
        monkeypatch.setattr(attention, "_fused_kernel_is_slow", lambda query, slow=in_blocks: slow)
        expected, seen = eager(ids, attention_mask=mask, output_attentions=True), {}
        with watching(ours, seen.__setitem__):
            states = ours(ids, attention_mask=mask).last_hidden_state
        torch.testing.assert_close(states[:, :15], expected.last_hidden_state[:, :15], atol=1e-4, rtol=1e-4)
        assert list(seen) == [0, 1]
        for layer, weights in enumerate(expected.attentions):
            chosen = torch.stack([weights[item][:, rows[item]] for item in range(2)])
            torch.testing.assert_close(seen[layer].weights(rows), chosen, atol=1e-5, rtol=1e-4)
            torch.testing.assert_close(seen[layer].weights()[0], weights[0], atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("kind", ["gpt2", "gemma2"])
def test_reading_on_from_cached_keys_matches_one_pass(kind):
    eager, ours = eager_and_ours(kind)
    ids = torch.randint(3, 50, (2, 12))
    for start in (8, 11):
        past = ours(ids[:, :start], use_cache=True).past_key_values
        states = ours(ids[:, start:], cache=past).last_hidden_state
        torch.testing.assert_close(states, eager(ids).last_hidden_state[:, start:], atol=1e-4, rtol=1e-4)


def test_a_watcher_can_silence_a_head_in_every_pass_and_only_while_it_watches():
    eager, ours = eager_and_ours("llama")
    ids = torch.randint(3, 50, (1, 9))
    whole = eager(ids).last_hidden_state
    eager.layers[1].self_attn.o_proj.weight[:, 16:24] = 0

    def silence(layer, attention):
        return attention.output().index_fill(1, torch.tensor(2), 0) if layer == 1 else None

    with watching(ours, silence):
        for _ in range(2):
            torch.testing.assert_close(ours(ids).last_hidden_state, eager(ids).last_hidden_state)
    torch.testing.assert_close(ours(ids).last_hidden_state, whole)
