"""A document while its file is being read: words arrive one by one, and brackets open and close."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from sys import intern

from refprobe_lib.corpora.document import Document, Mention
from refprobe_lib.corpora.languages import guess_language
from refprobe_lib.corpora.lines import fault

BLANK = frozenset(["", "_", "-"])
_PIECE = re.compile(r"(.+)\[(\d{1,4})/(\d{1,4})\]")


@dataclass
class _Pieces:
    """The spans of one mention. Only a discontinuous one has several."""

    chain: str
    expected: int
    line: int
    spans: list[tuple[int, int]] = field(default_factory=list)


class Draft:
    def __init__(self, id: str, path: Path, group: str = "") -> None:
        self.id = id
        self.group = group
        self.path = path
        self.words: list[str] = []
        self.tags: list[str] = []
        self.universal_tags: list[str] = []
        self.features: list[str] = []
        self.space_after: list[bool] = []
        self.written: dict[int, str] = {}
        self._sentence_starts = [0]
        self._mentions: set[Mention] = set()
        self._open: dict[str, list[tuple[int, int, _Pieces]]] = {}
        self._waiting: dict[tuple[str, int, int], list[_Pieces]] = {}

    def add(self, word: str, tag: str, universal: str = "_", features: str = "_", space: bool = True) -> None:
        self.words.append(intern(word))
        self.tags.append(intern(tag))
        self.universal_tags.append(intern(universal))
        self.features.append("" if features == "_" else intern(features))
        self.space_after.append(space)

    def end_sentence(self) -> None:
        if self._sentence_starts[-1] < len(self.words):
            self._sentence_starts.append(len(self.words))

    def open(self, label: str, start: int, line: int) -> None:
        """Open a mention of chain `label`, or with a label such as e1[2/3], a piece of one."""
        piece = _PIECE.fullmatch(label) if label.endswith("]") else None
        chain, number, count = (piece[1], int(piece[2]), int(piece[3])) if piece else (label, 1, 1)
        if number == 1 and count:
            pieces = _Pieces(intern(chain), count, line)
        elif waiting := self._waiting.get((chain, number, count)):
            pieces = waiting.pop()
        else:
            raise fault(self.path, line, f"({label} has no piece before it. Number the pieces from 1.")
        if number < count:
            self._waiting.setdefault((chain, number + 1, count), []).append(pieces)
        self._open.setdefault(label, []).append((start, line, pieces))

    def close(self, label: str, line: int) -> None:
        """Close the innermost open mention of `label`, after the last word added."""
        if not self._open.get(label):
            raise fault(self.path, line, f"{label}) closes a mention that was never opened. Add ({label}.")
        start, _, pieces = self._open[label].pop()
        pieces.spans.append((start, len(self.words)))
        # A span of empty nodes holds no word.
        if len(pieces.spans) == pieces.expected and (spans := sorted(s for s in pieces.spans if s[0] < s[1])):
            gaps = tuple((left[1], right[0]) for left, right in pairwise(spans) if left[1] < right[0])
            self._mentions.add(Mention(spans[0][0], max(end for _, end in spans), pieces.chain, gaps))

    def finish(self) -> Document:
        if unclosed := [(line, label) for label, stack in self._open.items() for _, line, _ in stack]:
            line, label = min(unclosed)
            raise fault(self.path, line, f"the mention ({label} is never closed. Add {label}) where it ends.")
        for (chain, number, count), waiting in self._waiting.items():
            if waiting:
                problem = f"this mention's piece {chain}[{number}/{count}] never comes. Add it."
                raise fault(self.path, waiting[0].line, problem)
        return Document(
            self.id,
            self.words,
            sorted(self._mentions),
            sentence_starts=[start for start in self._sentence_starts if start < len(self.words)],
            space_after=[] if all(self.space_after) else self.space_after,
            tags=_unless_blank(self.tags),
            universal_tags=_unless_blank(self.universal_tags),
            features=_unless_blank(self.features),
            language=guess_language(self.words),
            group=self.group,
            written=self.written,
        )


def _unless_blank(column: list[str]) -> list[str]:
    return [] if BLANK.issuperset(column) else column
