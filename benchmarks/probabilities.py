"""GPT-2's log probabilities of BLiMP's sentences in float32, against lm-eval."""

import time
from collections.abc import Iterator

import numpy as np

import refprobe_lib as rp
from benchmarks.harness import Row, no_stored_results, peer

MODEL = "openai-community/gpt2"
SETS = ("anaphor_gender_agreement", "principle_A_c_command")
BATCH_SIZE = 64


def rows() -> Iterator[Row]:
    pairs = [[item.text, item.bad] for item in rp.load_corpus("blimp").documents if item.kind in SETS]
    sentences = [sentence for pair in pairs for sentence in pair]
    theirs = peer("lm_eval", model=MODEL, sentences=sentences, batch_size=BATCH_SIZE)
    with no_stored_results():
        rp.log_probabilities(MODEL, [""], pairs[:1])  # loads the model
        start = time.perf_counter()
        ours = rp.log_probabilities(MODEL, [""] * len(pairs), pairs)
        seconds = time.perf_counter() - start
    difference = np.abs(ours.ravel() - theirs["values"]).max()
    assert difference < 0.005, difference
    work = f"Probabilities of {len(sentences):,} BLiMP sentences, GPT-2 in float32"
    notes = f"equal to {difference:.0e} nats"
    yield Row(work, f"lm-eval, batches of {BATCH_SIZE}", theirs["seconds"], seconds, notes)
