"""Pronouns' attention on disk: a file for each document, so that any part of a corpus finds its own."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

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
        paths, label = [self._path(question) for question in questions], f"{self.model.name} on {label}"
        lacking = sum(q.words.size for q, path in zip(questions, paths, strict=True) if not path.exists())
        cache.require_space(lacking * len(self) * STORED.itemsize, f"The attention of {label}")
        documents, start = [question.document for question in questions], 0
        with progress(f"Attention of {label}", sum(len(d.words) for d in documents), "words") as bar:
            for run in shards.group(documents):
                found = {i: cache.read_tensors(paths[i]) for i in range(start, start + len(run))}
                missing = [i for i, tensors in found.items() if tensors is None]
                answers = dict(zip(missing, self._compute([questions[i] for i in missing]), strict=True))
                for i, answer in answers.items():
                    cache.write_tensors(paths[i], {"attention": answer})
                yield from (tensors["attention"] if tensors else answers[i] for i, tensors in found.items())
                start += len(run)
                bar.update(sum(len(document.words) for document in run))

    def _network(self) -> Network:
        return loaded.network(self.model, dtype=hardware.DTYPES[self.precision], device=self.device)

    def _compute(self, questions: list[Question]) -> list[Tensor]:
        answers = read_attention(self._network(), questions, len(self._counts)) if questions else []
        if not all(answer.sum().isfinite() for answer in answers):
            raise RefprobeError(f"{self.model.name} gave attention that is not finite. Check its weights.")
        return [answer.to(STORED) for answer in answers]

    def _path(self, question: Question) -> Path:
        text = question.document.words_as_written, question.document.space_after
        asked = hashlib.sha256(np.column_stack([question.pronouns, question.words]).tobytes()).hexdigest()
        return (
            cache.folder("states") / f"{cache.key(self.key, text, question.words.shape, asked)}.safetensors"
        )
