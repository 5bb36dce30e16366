"""States against a direct forward pass."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModel, AutoTokenizer

import refprobe_lib as rp
from refprobe_lib.models.alignment import running_text
from refprobe_lib.models.windows import windows

WORDS = "Mira told her unflappable brother that she had mislaid her antidisestablishmentarian café".split()


def corpus_of(*texts):
    return rp.Corpus("texts", [rp.Document(str(i), list(words)) for i, words in enumerate(texts)])


def states_of(words, model, **options):
    return rp.extract(corpus_of(words), model, **{"layers": "all", "precision": "float32", **options})["0"]


def direct(model, words):
    """Each word's subword states [layers, subwords, width], found by tokenising ever longer prefixes."""
    tokenizer, network = (
        AutoTokenizer.from_pretrained(model),
        AutoModel.from_pretrained(model, dtype=torch.float32),
    )
    network = network.get_encoder() if network.config.is_encoder_decoder else network
    encoded = tokenizer(" ".join(words), return_special_tokens_mask=True)
    with torch.no_grad():
        layers = torch.cat(
            network(torch.tensor([encoded["input_ids"]]), output_hidden_states=True).hidden_states
        )
    start = encoded["special_tokens_mask"].index(0)
    edges = [start + len(tokenizer.tokenize(" ".join(words[:count]))) for count in range(len(words) + 1)]
    return [layers[:, first:end] for first, end in zip(edges, edges[1:], strict=False)]


def pooled(subwords, pooling):
    take = {"first": lambda s: s[:, 0], "last": lambda s: s[:, -1], "mean": lambda s: s.mean(1)}[pooling]
    return torch.stack([take(states) for states in subwords], dim=1)


def assert_close(found, expected):
    assert found.shape == expected.shape
    assert ((found - expected).norm(dim=-1) <= 1e-3 * expected.norm(dim=-1)).all()


@pytest.mark.parametrize(
    ("model", "automatic"),
    [
        ("openai-community/gpt2", "last"),
        ("google-bert/bert-base-cased", "mean"),
        ("FacebookAI/roberta-base", "mean"),
        ("HuggingFaceTB/SmolLM2-135M", "last"),
    ],
)
@pytest.mark.slow
def test_published_models_match_a_direct_pass(model, automatic):
    subwords = direct(model, WORDS)
    assert max(states.shape[1] for states in subwords) > 2
    assert_close(states_of(WORDS, model, layers=[3, 0]), pooled(subwords, automatic)[[3, 0]])
    assert_close(states_of(WORDS, model, layers="last"), pooled(subwords, automatic)[-1:])
    for pooling in ("first", "last", "mean"):
        assert_close(states_of(WORDS, model, pooling=pooling), pooled(subwords, pooling))


@pytest.mark.parametrize(
    ("kind", "sizes", "causal"),
    [
        ("albert", {}, False),
        ("deberta-v2", {"relative_attention": True}, False),
        ("modernbert", {"local_attention": 8}, False),
        ("t5", {"d_ff": 64, "d_kv": 8}, False),
        ("bloom", {}, True),
        ("mistral", {"num_key_value_heads": 2, "sliding_window": 6}, True),
        ("opt", {"ffn_dim": 64, "word_embed_proj_dim": 32}, True),
    ],
)
def test_other_architectures_need_no_code(tiny_model, kind, sizes, causal):
    folder = tiny_model(kind, **sizes)
    expected = pooled(direct(folder, WORDS), "last" if causal else "mean")
    assert_close(states_of(WORDS, folder, layers=[1]), expected[1:2])
    together = corpus_of(WORDS, WORDS[:-3])
    assert_close(rp.extract(together, folder, "all", precision="float32")["0"], expected)
    rounded = rp.extract(together, folder, "all", precision="bfloat16")["0"]
    assert torch.cosine_similarity(rounded, expected, dim=-1).min() > 0.99


def test_the_same_pronoun_twice_has_two_states(tiny_bert):
    states = states_of(WORDS, tiny_bert)[-1]
    first, second = (i for i, word in enumerate(WORDS) if word == "her")
    assert not torch.allclose(states[first], states[second], atol=1e-2)


@pytest.mark.parametrize("place", [0, 4, len(WORDS)])
def test_a_word_with_no_subword_shifts_no_other(tiny_bert, place):
    states = states_of([*WORDS[:place], "\u200b", *WORDS[place:]], tiny_bert)
    assert_close(states[:, np.arange(len(WORDS) + 1) != place], states_of(WORDS, tiny_bert))
    assert states[:, place].norm(dim=-1).min() > 0


def test_empty_and_invisible_documents(tiny_bert):
    states = rp.extract(corpus_of([], ["\u200b"], WORDS), tiny_bert)
    assert [len(states[name][0]) for name in states] == [0, 1, len(WORDS)]


def test_a_word_spelt_like_a_special_token_stays_text(tiny_bert):
    expected = states_of(["a", "[", "SEP", "]", "b"], tiny_bert, pooling="last")[:, [0, 3, 4]]
    assert_close(states_of(["a", "[SEP]", "b"], tiny_bert, pooling="last"), expected)


def test_running_text_keeps_the_corpus_spacing_and_undoes_escapes():
    words = ["-LRB-", "I", "do", "n't", "-RRB-", "and\\/or", "/."]
    text = running_text(rp.Document("d", words, space_after=[False, True, False, False, True, False, True]))
    assert text.text == "(I don't) and/or."
    assert [text.text[a:b] for a, b in zip(text.starts, text.ends, strict=True)][2:4] == ["do", "n't"]


def test_words_that_share_a_subword_both_get_its_state(tiny_bert):
    document = rp.Document("0", ["I", "can", "not", "go"], space_after=[True, False, True, True])
    states = rp.extract(rp.Corpus("c", [document]), tiny_bert, "all", precision="float32")["0"]
    assert_close(states, states_of(["I", "cannot", "go"], tiny_bert)[:, [0, 1, 1, 2]])


@pytest.mark.parametrize(("kind", "margin"), [("bert", 10), ("roberta", 10), ("gpt2", 15)])
def test_a_long_document_is_read_in_windows_with_context(tiny_model, kind, margin):
    folder = tiny_model(kind)
    words = list(np.random.default_rng(0).choice("the cat saw a dog and he ran".split(), 300))
    states = states_of(words, folder, layers="last")[0]
    assert len(states) == 300 and states.norm(dim=1).min() > 0
    changed = list(words)
    changed[200] = "house"
    moved = (states_of(changed, folder, layers="last")[0] != states).any(dim=1)
    assert moved[200 : 200 + margin].all() and not moved[:130].any() and not moved[270:].any()
    assert moved[200 - margin : 200].all() if kind != "gpt2" else not moved[:200].any()


def test_a_word_longer_than_the_context_has_a_state(tiny_bert):
    states = states_of(["a", "-" * 500, "b"], tiny_bert)
    assert states.shape[1] == 3 and states.norm(dim=-1).min() > 0


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=200), st.integers(6, 40), st.booleans())
def test_windows_give_each_word_one_place_with_a_margin(counts, size, causal):
    last = (np.cumsum(counts) - 1).clip(min=0)
    length, seen = int(last[-1]) + 1, []
    for subwords, words in windows(last, length, size, causal):
        assert subwords.stop - subwords.start <= size
        assert last[words].min() - subwords.start >= (size // 6 if subwords.start else 0)
        assert subwords.stop - last[words].max() > (0 if causal or subwords.stop == length else size // 6)
        seen += range(words.start, words.stop)
    assert seen == list(range(len(counts)))


@pytest.mark.parametrize("kind", ["bert", "gpt2"])
def test_texts_in_one_batch_get_the_states_that_each_gets_alone(tiny_model, kind):
    folder, texts = tiny_model(kind), [WORDS[:3], WORDS, WORDS[2:], WORDS[:1]]
    together = rp.extract(corpus_of(*texts), folder, "all", precision="float32")
    for i, words in enumerate(texts):
        assert_close(together[str(i)], states_of(words, folder))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": [4]}, "has layers 0 to 3"),
        ({"layers": "final"}, "'last', 'all'"),
        ({"layers": []}, "has layers 0 to 3"),
        ({"pooling": "max"}, "first, last, mean"),
        ({"precision": "float16"}, "float32, bfloat16"),
        ({"device": "abacus"}, "cannot be used"),
    ],
)
def test_bad_options_are_named(tiny_bert, options, message):
    with pytest.raises(rp.RefprobeError, match=message):
        rp.extract(corpus_of(WORDS), tiny_bert, **options)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(rp.RefprobeError, match="is not a folder"):
        rp.extract(corpus_of(WORDS), tmp_path / "absent")


def test_a_checkpoint_that_lacks_weights_is_refused(tiny_model):
    folder = tiny_model()
    config = folder / "config.json"
    config.write_text(config.read_text().replace('"num_hidden_layers": 3', '"num_hidden_layers": 4'))
    with pytest.raises(rp.RefprobeError, match="lacks 16 weights"):
        rp.extract(corpus_of(WORDS), folder)
