"""Several results on the same folds, and the one that dev chooses."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from refprobe_lib import outcomes
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.splits import folds


def dev_scores(result: Any) -> pd.Series:
    """For each fold, the mean over seeds of the dev score at the epoch that was kept."""
    kept = result.history.groupby(["fold", "seed"], dropna=False)[result.history.columns[-1]].max()
    return kept.groupby("fold").mean()


@dataclass(frozen=True, repr=False)
class Choice:
    """It stands for the chosen result. A fold's dev is another's test, so each fold chooses for itself."""

    corpus: Corpus
    results: Mapping[Any, Any]  # each with `outcomes`, and a `history` whose last column is the dev score

    def __getitem__(self, name: Hashable) -> Any:
        return self.results[name]

    @cached_property
    def dev(self) -> pd.DataFrame:
        """The dev score of each result (a column) in each fold (a row)."""
        return pd.DataFrame({name: dev_scores(result) for name, result in self.results.items()})

    @cached_property
    def choices(self) -> list[Any]:
        return [list(self.results)[place] for place in self.dev.to_numpy().argmax(1)]

    @property
    def best(self) -> Any:
        """The commonest choice."""
        return max(self.choices, key=self.choices.count)

    @property
    def probe(self) -> Any:
        return self.results[self.choices[0]].probe

    @property
    def pointed(self) -> dict[tuple[int, int], Any]:
        chosen = ((fold, self.results[name].pointed) for fold, name in enumerate(self.choices))
        return {run: own for fold, runs in chosen for run, own in runs.items() if run[0] == fold}

    @cached_property
    def history(self) -> pd.DataFrame:
        own = (self.results[name].history.query(f"fold == {fold}") for fold, name in enumerate(self.choices))
        return pd.concat(own, ignore_index=True)

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """Each fold's, from its choice. Where they differ, the layer is blank or the method `best_floor`."""
        return self.pick({name: self.results[name] for name in self.choices})

    def pick(self, results: Mapping[Any, Any]) -> pd.DataFrame:
        """The same of other results under the same names, such as those of a control task."""
        tables = {name: outcomes.outcomes_of(results[name]) for name in self.choices}
        if len(tables) == 1:
            return tables[self.best]
        seeds = pd.concat(tables.values())["seed"].dropna().drop_duplicates()
        parts = []
        for fold, name in zip(
            folds(self.corpus, tables[self.best]["split"].iloc[0]), self.choices, strict=True
        ):
            part = tables[name][
                tables[name]["document"].isin([self.corpus.documents[i].id for i in fold.test])
            ]
            # A rule gives the same answers whatever the seed of the other folds' probes.
            parts.append(
                part.drop(columns="seed").merge(seeds, "cross")
                if len(seeds) and part["seed"].hasnans
                else part
            )
        table = pd.concat(parts, ignore_index=True)
        blanks = {"model": None, "layer": None, "method": "best_floor"}
        return table.assign(
            **{name: blank for name, blank in blanks.items() if table[name].nunique(dropna=False) > 1}
        )

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The outcomes of every result."""
        return outcomes.outcomes_of(list(self.results.values()))

    @cached_property
    def scores(self) -> pd.DataFrame:
        return outcomes.scores(self.predictions)

    def __repr__(self) -> str:
        shown = self.scores[["method", "layer", "value", "low", "high"]].round(3)
        return f"Choice(best={self.best!r},\n{shown})"
