from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score, silhouette_samples
from sklearn.metrics.pairwise import cosine_similarity
from torch.utils._python_dispatch import TorchDispatchMode

import refprobe_lib as rp
from refprobe_lib.probes import cosines, entity_training
from refprobe_lib.probes.choice import Choice
from refprobe_lib.probes.entity_task import Pronouns
from refprobe_lib.probes.training import Schedule

PARTS = ["train"] * 20 + ["dev"] * 4 + ["test"] * 8


def document(name, forms, chains, split=None, gap=3, stops=None):
    """A sentence ends after each pronoun whose number is in `stops`, by default every fifth."""
    stops = range(0, len(forms), 5) if stops is None else stops
    words = [
        word
        for i, form in enumerate(forms)
        for word in [form, "." if i in stops else name, *[name] * (gap - 2)]
    ]
    mentions = [rp.Mention(gap * i, gap * i + 1, str(chain)) for i, chain in enumerate(chains)]
    return rp.Document(name, words, mentions, split)


def planted(strength, pronouns=30):
    """States that hold each chain's own vector in 6 dimensions, under loud noise in 26 others."""
    random, documents, tensors = np.random.default_rng(0), [], {}
    for number, part in enumerate(PARTS):
        chains = random.integers(4, size=pronouns)
        documents.append(document(f"d{number}", np.array(["he", "she"])[chains % 2], chains, part))
        states = random.normal(size=(3 * pronouns, 32))
        states[::3, :6] = 0.3 * states[::3, :6] + strength * random.normal(size=(4, 6))[chains]
        tensors[f"d{number}"] = torch.tensor(states * np.repeat([1, 30], [6, 26]))[None]
    return rp.Corpus("planted", documents), rp.States.from_tensors("planted", tensors)


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REFPROBE_CACHE", str(tmp_path_factory.mktemp("cache")))
        # These corpora give few steps an epoch, so the default rate would need many epochs.
        patch.setattr(entity_training, "SCHEDULE", Schedule(3e-3, epochs=12, patience=2))
        yield


@pytest.fixture(scope="module")
def result():
    return rp.probe_entities(*planted(1), split="official", seeds=2)


def score(result, method, metric, subset="all"):
    return result.scores.set_index(["method", "metric", "subset"]).loc[method, metric, subset]


@pytest.mark.parametrize("seed", range(5))
def test_silhouettes_equal_scikit_learns(seed, monkeypatch):
    monkeypatch.setattr(cosines, "AT_ONCE", 16)
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(40, 5)) + 10 * (seed % 2)
    chains = np.unique(random.geometric(0.3, size=40), return_inverse=True)[1]
    assert 1 in np.bincount(chains)
    found = cosines.silhouettes(cosines.unit_vectors(torch.tensor(vectors)), chains)
    np.testing.assert_allclose(found, silhouette_samples(vectors, chains, metric="cosine"), atol=1e-6)


def test_equal_vectors_score_zero_and_not_their_rounding_errors():
    units = cosines.unit_vectors(torch.linspace(0.1, 7, 50).repeat(9, 1))
    assert not cosines.silhouettes(units, np.array([0, 0, 0, 0, 0, 1, 1, 2, 2])).any()


def test_loss_and_gradient_equal_equation_8_pair_by_pair():
    pronouns = Pronouns.of(document("d", ["he"] * 9, "aabcabbac"))
    vectors = torch.randn(9, 5, generator=torch.Generator().manual_seed(0), requires_grad=True)
    positive = [pair for pair in combinations(range(9), 2) if len(set(pronouns.chains[list(pair)])) == 1]
    negative = pronouns.negative_pairs(len(positive), np.random.default_rng(0)).T
    cosine = lambda pair: torch.cosine_similarity(vectors[pair[0]], vectors[pair[1]], dim=0)  # noqa: E731
    expected = torch.stack(
        [1 - cosine(p) + cosine(n) for p, n in zip(positive, negative, strict=True)]
    ).mean()
    found = entity_training.loss(vectors, pronouns, np.random.default_rng(0))
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, vectors) for loss in (found, expected)))


def test_every_negative_pair_is_drawn_equally_often():
    chains = "abacaab"
    pairs = Pronouns.of(document("d", ["it"] * 7, chains)).negative_pairs(42_000, np.random.default_rng(0))
    counts = Counter(map(tuple, np.sort(pairs.T).tolist()))
    assert set(counts) == {(i, j) for i, j in combinations(range(7), 2) if chains[i] != chains[j]}
    assert max(counts.values()) < 1.12 * min(counts.values())


def test_difficulty_and_use_follow_the_paper():
    easy, difficult = (
        Pronouns.of(document("d", ["He", "his", "she", last], "aabb")) for last in ("her", "he")
    )
    assert (easy.difficulty, difficult.difficulty) == ("easy", "difficult")
    usable = [Pronouns.of(document("d", ["he"] * len(c), c)).usable for c in ("", "aa", "ab", "aab")]
    assert usable == [False, False, False, True]
    twice = document("d", ["he", "he", "they"], "aab")
    twice.mentions.append(rp.Mention(6, 7, "c"))
    assert Pronouns.of(twice).positions.tolist() == [0, 3]


def test_the_probe_finds_planted_entities_that_raw_cosines_miss(result):
    assert score(result, "cosine", "silhouette").high < 0.05 < 0.5 < score(result, "probe", "silhouette").low
    assert score(result, "cosine", "auc").low < 0.55 < 0.8 < score(result, "probe", "auc").low
    assert set(result.predictions["document"]) == {f"d{n}" for n, part in enumerate(PARTS) if part == "test"}
    assert not result.scores.duplicated(["model", "method", "subset", "metric"]).any()


def test_the_probe_finds_nothing_in_noise(result):
    noise = rp.probe_entities(*planted(0), split="official", seeds=2)
    assert score(noise, "probe", "silhouette").high < 0.05
    assert score(noise, "probe", "auc").value == pytest.approx(0.5, abs=0.06)
    gain = rp.compare(result, noise, metric="auc").query("subset == 'all'").iloc[0]
    assert gain.value == pytest.approx(
        score(result, "probe", "auc").value - score(noise, "probe", "auc").value
    )
    assert gain.low > 0.3
    corpus, _ = planted(0)
    assert Choice(corpus, {"noise": noise, "planted": result}).best == "planted"


def test_each_floor_finds_what_is_planted_for_it():
    forms, speakers = ["he", "she", "him", "her", "his", "hers"] * 4, [0] * 5 + [1] * 4 + [2] * 3
    parts = dict(enumerate(["train", "dev"] + ["test"] * 5))
    by_gender = [document(f"d{n}", forms, "ab" * 12, part) for n, part in parts.items()]
    by_sentence = [document(f"d{n}", ["I"] * 12, speakers, part, stops=[4, 8]) for n, part in parts.items()]
    states = rp.States.from_tensors("m", {f"d{n}": torch.ones(1, 72, 2) for n in parts})
    found = rp.probe_entities(rp.Corpus("c", by_gender), states, split="official", seeds=1)
    assert score(found, "same_agreement", "silhouette", "third person").value == 1
    assert score(found, "same_form", "silhouette").value < 0.5

    # States that know the sentence and nothing else pass the loose test, and are at chance in the strict one.
    sentences = torch.eye(3)[speakers].repeat_interleave(3, 0)[None]
    states = rp.States.from_tensors("m", {f"d{n}": sentences for n in parts})
    for each in by_sentence:
        each.mentions[0] = rp.Mention(0, 1, "someone else")
    found = rp.probe_entities(rp.Corpus("c", by_sentence), states, split="official", seeds=1)
    for method in ("fewer_sentence_ends", "cosine"):
        assert score(found, method, "loose_auc", "first and second person").value > 0.9
        assert score(found, method, "auc").value == 0.5
    assert "third person" not in set(found.scores["subset"])


def test_the_kept_probe_is_the_best_on_dev():
    corpus, states = planted(1)
    examples = [entity_training.Example(Pronouns.of(d), states[d.id][0, ::3]) for d in corpus.documents]
    # Dev holds its chains in other dimensions, so training makes it worse.
    examples[20:] = [example._replace(states=example.states.flip(1) * 30) for example in examples[20:]]
    probe = entity_training.train(examples[:20], examples[20:24], 0, torch.device("cpu"))
    dev = [
        silhouette_samples(entity_training.project(probe, s), p.chains, metric="cosine").mean()
        for p, s in examples[20:24]
    ]
    assert probe["history"][-1] < probe["history"].max() == pytest.approx(np.mean(dev), abs=1e-5)


@pytest.mark.parametrize(("metric", "equal"), [("auc", ["sentence_ends"]), ("loose_auc", [])])
def test_auc_equals_scikit_learns_within_each_group(result, metric, equal):
    pairs = result.pairs.query("method == 'cosine'")
    aucs, weights = [], []
    for _, group in pairs.groupby(["document", "pronoun", *equal, np.ceil(pairs["distance"] / 20)]):
        if group["corefer"].nunique() == 2:
            aucs.append(roc_auc_score(group["corefer"], group["cosine"]))
            weights.append(1 / (1 / group["corefer"].sum() + 1 / (~group["corefer"]).sum()))
    assert score(result, "cosine", metric).value == pytest.approx(np.average(aucs, weights=weights))


def test_pairs_and_mean_cosines_equal_a_count_over_all_pairs(result):
    corpus, states = planted(1)
    rows = []
    for one in corpus.documents[-8:]:
        matrix = cosine_similarity(states[one.id][0].double())
        for a, b in combinations(one.mentions, 2):
            same_form = one.words[a.start] == one.words[b.start]
            rows.append((a.chain == b.chain, same_form, b.start - a.start, matrix[a.start, b.start]))
    pairs = pd.DataFrame(rows, columns=["corefer", "same_form", "distance", "cosine"])
    for subset, query in {
        "same chain": "corefer",
        "same form, other chain": "same_form and not corefer",
    }.items():
        assert score(result, "cosine", "mean_cosine", subset).value == pytest.approx(
            pairs.query(query).cosine.mean()
        )
    curves = rp.scores(result.pairs, by=["corefer", "bin"]).set_index(["method", "corefer", "bin"])
    near = pairs.query("same_form and corefer and 20 < distance <= 40")
    assert curves.loc[("cosine", True, 40), ["value", "n"]].tolist() == pytest.approx(
        [near.cosine.mean(), len(near)]
    )


def test_a_map_keeps_chains_together(result):
    points = result.map("d30").query("method == 'probe'")
    assert len(points) == 30
    assert silhouette_samples(points[["x", "y"]], points["chain"]).mean() > 0.4


def test_a_stray_state_does_not_squeeze_the_map():
    vectors = 100 + torch.randn(30, 8, generator=torch.Generator().manual_seed(0))
    vectors[0] *= -1
    places = cosines.flatten(vectors)
    assert (np.ptp(places[1:], axis=0) > 0.5 * np.ptp(places, axis=0)).all()


def test_a_second_run_trains_nothing(result, monkeypatch):
    monkeypatch.setattr(entity_training, "train", lambda *_: pytest.fail("trained again"))
    assert rp.probe_entities(*planted(1), split="official", seeds=2).scores.equals(result.scores)


def test_cross_validation_tests_each_document_once():
    predictions = rp.probe_entities(*planted(1, 8), split="cross_validated", seeds=1).predictions
    assert predictions.query("method == 'probe'").groupby("document").size().tolist() == [8] * len(PARTS)


def test_a_corpus_with_nothing_to_tell_apart_is_refused():
    documents = [document(part, ["he", "him"], "aa", part) for part in ("train", "dev", "test")]
    states = rp.States.from_tensors("m", {d.id: torch.ones(1, 6, 2) for d in documents})
    with pytest.raises(rp.RefprobeError, match="train part"):
        rp.probe_entities(rp.Corpus("one chain", documents), states)


class LargestTensor(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        made = function(*args, **kwargs or {})
        if isinstance(made, torch.Tensor) and not made.is_sparse:
            self.size = max(self.size, made.numel())
        return made


def test_thousands_of_pronouns_need_no_tensor_the_size_of_their_pairs():
    count = 5000
    pronouns = Pronouns.of(document("long", ["he"] * count, np.arange(count) % 3, gap=8))
    vectors = torch.randn(count, 32, requires_grad=True)
    with LargestTensor() as largest:
        entity_training.loss(vectors, pronouns, np.random.default_rng(0)).backward()
        units = cosines.unit_vectors(vectors.detach())
        cosines.silhouettes(units, pronouns.chains)
        cosines.of_pairs(units, pronouns.same_form_pairs(400))
    assert vectors.numel() <= largest.size < count**2 / 40


def test_a_corpus_with_no_two_pronouns_of_one_form_has_silhouettes_and_no_auc():
    documents = [document(part, ["he", "him", "she"], "aab", part) for part in ("train", "dev", "test")]
    states = rp.States.from_tensors("m", {d.id: torch.eye(9)[None] for d in documents})
    result = rp.probe_entities(rp.Corpus("sparse", documents), states, seeds=1)
    assert set(result.scores["metric"]) == {"silhouette", "mean_cosine"}
    assert set(result.scores["subset"]) == {"all", "easy", "third person", "same chain"}
    assert result.pairs.empty
