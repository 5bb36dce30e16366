"""What a probe adds to a floor, even where it loses alone: Hewitt et al.'s conditional measure."""

from typing import Any

import pandas as pd
import torch
from torch import Tensor

from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import RefprobeError
from refprobe_lib.probes.antecedent_outcomes import pointing_outcomes
from refprobe_lib.probes.antecedent_task import distances_of
from refprobe_lib.probes.pointer import any_gold_loss


def combine(corpus: Corpus, floor: Any, result: Any) -> pd.DataFrame:
    """The outcomes of a trained floor and a probe together. Less the floor's, they give the measure.

    Their log probabilities are added, with two weights that are fitted on dev. On train, where each has
    learnt the answers, the one that memorises more would look the better.
    """
    ours, theirs = result.pointed, floor.pointed
    if (
        not ours
        or ours.keys() != theirs.keys()
        or any(ours[run].test.digest != theirs[run].test.digest for run in ours)
    ):
        raise RefprobeError("Combine a floor and a probe that were trained with one split, window and seeds.")
    labels = result.outcomes.iloc[0]
    method, tables = f"{floor.outcomes['method'].iloc[0]}_and_{labels['method']}", []
    for (fold, seed), own in ours.items():
        other = theirs[fold, seed]
        weights = _mixture(_stacked(other.on_dev, own.on_dev), torch.from_numpy(own.dev.gold))
        distances = distances_of(_stacked(other.on_test, own.on_test) @ weights)
        tables.append(
            pointing_outcomes(
                corpus, labels["split"], own.test, distances, method, labels["model"], labels["layer"], seed
            )
        )
    return pd.concat(tables, ignore_index=True)


def _stacked(*scores: Tensor) -> Tensor:
    # Bounded, so that a place before the document's start is hopeless and yet gives a finite gradient.
    return torch.stack([each.log_softmax(1).clamp(min=-1e4) for each in scores], -1)


def _mixture(dev: Tensor, gold: Tensor) -> Tensor:
    logarithms = torch.tensor([0.0, -1.0], requires_grad=True)
    optimiser = torch.optim.LBFGS([logarithms], max_iter=15, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimiser.zero_grad()
        (loss := any_gold_loss(dev @ logarithms.clamp(max=5).exp(), gold)).backward()
        return loss

    optimiser.step(step)
    return logarithms.detach().clamp(max=5).exp()
