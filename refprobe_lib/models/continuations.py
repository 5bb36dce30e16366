"""How likely a causal model finds a text's continuation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from refprobe_lib import cache, hardware
from refprobe_lib.models.network import load_network
from refprobe_lib.models.passes import CPU_BATCH_SUBWORDS, batches_by_length, pad
from refprobe_lib.models.resolve import resolve_model
from refprobe_lib.progress import progress


def log_probabilities(
    model: str | Path, pairs: Sequence[tuple[str, str]], device: str = "auto"
) -> np.ndarray:
    """The log-probability of each continuation, which starts with a space, after its prompt."""
    source, where = resolve_model(model), hardware.choose_device(device)

    @torch.no_grad()
    def compute() -> list[float]:
        loaded = load_network(source, head=True, fast=True, device=where)
        network, tokenizer = loaded.module, loaded.tokenizer
        prompts = [tokenizer(prompt)["input_ids"] for prompt, _ in pairs]
        endings = [
            tokenizer(prompt + rest)["input_ids"][len(ids) :]
            for (prompt, rest), ids in zip(pairs, prompts, strict=True)
        ]
        texts = [prompt + ending for prompt, ending in zip(prompts, endings, strict=True)]
        found = [0.0] * len(pairs)
        with progress(f"Continuations by {source.name}", len(pairs), "texts") as bar:
            for batch in batches_by_length(list(map(len, texts)), CPU_BATCH_SUBWORDS // 2):
                logits = network(pad([texts[i] for i in batch], 0).to(where)).logits
                for i, row in zip(batch, logits, strict=True):
                    scores = row[len(prompts[i]) - 1 : len(texts[i]) - 1].log_softmax(-1)
                    found[i] = scores[range(len(endings[i])), endings[i]].sum().item()
                bar.update(len(batch))
        return found

    code = cache.code_version("models.continuations", "models.network")
    return np.array(cache.record("probes", cache.key(code, source.revision, list(pairs)), compute))
