"""The command line: a chapter with a cold cache and then a warm one."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Row, in_turn, no_stored_results, seconds


def refprobe(*arguments: str) -> None:
    subprocess.run([Path(sys.executable).with_name("refprobe"), *arguments], check=True, capture_output=True)


def rows() -> Iterator[Row]:
    for corpus in ("builtin", "ontogum"):
        with no_stored_results(), tempfile.TemporaryDirectory() as out:
            run = partial(refprobe, "run", "antecedents", "-p", "corpus", corpus, "--out", out)
            cold, warm = seconds(run), seconds(run)
        start, summary = in_turn(partial(refprobe, "--help"), partial(refprobe, "corpus", corpus))
        notes = f"`refprobe --help` takes {start:.2f} s, `refprobe corpus {corpus}` {summary:.2f} s"
        yield Row(f"The antecedents chapter on {corpus}, warm", "the same, cold", cold, warm, notes)
