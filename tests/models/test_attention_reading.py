"""Pronouns' attention to words, against transformers' own eager attention."""

import os

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModel, AutoTokenizer

import refprobe_lib as rp
from refprobe_lib import cache
from refprobe_lib.models import attention_extraction
from refprobe_lib.models.attention_extraction import Heads
from refprobe_lib.models.attention_reading import Question, stretches

WORDS = "Mira told her unflappable brother that she had mislaid her antidisestablishmentarian hat".split()
SHARP = {"initializer_range": 0.3, "num_hidden_layers": 2}
REAL = [
    "openai-community/gpt2",
    "google-bert/bert-base-uncased",
    "FacebookAI/roberta-base",
    "HuggingFaceTB/SmolLM2-135M",
    "EleutherAI/pythia-160m",
]


def question(words, pronouns, asked):
    return Question(rp.Document("text", words), np.array(pronouns), np.array([asked] * len(pronouns)))


def eager_attention(model, words):
    """[words, words, heads]: from each word's last subword to all of another's."""
    tokenizer = AutoTokenizer.from_pretrained(model)
    network = AutoModel.from_pretrained(model, attn_implementation="eager", dtype=torch.float32)
    pieces = [tokenizer.encode(" " * bool(i) + w, add_special_tokens=False) for i, w in enumerate(words)]
    encoder = tokenizer.cls_token_id is not None
    ids = [tokenizer.cls_token_id if encoder else tokenizer.bos_token_id, *np.concatenate(pieces)]
    with torch.no_grad():
        output = network(torch.tensor([ids + [tokenizer.sep_token_id] * encoder]), output_attentions=True)
    lengths = [len(piece) for piece in pieces]
    rows = torch.cat(output.attentions, 1)[0][:, np.cumsum(lengths), 1 : len(ids)]
    return torch.stack([word.sum(-1) for word in rows.split(lengths, -1)], -1).permute(1, 2, 0)


def assert_matches_eager(model):
    texts = [(WORDS, [2, 6, 9]), (WORDS[:9], [3])]  # the second is padded, and asks from a word in pieces
    questions = [question(words, pronouns, [*range(9), -1]) for words, pronouns in texts]
    for (words, pronouns), found in zip(texts, Heads(model, "float32").read(questions, "text"), strict=True):
        expected = eager_attention(model, words)[pronouns, :9]
        torch.testing.assert_close(found[:, :9].float(), expected, rtol=0.01, atol=5e-4)
        assert not found[:, 9].any()


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        ("gpt2", {}),
        ("bert", {}),
        ("gemma2", {"num_key_value_heads": 2, "head_dim": 8, "sliding_window": 5}),
        ("deberta-v2", {"relative_attention": True}),  # which cannot use our attention function
    ],
)
def test_any_architecture_matches_eager_attention(tiny_model, kind, sizes):
    assert_matches_eager(tiny_model(kind, **SHARP, **sizes))


@pytest.mark.skipif("REFPROBE_DATA" not in os.environ, reason="downloads five models")
@pytest.mark.parametrize("model", REAL)
def test_published_models_match_eager_attention(model):
    assert_matches_eager(model)


def test_a_pronoun_late_in_a_long_document_is_read_with_its_words(tiny_model):
    folder, words = tiny_model("gpt2", **SHARP), "the old man saw a dog and he ran".split() * 30
    (found,) = Heads(folder, "float32").read([question(words, [250], range(210, 250))], "long")
    expected = eager_attention(folder, words[210:251])[-1, :-1]
    torch.testing.assert_close(found[0].float(), expected, rtol=0.01, atol=5e-4)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.sets(st.integers(0, 299), min_size=1), st.integers(1, 80), st.integers(8, 400), st.booleans())
def test_each_pronoun_is_read_once_with_as_much_of_its_window_as_fits(places, back, size, causal):
    own, seen = np.array(sorted(places)), []
    for some, read in stretches(own, (own - back).clip(0), own, 300, size, causal):
        seen += own[some].tolist()
        assert 0 <= read.start < read.stop <= min(read.start + size, 300)
        assert (own[some] < read.stop).all()
        assert (read.start <= (own[some] - min(back, size - 1)).clip(0)).all()
    assert seen == own.tolist()


def test_a_document_is_read_once_and_a_damaged_file_again(tiny_bert, monkeypatch):
    heads, questions = Heads(tiny_bert), [question(WORDS * n, [2], [0, 1]) for n in (10, 11)]
    # Copies, since a cached tensor is a view of its file, which is overwritten below.
    first = [answer.clone() for answer in heads.read(questions, "text")]
    read, asked = attention_extraction.read_attention, []
    monkeypatch.setattr(attention_extraction, "read_attention", lambda *a: asked.append(a[1]) or read(*a))
    assert torch.equal(next(heads.read(questions[1:], "text")), first[1])
    assert not asked
    (cache.folder("states") / f"{heads._key(questions[:1])}.safetensors").write_bytes(b"damaged")
    torch.testing.assert_close(list(heads.read(questions, "text")), first)
    assert [len(some) for some in asked] == [1]


def test_attention_does_not_depend_on_what_was_read_before(tiny_bert, monkeypatch, tmp_path):
    # Real arithmetic shows a document's batch only in rare last bits, so here it shows in every value.
    read = attention_extraction.read_attention
    monkeypatch.setattr(attention_extraction, "read_attention", lambda *a: [x + len(a[1]) for x in read(*a)])
    texts = WORDS[:4], WORDS[:7], WORDS * 10, WORDS * 11, WORDS[:9]
    questions, found = [question(words, [2], [0, 1]) for words in texts], []
    for number, earlier in enumerate([[], questions[1:3]]):
        monkeypatch.setenv("REFPROBE_CACHE", str(tmp_path / str(number)))
        list(Heads(tiny_bert).read(earlier, "text"))
        found.append(torch.cat(list(Heads(tiny_bert).read(questions, "text"))))
    assert torch.equal(*found)


def test_a_model_with_no_attention_is_named(tiny_model):
    with pytest.raises(rp.RefprobeError, match="has no attention heads"):
        Heads(tiny_model("mamba", num_hidden_layers=1))
