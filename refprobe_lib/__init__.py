"""Probe language models for what they know about reference."""

from importlib import import_module
from typing import Any

# Names load on first use, so that the command line starts without torch.
_HOMES = {
    "RefprobeError": "errors",
    "scores": "outcomes",
    "compare": "outcomes",
    "contrast": "outcomes",
    "shares": "outcomes",
    "papers": "analysis.papers",
    "Corpus": "corpora.document",
    "Document": "corpora.document",
    "Mention": "corpora.document",
    "load_corpus": "corpora.reading.loading",
    "load_corpora": "corpora.reading.loading",
    "passage": "corpora.passages",
    "summarise": "corpora.summary",
    "datapoints": "corpora.antecedents",
    "sample": "corpora.sampling",
    "is_challenge_set": "corpora.challenges.items",
    "has_sentence_pairs": "corpora.challenges.items",
    "sort_corpora": "corpora.reading.challenges",
    "score_challenge": "probes.challenges.scoring",
    "check_challenge": "probes.challenges.scoring",
    "extract": "models.extraction",
    "resolve_model": "models.resolve",
    "resolve_models": "models.resolve",
    "describe_model": "models.size",
    "random_weights": "models.random_weights",
    "training_text": "models.word_level.texts",
    "plan_pair": "models.word_level.pair",
    "parameter_count": "models.word_level.pair",
    "train_language_model": "models.word_level.pair",
    "held_out_losses": "models.word_level.pair",
    "States": "models.states",
    "log_probabilities": "models.probabilities",
    "count_subwords": "models.probabilities",
    "patch_heads": "models.patching",
    "Patching": "probes.causes",
    "gender_swaps": "probes.gender_swaps",
    "stereotype_pairs": "probes.gender_swaps",
    "probe_antecedents": "probes.antecedents",
    "probe_attention": "probes.attention",
    "attention_features": "probes.attention_probe",
    "probe_layers": "probes.floors",
    "floors": "probes.floors",
    "probe_text": "probes.text_floor",
    "read_runs": "probes.runs",
    "blind_guess": "probes.antecedent_outcomes",
    "untrained_states": "probes.floors",
    "combine": "probes.conditional",
    "Choice": "probes.choice",
    "check_corpus": "probes.antecedent_task",
    "describe_datapoints": "probes.antecedent_cases",
    "describe_choices": "probes.antecedent_cases",
    "in_context": "probes.antecedent_cases",
    "probe_control_task": "probes.controls.control_task",
    "online_code": "probes.controls.code_length",
    "surface_states": "probes.controls.surface",
    "Concepts": "probes.controls.erasure",
    "PRONOUNS": "analysis.pronouns",
    "DISTRACTORS": "analysis.pronouns",
    "HABITS": "analysis.pronouns",
    "grammar": "analysis.pronouns",
    "random_pronoun": "analysis.pronouns",
    "AntecedentProbe": "probes.antecedent_probe",
    "fine_tune": "probes.pair_classifier",
    "seen_in_fine_tuning": "probes.pair_classifier",
    "marked_event": "corpora.events.texts",
    "link_events": "probes.event_links",
    "sample_pairs": "probes.event_pairs",
    "probe_event_pairs": "probes.event_pairs",
    "probe_entities": "probes.entities",
    "Claim": "analysis.claims",
    "judge": "analysis.verdicts",
    "judge_all": "analysis.verdicts",
    "probe_words": "probes.words",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = import_module(f"{__name__}.{_HOMES[name]}")
    return getattr(home, name, home)


def __dir__() -> list[str]:
    return __all__
