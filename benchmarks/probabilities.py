"""GPT-2's log probabilities of BLiMP's sentences in float32, against lm-eval."""

from collections.abc import Iterator

import numpy as np

import refprobe_lib as rp
from benchmarks.harness import Row, in_turn, no_stored_results, peer

MODEL = "openai-community/gpt2"
SETS = ("anaphor_gender_agreement", "principle_A_c_command")
PAIRS = 300  # of each set's 1,000. More would share more beginnings, which favours our side.
BATCH_SIZES = [16, 64]


def rows() -> Iterator[Row]:
    items = rp.load_corpus("blimp").documents
    pairs = [[item.text, item.bad] for kind in SETS for item in [i for i in items if i.kind == kind][:PAIRS]]
    sentences = [sentence for pair in pairs for sentence in pair]
    tried = peer("lm_eval", model=MODEL, sentences=sentences, batch_sizes=BATCH_SIZES)
    size, theirs = min(zip(BATCH_SIZES, tried, strict=True), key=lambda way: way[1]["seconds"])

    def ours() -> np.ndarray:
        with no_stored_results():
            return rp.log_probabilities(MODEL, [""] * len(pairs), pairs)

    difference = np.abs(ours().ravel() - theirs["values"]).max()
    assert difference < 0.005, difference
    [fast] = in_turn(ours, rounds=1)
    work = f"Probabilities of {len(sentences):,} BLiMP sentences, GPT-2 in float32"
    yield Row(work, f"lm-eval, batches of {size}", theirs["seconds"], fast, f"equal to {difference:.0e} nats")
