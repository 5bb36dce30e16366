"""Reading, extraction and each probe on a generated corpus of OntoNotes' size, and on a tenth of it."""

import json
import multiprocessing
import re
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import transformers

import refprobe_lib as rp
from benchmarks.harness import Row, no_stored_results
from refprobe_lib.corpora.builtin import generate
from refprobe_lib.corpora.summary import summarise


def write_corpus(path: Path, lengths: list[int]) -> Path:
    """Built-in stories, joined. A quarter of the chains stay, which gives OntoNotes' share of datapoints."""
    stories = iter(generate(1, sum(lengths) // 150 + len(lengths)))
    with path.open("w") as file:
        for number, length in enumerate(lengths):
            words: list[str] = []
            chains: dict[str, list[list[int]]] = {}
            while len(words) < length:
                story = next(stories)
                for mention in story.mentions:
                    if zlib.crc32((name := f"{story.id} {mention.chain}").encode()) % 4 == 0:
                        chains.setdefault(name, []).append(
                            [len(words) + mention.start, len(words) + mention.end - 1]
                        )
                words += story.words
            print(
                json.dumps({"doc_key": str(number), "sentences": [words], "clusters": list(chains.values())}),
                file=file,
            )
    return path


def on_states(corpus: rp.Corpus, model: Path) -> Any:
    return rp.probe_antecedents(corpus, rp.extract(corpus, model), seeds=1)


def pipeline(probe: Callable, path: Path, model: Path) -> tuple[float, str]:
    """Runs in a new process. Its time leaves out the imports and the loading of the model."""
    peak = [0]

    def watch() -> None:
        while True:
            found = re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", Path("/proc/self/status").read_text())
            peak[0] = max(peak[0], 1024 * sum(map(int, found)))
            time.sleep(0.05)

    threading.Thread(target=watch, daemon=True).start()
    with no_stored_results():
        small = rp.load_corpus("builtin")
        small = rp.Corpus("warm-up", small.documents[::12])
        probe(small, model)
        start = time.perf_counter()
        corpus = rp.load_corpus(path)
        probe(corpus, model)
        elapsed = time.perf_counter() - start
    size = summarise(corpus)
    counts = f"{size['words']:,} words, {size['antecedent_datapoints']:,} datapoints"
    return elapsed, f"{counts}, {peak[0] / 1e9:.1f} GB not file-backed"


def sizes(name: str, probe: Callable, **shape: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        transformers.GPT2Model(transformers.GPT2Config(n_layer=1, **shape)).save_pretrained(model)
        transformers.AutoTokenizer.from_pretrained("openai-community/gpt2").save_pretrained(model)

        def measure(lengths: list[int]) -> tuple[float, str]:
            path = write_corpus(Path(folder, "corpus.jsonl"), lengths)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                return pool.submit(pipeline, probe, path, model).result()

        tenth, _ = measure([700] * 312)
        yield Row(f"{name}, OntoNotes' size", "10 times a tenth of it", 10 * tenth, *measure([700] * 3120))
        long = measure([200_000] + [700] * 62)
        yield Row(f"{name}, one document of 200,000 words among short ones", "that tenth", tenth, *long)


def rows() -> Iterator[Row]:
    yield from sizes("States", on_states)
    # As many heads as GPT-2 has, in one layer, so that the probe is as large and the model costs little.
    yield from sizes("Attention", rp.probe_attention, n_head=144, n_embd=288)
