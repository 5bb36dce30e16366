"""The attention probe: its fit against autograd, a planted head, and Clark et al.'s head."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

import refprobe_lib as rp
from refprobe_lib.corpora.sampling import sample
from refprobe_lib.probes import attention_fit
from refprobe_lib.probes.attention_fit import Labelled, fit

WINDOW = 12


@pytest.fixture(scope="module")
def planted(tiny_model):
    """A network whose head 1-3 attends from "she" to "Mary", and whose others attend at random."""
    folder = tiny_model("bert", num_hidden_layers=2, initializer_range=0.2)
    network, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    words, attention = network.embeddings.word_embeddings.weight, network.encoder.layer[0].attention.self
    with torch.no_grad():
        for column, (word, projection) in enumerate([("she", attention.query), ("Mary", attention.key)]):
            words[tokenizer.convert_tokens_to_ids(word), column] = 20
            projection.weight[16:24] = projection.weight[:, column] = 0
            projection.weight[16, column] = 1
    return network, tokenizer


def stories(name, seed, count=40):
    random, documents = np.random.default_rng(seed), []
    for i in range(count):
        words = random.choice("dog saw red the house of Tom ran".split(), 26).tolist()
        mentions = []
        for pronoun in (6, 24):  # the first has less than a window before it
            referent = pronoun - int(random.integers(1, min(pronoun, WINDOW) + 1))
            words[referent], words[pronoun] = "Mary", "she"
            mentions += [rp.Mention(at, at + 1, str(pronoun)) for at in (referent, pronoun)]
        documents.append(
            rp.Document(f"{name} {i}", words, mentions, ["train", "train", "dev", "test"][i % 4])
        )
    return rp.Corpus(name, documents)


@pytest.fixture(scope="module")
def result(planted):
    return rp.probe_attention(stories("stories", 0), planted, window=WINDOW)


def test_the_fit_reaches_the_optimum_that_autograd_finds(monkeypatch):
    monkeypatch.setattr(attention_fit, "NUMBERS_AT_ONCE", 500)
    torch.manual_seed(0)
    features = (torch.randn(300, 8, 5) @ torch.randn(5, 5) - 6).half()
    present = torch.arange(8) < torch.randint(2, 12, (300, 1))
    noisy = features[..., 0] - features[..., 1] + 3 * torch.randn(300, 8)
    gold = torch.zeros_like(present).scatter(1, noisy.where(present, -99).topk(2).indices, True)
    train = Labelled(features, present, gold, torch.arange(0, 300, 2))
    x, present, gold = features[::2].double(), present[::2], gold[::2]
    x = (x - x[present].mean(0)) / x[present].std(0, correction=0)
    weights = torch.zeros(5, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        likelihood = ((x @ weights).masked_fill(~present, -torch.inf).softmax(1) * gold).sum(1)
        (total := attention_fit.PENALTY / 2 * weights.square().sum() - likelihood.log().sum()).backward()
        return total

    optimiser.step(loss)
    torch.testing.assert_close(fit(train, train.deviation()), weights.detach().float(), atol=0.01, rtol=0)


def test_the_planted_head_is_found(result):
    heads = result.heads.set_index(["layer", "head"])
    assert list(heads) == ["dev_accuracy", "weight"]
    assert heads["dev_accuracy"].idxmax() == heads["weight"].idxmax() == result.probe.best_head == (1, 3)
    assert heads["dev_accuracy"].drop((1, 3)).mean() < 0.5
    scores = result.scores.set_index("method")["value"]
    assert scores["attention_probe"] == scores["attention_head"] == 1
    assert result.outcomes["seed"].isna().all()


def test_one_head_is_enough_if_it_is_the_right_one(planted):
    result = rp.probe_attention(stories("stories", 0), planted, window=WINDOW, heads=1)
    assert result.heads.query("weight != 0")[["layer", "head"]].to_numpy().tolist() == [[1, 3]]
    assert result.outcomes["correct"].all()


def test_test_labels_change_no_weight_and_no_choice(planted, result):
    corpus = stories("stories", 0)
    wrong = [rp.Mention(23, 24, "a"), rp.Mention(24, 25, "a")]
    documents = [replace(d, mentions=wrong) if d.split == "test" else d for d in corpus.documents]
    other = rp.probe_attention(replace(corpus, documents=documents), planted, window=WINDOW)
    pd.testing.assert_frame_equal(other.heads, result.heads)
    assert other.outcomes["correct"].mean() < 0.5


def test_cross_validation_tests_each_datapoint_once(planted):
    result = rp.probe_attention(stories("stories", 0), planted, "cross_validated", WINDOW)
    assert len(result.outcomes.drop_duplicates(["document", "position"])) == len(result.outcomes) == 80
    assert result.scores["method"].is_unique


def test_a_fitted_probe_points_in_other_text(result):
    assert result.probe.evaluate(stories("other", 1, 8)).outcomes["correct"].all()
    for reader in (result.probe, result.probe.head(1, 3)):
        rows = reader.apply("the Mary of Tom saw the dog she saw")
        assert rows.query("predicted")["word"].tolist() == ["Mary"]
        assert rows["weight"].sum() == pytest.approx(1)


def test_spans_are_scored_as_in_the_window_and_after_the_pronoun_too(result):
    document = rp.passage("Tom saw the dog and she saw the Mary")
    scores = result.probe.span_scores([document], [5], [[[0], [2, 3], [7, 8]]])[0]
    weights = result.probe.apply(document)["weight"]
    assert np.exp(scores[1] - scores[0]) == pytest.approx((weights[2] + weights[3]) / weights[0], rel=0.01)
    assert scores.argmax() == 2


@pytest.mark.parametrize(
    ("options", "message"), [({"window": 64}, "narrower window"), ({"heads": 0}, "heads is 0")]
)
def test_bad_options_are_named(planted, options, message):
    with pytest.raises(rp.RefprobeError, match=message):
        rp.probe_attention(stories("stories", 0), planted, **options)


def test_a_probe_refuses_a_missing_head_and_another_model(result, tiny_bert):
    with pytest.raises(rp.RefprobeError, match="run from 1-1 to 2-4"):
        result.probe.head(3, 1)
    with pytest.raises(rp.RefprobeError, match="other weights"):
        result.probe.apply("Mary said she ran", tiny_bert)


@pytest.mark.skipif("REFPROBE_DATA" not in os.environ, reason="needs OntoGUM")
def test_the_best_head_of_bert_is_the_one_that_clark_et_al_found():
    corpus = sample(rp.load_corpus("ontogum"), train=1, dev=12, test=1)
    result = rp.probe_attention(corpus, "google-bert/bert-base-uncased", "official")
    assert result.probe.best_head == (5, 4)
