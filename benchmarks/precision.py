"""Whether bfloat16 states move the probe's accuracy by more than its seeds do."""

from collections.abc import Iterator

import refprobe_lib as rp
from benchmarks.harness import Row, no_stored_results, seconds
from refprobe_lib import hardware

MODEL = "distilbert/distilgpt2"
SEEDS = 5


def rows() -> Iterator[Row]:
    if not hardware.gains_from_bfloat16(hardware.choose_device()):
        return  # it would be emulated, which takes hours and is never chosen
    corpus = rp.load_corpus("ontogum")

    def measure(precision: str) -> tuple[float, str]:
        with no_stored_results():
            rp.extract(rp.Corpus("warm-up", corpus.documents[:1]), MODEL, precision=precision)
            elapsed = seconds(lambda: rp.extract(corpus, MODEL, precision=precision))
            result = rp.probe_antecedents(corpus, rp.extract(corpus, MODEL, precision=precision), seeds=SEEDS)
        accuracy = result.outcomes.groupby("seed").correct.mean()
        return elapsed, f"{accuracy.mean():.1%} ± {100 * accuracy.std():.1f} in {precision}"

    (slow, exact), (fast, rounded) = measure("float32"), measure("bfloat16")
    notes = f"probe accuracy {exact}, {rounded} (mean and deviation of {SEEDS} seeds)"
    yield Row("distilgpt2's states of OntoGUM in bfloat16", "our float32", slow, fast, notes)
