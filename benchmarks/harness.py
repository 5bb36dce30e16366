"""What every benchmark shares. A group is a module whose `rows()` yields lines of the table."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from refprobe_lib import cache


@dataclass(frozen=True)
class Row:
    work: str
    against: str
    theirs: float  # seconds
    ours: float
    notes: str = ""

    def __str__(self) -> str:
        times = f"{self.theirs:.3g} s | {self.ours:.3g} s | {self.theirs / self.ours:.1f}×"
        return f"| {self.work} | {self.against} | {times} | {self.notes} |"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turn(*sides: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each side's median time. They take turns, so that drift in the machine's speed hits all alike."""
    times = [[seconds(side) for side in sides] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*times, strict=True)]


@contextmanager
def no_stored_results() -> Iterator[None]:
    """A cache with no states and no probes. What is known of each model is kept, as a part of loading it."""
    kept = {cache.folder(kind).name: cache.folder(kind) for kind in ("corpora", "models")}
    with tempfile.TemporaryDirectory(dir=cache.root()) as root, patch.dict(os.environ, REFPROBE_CACHE=root):
        for name, folder in kept.items():
            Path(root, name).symlink_to(folder)
        yield
