"""Choosing among results without looking at test."""

from collections.abc import Mapping
from typing import Any


def best_on_dev(results: Mapping[Any, Any], fold: int = 0) -> Any:
    """The key of the result whose kept epochs did best on one fold's dev. `rp.Choice` does every fold."""

    def score(name: Any) -> float:
        history = results[name].history.query(f"fold == {fold}")
        return history.groupby("seed", dropna=False)[history.columns[-1]].max().mean()

    return max(results, key=score)
