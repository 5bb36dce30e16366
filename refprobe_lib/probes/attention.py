"""The attention experiment: one weight per head, and the best single head, on each fold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache as remember
from functools import partial
from numbers import Integral

import pandas as pd
import torch
from torch import Tensor

from refprobe_lib import cache
from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.attention_extraction import Heads
from refprobe_lib.models.resolve import ModelLike
from refprobe_lib.probes.antecedent_outcomes import (
    AntecedentResult,
    history_table,
    pointing_outcomes,
    rule_outcomes,
)
from refprobe_lib.probes.antecedent_task import Task, distances_of, split_task
from refprobe_lib.probes.attention_fit import Labelled, fit
from refprobe_lib.probes.attention_probe import AttentionProbe, gather_features, present_words
from refprobe_lib.probes.readers import texts_of


@dataclass(frozen=True, repr=False)
class AttentionResult(AntecedentResult):
    heads: pd.DataFrame  # layer, head, dev_accuracy and weight, in the first fold, like `probe`


def probe_attention(
    corpus: Corpus,
    model: ModelLike,
    split: str | None = None,
    window: int = WINDOW,
    heads: int | None = None,
    precision: str = "auto",
    device: str = "auto",
) -> AttentionResult:
    """Fit and test one weight per attention head, beside the single head that dev chooses and the rules.

    `heads` lets the probe keep only so many, which it chooses on its training part.
    """
    if heads is not None and (not isinstance(heads, Integral) or heads < 1):
        raise RefprobeError(f"heads is {heads!r}. Give a whole number, 1 or more, or None for all.")
    split, task = split or corpus.default_split, Task.of(corpus, window)
    parts, source = split_task(task, corpus, split), Heads(model, precision, device)
    features = remember(partial(gather_features, source, corpus, task))
    settings = cache.key(cache.code_version(__name__), source.key, corpus.digest)

    def labelled(part: Task) -> Labelled:
        rows = torch.from_numpy(part.places_in(task))
        return Labelled(features(), present_words(task), torch.from_numpy(task.gold), rows)

    tested = task.within([i for _, _, test in parts for i in test.documents])
    tables, histories, probes, runs = [rule_outcomes(corpus, split, tested)], [], {}, []
    for number, fold in enumerate(parts):
        key = cache.key(settings, [part.digest for part in fold])
        runs.append(run := _run(key, fold, labelled, len(source), int(heads or len(source))))
        for method in ("attention_head", "attention_probe"):
            distances = run[method].numpy()
            tables.append(pointing_outcomes(corpus, split, fold[2], distances, method, source.model.name))
        histories.append((number, None, [run["dev"].item()]))
        best, seen = source.names[run["dev_accuracy"].argmax()], texts_of(corpus, *fold[:2])
        probes[number, 0] = AttentionProbe(source, run["weight"] / run["deviation"], best, int(window), seen)
    table = pd.DataFrame(source.names, columns=["layer", "head"])
    table = table.assign(**{name: runs[0][name].double().numpy() for name in ("dev_accuracy", "weight")})
    predictions = pd.concat(tables, ignore_index=True)
    return AttentionResult("attention_probe", predictions, history_table(histories), probes, table)


def _run(
    key: str, fold: list[Task], labelled: Callable[[Task], Labelled], total: int, kept: int
) -> dict[str, Tensor]:
    """One fold's fit. Fewer heads than all are those with the largest weights in a fit of twice as many."""

    def compute() -> dict[str, Tensor]:
        train, dev, test = map(labelled, fold)
        if kept >= total:
            run, chosen = {"deviation": train.deviation(), "dev_accuracy": dev.head_accuracies()}, None
            best = (torch.arange(total) == run["dev_accuracy"].argmax()).float()
            run["attention_head"] = torch.from_numpy(distances_of(test.scores(best)))
        else:
            run = _run(key, fold, labelled, total, 2 * kept)
            # A head that only corrects others may have the largest weight, and be useless alone.
            chosen = (run["weight"].abs() if kept > 1 else train.head_accuracies()).topk(kept).indices
        weight = fit(train, run["deviation"], chosen)
        return run | {
            "weight": weight,
            "dev": torch.tensor(fold[1].accuracy(dev.scores(weight / run["deviation"]))),
            "attention_probe": torch.from_numpy(distances_of(test.scores(weight / run["deviation"]))),
        }

    return cache.tensors("probes", cache.key(key, min(kept, total)), compute)
