"""Every layer of a model, and every floor that the best of them must beat."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import Unsupported
from refprobe_lib.models.extraction import extract, model_shape
from refprobe_lib.models.random_weights import random_weights
from refprobe_lib.models.resolve import resolve_model
from refprobe_lib.models.states import States
from refprobe_lib.probes.antecedent_outcomes import RULES, AntecedentResult, history_table, rule_distances
from refprobe_lib.probes.antecedent_task import Task, split_task
from refprobe_lib.probes.antecedents import probe_antecedents
from refprobe_lib.probes.choice import Choice
from refprobe_lib.probes.controls.surface import probe_surface
from refprobe_lib.probes.text_floor import probe_text


def probe_layers(
    corpus: Corpus,
    states: States,
    split: str | None = None,
    window: int = WINDOW,
    seeds: int | Iterable[int] = 3,
) -> Choice:
    """The antecedent probe on every layer of `states`, by its number."""
    settings: dict[str, Any] = {"split": split, "window": window, "seeds": seeds}
    return Choice(
        corpus, {layer: probe_antecedents(corpus, states, layer, **settings) for layer in states.layers}
    )


def floors(
    corpus: Corpus,
    model: Any = None,
    split: str | None = None,
    window: int = WINDOW,
    seeds: int | Iterable[int] = 3,
) -> Choice:
    """The antecedent task's floors, by method. A `model` adds its layer 0 and its untrained twin."""
    settings: dict[str, Any] = {"split": split, "window": window, "seeds": seeds}
    text = probe_text(corpus, **settings)
    results: dict[str, Any] = {"text_features": text, "word_and_distance": probe_surface(corpus, **settings)}
    devs = [dev for _, dev, _ in split_task(Task.of(corpus, window), corpus, split)]
    for rule in reversed(RULES):
        right = (
            (fold, None, [dev.is_gold(rule_distances(corpus, dev, rule)).mean()])
            for fold, dev in enumerate(devs)
        )
        results[rule] = AntecedentResult(rule, text.predictions, history_table(right), {})
    if model is not None:
        source = resolve_model(model)
        results["layer_0"] = _renamed(
            probe_antecedents(corpus, extract(corpus, source, [0]), **settings), "layer_0", source.name
        )
        with suppress(Unsupported):  # only a Hugging Face architecture has a twin
            twin = probe_layers(corpus, untrained_states(corpus, source), **settings)
            results["random_weights"] = _renamed(twin, "random_weights", source.name)
    return Choice(corpus, results)


def untrained_states(corpus: Corpus, model: Any) -> States:
    """The twin's first layer, and the one a quarter of the way up. Higher ones only blur the words more."""
    return extract(
        corpus, random_weights(model), sorted({1, max(1, model_shape(resolve_model(model)).depth // 4)})
    )


def _renamed(result: Any, method: str, model: str) -> AntecedentResult:
    return AntecedentResult(method, result.outcomes.assign(method=method, model=model), result.history, {})
