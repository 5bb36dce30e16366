"""One call that scores a challenge set by every method."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from refprobe_lib import outcomes
from refprobe_lib.corpora import sampling
from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.challenges.items import Item, PronounItem, is_challenge_set, scored_items
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import RefprobeError, Unsupported
from refprobe_lib.models.resolve import ModelLike, resolve_model
from refprobe_lib.probes.challenges import methods, tables
from refprobe_lib.probes.readers import PronounReader

RULES = {"nearer_candidate": methods.closeness, "commoner_candidate": methods.commonness}
RUN = {"model": None, "layer": None, "task": "challenge", "split": "transfer", "seed": None}


@dataclass(frozen=True, repr=False)
class ChallengeResult:
    """Tables of outcomes, each with the rows of every method. None holds an item's text."""

    outcomes: pd.DataFrame  # a row per item with an answer
    twins: pd.DataFrame  # per pair of twins
    decisions: pd.DataFrame  # per name, for a set with a dev part, such as GAP
    skipped: list[str]  # models that have no output layer, and were read by their probes alone

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Rows for results.csv."""
        items = self.outcomes
        rows = [outcomes.scores(items), *(_by(items, column) for column in ("kind", "gender", "stereotype"))]
        if not items["in_view"].all():
            rows.append(outcomes.scores(items, {"both names in view": "in_view"}))
        gap = outcomes.contrast(items, "stereotype == 'pro'", "stereotype == 'anti'")
        rows.append(gap.assign(metric="pro_minus_anti"))
        if len(self.twins):
            rows.append(outcomes.scores(self.twins))
        if len(names := self.decisions):
            official = (
                outcomes.scores(names),
                _by(names, "gender"),
                outcomes.scores(names, metric="bias_ratio"),
            )
            rows += [part.assign(n=part["n"] // 2) for part in official]  # two names to an item
        return pd.concat(rows, ignore_index=True)


class _Method(NamedTuple):
    labels: dict[str, Any]
    items: Sequence[Item]
    shares: np.ndarray


def score_challenge(
    challenge: Corpus, models: Any = (), probes: Any = (), sample: int | None = None
) -> ChallengeResult:
    """Score a set by chance, two rules, each of `probes` and each model's own probabilities.

    `probes` are trained pronoun probes, or the results that hold them. They sit out a set of sentence pairs.
    `sample` limits the items that get probabilities, which are the costly part, to a seeded sample.
    """
    models = [resolve_model(model) for model in _listed(models)]
    readers = [reader for given in _listed(probes) for reader in _readers(given)]
    check_challenge(challenge, models)
    items = some = _items(challenge)
    if sample is not None and sample < len(scored_items(challenge)):
        some = _items(sampling.sample(challenge, dev=0, test=sample))
    found, skipped = [_Method({"method": "chance"}, items, np.full((len(items), 2), 0.5))], []
    if pronouns := [item for item in items if isinstance(item, PronounItem)]:
        for method, rule in RULES.items():
            found.append(_Method({"method": method}, items, np.array([rule(item) for item in pronouns])))
        for reader in readers:
            found.append(
                _Method({**reader.labels}, items, methods.by_reader(reader, challenge.name, pronouns))
            )
    for model in models:
        try:
            shares = methods.by_probability(model, some)
            found.append(_Method({"method": "probability", "model": model.name}, some, shares))
        except Unsupported:
            if not readers:
                raise
            skipped.append(model.name)
    described = tables.describe(items, max((reader.window for reader in readers), default=WINDOW))
    parts = [_tables(described.assign(corpus=challenge.name, **RUN | each.labels), each) for each in found]
    choices, twins, decisions = (
        pd.concat(part, ignore_index=True).drop(columns=tables.WORKING) for part in zip(*parts, strict=True)
    )
    return ChallengeResult(choices, twins, decisions, skipped)


def check_challenge(challenge: Corpus, models: Iterable[ModelLike]) -> None:
    """Refuse, before any long work, an ordinary corpus or an item that a model cannot read at once."""
    if not isinstance(challenge, Corpus) or not is_challenge_set(challenge):
        raise RefprobeError(
            f"{getattr(challenge, 'name', challenge)!r} is not a loaded challenge set. Give rp.load_corpus "
            "gap, winobias, winogender, blimp or a table with the columns text, pronoun, a, b and answer."
        )
    for model in models:
        methods.check_lengths(resolve_model(model), _items(challenge))


def _items(challenge: Corpus) -> list[Item]:
    return [item for item in challenge.documents if isinstance(item, Item)]


def _tables(described: pd.DataFrame, method: _Method) -> tuple[pd.DataFrame, ...]:
    rows = described[described["document"].isin({item.id for item in method.items})]
    choices = tables.forced_choices(rows, method.shares)
    decides = rows["dev"].any() and method.labels["method"] != "chance"
    return choices, tables.twins(choices), tables.decisions(rows, method.shares) if decides else rows[:0]


def _listed(given: Any) -> list[Any]:
    is_pair = isinstance(given, tuple | list) and len(given) == 2 and hasattr(given[0], "base_model")
    return list(given) if isinstance(given, tuple | list) and not is_pair else [given]


def _readers(given: Any) -> Iterator[PronounReader]:
    """A probe for each seed. Of a cross-validated result, those of its first fold."""
    if isinstance(given, PronounReader):
        yield given
    elif hasattr(given, "probes"):
        yield from {probe.labels.get("seed"): probe for probe in reversed(given.probes.values())}.values()
    else:
        raise RefprobeError(
            f"A {type(given).__name__} is no probe. Give what rp.probe_attention returns, or the like."
        )


def _by(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """The scores for each value of a column, as subsets."""
    rows = outcomes.scores(table[table[column] != ""], column)
    return rows.assign(subset=rows[column]).drop(columns=column)
