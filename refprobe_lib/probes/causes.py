"""Outcomes of patching heads and switching them off, on `gender_swaps` or `stereotype_pairs`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from refprobe_lib.corpora.pronouns import FORMS
from refprobe_lib.errors import Unsupported
from refprobe_lib.models.heads import Heads
from refprobe_lib.models.patching import patch_heads, require_causal
from refprobe_lib.models.probabilities import count_subwords, log_probabilities
from refprobe_lib.models.resolve import ModelLike, resolve_model

TEXTS = ["context", "other", "expected", "rival", "words"]
WORDS_AFTER = 3  # a pronoun, in which the model should gain most from having resolved it
THIRD_PERSON = {form for form, pronoun in FORMS["en"].items() if pronoun.person == 3}


class Patching:
    """One model on a seeded sample of cases: at most `choosing` and `reported` of each subset.

    An effect is the rise in the log odds of `rival` against `expected`, each a mean over its subwords.
    With `relative`, it is the relative rise of the odds themselves, as Vig et al. (2020) have it.
    """

    def __init__(
        self,
        model: ModelLike,
        cases: pd.DataFrame,
        choosing: int | None = None,
        reported: int | None = None,
        what: str = "output",
        where: str = "last",
        relative: bool = False,
    ) -> None:
        self.model, self.what, self.where, self.relative = resolve_model(model), what, where, relative
        require_causal(self.model)
        matched = count_subwords(self.model, cases["context"]) == count_subwords(self.model, cases["other"])
        self.left_out = int((~matched).sum())  # since their positions do not correspond
        shuffled = cases[matched].sample(frac=1, random_state=0)
        most = [len(cases) if limit is None else limit for limit in (choosing, reported)]
        rank = shuffled.groupby(["choosing", "subset"]).cumcount()
        self.cases = shuffled[rank < np.where(shuffled["choosing"], *most)]
        self.cases = self.cases.sort_index().sort_values("subset", ascending=False, kind="stable")

    def total_effects(self) -> pd.DataFrame:
        """Outcomes for the effect of swapping the whole text, on every case."""
        effects = self._effects(self.cases, self._scored(self.cases, "other"))
        return self._outcomes(
            self.cases, method="probability", metric="total_effect", total=effects, weight=1
        )

    @cached_property
    def heads(self) -> pd.DataFrame:
        """Each head's mean effect on the cases that choose, the largest first."""
        cases = self._part(choosing=True)
        effects = self._effects(cases, self._patched(cases)).mean(0)
        rows = [(layer + 1, head + 1, effect) for (layer, head), effect in np.ndenumerate(effects)]
        table = pd.DataFrame(rows, columns=["layer", "head", "effect"]).assign(model=self.model.name)
        return table.sort_values("effect", ascending=False, kind="stable", ignore_index=True)

    def shares(self, ranked: pd.DataFrame, counts: Sequence[int], seeds: int) -> pd.DataFrame:
        """Outcomes for the share of the total effect that the first heads carry, and as many random ones."""
        sets: dict[tuple[str, int | None], Heads] = {}
        for count in counts:
            sets[f"top_{count}", None] = ranked.head(count)
            sets |= {(f"random_{count}", seed): _shuffled(ranked, seed).head(count) for seed in range(seeds)}
        cases = self._part(choosing=False)
        whole = self._effects(cases, self._scored(cases, "other"))
        effects = self._effects(cases, self._patched(cases, list(sets.values())))
        return pd.concat(
            self._outcomes(cases, method=method, seed=seed, metric="share", total=own, weight=whole)
            for (method, seed), own in zip(sets, effects.T, strict=True)
        )

    def choices(self, text: str = "context", without: Heads = ()) -> pd.DataFrame:
        """Outcomes for whether the model prefers `expected`, after the "context" or the "other" text."""
        cases, method = self._part(choosing=False), "probability" if text == "context" else "gender_swapped"
        expected, rival = self._scored(cases, text, without).T
        return self._outcomes(cases, method=method, metric="accuracy", correct=expected > rival)

    def switch_off(self, heads: pd.DataFrame, seeds: int) -> pd.DataFrame:
        """Outcomes with `heads` off, and with as many random ones of the same layers.

        They are the `accuracy` of the choices, and the `added_loss` of each word of one context per document.
        """
        sets: dict[tuple[str, int | None], Heads] = {("heads_off", None): heads}
        for draw in range(seeds):
            drawn = _shuffled(self.heads, draw)
            wanted = drawn["layer"].map(heads["layer"].value_counts())
            sets["random_heads_off", draw] = drawn[drawn.groupby("layer").cumcount() < wanted]
        words = self._words
        items = list(words["context"]), [[word] for word in words["expected"]]
        intact, tables = log_probabilities(self.model, *items), []
        for (method, seed), off in sets.items():
            added = (intact - log_probabilities(self.model, *items, without=off))[:, 0]
            losses = self._outcomes(words, metric="added_loss", total=added, weight=1)
            tables += [
                table.assign(method=method, seed=seed) for table in (self.choices(without=off), losses)
            ]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def _words(self) -> pd.DataFrame:
        rows = []
        for case in self._part(choosing=False).drop_duplicates("document").to_dict("records"):
            words = case["words"]
            for i in range(1, len(words)):
                recent = {word.strip().lower() for word in words[max(0, i - WORDS_AFTER) : i]}
                rows.append(
                    case
                    | {"position": case["position"] - len(words) + i}
                    | {"context": "".join(words[:i]).lstrip(), "expected": words[i]}
                    | {"subset": "after a pronoun" if recent & THIRD_PERSON else "elsewhere"}
                )
        table = pd.DataFrame(rows)
        return table[count_subwords(self.model, table["expected"]) > 0]

    def _part(self, choosing: bool) -> pd.DataFrame:
        cases = self.cases[self.cases["choosing"] == choosing]
        if cases.empty:
            raise Unsupported(
                f"No case is left to {'choose heads' if choosing else 'report'} on. Heads are chosen on "
                "the dev part and reported on the rest, so use a corpus with he or she in both."
            )
        return cases

    def _scored(self, cases: pd.DataFrame, text: str, without: Heads = ()) -> np.ndarray:
        return log_probabilities(self.model, list(cases[text]), _candidates(cases), without=without)

    def _patched(self, cases: pd.DataFrame, sets: list[Heads] | None = None) -> np.ndarray:
        texts = list(cases["context"]), list(cases["other"])
        return patch_heads(self.model, *texts, _candidates(cases), self.what, self.where, sets)

    def _effects(self, cases: pd.DataFrame, changed: np.ndarray) -> np.ndarray:
        """[cases, ...] from log probabilities [cases, 2, ...]."""
        lengths = np.stack([count_subwords(self.model, cases[name]) for name in ("expected", "rival")])
        expected, rival = np.moveaxis((changed.T - self._scored(cases, "context").T) / lengths, -2, 0)
        return (np.expm1(rival - expected) if self.relative else rival - expected).T

    def _outcomes(self, cases: pd.DataFrame, **columns: Any) -> pd.DataFrame:
        return cases.drop(columns=TEXTS, errors="ignore").assign(model=self.model.name, **columns)


def _shuffled(heads: pd.DataFrame, seed: int) -> pd.DataFrame:
    """From a fixed order, so that the draw does not hang on the ranking."""
    return heads.sort_values(["layer", "head"]).sample(frac=1, random_state=seed)


def _candidates(cases: pd.DataFrame) -> list[list[str]]:
    return cases[["expected", "rival"]].to_numpy().tolist()
