"""A document as running text, and which subwords spell each of its words."""

import re
from dataclasses import dataclass

import numpy as np

from refprobe_lib.corpora.document import Document

TREEBANK_ESCAPES = {
    "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}",
    "/.": ".", "/?": "?", "/!": "!", "/-": "-", "``": '"', "''": '"',
}  # fmt: skip
ESCAPED_CHARACTER = re.compile(r"\\([/*])")


def unescape(word: str) -> str:
    return ESCAPED_CHARACTER.sub(r"\1", word) if "\\" in word else TREEBANK_ESCAPES.get(word, word)


@dataclass(frozen=True)
class RunningText:
    text: str
    starts: np.ndarray  # each word's first character
    ends: np.ndarray


def running_text(document: Document) -> RunningText:
    words = [unescape(word) for word in document.words_as_written]
    spaces = document.space_after or [True] * len(words)
    lengths = np.array([len(word) for word in words], dtype=np.int64)
    ends = np.cumsum(lengths + np.array(spaces, dtype=np.int64)) - np.array(spaces, dtype=np.int64)
    text = "".join(word + " " * space for word, space in zip(words, spaces, strict=True))
    return RunningText(text[: ends[-1]] if words else "", ends - lengths, ends)


def align(text: RunningText, offsets: list[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
    """Each word's first and last subword, given the characters that each subword covers.

    A word that gives no subword takes the one before it, so no later word shifts.
    """
    starts, ends = np.array(offsets, dtype=np.int64).T
    last = (np.searchsorted(starts, text.ends, side="left") - 1).clip(min=0)
    first = np.searchsorted(ends, text.starts, side="right")
    return np.minimum(first, last), last
