"""The corpora and models that a pronoun chapter's parameters name."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import pandas as pd

from refprobe_lib.analysis.antecedent_cases import describe_predictions
from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.reading.loading import load_corpus
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.extraction import choose_layers, extract, model_shape
from refprobe_lib.models.resolve import resolve_model
from refprobe_lib.models.states import States
from refprobe_lib.probes.antecedents import AntecedentResult, check_corpus


class Run(NamedTuple):
    corpus: Corpus
    states: States


def load_runs(
    corpus: str,
    models: Sequence[str],
    other_corpora: Mapping[str, Sequence[str] | str],
    protocol: str | None,
    layers: Sequence[int | str] | Literal["all"],
    split: str | None = None,
    window: int = WINDOW,
) -> list[Run]:
    """Each of `models` on `corpus`, then each other corpus with its own. A layer is a number or "last"."""
    plan = [(load_corpus(corpus, protocol), models)]
    plan += [
        (load_corpus(name), [own] if isinstance(own, str) else own) for name, own in other_corpora.items()
    ]
    # All that can be refused is refused before the first long extraction.
    for data, names in plan:
        check_corpus(data, split, window)
        if not names:
            raise RefprobeError(f"No model is named for {data.name}. Give a hub name or a folder.")
    pairs = [(data, resolve_model(name)) for data, names in plan for name in names]
    if len({(data.name, short_name(model.name)) for data, model in pairs}) < len(pairs):
        raise RefprobeError("Two models of one corpus have the same name. Drop one, or rename its folder.")
    numbers: Any = layers if layers == "all" else [-1 if layer == "last" else layer for layer in layers]
    for _, model in pairs[1:]:  # `extract` itself checks the first
        choose_layers(numbers, model_shape(model).depth, model.name)
    return [Run(data, extract(data, model, numbers)) for data, model in pairs]


def short_name(model: str) -> str:
    return model.rpartition("/")[2]


def run_labels(table: pd.DataFrame) -> list[str]:
    """For each row, a label such as "gpt2, ontogum", or "baseline, ontogum" for a rule."""
    return [
        f"{'baseline' if pd.isna(model) else short_name(model)}, {corpus}"
        for model, corpus in zip(table["model"], table["corpus"], strict=True)
    ]


def probe_cases(runs: Sequence[Run], results: Sequence[AntecedentResult], window: int) -> pd.DataFrame:
    """The probe's predictions in every run, described and labelled."""
    tables = [
        describe_predictions(run.corpus, result.predictions.query("method == 'probe'"), window)
        for run, result in zip(runs, results, strict=True)
    ]
    return pd.concat(tables, ignore_index=True).assign(run=run_labels)


def sight(runs: Sequence[Run]) -> str:
    """A chart's warning that encoders have an advantage, or nothing if there is none."""
    names = dict.fromkeys(short_name(run.states.model) for run in runs if not run.states.provenance["causal"])
    return f"{' and '.join(names)} can also see the words after the pronoun." if names else ""


def untagged(cases: pd.DataFrame) -> list[str]:
    """The corpora that have no part-of-speech tags."""
    tagged = cases.groupby("corpus", sort=False)["tagged"].any()
    return tagged.index[~tagged].tolist()
