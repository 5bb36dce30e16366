"""Overlapping windows over a text that is longer than the model's context."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np


class Window(NamedTuple):
    subwords: slice  # what the model reads
    words: slice  # whose states are taken from this reading


def windows(last_subwords: np.ndarray, length: int, size: int, causal: bool) -> Iterator[Window]:
    """Give each word one window in which it has a margin of context, or the text's own edge."""
    left, right = (size // 4, 0) if causal else (size // 6, size // 6)
    start = word = 0
    while word < len(last_subwords):
        end = min(start + size, length)
        stop = int(np.searchsorted(last_subwords, end if end == length else end - right))
        if stop > word:
            yield Window(slice(start, end), slice(word, stop))
        start, word = end - right - left, stop
