"""Pronouns' attention on disk: a file for each document, so that any part of a corpus finds its own.

Short documents are read and kept in runs. What shares a batch changes a result's last bits, so only what
shares a file may share a batch.
"""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, islice

import numpy as np
import torch
from torch import Tensor

from refprobe_lib import cache, hardware
from refprobe_lib.errors import RefprobeError, Unsupported
from refprobe_lib.models import loaded, shards, trial
from refprobe_lib.models.attention_reading import Question, count_heads, read_attention
from refprobe_lib.models.network import Network
from refprobe_lib.models.precision import choose_precision
from refprobe_lib.models.resolve import ModelLike, resolve_model
from refprobe_lib.progress import progress

STORED = torch.bfloat16  # which keeps even the smallest weight to within 0.4%
READ_ALONE = 100  # words. A shorter document is too little work for a batch of its own.


class Heads:
    """A model's attention heads. It is loaded only for what the cache lacks."""

    def __init__(self, model: ModelLike, precision: str = "auto", device: str = "auto") -> None:
        self.model, self.device = resolve_model(model), hardware.choose_device(device)
        self.traits = trial.traits(self.model)
        layers = [layer for layer, width in enumerate(self.traits.widths) if width]
        self.precision = choose_precision(precision, self.model, layers, self.device)
        code = cache.code_version(__name__), self.model.code_version
        self.key = cache.key(self.model.revision, code, self.precision, self.device.type)
        self._counts = cache.record("models", self.key, lambda: count_heads(self._network()))
        if not self._counts:
            raise Unsupported(
                f"{self.model.name} has no attention heads that weigh each subword, so there are none to "
                "read. Probe its states with rp.probe_antecedents, or give a transformer."
            )
        # Each head's layer and its place there, from 1.
        self.names = [(i, head + 1) for i, count in enumerate(self._counts, 1) for head in range(count)]

    def __len__(self) -> int:
        return len(self.names)

    def read(self, questions: Sequence[Question], label: str) -> Iterator[Tensor]:
        """For each question, the attention [pronouns, words, heads] from each pronoun to each word."""
        runs, label = [(self._key(run), run) for run in _runs(questions)], f"{self.model.name} on {label}"
        lacking = [run for key, run in runs if not (cache.folder("states") / f"{key}.safetensors").exists()]
        values = sum(question.words.size for run in lacking for question in run) * len(self)
        cache.require_space(values * STORED.itemsize, f"The attention of {label}")
        with progress(f"Attention of {label}", sum(len(q.document.words) for q in questions), "words") as bar:
            for key, run in runs:
                found = cache.tensors("states", key, partial(self._compute, run))
                yield from (found[str(index)] for index in range(len(run)))
                bar.update(sum(len(question.document.words) for question in run))

    def _network(self) -> Network:
        return loaded.network(self.model, dtype=hardware.DTYPES[self.precision], device=self.device)

    def _compute(self, run: list[Question]) -> dict[str, Tensor]:
        answers = read_attention(self._network(), run, len(self._counts))
        if not all(answer.sum().isfinite() for answer in answers):
            raise RefprobeError(f"{self.model.name} gave attention that is not finite. Check its weights.")
        return {str(index): answer.to(STORED) for index, answer in enumerate(answers)}

    def _key(self, run: list[Question]) -> str:
        asked = hashlib.sha256(b"".join(np.column_stack([q.pronouns, q.words]).tobytes() for q in run))
        texts = [(q.document.words_as_written, q.document.space_after, q.words.shape) for q in run]
        return cache.key(self.key, texts, asked.hexdigest())


def _runs(questions: Sequence[Question]) -> Iterator[list[Question]]:
    waiting = iter(questions)
    for alone, alike in groupby((q.document for q in questions), lambda d: len(d.words) >= READ_ALONE):
        for documents in ([document] for document in alike) if alone else shards.group(alike):
            yield list(islice(waiting, len(documents)))
