"""Running text to train on, as token ids, with nothing in it that a probe will be shown."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache as remember
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from refprobe_lib.corpora.builtin import generate
from refprobe_lib.corpora.document import Document
from refprobe_lib.corpora.reading.catalogue import download_folder
from refprobe_lib.corpora.reading.loading import load_corpus
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.alignment import unescape
from refprobe_lib.models.memory.vocabulary import Vocabulary, most_frequent

BLOCK = 1024  # tokens that are dropped or held out together
QUOTATION = 32  # so many equal tokens in a row are the same text, and no coincidence
HELD_OUT_BLOCKS = 64
FEWEST_BLOCKS = 2
BUILTIN_DOCUMENTS = 1500


@dataclass(frozen=True, repr=False)
class TrainingText:
    name: str  # never a path, since it is shown in notebooks
    vocabulary: Vocabulary
    train: Tensor
    held_out: Tensor
    dropped: int  # tokens left out of `train` for being in a probed document

    def __repr__(self) -> str:
        return f"TrainingText({self.name!r}, {len(self.train)} tokens)"


class _Source(NamedTuple):
    name: str
    train: list[str]
    held_out: list[str]
    unseen: Sequence[Document] = ()


def training_text(source: str | Path, vocabulary: int, unseen: Sequence[Document] = ()) -> TrainingText:
    """Read "litbank-novels", "builtin", a UTF-8 text file, or a folder of .txt files.

    The `vocabulary` most frequent tokens are kept. Stretches that repeat a document in `unseen` are dropped.
    """
    if not isinstance(vocabulary, Integral) or vocabulary < 3:
        raise RefprobeError(f"vocabulary is {vocabulary!r}. Give a number of tokens, such as 10000.")
    named = {"litbank-novels": _litbank_novels, "builtin": _builtin}.get(str(source).strip().lower())
    texts = named() if named else _own_text(Path(source).expanduser())
    known = most_frequent(Counter(_words(texts.train)), vocabulary)
    whole = _encode(_words(texts.train), known)
    probed = (unescape(word) for document in [*unseen, *texts.unseen] for word in document.words)
    blocks = _blocks(whole)
    train = blocks[~_quoting(blocks, _encode(probed, known))]
    held_out = _blocks(_encode(_words(texts.held_out), known))
    if min(len(train), len(held_out)) < FEWEST_BLOCKS:
        raise RefprobeError(
            f"{texts.name} is too short to train on: it has {train.size} tokens besides the probed documents "
            f"and the held-out part. Give a text of at least {(10 * FEWEST_BLOCKS + 5) * BLOCK} words."
        )
    spread = np.unique(np.linspace(0, len(held_out) - 1, HELD_OUT_BLOCKS).astype(int))
    tensors = (torch.from_numpy(part.ravel()) for part in (train, held_out[spread]))
    return TrainingText(texts.name, known, next(tensors), next(tensors), blocks.size - train.size)


def _litbank_novels() -> _Source:
    """The novels whose openings train the probes. Those of dev are held out, and those of test not read."""
    openings, folder = load_corpus("litbank").documents, download_folder("litbank-novels") / "original"

    def novels(part: str) -> list[str]:
        names = sorted(opening.id.removesuffix("_brat") for opening in openings if opening.split == part)
        return [_read(folder / f"{name}.txt") for name in names]

    return _Source("litbank-novels", novels("train"), novels("dev"), openings)


def _builtin() -> _Source:
    """More documents from the built-in corpus's grammar."""
    texts = [" ".join(document.words) for document in generate(seed=1, documents=BUILTIN_DOCUMENTS)]
    return _Source("synthetic-text", texts[50:], texts[:50])


def _own_text(path: Path) -> _Source:
    """The last tenth is held out, or less of a long text."""
    files = (
        sorted(file for file in path.rglob("*") if file.suffix.lower() == ".txt") if path.is_dir() else [path]
    )
    if not files or not path.exists():
        raise RefprobeError(
            f"There is no text at {path}. Give litbank-novels, builtin, a file or a folder of .txt files."
        )
    text = "\n".join(map(_read, files))
    cut = max(text.rfind(gap, 0, len(text) - min(len(text) // 10, 10**6)) for gap in " \n") + 1
    return _Source(path.resolve().name, [text[:cut]], [text[cut:]])


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise RefprobeError(f"Cannot read {path} as text ({error}). Save it as plain UTF-8.") from error


def _words(texts: Iterable[str]) -> Iterator[str]:
    return (word for text in texts for line in text.splitlines() for word in line.split())


def _encode(words: Iterable[str], vocabulary: Vocabulary) -> np.ndarray:
    ids = array("i")
    for tokens in map(remember(vocabulary.encode), words):
        ids.extend(tokens)
    return np.asarray(ids, dtype=np.int32)


def _blocks(tokens: np.ndarray) -> np.ndarray:
    return tokens[: len(tokens) // BLOCK * BLOCK].reshape(-1, BLOCK)


def _quoting(blocks: np.ndarray, probed: np.ndarray) -> np.ndarray:
    """Which blocks share a run of `QUOTATION` tokens with `probed`."""
    runs = {probed[i : i + QUOTATION].tobytes() for i in range(len(probed) - QUOTATION + 1)}
    # Looking at every 32nd position is enough to find any shared stretch of twice that length.
    pieces = blocks.reshape(len(blocks), BLOCK // QUOTATION, QUOTATION)
    return np.array([any(piece.tobytes() in runs for piece in block) for block in pieces], dtype=bool)
