"""All-layer states of bert-base-cased, against NeuroX and minicons."""

import io
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from itertools import pairwise
from types import ModuleType

import torch
from minicons import cwe
lazy from neurox.data.extraction import transformers_extractor as neurox

import refprobe_lib as rp
from benchmarks.harness import Row, in_turn, no_stored_results, seconds
from refprobe_lib import hardware
from refprobe_lib.corpora.pronouns import FORMS
from refprobe_lib.models.alignment import running_text

MODEL = "google-bert/bert-base-cased"
WORDS = 4200
Texts = list[list[str]]


def texts() -> dict[str, Texts]:
    """The same kind of text in two shapes, from OntoGUM's test documents of every genre."""
    documents = [d for d in rp.load_corpus("ontogum").documents if d.split == "test"][::2][: WORDS // 300]
    sentences = [d.words[a:b] for d in documents for a, b in pairwise(d.sentence_starts) if a < 300]
    return {"sentences": sentences, "300-word passages": [d.words[:300] for d in documents]}


def ours(words: Texts, precision: str) -> list[torch.Tensor]:
    """Includes writing the cache and reading every state back."""
    corpus = rp.Corpus("benchmark", [rp.Document(str(i), text) for i, text in enumerate(words)])
    with no_stored_results():
        return list(rp.extract(corpus, MODEL, "all", precision=precision).values())


def ceiling() -> float:
    """Operations a second in a plain matrix product of BERT's largest shape, in the fastest type."""
    dtype = hardware.training_dtype(torch.device("cpu"))
    left, right = torch.randn(2048, 768).to(dtype), torch.randn(768, 3072).to(dtype)
    return 2 * 2048 * 768 * 3072 / min(seconds(lambda: left @ right) for _ in range(50))


def rows() -> Iterator[Row]:
    # NeuroX imports h5py only to write files, which we do not time. It has no wheel for Python 3.15.
    sys.modules.setdefault("h5py", ModuleType("h5py"))
    network, tokenizer = neurox.get_model_and_tokenizer(MODEL)
    counts: dict[str, int] = {}  # NeuroX's own cache of word lengths, warm after the first pass

    def theirs(words: Texts) -> list[torch.Tensor]:
        read = partial(
            neurox.extract_sentence_representations, aggregation="average", tokenization_counts=counts
        )
        with redirect_stdout(io.StringIO()):
            return [torch.from_numpy(read(" ".join(text), network, tokenizer)[0]) for text in words]

    shapes = texts()
    for shape, words in shapes.items():
        total = sum(map(len, words))
        lengths = [len(tokenizer(" ".join(text))["input_ids"]) for text in words]
        operations = sum(12 * n * (24 * 768**2 + 4 * 768 * n) for n in lengths)
        expected = torch.cat(theirs(words), dim=1).float()
        for precision in ("auto", "float32"):
            # This loads the model, and shows that both sides compute the same thing.
            cosine = torch.cosine_similarity(
                torch.cat(ours(words, precision), dim=1), expected, dim=-1
            ).mean()
            assert cosine > 0.999, cosine
            slow, fast = in_turn(partial(theirs, words), partial(ours, words, precision), rounds=2)
            notes = f"{total / fast:,.0f} words/s"
            if precision == "auto":
                notes += f", {operations / fast / ceiling():.0%} of the matrix-product ceiling"
            yield Row(f"States of {shape}, {precision}", "NeuroX", slow, fast, notes)
    yield pronoun_row(shapes["300-word passages"][::3])


def pronoun_row(passages: Texts) -> Row:
    encoder = cwe.CWE(MODEL)
    places = [[i for i, word in enumerate(words) if word.lower() in FORMS["en"]] for words in passages]
    running = [running_text(rp.Document("", words)) for words in passages]
    queries = [
        (text.text, (int(text.starts[i]), int(text.ends[i])))
        for text, own in zip(running, places, strict=True)
        for i in own
    ]

    @torch.no_grad()
    def theirs() -> None:
        for start in range(0, len(queries), 4):
            encoder.extract_representation(queries[start : start + 4], layer="all")

    def pronouns() -> list[torch.Tensor]:
        return [states[:, own] for states, own in zip(ours(passages, "auto"), places, strict=True)]

    pronouns()
    notes = f"{len(queries)} pronouns in {len(passages)} passages"
    return Row("States of the pronouns in passages", "minicons", *in_turn(theirs, pronouns, rounds=1), notes)
