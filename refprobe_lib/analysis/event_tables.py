"""Tables of the event chapters."""

from typing import Any

import pandas as pd

from refprobe_lib.probes.event_pairs import PairResult
from refprobe_lib.probes.pair_scores import subsets

# With fewer, a few events decide the score, and the bootstrap's interval cannot be trusted either.
LEAST_PAIRS, LEAST_DOCUMENTS = 50, 10


def cases(result: PairResult) -> pd.DataFrame:
    """How many pairs each task and subset rests on. For a match, the rarer answer is what counts."""
    rows = []
    for task in result.tasks:
        for subset, chosen in subsets(result.pairs, task):
            pairs = rare = result.pairs[chosen]
            matching = None
            if task.endswith("_match"):
                matching = pairs[task].mean()
                rare = pairs[pairs[task] == (matching < 0.5)]
            documents = rare["document"].nunique()
            enough = len(rare) >= LEAST_PAIRS and documents >= LEAST_DOCUMENTS
            rows.append((result.corpus, task, subset, len(pairs), matching, len(rare), documents, enough))
    columns = ["corpus", "task", "subset", "pairs", "matching", "deciding pairs", "in documents", "enough"]
    return pd.DataFrame(rows, columns=columns).astype({"matching": float})


def verdict(change: Any) -> str:
    """A paired difference (`metric`, `low`, `high`, `enough`) in words. A lower RMSE is the better one."""
    if not change.enough:
        return "too few cases to tell"
    if not (change.low > 0 or change.high < 0):
        return "no clear difference"
    return "better" if (change.low > 0) != change.metric.startswith("rmse") else "worse"
