"""Each control does its job on planted data: it exposes memory, and passes a real signal."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression

import refprobe_lib as rp
from refprobe_lib.analysis.controls import best_on_dev
from refprobe_lib.corpora.passages import passage
from refprobe_lib.models.network import load_network
from refprobe_lib.models.random_weights import random_weights, untrained
from refprobe_lib.probes.antecedent_task import Task
from refprobe_lib.probes.controls.code_length import compression, online_code
from refprobe_lib.probes.controls.control_task import control_task, probe_control_task
from refprobe_lib.probes.controls.erasure import Concepts, leace
from refprobe_lib.probes.controls.surface import probe_surface, surface_states

FORMS, TYPES, WINDOW = ("he", "she", "it"), 20, 20
OPTIONS = {"window": WINDOW, "seeds": 2}


def world(kind):
    """Documents of 20 word types and three pronouns, with three chains each.

    "memory": the states give each word's type, and a pronoun's form gives its chain.
    "signal": the states give a pronoun's chain, which no word's type does.
    "both": the states give both, and they are unrelated.
    """
    random, documents, tensors = np.random.default_rng(0), [], {}
    for number in range(48):
        types, places = random.integers(3, 3 + TYPES, 200), np.arange(2, 200, 4)
        types[places] = random.integers(3, size=len(places))
        chains = types[places] if kind == "memory" else random.integers(3, size=len(places))
        states = 0.3 * random.normal(size=(200, TYPES + 6))
        states[np.arange(200), types] += 3 * (kind != "signal")
        states[places, TYPES + 3 + chains] += 3 * (kind != "memory")
        words = [FORMS[code] if code < 3 else f"w{code}" for code in types]
        mentions = [
            rp.Mention(int(i), int(i) + 1, str(chain)) for i, chain in zip(places, chains, strict=True)
        ]
        documents.append(
            rp.Document(f"d{number}", words, mentions, ["train", "train", "dev", "test"][number % 4])
        )
        tensors[f"d{number}"] = torch.tensor(states[None])
    return rp.Corpus(kind, documents), rp.States.from_tensors(kind, tensors)


MEMORY, SIGNAL, BOTH = map(world, ("memory", "signal", "both"))


def paired_gain(a, b):
    return rp.compare(a, b).iloc[0]


def choices(corpus, states):
    return rp.probe_antecedents(corpus, states, **OPTIONS).outcomes


def test_both_worlds_give_a_high_score():
    assert choices(*MEMORY).correct.mean() > 0.95 and choices(*SIGNAL).correct.mean() > 0.95


def test_the_control_task_exposes_memory_and_passes_a_signal():
    memory, signal = (paired_gain(choices(*w), probe_control_task(*w, **OPTIONS)) for w in (MEMORY, SIGNAL))
    assert memory.high < 0.3 and signal.low > 0.7


def test_the_control_task_ranks_types_the_same_way_everywhere():
    corpus, task = MEMORY[0], Task.of(MEMORY[0], WINDOW)
    control, beats = control_task(corpus, task), set()
    assert (control.gold.sum(1) == task.gold.sum(1)).all()
    for index, position, gold in zip(control.documents, control.positions, control.gold, strict=True):
        window = corpus.documents[index].words[:position][::-1][:WINDOW]
        assert not gold[len(window) :].any()
        winners = {word for word, chosen in zip(window, gold, strict=False) if chosen}
        beats |= {(winner, loser) for winner in winners for loser in set(window) - winners}
    assert beats and not any((loser, winner) in beats for winner, loser in beats)


def test_the_word_and_distance_floor_exposes_memory_and_passes_a_signal():
    memory, signal = (paired_gain(choices(*w), probe_surface(w[0], **OPTIONS)) for w in (MEMORY, SIGNAL))
    assert memory.high < 0.03 and signal.low > 0.4


def test_the_entity_floor_exposes_memory_and_passes_a_signal():
    def floor(corpus):
        scores = rp.probe_entities(corpus, surface_states(corpus), seeds=1).scores
        return scores.query("method == 'probe' and subset == 'all' and metric == 'silhouette'").value.item()

    assert floor(MEMORY[0]) > 0.8 and floor(SIGNAL[0]) < 0.1


def test_compression_needs_a_signal():
    corpus, states = SIGNAL
    torch.manual_seed(0)
    noise = rp.States.from_tensors("noise", {name: torch.randn_like(states[name]) for name in states})
    code = online_code(corpus, states, **OPTIONS)
    assert compression(code).low > 1.8 and compression(online_code(corpus, noise, **OPTIONS)).high < 1.02
    assert len(code) == 2 * len(Task.of(corpus, WINDOW).within([i for i in range(48) if i % 4 < 2]).gold)
    # A document is coded only by a probe that has seen the blocks before it, and no more.
    blocks = code.query("seed == 0").groupby("seen").size()
    assert blocks.index.tolist() == [0, *blocks.cumsum()[:-1]]


def test_the_online_code_sends_a_group_in_one_block():
    corpus, states = SIGNAL
    grouped = [replace(d, group=f"{d.split} {i // 8}") for i, d in enumerate(corpus.documents)]
    code = online_code(replace(corpus, documents=grouped), states, window=WINDOW, seeds=1)
    assert code["seen"].nunique() > 2 and code.groupby("group")["seen"].nunique().max() == 1


def test_best_on_dev_chooses_by_the_kept_epochs_of_one_fold():
    def result(*scores):
        return SimpleNamespace(history=pd.DataFrame({"fold": [0, 0, 1], "seed": 0, "dev": scores}))

    results = {"peaked": result(0.9, 0.1, 0.2), "level": result(0.6, 0.6, 0.6)}
    assert [best_on_dev(results, fold) for fold in (0, 1)] == ["peaked", "level"]


def test_erasing_form_exposes_memory_and_passes_a_signal():
    def cost(corpus, states):
        concepts = Concepts(corpus, states)
        return paired_gain(*(choices(corpus, concepts.erased(["form"], random)) for random in (True, False)))

    assert cost(*MEMORY).low > 0.3 and cost(*BOTH).high < 0.05


def test_an_erased_concept_is_at_chance_for_scikit_learn_too():
    corpus, states = BOTH
    concepts = Concepts(corpus, states)

    def scikit(source):
        def part(name):
            own = [d for d in corpus.documents if d.split == name]
            return torch.cat([source[d.id][0, 2::4] for d in own]), [
                word for d in own for word in d.words[2::4]
            ]

        return LogisticRegression().fit(*part("train")).score(*part("test"))

    assert concepts.directions(["gender"]) == concepts.directions(["gender", "form"]) == 2
    for source, expected in (
        (states, 1),
        (concepts.erased(["gender"], True), 1),
        (concepts.erased(["gender"]), 1 / 3),
    ):
        assert scikit(source) == pytest.approx(expected, abs=0.07)
        assert rp.scores(concepts.readability(source, "gender")).value[0] == pytest.approx(expected, abs=0.07)


def test_the_eraser_is_fitted_on_train_alone():
    corpus, states = BOTH
    changed = {d.id: states[d.id] * (1 if d.split == "train" else -5) for d in corpus.documents}
    first, second = (
        Concepts(corpus, s).erased(["form"]) for s in (states, rp.States.from_tensors("both", changed))
    )
    assert torch.equal(first["d0"], second["d0"])


@pytest.mark.parametrize("model", ["distilbert/distilgpt2", "sentence-transformers/all-MiniLM-L6-v2"])
def test_every_weight_matrix_of_the_random_twin_differs(model):
    network = load_network(rp.resolve_model(model)).module
    twin = untrained(network, 0).state_dict()
    matrices = {name: weight for name, weight in network.state_dict().items() if weight.dim() == 2}
    assert len(matrices) > 20
    for name, weight in matrices.items():
        assert abs(torch.cosine_similarity(weight.flatten(), twin[name].flatten(), dim=0)) < 0.2, name


def test_the_random_twin_has_states_of_its_own():
    model, corpus = "sentence-transformers/all-MiniLM-L6-v2", rp.Corpus("c", [passage("Ann saw her dog.")])
    trained, twin = (
        rp.extract(corpus, source, precision="float32")["passage"]
        for source in (model, random_weights(model))
    )
    assert torch.cosine_similarity(trained, twin, dim=-1).abs().max() < 0.3


def test_leace_leaves_no_covariance_and_moves_states_less_than_a_projection_does():
    random = torch.Generator().manual_seed(0)
    states = torch.randn(5000, 8, generator=random).double() @ torch.randn(8, 8, generator=random).double()
    states -= states.mean(0)
    labels = (states[:, :2] + torch.randn(5000, 2, generator=random) > 0).double()
    left, right = leace(states, labels, 2)
    erased = states - states @ right.T @ left.T
    assert (erased.T @ labels).abs().max() < 1e-6
    basis = torch.linalg.qr(states.T @ labels).Q
    assert (states - erased).norm() < 0.99 * (states @ basis @ basis.T).norm()
