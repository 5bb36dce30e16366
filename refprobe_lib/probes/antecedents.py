"""The antecedent experiment: the paper's probe and its baselines, on each fold and seed."""

from collections.abc import Iterable
from functools import partial

import pandas as pd
from torch import Tensor

from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.states import States
from refprobe_lib.probes.antecedent_outcomes import (
    AntecedentResult,
    history_table,
    pointing_outcomes,
    rule_outcomes,
)
from refprobe_lib.probes.antecedent_probe import AntecedentProbe
from refprobe_lib.probes.antecedent_task import Task, split_task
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
    added_to: AntecedentResult | None = None,
) -> AntecedentResult:
    """Train and test the probe on one layer, by default the deepest that `states` holds.

    `split` is "official", "reversed" or "cross_validated", by default the corpus's own. `seeds` is a count or
    a list. With a trained floor as `added_to`, the probe learns what to add to that floor's scores.
    """
    trials, chosen = Trials(corpus, states, layer, recipe, device), choose_seeds(seeds)
    split, task = split or corpus.default_split, Task.of(corpus, window)
    parts = split_task(task, corpus, split)
    tested = task.within([i for _, _, test in parts for i in test.documents])
    method = "probe" if recipe == "default" else f"probe_{recipe}_recipe"
    if added_to:
        method = f"{added_to.method}_and_probe"
        wanted = {(fold, seed) for fold in range(len(parts)) for seed in chosen}
        same = added_to.probes.keys() >= wanted and set(added_to.outcomes["split"]) == {split}
        if not same or added_to.probe.window != window:
            raise RefprobeError("added_to must be a floor trained with the same split, window and seeds.")

    def head_start(fold: int, seed: int, part: Task) -> Tensor:
        assert added_to
        return added_to.probes[fold, seed].window_scores(corpus, part)

    tables, histories, probes = [rule_outcomes(corpus, split, tested)], [], {}
    with progress(f"Probing {states.model}, layer {trials.layer}", len(parts) * len(chosen), "probes") as bar:
        for fold, (train, dev, test) in enumerate(parts):
            table = partial(pointing_outcomes, corpus, split, test, model=states.model, layer=trials.layer)
            tables.append(table(trials.cosine(test), "cosine"))
            runs = trials.probes(
                train, dev, test, chosen, loss, partial(head_start, fold) if added_to else None
            )
            provenance = states.provenance | {"seen": texts_of(corpus, train, dev)}
            for seed, run in zip(chosen, runs, strict=True):
                tables.append(table(run["distances"].numpy(), method, seed=seed))
                histories.append((fold, seed, run["history"].tolist()))
                settings = trials.layer, int(window), provenance | {"seed": seed}, states.source
                probes[fold, seed] = AntecedentProbe(Pointer.from_weights(run), *settings)
                bar.update()
    predictions = pd.concat(tables, ignore_index=True)
    # A probe that only corrects a floor cannot point by itself.
    return AntecedentResult(method, predictions, history_table(histories), {} if added_to else probes)
