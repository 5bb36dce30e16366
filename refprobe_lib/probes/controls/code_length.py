"""Online code length (Voita and Titov 2020): how many bits the antecedents cost, given the states."""

from collections.abc import Iterable
from itertools import chain, pairwise

import numpy as np
import pandas as pd
from torch import Tensor

from refprobe_lib import outcomes
from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.models.states import States
from refprobe_lib.probes.antecedent_task import Task, split_task
from refprobe_lib.probes.antecedent_trials import Trials
from refprobe_lib.probes.seeds import choose_seeds

BLOCK_ENDS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)  # as shares of the training groups
DEV_DOCUMENTS = 8  # choose each probe's epoch. All of dev would cost more than the small blocks themselves.


def online_code(
    corpus: Corpus,
    states: States,
    layer: int | None = None,
    window: int = WINDOW,
    seeds: int | Iterable[int] = 3,
) -> pd.DataFrame:
    """Send the training documents in blocks, each coded by a probe trained on the blocks before it.

    The message is one gold word per pronoun, drawn evenly. The outcomes have, for each datapoint, the
    datapoints that its probe had `seen`, its cost in `bits`, and its cost in a `uniform` code.
    """
    trials, chosen = Trials(corpus, states, layer), choose_seeds(seeds)
    train, dev, _ = split_task(Task.of(corpus, window), corpus, None)[0]
    random = np.random.default_rng(0)
    groups: dict[str, list[int]] = {}  # a copy must not be coded by a probe that has seen its original
    for i in np.unique(train.documents).tolist():
        groups.setdefault(corpus.documents[i].group, []).append(i)
    members = list(groups.values())
    order = [members[i] for i in random.permutation(len(members))]
    dev = dev.within(random.permutation(np.unique(dev.documents))[:DEV_DOCUMENTS].tolist())
    tables = []
    for start, end in pairwise([0, *sorted({max(1, round(share * len(order))) for share in BLOCK_ENDS})]):
        seen, block = (train.within([*chain(*part)]) for part in (order[:start], order[start:end]))
        uniform = np.log2(block.positions.clip(max=window))
        costs = (
            [_bits(run["on_test"], block) for run in trials.probes(seen, dev, block, chosen)]
            if start
            else [uniform] * len(chosen)
        )
        documents = [corpus.documents[i] for i in block.documents]
        columns = {"document": [d.id for d in documents], "group": [d.group for d in documents]}
        table = pd.DataFrame(
            {**columns, "position": block.positions, "seen": len(seen.gold), "uniform": uniform}
        )
        tables += [table.assign(seed=seed, bits=bits) for seed, bits in zip(chosen, costs, strict=True)]
    code = pd.concat(tables, ignore_index=True)
    labels = {"corpus": corpus.name, "model": states.model, "layer": trials.layer, "task": "antecedent"}
    labels |= {"method": "probe", "split": corpus.default_split, "metric": "compression"}
    return code.assign(**labels, total=code["uniform"], weight=code["bits"])


def _bits(scores: Tensor, task: Task) -> np.ndarray:
    return -(scores.log_softmax(1).numpy() * task.gold).sum(1) / task.gold.sum(1) / np.log(2)


def compression(code: pd.DataFrame) -> pd.Series:
    """How many times shorter the online code is than the uniform one: a `value` with `low` and `high`."""
    return outcomes.scores(code).iloc[0]
