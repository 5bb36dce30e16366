"""What each head pays from some words of a document to others, with no other row of attention computed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from refprobe_lib.corpora.document import Document
from refprobe_lib.models.alignment import align, running_text
from refprobe_lib.models.attention import watching
from refprobe_lib.models.network import Network
from refprobe_lib.models.passes import CPU_BATCH_SUBWORDS, GPU_BATCH_SUBWORDS, batches_by_length, pad
from refprobe_lib.models.trial import trial_subwords

LONGEST_READING = 1024  # subwords, unless a window needs more. It bounds the memory for any document.


class Question(NamedTuple):
    """Which words of one document each of its pronouns is asked about."""

    document: Document
    pronouns: np.ndarray  # positions, ascending
    words: np.ndarray  # [pronouns, words]: positions, or -1 for none


class _Reading(NamedTuple):
    """One stretch of a document, ready for the network. The arrays point into `subwords`."""

    question: int
    pronouns: slice
    subwords: list[int]
    rows: np.ndarray  # each pronoun's last subword
    starts: np.ndarray  # [pronouns, words]
    counts: np.ndarray  # of each word's subwords, which is 0 for a word out of reach


def stretches(
    own: np.ndarray, earliest: np.ndarray, latest: np.ndarray, length: int, size: int, causal: bool
) -> Iterator[tuple[slice, slice]]:
    """Runs of pronouns, each with the subwords that are read for it. Text far from any is not read.

    `own` is each pronoun's subword, and its words lie from `earliest` to `latest`. They are kept inside
    if they can be, and next a margin of context.
    """
    left, right = size // 8, 0 if causal else size // 16
    done = 0
    while done < len(own):
        start = min(max(own[done] - left, latest[done] + 1 - size), earliest[done])
        start = max(start, own[done] + 1 - size, 0) if length > size else 0
        end, stop = min(start + size, length), done + 1
        while (
            stop < len(own)
            and earliest[stop] >= start
            and (end == length or max(own[stop] + right, latest[stop]) < end)
        ):
            stop += 1
        yield slice(done, stop), slice(start, own[stop - 1] + 1 if causal else end)
        done = stop


def _readings(network: Network, questions: Sequence[Question]) -> Iterator[_Reading]:
    tokenizer, prefix, suffix = network.tokenizer, network.prefix, network.suffix
    if network.traits.causal and not prefix:
        # A causal model parks spare attention on its first position, so no word may stand there.
        prefix = [token for token in (tokenizer.bos_token_id, tokenizer.eos_token_id) if token is not None][
            :1
        ]
    for index, (document, pronouns, words) in enumerate(questions):
        text = running_text(document)
        encoded = tokenizer(
            text.text,
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
            verbose=False,
        )
        subwords = encoded["input_ids"] or [tokenizer.unk_token_id or 0]
        first, last = align(text, encoded["offset_mapping"] or [(0, 0)])
        own = last[pronouns]
        starts, ends = (np.where(words >= 0, edge[words], own[:, None]) for edge in (first, last))
        earliest, latest = np.minimum(starts.min(1), own), np.maximum(ends.max(1), own)
        size = (
            min(network.traits.context, max(LONGEST_READING, 2 * words.shape[1])) - len(prefix) - len(suffix)
        )
        for some, read in stretches(own, earliest, latest, len(subwords), size, network.traits.causal):
            begins, stops = (edge.clip(read.start, read.stop) for edge in (starts[some], ends[some] + 1))
            shift, counts = len(prefix) - read.start, (stops - begins) * (words[some] >= 0)
            ids = prefix + subwords[read] + suffix
            yield _Reading(index, some, ids, own[some] + shift, begins + shift, counts)


class _AllSeen(Exception):
    pass


@torch.no_grad()
def _layers(
    network: Network, sequences: list[list[int]], rows: Tensor, reduce: Callable[[Tensor], Tensor], depth: int
) -> list[Tensor]:
    """`reduce` of each layer's weights [batch, heads, rows, keys], for `rows` [batch, rows]."""
    module, traits = network.module, network.traits
    inputs, rows = {"input_ids": pad(sequences, 0).to(module.device)}, rows.to(module.device)
    if traits.pads and not traits.causal:
        inputs["attention_mask"] = pad([[1] * len(sequence) for sequence in sequences], 0).to(module.device)
    layers: list[Tensor] = []

    def keep(weights: Tensor) -> None:
        # Not a layer that merges subwords, or that gives its weights in a layout of its own.
        if weights.shape[-1] == inputs["input_ids"].shape[1]:
            layers.append(reduce(weights))
        if len(layers) == depth:
            raise _AllSeen

    with suppress(_AllSeen):
        if traits.attends:
            with watching(module, lambda _, attention: keep(attention.weights(rows))):
                module(**inputs)
        else:  # an older architecture, which gives all its rows or none
            for whole in getattr(module(**inputs, output_attentions=True), "attentions", None) or ():
                if isinstance(whole, Tensor) and whole.ndim == 4 and whole.shape[2] == whole.shape[3]:
                    keep(whole.take_along_dim(rows[:, None, :, None], 2).float())
    return layers


def count_heads(network: Network) -> list[int]:
    """The heads of each layer that gives a weight to each pair of subwords."""
    text = trial_subwords(network.tokenizer, network.traits.context).tolist()
    layers = _layers(network, text, torch.tensor([[0]]), lambda weights: weights, depth=-1)
    return [weights.shape[1] for weights in layers]


def read_attention(network: Network, questions: Sequence[Question], depth: int) -> list[Tensor]:
    """For each question [pronouns, words, heads]: the attention paid, summed over each word's subwords.

    `depth` is how many layers attend.
    """
    readings, device = list(_readings(network, questions)), network.module.device
    found: dict[int, Tensor] = {}
    size = CPU_BATCH_SUBWORDS if device.type == "cpu" else GPU_BATCH_SUBWORDS
    for indices in batches_by_length(
        [len(reading.subwords) for reading in readings], size, network.traits.pads
    ):
        batch = [readings[i] for i in indices]
        rows = pad([reading.rows.tolist() for reading in batch], 0)
        layers = _layers(network, [r.subwords for r in batch], rows, _word_sums(batch, device), depth)
        parts = torch.cat(layers, 1).cpu().split([reading.counts.size for reading in batch])
        found |= {i: part.view(*readings[i].counts.shape, -1) for i, part in zip(indices, parts, strict=True)}
    answers: list[list[Tensor]] = [[] for _ in questions]
    for index, reading in enumerate(readings):
        answers[reading.question].append(found[index])
    return [torch.cat(parts) for parts in answers]


def _word_sums(batch: list[_Reading], device: torch.device) -> Callable[[Tensor], Tensor]:
    """From a layer's weights to [each word asked about, heads]."""
    rows, keys = max(len(r.rows) for r in batch), max(len(r.subwords) for r in batch)
    starts = [
        r.starts + keys * (item * rows + np.arange(len(r.rows)))[:, None] for item, r in enumerate(batch)
    ]
    counts = np.concatenate([reading.counts for reading in batch], axis=None)
    offsets = np.cumsum(counts) - counts
    cells = np.arange(counts.sum()) + np.repeat(np.concatenate(starts, axis=None) - offsets, counts)
    chosen, bags = (torch.as_tensor(array, device=device) for array in (cells, offsets))
    return lambda weights: functional.embedding_bag(
        chosen, weights.permute(0, 2, 3, 1).flatten(0, 2).contiguous(), bags, mode="sum"
    )
