"""The same calls on the CPU and on a CUDA GPU, with their default precision.

The models have GPT-2's and BERT's sizes and random weights, so only their tokenizers are downloaded.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
import transformers

import refprobe_lib as rp
from benchmarks.harness import Row, no_stored_results, seconds
from refprobe_lib.models.reader import Model


def saved(folder: Path, network: transformers.PreTrainedModel, tokenizer: str) -> Model:
    network.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(tokenizer).save_pretrained(folder)
    return rp.resolve_model(folder)


def row(name: str, work: Callable[..., object], kept: tuple[str, ...] = ("corpora", "models")) -> Row:
    def timed(device: str) -> float:
        with no_stored_results(kept):
            return seconds(partial(work, device=device))

    # The first run on each device loads the model.
    return Row(
        f"{name}, on an {torch.cuda.get_device_name()}",
        "the CPU",
        *(min(timed(d), timed(d)) for d in ("cpu", "cuda")),
    )


def rows() -> Iterator[Row]:
    if not torch.cuda.is_available():
        raise SystemExit("torch finds no CUDA GPU.")
    corpus = rp.load_corpus("ontogum")
    some = replace(corpus, documents=corpus.documents[::8])
    words = f"{sum(len(document.words) for document in some.documents):,} words"
    with tempfile.TemporaryDirectory() as folder:
        gpt2 = saved(
            Path(folder, "gpt2"),
            transformers.GPT2LMHeadModel(transformers.GPT2Config()),
            "openai-community/gpt2",
        )
        bert = saved(
            Path(folder, "bert"),
            transformers.BertModel(transformers.BertConfig()),
            "google-bert/bert-base-cased",
        )
        yield row(f"All-layer states of {words}", partial(rp.extract, some, bert, "all"))
        yield row(f"Pronouns' attention in {words}", partial(rp.probe_attention, some, gpt2, "official"))

        pairs = [[item.text, item.bad] for item in rp.load_corpus("blimp").documents[:2000]]
        yield row("Probabilities of 4,000 sentences", partial(rp.log_probabilities, gpt2, [""] * 2000, pairs))

        cases = rp.gender_swaps(corpus).sample(24, random_state=0)
        cases = cases[rp.count_subwords(gpt2, cases["context"]) == rp.count_subwords(gpt2, cases["other"])]
        texts = (
            cases["context"].tolist(),
            cases["other"].tolist(),
            cases[["expected", "rival"]].to_numpy().tolist(),
        )
        yield row(f"Patching 144 heads in {len(cases)} items", partial(rp.patch_heads, gpt2, *texts))

        states = rp.extract(corpus, gpt2, [6])
        yield row("Three antecedent probes on OntoGUM", partial(rp.probe_antecedents, corpus, states))
        yield row(
            "Fine-tuning on 800 pairs",
            partial(rp.fine_tune, rp.load_corpus("builtin"), bert, examples=800),
            ("corpora",),
        )
