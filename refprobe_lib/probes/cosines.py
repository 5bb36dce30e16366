"""Cosines among many vectors, in memory that grows with the vectors and not with their pairs.

A dot product is linear, so the sum of a vector's cosines with a group is one product with the group's sum.
"""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import normalize

AT_ONCE = 2048
DIGITS = 10  # equal vectors must tie, whatever the order in which their products were added


def unit_vectors(vectors: Tensor) -> Tensor:
    # Raw states can be so alike that float32 would round their distances away. Not every GPU has float64.
    return normalize(vectors.cpu().double())


def _group_sums(units: Tensor, groups: np.ndarray) -> Tensor:
    return units.new_zeros(groups.max() + 1, units.shape[1]).index_add(
        0, torch.as_tensor(groups, device=units.device), units
    )


def within_groups(units: Tensor, groups: np.ndarray) -> tuple[Tensor, int]:
    """The sum of the cosines of all pairs that lie in one group, and how many those are."""
    sizes = np.bincount(groups)
    total = (_group_sums(units, groups).square().sum() - units.square().sum()) / 2
    return total, int((sizes * (sizes - 1)).sum() // 2)


def of_pairs(units: Tensor, pairs: np.ndarray) -> np.ndarray:
    chunks = torch.as_tensor(pairs).split(AT_ONCE, dim=1)
    return (
        torch.cat([(units[first] * units[second]).sum(1) for first, second in chunks]).numpy().round(DIGITS)
    )


def silhouettes(units: Tensor, chains: np.ndarray) -> np.ndarray:
    """Equation 9 for each vector, by cosine distance. One that is alone in its chain scores 0."""
    sums, sizes = _group_sums(units, chains), np.bincount(chains)
    scores = []
    for start in range(0, len(chains), AT_ONCE):
        some, own = units[start : start + AT_ONCE], chains[start : start + AT_ONCE]
        totals, rows = (some @ sums.T).numpy(), np.arange(len(own))
        itself = some.square().sum(1).numpy()
        a = (1 - (totals[rows, own] - itself) / np.maximum(sizes[own] - 1, 1)).round(DIGITS)
        totals[rows, own] = -np.inf
        b = (1 - (totals / sizes).max(axis=1)).round(DIGITS)
        larger = np.maximum(a, b)
        scores.append(np.divide(b - a, larger, out=np.zeros_like(a), where=(sizes[own] > 1) & (larger > 0)))
    return np.concatenate(scores)


def flatten(vectors: Tensor) -> np.ndarray:
    """[vectors, 2] places that keep the order of their cosines as well as a plane can (classical scaling).

    By order and not by size, since one stray state would otherwise squeeze all the rest into a blob.
    """
    units = unit_vectors(vectors)
    cosine = (units @ units.T).numpy().round(DIGITS)
    squares = (pd.Series(-cosine.ravel()).rank(pct=True).to_numpy().reshape(cosine.shape)) ** 2
    np.fill_diagonal(squares, 0)
    lengths, axes = np.linalg.eigh(squares.mean(0) + squares.mean(1)[:, None] - squares.mean() - squares)
    return axes[:, :-3:-1] * np.sqrt(lengths[:-3:-1].clip(min=0) / 2)
