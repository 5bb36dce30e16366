import numpy as np
import pandas as pd
import pytest
from scipy import stats

from refprobe_lib import intervals


def clustered(seed, documents=60):
    random = np.random.default_rng(seed)
    names = np.repeat(np.arange(documents), random.integers(5, 40, documents))
    return random.random(len(names)) < random.beta(3, 2, documents)[names], names


def test_the_interval_matches_scipy_resampling_whole_documents():
    values, names = clustered(0)
    sums = np.bincount(names, values), np.bincount(names)
    expected = stats.bootstrap(sums, lambda a, n: a.sum() / n.sum(), paired=True, method="percentile", rng=0)
    found = intervals.mean(values, names)
    assert (found.value, found.n) == (pytest.approx(values.mean()), len(values))
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval), abs=0.008)


def test_about_95_intervals_in_100_hold_the_truth():
    estimates = [intervals.mean(*clustered(seed)) for seed in range(300)]
    assert 0.9 < np.mean([estimate.low < 0.6 < estimate.high for estimate in estimates]) < 0.99


def test_more_seeds_do_not_pass_for_more_data():
    values, names = clustered(0)
    once = pd.DataFrame({"method": "probe", "document": names, "correct": values, "seed": 0})
    thrice = pd.concat(once.assign(seed=seed) for seed in range(3))
    pd.testing.assert_frame_equal(
        *(intervals.means(table, "correct", ["method"]) for table in (once, thrice))
    )


def test_one_document_gives_no_interval_and_none_no_value():
    assert intervals.mean([1, 0], ["a", "a"]) == pytest.approx((0.5, np.nan, np.nan, 2), nan_ok=True)
    assert np.isnan(intervals.mean([], []).value)
