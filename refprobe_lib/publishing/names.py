"""People's names for models, corpora and methods, from names.yml."""

from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from refprobe_lib.publishing.prose import plain

LISTED = yaml.safe_load(Path(__file__).with_suffix(".yml").read_text("utf-8"))
NO_MODEL = "no model"
# The hub also knows its oldest models without their owner, as in "gpt2".
_MODELS = {alias: name for key, (name, *_) in LISTED["models"].items() for alias in (key, key.split("/")[-1])}
_METHODS = LISTED["methods"] | LISTED["floors"]
_COLUMNS = {"corpus": LISTED["corpora"], "model": _MODELS, "method": _METHODS}
_ALL = LISTED["other"] | _METHODS | LISTED["corpora"] | _MODELS


def name(thing: Any, markdown: bool = True) -> str:
    """The name of an identifier, a corpus or a model. For a chart's title, pass `markdown=False`."""
    words = _look_up(str(getattr(thing, "name", thing)), _ALL)
    return plain(words) if markdown else words


def named(scores: pd.DataFrame) -> pd.DataFrame:
    """A copy with people's names, each row's `role` (model, floor or paper) and `source`, for a legend."""
    scores = scores.copy()
    blank = pd.Series(None, index=scores.index, dtype=object)
    floor = scores.get("method", blank).isin(list(LISTED["floors"]))
    for column in _COLUMNS.keys() & set(scores):
        scores[column] = _renamed(scores[column], _COLUMNS[column])
    model = scores.get("model", blank)
    if "model" in scores:
        floor |= model.isna()
    given = scores.get("role", blank)
    scores["role"] = given.where(given.notna(), floor.map({True: "floor", False: "model"}))
    if "model" in scores:
        source = model.where(model.notna(), NO_MODEL).astype(str)
        scores["source"] = source.mask(scores["role"] == "paper", "Paper: " + source)
    return scores


def picked(choice: Any, markdown: bool = True) -> str:
    """What an `rp.Choice` took. Where its folds differ, its score is no single layer's or floor's."""
    return "each fold's own choice, most often " * (len(set(choice.choices)) > 1) + name(
        choice.best, markdown
    )


def sight(runs: Any) -> str:
    """A chart's warning that the encoders among `rp.read_runs` have an advantage, or nothing."""
    encoders = dict.fromkeys(name(own.model, False) for _, own in runs if not own.provenance["causal"])
    return f"{' and '.join(encoders)} can also see the words after the pronoun." * bool(encoders)


def _renamed(column: pd.Series, listed: dict[str, str]) -> pd.Series:
    names = {key: _look_up(str(key), listed) for key in column.dropna().unique() if key != ""}
    taken = list(names.values())
    # Two things that would get one name keep their identifiers.
    return column.map({key: new if taken.count(new) == 1 else key for key, new in names.items()}).astype(
        object
    )


def _look_up(identifier: str, listed: dict[str, str]) -> str:
    head, comma, rest = identifier.partition(", ")  # as in "google-bert/bert-base-cased, fine-tuned"
    return listed.get(identifier, listed.get(head, head) + comma + rest)
