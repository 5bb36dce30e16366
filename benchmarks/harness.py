"""What every benchmark shares. A group is a module whose `rows()` yields lines of the table."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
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


def peer(name: str, **job: Any) -> Any:
    """Run a function of peers.py in the environment that REFPROBE_PEERS names, which `make bench` builds."""
    python = Path(os.environ.get("REFPROBE_PEERS", "_build/peers"), "bin/python")
    if not python.exists():
        raise SystemExit(
            f"There is no {python}. Run `make bench`, or set REFPROBE_PEERS to the peers' environment."
        )
    command = [str(python), "-I", str(Path(__file__).with_name("peers.py")), name]
    done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{name} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


@contextmanager
def no_stored_results(kept: tuple[str, ...] = ("corpora", "models")) -> Iterator[None]:
    """A cache with no states and no probes. What is known of each model is kept, as a part of loading it."""
    folders = [cache.folder(kind) for kind in kept]
    with tempfile.TemporaryDirectory(dir=cache.root()) as root, patch.dict(os.environ, REFPROBE_CACHE=root):
        for folder in folders:
            Path(root, folder.name).symlink_to(folder)
        yield
