"""A control task (Hewitt and Liang 2019) for pointing: one that only memory of word types can solve."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.models.states import States
from refprobe_lib.probes.antecedent_outcomes import pointing_outcomes
from refprobe_lib.probes.antecedent_task import Task, distances_of, split_task
from refprobe_lib.probes.antecedent_trials import Trials
from refprobe_lib.probes.seeds import choose_seeds


def control_task(corpus: Corpus, task: Task) -> Task:
    """`task` with other gold words: each word type draws a rank, and a window's best ranked words are gold.

    A datapoint keeps its number of gold words, so a blind guess does as well on one task as on the other.
    Among words of one type the nearer goes first.
    """
    golds = []
    for index, positions in task.by_document():
        words = (word.lower().encode(errors="replace") for word in corpus.documents[index].words)
        ranks = np.array([int.from_bytes(hashlib.sha256(word).digest()[:6]) for word in words])
        places = positions[:, None] - np.arange(1, task.window + 1)
        golds.append(
            np.where(places >= 0, ranks[places.clip(min=0)], np.inf).argsort(1, kind="stable").argsort(1)
        )
    return replace(task, gold=np.concatenate(golds) < task.gold.sum(1, keepdims=True))


def probe_control_task(
    corpus: Corpus,
    states: States,
    layer: int | None = None,
    split: str | None = None,
    window: int = WINDOW,
    seeds: int | Iterable[int] = 3,
) -> pd.DataFrame:
    """The antecedent probe's outcomes on the control task, a row per test datapoint and seed."""
    trials, chosen, split = Trials(corpus, states, layer), choose_seeds(seeds), split or corpus.default_split
    tables = [
        pointing_outcomes(
            corpus,
            split,
            test,
            distances_of(run["on_test"]),
            "control_task",
            states.model,
            trials.layer,
            seed,
        )
        for train, dev, test in split_task(control_task(corpus, Task.of(corpus, window)), corpus, split)
        for seed, run in zip(chosen, trials.probes(train, dev, test, chosen), strict=True)
    ]
    return pd.concat(tables, ignore_index=True)
