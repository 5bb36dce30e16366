"""Scores and comparisons against SciPy and scikit-learn, and their intervals against simulations."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import refprobe_lib as rp
from refprobe_lib import intervals
from refprobe_lib.metrics import ratio


def clustered(seed, documents=60, method="rule"):
    random = np.random.default_rng(seed)
    names = np.repeat(np.arange(documents), np.random.default_rng(0).integers(5, 40, documents))
    correct = random.random(len(names)) < random.beta(3, 2, documents)[names]
    position = np.arange(len(names))
    return pd.DataFrame({"method": method, "document": names, "position": position, "correct": correct})


def with_seeds(*tables):
    return pd.concat(table.assign(method="probe", seed=seed) for seed, table in enumerate(tables))


def test_a_difference_matches_scipy_resampling_whole_documents():
    a, b = clustered(0), clustered(1)
    sums = np.bincount(a.document, a.correct * 1.0 - b.correct), np.bincount(a.document)
    expected = stats.bootstrap(sums, lambda d, n: d.sum() / n.sum(), paired=True, method="percentile", rng=0)
    found = rp.compare(a, b.sample(frac=1, random_state=0)).iloc[0]
    assert (found.value, found.n) == (pytest.approx(a.correct.mean() - b.correct.mean()), len(a))
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval), abs=0.008)


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [
        ("f1", metrics.f1_score),
        ("precision", metrics.precision_score),
        ("recall", metrics.recall_score),
        ("macro_f1", lambda *pair: metrics.f1_score(*pair, average="macro")),
        ("balanced_accuracy", metrics.balanced_accuracy_score),
        ("rmse", metrics.root_mean_squared_error),
    ],
)
def test_each_metric_is_scikit_learns(metric, oracle):
    table = clustered(0).assign(answer=clustered(1).correct * 1, truth=clustered(2).correct * 1)
    assert rp.scores(table, metric=metric).value[0] == pytest.approx(oracle(table.truth, table.answer))


@pytest.mark.parametrize("documents", [10, 20, 200])
def test_a_true_null_is_called_clear_about_one_time_in_twenty(documents):
    """Two methods of equal skill, on documents of unequal size and ease, with two or three lucky seeds."""
    random = np.random.default_rng(0)

    def trained(ease, names, seeds, luck):
        own = ease + random.normal(0, 0.5, len(names)) + random.normal(0, 0.3, documents)[names]
        shifts = random.normal(0, luck, (seeds, 1)) + random.normal(0, 0.3, (seeds, documents))[:, names]
        correct = own + shifts + random.normal(0, 0.5, shifts.shape) > 0
        rows = pd.Series(np.tile(names, seeds)), pd.Series(np.repeat(range(seeds), len(names)))
        return ratio(correct.ravel()), intervals.Rows(*rows)

    called = []
    for trial in range(400):
        names = np.repeat(range(documents), 1 + random.lognormal(2.5, 0.6, documents).astype(int))
        ease = random.normal(0.7, 1, len(names)) + random.normal(0, 0.4, documents)[names]
        settings = 2 + trial % 2, (0, 0.05, 0.15, 0.4)[trial // 2 % 4]
        found = intervals.estimate(trained(ease, names, *settings), trained(ease, names, *settings))
        called.append(found.low > 0 or found.high < 0)
    assert 0.02 <= np.mean(called) <= 0.075


def test_one_unlucky_seed_is_no_finding_and_a_real_gap_is():
    steady = clustered(0)
    unlucky = steady.assign(correct=steady.correct & clustered(1).correct)
    assert rp.compare(with_seeds(steady, unlucky, steady), steady).high[0] > 0
    assert rp.compare(with_seeds(unlucky, unlucky), steady).high[0] < 0
    alone = rp.compare(with_seeds(unlucky), with_seeds(steady)).iloc[0]
    assert alone.value < -0.1 and np.isnan([alone.low, alone.high]).all()


def test_more_seeds_and_copies_in_one_group_do_not_pass_for_more_data():
    once = clustered(0).assign(group=lambda table: table.document)
    copied = pd.concat([once, once.assign(document=once.document + 100)])
    ends = [
        rp.scores(table).loc[0, ["low", "high"]].tolist() for table in (once, with_seeds(once, once), copied)
    ]
    assert ends[1] == pytest.approx(ends[0]) and ends[2] == pytest.approx(ends[0])


def test_too_few_documents_give_no_interval():
    found = rp.compare(clustered(0, 4), clustered(1, 4)).iloc[0]
    assert np.isfinite(found.value) and np.isnan([found.low, found.high]).all()


def test_mixed_methods_and_different_datapoints_are_refused():
    probe, rule = with_seeds(clustered(0), clustered(1)), clustered(2)
    for pair in ((pd.concat([probe, rule]), rule), (probe, pd.concat([probe, rule]))):
        with pytest.raises(rp.RefprobeError, match="mix several of `method`"):
            rp.compare(*pair)
    with pytest.raises(rp.RefprobeError, match="different datapoints"):
        rp.compare(probe, rule.iloc[1:])
    with pytest.raises(rp.RefprobeError, match="no column 'genre'"):
        rp.compare(probe, rule, by="genre")


def test_subsets_layers_contrasts_and_shares():
    rule = clustered(0).eval("odd = position % 2 == 1")
    layers = pd.concat([rule.assign(method="probe", layer=i, correct=bool(i)) for i in (0, 1)])
    odd, even = (rule.correct[rule.odd == side].mean() for side in (True, False))
    mean = rule.correct.mean()
    assert rp.compare(layers, rule, by="layer").value.tolist() == pytest.approx([-mean, 1 - mean])
    assert rp.scores(rule, {"all": None, "odd": "odd"}).value.tolist() == pytest.approx([mean, odd])
    assert rp.contrast(rule, "odd", "not odd").value[0] == pytest.approx(odd - even)
    share = rp.scores(rp.shares(rule, {"right": "correct"}, among="odd")).iloc[0]
    assert (share.value, share.n) == (pytest.approx(odd), rule.odd.sum())
