import numpy as np
import pandas as pd
import pytest


def test_perplexity_is_the_geometric_mean_of_the_passages(defined_in):
    estimate = defined_in("architectures").perplexity(pd.Series(np.log([10, 1000] * 20)))
    assert estimate.value == pytest.approx(100)
    assert 10 < estimate.low < 100 < estimate.high < 1000


def test_only_a_twins_rows_are_renamed(defined_in):
    models = ["AWD-LSTM", "AWD-LSTM, untrained", "AWD-LSTM, untrained", None]
    scores = pd.DataFrame({"model": models, "method": ["probe", "probe", "cosine", "same_form"]})
    renamed = defined_in("architectures").twins_as_controls(scores)
    assert renamed["model"].dropna().tolist() == ["AWD-LSTM"] * 3
    assert renamed["method"].tolist() == ["probe", "random_weights", "random_weights_cosine", "same_form"]
