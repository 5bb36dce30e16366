"""Numbered lines of a text file, and errors that point at one."""

from collections.abc import Iterator
from pathlib import Path

from refprobe_lib.errors import RefprobeError


class OtherFile(RefprobeError):
    """A file is not of the kind that was looked for. In a folder, it may be no part of the corpus."""


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                # Files joined with `cat` keep a byte order mark at each seam.
                yield number, line.rstrip("\n").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise RefprobeError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error


def fault(path: Path, line: int, problem: str) -> RefprobeError:
    return RefprobeError(f"{path}, line {line}: {problem}")
