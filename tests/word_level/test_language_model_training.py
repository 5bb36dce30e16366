import os
from dataclasses import replace

import numpy as np
import pytest
import torch

import refprobe_lib as rp
from refprobe_lib import cache
from refprobe_lib.models.memory.vocabulary import plain_rules
from refprobe_lib.models.word_level import training
from refprobe_lib.models.word_level.pair import (
    parameter_count,
    plan_pair,
    train_language_model,
)
from refprobe_lib.models.word_level.texts import training_text

CPU = torch.device("cpu")


def counting(words, seed=0):
    """Runs of five numbers from a random start: each word is as frequent as any, and most can be foreseen."""
    starts = np.random.default_rng(seed).integers(30, size=words // 5)
    return [f"w{(start + step) % 30}" for start in starts for step in range(5)]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REFPROBE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(training, "CURVE_POINTS", 3)
    monkeypatch.setattr(training, "COMMON_TOKENS", 20)


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "counting.txt"
    path.write_text(" ".join(counting(25_000)))
    return training_text(path, 100)


def plans(text, tokens, **changes):
    settings = {"width": 16, "layers": 1, "span": 8, "lstm_rate": 0.03, "transformer_rate": 0.03} | changes
    return plan_pair(text, tokens, **settings)


@pytest.mark.parametrize("which", [0, 1])
def test_training_learns_what_a_unigram_cannot_and_no_more(text, which):
    plan = plans(text, 50_000)[which]
    trained = train_language_model(plan, text)
    curve = trained.losses.groupby("tokens")["loss"].mean()
    losses = rp.scores(rp.held_out_losses([trained], text), by="tokens")
    assert losses["value"].tolist() == pytest.approx([*curve, np.log(30)], abs=0.02)
    # A fifth of the words are random, so a lower loss would mean that the model sees ahead.
    assert np.log(30) / 5 < curve.iloc[-1] < 0.7 * np.log(30)
    assert curve.index[-1] == pytest.approx(50_000, abs=1024)

    learnt, twin = (m.load(torch.float32, CPU).network for m in (trained.model, trained.untrained))
    for ours, theirs in zip(learnt.parameters(), twin.parameters(), strict=True):
        assert not torch.equal(ours, theirs)
    corpus = rp.Corpus("trial", [rp.Document("a", counting(200))])
    assert not torch.allclose(*(rp.extract(corpus, m)["a"] for m in (trained.model, trained.untrained)))


@pytest.mark.parametrize("which", [0, 1])
def test_a_broken_off_training_resumes_and_ends_like_an_unbroken_one(text, which, tmp_path, monkeypatch):
    plan = replace(plans(text, 8192, dropout=0.2)[which], passage=128)
    unbroken = train_language_model(plan, text)
    monkeypatch.setenv("REFPROBE_CACHE", str(tmp_path / "another"))
    monkeypatch.setattr(training, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    rounds, real = [], training._train_round

    def interrupted_once(*arguments):
        rounds.append(arguments[-1])
        if rounds == [0, 1, 2]:
            raise KeyboardInterrupt
        real(*arguments)

    monkeypatch.setattr(training, "_train_round", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        train_language_model(plan, text)
    for _ in ("resumed", "cached"):
        again = train_language_model(plan, text)
        assert rounds == [0, 1, 2, 2, 3]
        assert again.model.revision == unbroken.model.revision
        assert again.losses.equals(unbroken.losses)
    assert not list(cache.folder("models").glob("*.checkpoint"))


@pytest.mark.parametrize("which", [0, 1])
def test_the_two_step_softmax_sums_to_one(text, which):
    model = training.LanguageModel(plans(text, 1)[which]).eval()
    model.start_from(training.unigram(text.train, 32))
    every_ending = torch.stack([torch.tensor([3, 25, token]) for token in range(32)])
    losses, _ = model(every_ending, None)
    assert (-losses[:, -1]).exp().sum().item() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(("width", "layers"), [(8, 1), (64, 2), (256, 4), (1024, 18)])
def test_the_pair_is_of_one_size(text, width, layers):
    lstm, transformer = plans(text, 10**6, width=width, layers=layers)
    assert parameter_count(lstm) == pytest.approx(parameter_count(transformer), rel=0.15)
    assert lstm.rounds == transformer.rounds and lstm.passage == transformer.passage


@pytest.mark.parametrize("change", [{"width": 100}, {"layers": 0}, {"dropout": 1}, {"lstm_rate": "0.1"}])
def test_bad_settings_are_refused_by_name(text, change):
    with pytest.raises(rp.RefprobeError, match=next(iter(change))):
        plans(text, 1000, **change)


def test_raw_text_and_treebank_words_give_the_same_tokens():
    raw = "“I _cannot_ say—Mr. Ash’s dog didn’t bark…” a well @-@ known <unk>"
    words = "`` I can not say -- Mr. Ash 's dog did n't bark ... '' a well - known <unk>"
    tokens = [[token for word in text.split() for token in plain_rules(word)] for text in (raw, words)]
    assert tokens[0] == tokens[1] == words.replace("``", '"').replace("''", '"').split()


def test_a_probed_document_is_cut_out_of_the_text(tmp_path):
    words, probed = counting(25_000), [f"probed{i}" for i in range(100)]
    words[5000:5100] = probed
    (tmp_path / "part.TXT").write_text("\r\n".join(words), encoding="utf-8-sig")
    (tmp_path / "end.txt").write_text(" ".join(counting(100)))
    whole, cut = (training_text(tmp_path, 200, unseen) for unseen in ([], [rp.Document("d", probed)]))
    marker = whole.vocabulary.encode("probed50")[0]
    assert marker in whole.train and marker not in cut.train
    assert whole.dropped == 0 < cut.dropped <= 2048
    assert len(whole.held_out) == 2048


def test_unusable_text_is_refused(tmp_path):
    (tmp_path / "short.txt").write_text("Too short .")
    (tmp_path / "latin.txt").write_bytes("café".encode("latin-1"))
    for name, cause in {"short.txt": "too short", "latin.txt": "UTF-8", "absent": "no text at"}.items():
        with pytest.raises(rp.RefprobeError, match=cause):
            training_text(tmp_path / name, 100)


@pytest.mark.skipif(not os.environ.get("REFPROBE_DATA"), reason="needs LitBank in REFPROBE_DATA")
def test_no_novel_of_dev_or_test_is_trained_on():
    from refprobe_lib.models.word_level.texts import _litbank_novels

    source = _litbank_novels()
    assert (len(source.train), len(source.held_out)) == (70, 10)
    # Elizabeth Bennet is in one novel alone.
    (part,) = [d.split for d in source.unseen if d.id.startswith("1342_")]
    assert any("Mr. Bennet" in novel for novel in source.train) == (part == "train")
