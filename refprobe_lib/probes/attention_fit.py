"""Fit one weight per head. Nothing here is random."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from refprobe_lib.probes.training import standardiser

PENALTY = 30.0  # on the squared weights, against the summed loss, so that it fades as the labels grow
NUMBERS_AT_ONCE = 2**19  # so that a step reads each feature from memory only once
SAMPLE = 512  # pronouns, which give the optimiser the shape of the loss
NEVER = -1e30


@dataclass(frozen=True)
class Labelled:
    """Some of a corpus's datapoints. The tensors are the whole corpus's, and are never copied whole."""

    features: Tensor  # [datapoints, window, heads]
    present: Tensor  # [datapoints, window]: False before the document's first word
    gold: Tensor
    rows: Tensor

    def chunks(self) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        for rows in self.rows.split(max(1, NUMBERS_AT_ONCE // self.features[0].numel())):
            yield self.features.index_select(0, rows).float(), self.present[rows], self.gold[rows]

    def scores(self, weights: Tensor) -> Tensor:
        return torch.cat([(x @ weights).where(present, NEVER) for x, present, _ in self.chunks()])

    def deviation(self) -> Tensor:
        """Each head's. Its mean would move a whole window's scores alike, so it is not needed."""
        return standardiser(x[present] for x, present, _ in self.chunks())[1]

    def head_accuracies(self) -> Tensor:
        """How often the word that a head attends to most is gold."""
        hits = (
            gold.gather(1, x.where(present[..., None], NEVER).max(1).indices).sum(0)
            for x, present, gold in self.chunks()
        )
        return torch.stack(list(hits)).sum(0).double() / len(self.rows)


def fit(train: Labelled, deviation: Tensor, chosen: Tensor | None = None) -> Tensor:
    """The weights of the standardised features that make the gold words of each window most likely.

    Heads other than the `chosen` ones keep a weight of zero.
    """
    basis = torch.eye(len(deviation), dtype=torch.float64)[:, slice(None) if chosen is None else chosen]
    # Heads are much alike, so L-BFGS needs far fewer steps in coordinates where they are not.
    values, vectors = torch.linalg.eigh(basis.T @ _curvature(train, deviation) @ basis)
    whitening = basis @ vectors / values.sqrt()

    def loss_and_gradient(whitened: np.ndarray) -> tuple[float, np.ndarray]:
        weights = whitening @ torch.from_numpy(whitened)
        raw = (weights / deviation).float()
        loss, gradient = PENALTY * weights.square().sum() / 2, PENALTY * weights
        for features, present, gold in train.chunks():
            guess = (features @ raw).where(present, NEVER).log_softmax(1)
            right = guess.where(gold, NEVER)
            loss -= right.logsumexp(1).sum()
            gradient += (guess.exp() - right.softmax(1)).flatten() @ features.flatten(0, 1) / deviation
        return loss.item() / len(train.rows), (whitening.T @ gradient).numpy() / len(train.rows)

    start, options = np.zeros(len(values)), {"ftol": 1e-6, "gtol": 1e-4, "maxiter": 200, "maxcor": 30}
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    return (whitening @ torch.from_numpy(found.x)).float()


def _curvature(train: Labelled, deviation: Tensor) -> Tensor:
    """The covariance of the heads within a window, and the penalty's share."""
    rows = train.rows[:: -(-len(train.rows) // SAMPLE)]
    curvature = torch.eye(len(deviation), dtype=torch.float64) * PENALTY / len(train.rows)
    for features, present, _ in replace(train, rows=rows).chunks():
        share = (present / present.sum(1, keepdim=True))[..., None]
        centred = ((features - (features * share).sum(1, keepdim=True)) * share.sqrt() / deviation).flatten(
            0, 1
        )
        curvature += centred.T @ centred / len(rows)
    return curvature
