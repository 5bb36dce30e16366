"""The antecedent experiment: the paper's probe and its baselines, on each fold and seed."""

from collections.abc import Iterable
from functools import partial

import pandas as pd

from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.models.states import States
from refprobe_lib.probes.antecedent_outcomes import (
    AntecedentResult,
    Pointed,
    history_table,
    pointing_outcomes,
    rule_outcomes,
)
from refprobe_lib.probes.antecedent_probe import AntecedentProbe
from refprobe_lib.probes.antecedent_task import Task, distances_of, split_task
from refprobe_lib.probes.antecedent_trials import Trials
from refprobe_lib.probes.pointer import Loss, Pointer, pointing_loss
from refprobe_lib.probes.readers import texts_of
from refprobe_lib.probes.seeds import choose_seeds
from refprobe_lib.progress import progress


def probe_antecedents(
    corpus: Corpus,
    states: States,
    layer: int | None = None,
    split: str | None = None,
    window: int = WINDOW,
    recipe: str = "default",
    seeds: int | Iterable[int] = 3,
    device: str = "auto",
    loss: Loss = pointing_loss,
) -> AntecedentResult:
    """Train and test the probe on one layer, by default the deepest that `states` holds.

    `split` is "official", "reversed" or "cross_validated", by default the corpus's own. `seeds` is a count or
    a list. `loss` takes scores and gold words, both [pronouns, window].
    """
    trials, chosen = Trials(corpus, states, layer, recipe, device), choose_seeds(seeds)
    split, task = split or corpus.default_split, Task.of(corpus, window)
    parts = split_task(task, corpus, split)
    tested = task.within([i for _, _, test in parts for i in test.documents])
    method = "probe" if recipe == "default" else f"probe_{recipe}_recipe"
    tables, histories, probes = [rule_outcomes(corpus, split, tested)], [], {}
    pointed = {}
    with progress(f"Probing {states.model}, layer {trials.layer}", len(parts) * len(chosen), "probes") as bar:
        for fold, (train, dev, test) in enumerate(parts):
            table = partial(pointing_outcomes, corpus, split, test, model=states.model, layer=trials.layer)
            tables.append(table(trials.cosine(test), "cosine"))
            runs = trials.probes(train, dev, test, chosen, loss)
            provenance = states.provenance | {"seen": texts_of(corpus, train, dev)}
            for seed, run in zip(chosen, runs, strict=True):
                tables.append(table(distances_of(run["on_test"]), method, seed=seed))
                pointed[fold, seed] = Pointed(dev, test, run["on_dev"], run["on_test"])
                histories.append((fold, seed, run["history"].tolist()))
                settings = trials.layer, int(window), provenance | {"seed": seed}, states.source
                probes[fold, seed] = AntecedentProbe(Pointer.from_weights(run), *settings)
                bar.update()
    predictions = pd.concat(tables, ignore_index=True)
    return AntecedentResult(method, predictions, history_table(histories), probes, pointed=pointed)
