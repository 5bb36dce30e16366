import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import refprobe_lib as rp
from refprobe_lib import hardware
from refprobe_lib.corpora.antecedents import datapoints
from refprobe_lib.probes import antecedent_trials
from refprobe_lib.probes.antecedent_task import Windows
from refprobe_lib.probes.pointer import Pointer, Sampling, any_gold_loss, pointing_loss, priority_sample

WORDS, CHAINS, WIDTH = 240, 4, 24
MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def planted(signal, documents=40, seed=0):
    """Documents in which every fifth word is "it", and states whose first dimensions name its chain."""
    random, made, tensors = np.random.default_rng(seed), [], {}
    for number in range(documents):
        chains = dict(zip(range(2, WORDS, 5), random.integers(CHAINS, size=WORDS).tolist(), strict=False))
        mentions = [rp.Mention(i, i + 1, str(chain)) for i, chain in chains.items()]
        words = ["it" if i in chains else "word" for i in range(WORDS)]
        made.append(rp.Document(f"d{number}", words, mentions, ["train", "train", "dev", "test"][number % 4]))
        states = random.normal(size=(WORDS, WIDTH))
        states[list(chains), list(chains.values())] += signal
        states[:, -6:] = 300 + 500 * states[:, -6:]  # a few huge dimensions, as GPT-2 has
        tensors[made[-1].id] = torch.tensor(states[None], dtype=torch.float32)
    return rp.Corpus("planted", made), rp.States.from_tensors("planted", tensors)


def score(result, method):
    return result.scores.set_index("method").loc[method]


@pytest.fixture(scope="module")
def found():
    corpus, states = planted(signal=8)
    return corpus, states, rp.probe_antecedents(corpus, states, seeds=2)


def test_the_probe_finds_a_planted_signal_that_raw_cosine_misses(found):
    assert score(found[2], "probe").low > 0.9
    assert score(found[2], "cosine").high < 0.7


def test_the_probe_stays_at_chance_without_a_signal():
    corpus, states = planted(signal=0)
    points = [point for d in corpus.documents if d.split == "test" for point in datapoints(d)]
    chance = np.mean([len(point.gold) / min(60, point.position) for point in points])
    assert score(rp.probe_antecedents(corpus, states, seeds=2), "probe").value == pytest.approx(
        chance, abs=0.03
    )


def test_float32_training_and_a_matrix_on_disk_find_it_too(found, monkeypatch):
    monkeypatch.setattr(hardware, "gains_from_bfloat16", lambda device: False)
    monkeypatch.setattr(hardware, "LARGEST_IN_MEMORY", 100)
    assert score(rp.probe_antecedents(*found[:2], seeds=[7]), "probe").low > 0.9


def test_predictions_match_the_equations_applied_one_window_at_a_time(found):
    corpus, states, result = found
    document, pointer = corpus.documents[3], result.probe.pointer
    raw = states[document.id][0]
    vectors = torch.relu((raw - pointer.mean) / pointer.deviation @ pointer.weight + pointer.bias)
    own = result.predictions.query("document == @document.id")
    for rows, space in (
        (own[own.seed == 0], vectors),
        (own[own.method == "cosine"], raw / raw.norm(dim=1)[:, None]),
    ):
        for row, point in zip(rows.itertuples(), datapoints(document), strict=True):
            start = max(0, point.position - 60)
            products = space[start : point.position] @ space[point.position]
            assert start <= row.predicted < point.position
            assert products[row.predicted - start].item() == pytest.approx(products.max().item(), rel=1e-5)
            assert row.correct == (row.predicted in point.gold)


def test_nothing_in_the_test_part_shapes_the_probe(found):
    corpus, states, result = found
    changed = {d.id: states[d.id] * 3 + 1 if d.split == "test" else states[d.id] for d in corpus.documents}
    other = rp.probe_antecedents(corpus, rp.States.from_tensors("planted", changed), seeds=1)
    for name, weight in result.probe.pointer.state_dict().items():
        assert torch.equal(weight, other.probe.pointer.state_dict()[name]), name


def test_seeds_differ_and_a_rerun_trains_nothing(found, monkeypatch):
    corpus, states, result = found
    assert not torch.equal(result.probes[0, 0].pointer.weight, result.probes[0, 1].pointer.weight)
    monkeypatch.setattr(antecedent_trials, "Trainer", lambda *arguments: pytest.fail("trained again"))
    pd.testing.assert_frame_equal(
        rp.probe_antecedents(corpus, states, seeds=2).predictions, result.predictions
    )


@pytest.mark.parametrize(
    ("split", "parts"),
    [("official", {"test"}), ("reversed", {"train"}), ("cross_validated", {"train", "dev", "test"})],
)
def test_each_split_tests_its_own_datapoints_once(split, parts):
    corpus, states = planted(signal=8, documents=10)
    tested = rp.probe_antecedents(corpus, states, split=split, window=20, seeds=1).predictions
    expected = [(d.id, p.position) for d in corpus.documents if d.split in parts for p in datapoints(d, 20)]
    assert tested.method.nunique() == 5
    for _, rows in tested.groupby("method"):
        assert sorted(zip(rows.document, rows.position, strict=True)) == sorted(expected)


def test_the_paper_recipe_runs_50_epochs_on_raw_states():
    result = rp.probe_antecedents(*planted(signal=8, documents=4), recipe="paper", seeds=1)
    pointer = result.probe.pointer
    assert result.history.epoch.tolist() == list(range(1, 51))
    assert not pointer.mean.any() and (pointer.deviation == 1).all() and pointer.scale == 1
    assert "probe_paper_recipe" in set(result.scores.method)


def gradient_case():
    torch.manual_seed(0)
    random, positions = np.random.default_rng(0), np.array([3, 9, 10, 40, 90, 95, 120])
    pointer, raw = Pointer(torch.zeros(8), torch.ones(8), 0.05), torch.randn(130, 8)
    gold, loss = torch.zeros(len(positions), 20, dtype=torch.bool), 0
    for row, position in zip(gold, positions, strict=True):
        reach = min(20, position)
        row[random.choice(reach, 2)] = True
        vectors = torch.relu(raw[position - reach : position + 1].flip(0) @ pointer.weight + pointer.bias)
        weights = torch.log_softmax(0.05 * vectors[1:] @ vectors[0], 0)
        loss += torch.nn.functional.kl_div(weights, row[:reach] / row.sum(), reduction="sum") / len(gold)
    windows = Windows.of(positions, positions, 20, torch.device("cpu"))
    exact = torch.autograd.grad(loss, [pointer.weight, pointer.bias])

    def ours(share):
        scores = pointer.training_scores(raw[windows.rows], windows, Sampling(share, random, torch.float32))
        return torch.autograd.grad(pointing_loss(scores, gold), [pointer.weight, pointer.bias])

    return exact, ours


def test_the_gradient_matches_autograd_on_equation_5():
    exact, ours = gradient_case()
    torch.testing.assert_close(ours(1.0), exact)


def test_the_sampled_gradient_is_unbiased():
    (exact, _), ours = gradient_case()
    draws = torch.stack([ours(0.25)[0] for _ in range(1000)])
    assert (draws[0] - exact).norm() > 0.05 * exact.norm()
    assert (draws.mean(0) - exact).norm() < 0.007 * exact.norm()


def test_a_readers_own_loss_is_what_trains_the_probe(found):
    corpus, states, _ = found
    right = True

    def loss(scores, gold):
        return any_gold_loss(scores, gold if right else ~gold)

    assert score(rp.probe_antecedents(corpus, states, seeds=1, loss=loss), "probe").value > 0.9
    right = False  # the same function, which must not be answered from the cache
    assert score(rp.probe_antecedents(corpus, states, seeds=1, loss=loss), "probe").value < 0.8


def test_sampling_copes_with_no_mass():
    kept, factors = priority_sample(np.zeros(10), 3, np.random.default_rng(0))
    assert len(set(kept)) == 3 and np.isfinite(factors).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": 5}, "hold layers"),
        ({"window": 0}, "window is 0"),
        ({"window": 10**9}, "window is"),
        ({"seeds": 0}, "seeds is 0"),
        ({"recipe": "fast"}, "default, paper"),
        ({"split": "random"}, "cross_validated"),
    ],
)
def test_bad_options_are_named(found, options, message):
    with pytest.raises(rp.RefprobeError, match=message):
        rp.probe_antecedents(*found[:2], **options)


def test_a_corpus_with_no_coreference_or_other_states_is_refused(found):
    corpus, states, _ = found
    with pytest.raises(rp.RefprobeError, match="marks no coreference"):
        rp.probe_antecedents(
            replace(corpus, documents=[replace(d, mentions=[]) for d in corpus.documents]), states
        )
    with pytest.raises(rp.RefprobeError, match="not those of"):
        rp.probe_antecedents(planted(8, documents=44)[0], states)


@pytest.fixture(scope="module")
def real():
    whole = rp.load_corpus("builtin")
    corpus = replace(whole, documents=whole.documents[::8])
    return corpus, rp.probe_antecedents(
        corpus, rp.extract(corpus, MODEL, [1], precision="float32"), split="official", seeds=1
    )


def test_a_saved_probe_gives_the_same_answers_on_a_document_and_reads_plain_text(real, tmp_path):
    corpus, result = real
    result.probe.save(tmp_path / "probe.safetensors")
    probe = rp.AntecedentProbe.load(tmp_path / "probe.safetensors")
    document = next(d for d in corpus.documents if d.split == "test")
    expected = result.predictions.query("method == 'probe' and document == @document.id")
    chosen = probe.apply(document).query("predicted").set_index("position").loc[expected.position]
    assert chosen.candidate.tolist() == expected.predicted.tolist()
    assert chosen.gold.tolist() == expected.correct.tolist()

    weights = probe.apply("The cat saw the birds, but they flew past it.").groupby("pronoun").weight.sum()
    assert weights.to_dict() == pytest.approx({"they": 1, "it": 1})
    assert probe.apply("No such word here.").empty


def test_evaluating_gives_the_test_answers_and_never_scores_a_training_document(real, tmp_path):
    corpus, result = real
    result.probe.save(tmp_path / "probe.safetensors")
    carried = rp.AntecedentProbe.load(tmp_path / "probe.safetensors").evaluate(corpus)
    assert carried.outcomes.predicted.tolist() == result.outcomes.predicted.tolist()
    assert set(carried.scores.split) == {"transfer"} and "same_form" in set(carried.scores.method)
    with pytest.raises(rp.RefprobeError, match="every document"):
        result.probe.evaluate(replace(corpus, documents=[d for d in corpus.documents if d.split == "train"]))


def test_a_probe_is_applied_to_a_list_and_to_a_corpus(real):
    texts = ["Ann said that she left.", "The boats sank with their crews."]
    listed = real[1].probe.apply(texts)
    assert listed.query("predicted").pronoun.tolist() == ["she", "their"]
    whole = real[1].probe.apply(rp.Corpus("two", [rp.passage(text, text) for text in texts]))
    assert whole.weight.tolist() == pytest.approx(listed.weight.tolist())


def test_a_probe_refuses_another_model_and_a_damaged_file(real, tmp_path):
    with pytest.raises(rp.RefprobeError, match="same model"):
        real[1].probe.apply("Ann said that she left.", "distilbert/distilgpt2")
    path = tmp_path / "probe.safetensors"
    real[1].probe.save(path)
    path.write_bytes(path.read_bytes()[:-4] + b"oops")
    with pytest.raises(rp.RefprobeError, match="damaged"):
        rp.AntecedentProbe.load(path)


def test_a_probe_saved_in_format_1_opens():
    """The file holds a probe on 2-wide states whose weights are all 1. It must never be written again."""
    probe = rp.AntecedentProbe.load(Path(__file__).parents[1] / "stored" / "antecedent-probe-1.safetensors")
    scores = probe.pointer.scores(torch.tensor([[3.0, 4.0], [1.0, 2.0], [5.0, 6.0]]), np.array([2]), 2)
    assert (probe.layer, probe.window, probe.provenance["model"]) == (3, 20, "tiny")
    assert scores.tolist() == [[0.5 * 650 * 5 * 1, 0.5 * 650 * 5 * 3]]


@pytest.mark.skipif(not os.environ.get("REFPROBE_DATA"), reason="needs REFPROBE_DATA")
def test_the_rules_score_on_ontogum_as_counted_independently():
    corpus = rp.load_corpus("ontogum")
    blank = rp.States.from_tensors("blank", {d.id: torch.zeros(1, len(d.words), 2) for d in corpus.documents})
    right = (
        rp.probe_antecedents(corpus, blank, seeds=1)
        .predictions.groupby("method")
        .correct.agg(["sum", "size"])
    )
    assert right.loc[["closest_mention", "same_form"]].to_numpy().tolist() == [[591, 1339], [701, 1339]]


@pytest.mark.skipif(not os.environ.get("REFPROBE_DATA"), reason="needs REFPROBE_DATA")
def test_the_text_floor_on_ontogum_is_as_strong_as_an_independent_one():
    assert rp.probe_text(rp.load_corpus("ontogum"), seeds=1).outcomes.correct.mean() >= 0.795
