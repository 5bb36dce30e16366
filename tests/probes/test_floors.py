"""Each floor wins where the text alone decides, and dev chooses among them."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch

import refprobe_lib as rp
from refprobe_lib.corpora.antecedents import same_agreement
from refprobe_lib.corpora.splits import folds
from refprobe_lib.probes.antecedent_task import Task

OPTIONS = {"window": 12, "seeds": 2}


def titled(count=60):
    """Each pronoun means whichever of two new names has a title, or, in `hidden` ones, either by chance."""
    random, documents, tensors = np.random.default_rng(0), [], {}
    for number in range(count):
        words, mentions, states = [], [], random.normal(size=(120, 4))
        for chain in range(20):
            start, meant, hidden = len(words), int(random.integers(2)), chain % 2
            for place in range(2):
                words += ["Dr" if place == meant and not hidden else "and", f"N{random.integers(10**6)}"]
            words += ["she", "."]
            mentions += [rp.Mention(i, i + 1, str(chain)) for i in (start + 2 * meant + 1, start + 4)]
            mentions.append(rp.Mention(start + 3 - 2 * meant, start + 4 - 2 * meant, f"not {chain}"))
            states[[start + 2 * meant + 1, start + 4], 0] += 8 * hidden
        documents.append(
            rp.Document(f"d{number}", words, mentions, ["train", "train", "dev", "test"][number % 4])
        )
        tensors[f"d{number}"] = torch.tensor(np.stack([random.normal(size=(120, 4)), states]))
    return rp.Corpus("titled", documents), rp.States.from_tensors("planted", tensors)


CORPUS, STATES = titled()
SHOWN, HIDDEN = "position % 12 == 4", "position % 12 == 10"


@pytest.fixture(scope="module")
def floors():
    return rp.floors(CORPUS, **OPTIONS)


def test_text_features_find_a_cue_that_words_and_distances_miss_and_nothing_hidden(floors):
    assert floors.best == "text_features"
    found = rp.scores(floors.predictions, {"shown": SHOWN, "hidden": HIDDEN}).set_index(["method", "subset"])
    assert found.value["text_features", "shown"] > 0.95 and found.value["word_and_distance", "shown"] < 0.6
    assert found.value["text_features", "hidden"] == pytest.approx(0.5, abs=0.1)


def test_the_floor_reads_no_tag_no_mention_and_nothing_after_the_pronoun(floors):
    document = CORPUS.documents[3]
    cut = replace(document, words=[*document.words[:17], "Dr", "Dr"], mentions=[], tags=["VB"] * 19)
    task = Task(np.array([0]), np.array([16]), np.zeros((1, 12), bool))
    scores = (floors.probe.window_scores(rp.Corpus("one", [each]), task) for each in (document, cut))
    torch.testing.assert_close(*scores)


def test_the_conditional_measure_shows_states_that_lose_alone_and_not_noise(floors):
    text = floors["text_features"]
    noise, signal = (
        rp.combine(CORPUS, text, rp.probe_antecedents(CORPUS, STATES, layer, **OPTIONS)) for layer in (0, 1)
    )
    assert rp.compare(rp.probe_antecedents(CORPUS, STATES, **OPTIONS), text).value[0] < 0
    assert rp.compare(signal, text).low[0] > 0.1 and not rp.compare(noise, text).low[0] > 0
    with pytest.raises(rp.RefprobeError, match="one split, window and seeds"):
        rp.combine(CORPUS, text, rp.probe_antecedents(CORPUS, STATES, window=12, seeds=1))


def test_added_features_are_used(floors):
    gold = torch.from_numpy(Task.of(CORPUS, 12).gold)[..., None].float().repeat(1, 1, 20)
    assert rp.compare(rp.probe_text(CORPUS, **OPTIONS, added=gold), floors).low[0] > 0.05


def test_dev_chooses_the_layer_with_the_signal():
    layers = rp.probe_layers(CORPUS, STATES, **OPTIONS)
    assert layers.best == 1 and layers.scores.layer.tolist() == [0, 1]
    assert rp.compare(layers, layers[0]).low[0] > 0.1


def test_same_agreement_takes_another_form_of_the_same_marks():
    document = rp.passage("his dog saw her and them as he left with it")
    assert same_agreement(document, [7, 10]) == [0, -1] and same_agreement(document, [7], 6) == [-1]


def test_each_fold_chooses_on_its_own_dev_by_the_mean_of_each_seeds_best_epoch():
    def result(method, seeds, *by_fold):
        rows = [
            (f, s, e, v)
            for f, own in enumerate(by_fold)
            for s, run in zip(seeds, own, strict=True)
            for e, v in enumerate(run)
        ]
        tested = pd.DataFrame({"document": [d.id for d in CORPUS.documents], "correct": True})
        outcomes = pd.concat(tested.assign(method=method, split="cross_validated", seed=s) for s in seeds)
        history = pd.DataFrame(rows, columns=["fold", "seed", "epoch", "dev"])
        return SimpleNamespace(outcomes=outcomes.assign(correct=method == "rule"), history=history)

    trained = result("trained", [0, 1], [[0.9], [0.0]], *[[[0.1, 0.6, 0.2], [0.6, 0.1]]] * 4)
    choice = rp.Choice(CORPUS, {"trained": trained, "rule": result("rule", [None], *[[[0.5]]] * 5)})
    assert choice.choices == ["rule", *["trained"] * 4]
    first = {CORPUS.documents[i].id for i in folds(CORPUS, "cross_validated")[0].test}
    assert set(choice.outcomes.query("correct").document) == first
    assert rp.scores(choice)[["method", "value", "n"]].to_numpy().tolist() == [["best_floor", 0.2, 60]]


def test_copies_never_lend_noise_a_score():
    corpus, _ = titled(12)
    documents = [replace(d, id=d.id + copy, split=None) for d in corpus.documents for copy in ("", " - Copy")]
    torch.manual_seed(0)
    noise = {d.id: torch.randn(1, 120, 64) for d in corpus.documents}
    states = rp.States.from_tensors("noise", {d.id: noise[d.id.split()[0]] for d in documents})
    assert (
        rp.probe_antecedents(
            rp.Corpus("copied", documents), states, window=12, seeds=1
        ).outcomes.correct.mean()
        < 0.2
    )


def test_no_seed_of_the_floor_stops_before_it_has_learnt_on_a_small_corpus():
    few = rp.sample(rp.load_corpus("builtin"), train=12, dev=4)
    accuracies = rp.probe_text(few, split="official", seeds=4).outcomes.groupby("seed").correct.mean()
    assert accuracies.min() > 0.65
