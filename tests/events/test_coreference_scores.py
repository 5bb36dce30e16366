from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scorch import scores as scorch
from sklearn.metrics import f1_score, root_mean_squared_error

from refprobe_lib.analysis.coreference import cluster, coreference_scores
from refprobe_lib.analysis.event_tables import verdict
from refprobe_lib.probes.pair_classifier import best_threshold
from refprobe_lib.probes.pair_scores import estimate


def as_sets(documents):
    return [
        {(d, i) for i in np.flatnonzero(chains == chain)}
        for d, chains in enumerate(documents)
        for chain in set(chains)
    ]


@pytest.mark.parametrize("seed", range(5))
def test_scores_equal_an_independent_scorers(seed):
    random = np.random.default_rng(seed)
    sizes = [1, *random.integers(2, 12, 6)]
    gold, found, rule = ([random.integers(0, 4, size) for size in sizes] for _ in range(3))
    pairs = pd.DataFrame(
        [
            (d, i, j, *(chains[d][i] == chains[d][j] for chains in (gold, found, rule)))
            for d, size in enumerate(sizes)
            for i, j in combinations(range(size), 2)
        ],
        columns=["document", "first", "second", "coreferent", "linked", "same_trigger"],
    )
    table = coreference_scores(pairs.assign(score=0.2 + 0.6 * pairs.linked), 0.7, lone_events=1)
    ours = table.set_index(["method", "metric"]).value
    singletons = [np.arange(size) for size in sizes]
    for method, chains in {"classifier": found, "same_trigger": rule, "all_singletons": singletons}.items():
        both = as_sets(gold), as_sets(chains)
        for name in ("muc", "b_cubed", "ceaf_e"):
            assert ours[method, f"{name}_f1"] == pytest.approx(getattr(scorch, name)(*both)[2])
        assert ours[method, "conll_f1"] == pytest.approx(scorch.conll2012(*both))
    f1, rule_f1 = (f1_score(pairs.coreferent, pairs[column]) for column in ("linked", "same_trigger"))
    assert ours["classifier", "f1"] == pytest.approx(f1)
    assert ours["classifier", "f1_minus_same_trigger"] == pytest.approx(f1 - rule_f1)

    # Paired: a system differs from itself by nothing in every resample.
    same = coreference_scores(pairs.assign(score=1.0 * pairs.same_trigger), 0.5)
    assert not same[same.metric.str.contains("minus")][["low", "high"]].to_numpy().any()


def test_one_stray_link_merges_no_chains():
    scores = np.full((4, 4), 0.1)
    for i, j, score in [(0, 1, 0.9), (2, 3, 0.9), (1, 2, 0.8)]:
        scores[i, j] = scores[j, i] = score
    assert pd.factorize(cluster(scores, 0.5))[0].tolist() == [0, 0, 1, 1]
    assert len(set(cluster(scores, 0.2))) == 1


def test_the_threshold_is_the_best_of_all():
    random = np.random.default_rng(0)
    scores = random.random(200).round(1)
    truth = random.random(200) < scores**3
    best = max(f1_score(truth, scores >= level) for level in set(scores))
    assert f1_score(truth, scores >= best_threshold(scores, truth)) == best


def test_probe_scores_equal_scikit_learns():
    random = np.random.default_rng(0)
    truth, documents = 1.0 * (random.random(90) < 0.8), np.arange(90) // 9
    seeds, constant = 1.0 * (random.random((3, 90)) < 0.6), np.ones((1, 90))
    oracles = {
        "macro_f1": lambda a: f1_score(truth, a, average="macro"),
        "rmse": lambda a: root_mean_squared_error(truth, a),
    }
    for metric, oracle in oracles.items():
        mean = np.mean([oracle(answers) for answers in seeds])
        assert estimate(metric, [seeds], truth, documents).value == pytest.approx(mean)
        assert estimate(metric, [seeds, constant], truth, documents).value == pytest.approx(
            mean - oracle(constant[0])
        )


def test_the_papers_correlations_follow_from_its_table(defined_in):
    chapter = defined_in("event_probes")
    rho = chapter.layer_correlations(chapter.paper_scores().query("subset == 'all'"), ["task", "stage"])
    expected = [0.147, 0.720, 0.914, 0.748, 0.637, 0.851, -0.007, -0.049, 0.350, -0.399]
    assert rho.value.tolist() == pytest.approx(expected, abs=6e-4)


@pytest.mark.parametrize(
    ("metric", "low", "high", "enough", "words"),
    [
        ("macro_f1", 0.1, 0.2, True, "better"),
        ("rmse", 0.1, 0.2, True, "worse"),
        ("rmse", -0.2, -0.1, True, "better"),
        ("macro_f1", -0.1, 0.2, True, "no clear difference"),
        ("macro_f1", np.nan, np.nan, True, "no clear difference"),
        ("macro_f1", 0.1, 0.2, False, "too few cases to tell"),
    ],
)
def test_verdicts(metric, low, high, enough, words):
    assert verdict(pd.Series({"metric": metric, "low": low, "high": high, "enough": enough})) == words


def test_word_overlap_ignores_marks_and_case(defined_in):
    word_overlap = defined_in("event_coreference").word_overlap
    assert word_overlap(["[ Sank ] it Sank .", "."], ["[ sank ] boat sank", "."]) == [1 / 3, 0]
