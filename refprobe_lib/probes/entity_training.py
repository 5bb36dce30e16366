"""The entity probe, Sorodoc et al.'s equations 6 to 8, and its training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

from refprobe_lib.probes import cosines
from refprobe_lib.probes.entity_task import Pronouns
from refprobe_lib.probes.training import Schedule, fit, seeded, standardiser

WIDTH = 400
# Faster rates soon squeeze the vectors into a few directions, and the dev silhouette falls.
SCHEDULE = Schedule(learning_rate=2e-4, epochs=50, patience=2)
MOST_NEGATIVES = 200_000  # in one document. Their mean cosine is by then known to three places.


class Example(NamedTuple):
    pronouns: Pronouns
    states: Tensor  # [pronouns, width]


def loss(vectors: Tensor, pronouns: Pronouns, random: np.random.Generator) -> Tensor:
    """Equation 8, averaged over all of a document's coreferring pairs and as many sampled others."""
    units = normalize(vectors)
    positive, count = cosines.within_groups(units, pronouns.chains)
    pairs = torch.as_tensor(pronouns.negative_pairs(min(count, MOST_NEGATIVES), random), device=units.device)
    with torch.sparse.check_sparse_tensor_invariants(False):
        drawn = torch.sparse_coo_tensor(pairs, units.new_ones(pairs.shape[1]), (len(units), len(units)))
        negative = (units * torch.sparse.mm(drawn, units)).sum()
    return 1 - positive / count + negative / pairs.shape[1]


def train(
    training: Sequence[Example], dev: Sequence[Example], seed: int, device: torch.device
) -> dict[str, Tensor]:
    """What `project` needs, from the epoch with the best dev silhouette, and each epoch's as `history`."""
    mean, deviation = standardiser(example.states for example in training)
    training, dev = (
        [Example(pronouns, ((states - mean) / deviation).to(device)) for pronouns, states in examples]
        for examples in (training, dev)
    )
    with seeded(seed):
        probe = nn.Linear(len(mean), WIDTH).to(device)

    def dev_silhouette() -> float:
        scores = (cosines.silhouettes(cosines.unit_vectors(probe(s)), p.chains).mean() for p, s in dev)
        return float(np.mean(list(scores)))

    history = fit(
        probe,
        lambda random: ((training[i], random) for i in random.permutation(len(training))),
        lambda batch: loss(probe(batch[0].states), batch[0].pronouns, batch[1]),
        dev_silhouette,
        SCHEDULE,
        seed,
    )
    return {
        **probe.cpu().state_dict(),
        "mean": mean,
        "deviation": deviation,
        "history": torch.tensor(history),
    }


def project(probe: dict[str, Tensor], states: Tensor) -> Tensor:
    """Equations 6 and 7, on standardised states."""
    return linear((states - probe["mean"]) / probe["deviation"], probe["weight"], probe["bias"])
