"""The corpora and models that a pronoun chapter's parameters name, read after all has been checked."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.reading.loading import load_corpora
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.extraction import choose_layers, extract, model_shape
from refprobe_lib.models.resolve import resolve_models
from refprobe_lib.models.states import States
from refprobe_lib.probes.antecedent_task import check_corpus


class Run(NamedTuple):
    corpus: Corpus
    states: States


def read_runs(
    corpus: Corpus | str,
    models: Sequence[Any],
    layers: Sequence[int | str] | str,
    other_corpora: Mapping[str, Sequence[Any]] | Sequence[str] = (),
    split: str | None = None,
    window: int = WINDOW,
) -> list[Run]:
    """Each model's states of `corpus`. Then each other corpus's, from the first model or those it maps to."""
    sources = resolve_models(models)
    other_corpora = [other_corpora] if isinstance(other_corpora, str) else other_corpora
    corpora = load_corpora([corpus, *other_corpora])
    if len(corpora) <= len(other_corpora):
        raise RefprobeError("One corpus is given twice. Remove it from other_corpora.")
    own = other_corpora.values() if isinstance(other_corpora, Mapping) else [sources[:1]] * len(other_corpora)
    plan = list(zip(corpora, [sources, *map(resolve_models, own)], strict=True))
    numbers: Any = (
        layers if isinstance(layers, str) else [-1 if layer == "last" else layer for layer in layers]
    )
    for data, readers in plan:
        check_corpus(data, split, window)
        if not readers:
            raise RefprobeError(f"No model is named for {data.name}. Give a hub name or a folder.")
    chosen = {
        m.name: sorted(set(choose_layers(numbers, model_shape(m).depth, m.name)))
        for _, ms in plan
        for m in ms
    }
    return [
        Run(data, extract(data, model, chosen[model.name])) for data, readers in plan for model in readers
    ]
