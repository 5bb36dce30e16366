"""Pronouns' attention against our own states, and the attention probe's fit, on OntoGUM with GPT-2."""

from collections.abc import Iterator
from dataclasses import replace

import refprobe_lib as rp
from benchmarks.harness import Row, in_turn, no_stored_results, seconds

MODEL = "openai-community/gpt2"
FIT_SECONDS = 20


def rows() -> Iterator[Row]:
    corpus = rp.load_corpus("ontogum")
    some = replace(corpus, documents=corpus.documents[::24])

    def states() -> None:
        with no_stored_results():
            rp.extract(some, MODEL, "all")

    def attention() -> None:
        with no_stored_results():
            rp.attention_features(some, MODEL)

    rp.attention_features(replace(some, documents=some.documents[:1]), MODEL)
    rp.extract(rp.Corpus("warm-up", [rp.passage("It is loaded.")]), MODEL, "all")
    notes = f"{sum(len(document.words) for document in some.documents):,} words of whole documents"
    yield Row("Pronouns' attention in all heads", "our states", *in_turn(states, attention, rounds=2), notes)

    rp.attention_features(corpus, MODEL)
    with no_stored_results(kept=("corpora", "models", "states")):
        taken = seconds(lambda: rp.probe_attention(corpus, MODEL, "cross_validated"))
    yield Row("Fitting the attention probe", "its budget", FIT_SECONDS, taken, "five folds of all OntoGUM")
