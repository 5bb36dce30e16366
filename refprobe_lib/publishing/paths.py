"""Where the book is, what a relative path means, and how a path is shown to others."""

import glob
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from refprobe_lib.corpora.reading.catalogue import CATALOGUE
from refprobe_lib.errors import RefprobeError

# Where a wheel puts the book's files. In a clone they are one folder up.
SHIPPED = Path(__file__).parents[2] / "refprobe_book"
SOURCES = (
    "corp|model|held_out|^(text|tokenizer|challenges|twins)$"  # parameters that name a corpus or a model
)


def book_around(folder: Path) -> Path | None:
    return next((root for root in (folder, *folder.parents) if (root / "book/editions.yml").is_file()), None)


def own_book() -> Path:
    for root in (SHIPPED, SHIPPED.parent):
        if book_around(root) == root:
            return root
    raise RefprobeError("The book's files are missing from this installation. Install refprobe again.")


def located(values: Mapping[str, Any], here: Path, kernel: Path) -> dict[str, Any]:
    """`values`, with each relative path as a kernel that runs in the folder `kernel` must be given it.

    JupyterLab works in notebooks/ and a command where it is typed. So that a path means the same in both, it
    may start `here`, at the root of the book around it, or in that book's notebooks/.
    """
    book = book_around(here)
    starts = [here, *([book, book / "notebooks"] if book else [])]

    def locate(name: str, text: str) -> str:
        bare_name = re.search(SOURCES, name) and text.strip().lower() not in CATALOGUE
        if not text or not (bare_name or re.search(r"[./\\]", text)) or Path(text).is_absolute():
            return text
        found = {os.path.normpath(start / text): start for start in starts if matches(text, start)}
        if len({os.path.realpath(path) for path in found}) > 1:
            places = " and ".join(os.path.relpath(path, book) for path in found)
            raise RefprobeError(f"`{name}` is {text}, which the book has as {places}. Give its full path.")
        if not found or matches(text, kernel):
            return text
        return os.path.relpath(next(iter(found)), kernel)

    return {name: with_texts(value, lambda text, n=name: locate(n, text)) for name, value in values.items()}


def matches(text: str, start: Path) -> list[Path]:
    """What a path, or a pattern such as ft/checkpoint-*, names. Unlike pathlib's, it answers for any text."""
    if os.path.exists(start / text):  # noqa: PTH110
        return [start / text]
    is_pattern = re.search(r"[*?]", text) and "\0" not in text
    return sorted(start / name for name in glob.glob(text, root_dir=start)) if is_pattern else []  # noqa: PTH207


def with_texts(value: Any, change: Callable[..., str]) -> Any:
    """`value` with each string in it changed, keys too."""
    if isinstance(value, dict):
        return {with_texts(key, change): with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def texts(value: Any) -> Sequence[str]:
    """Every string in a value. Any of them may be a path."""
    found: list[Any] = []
    with_texts(value, found.append)  # type: ignore[arg-type]
    return found


def without_paths(value: Any) -> Any:
    """`value` with each absolute path cut to its last part, since notebooks get published."""

    def cut(text: str) -> str:
        if re.match(r"(~\w*|\.\.)?/\S", text):
            return f".../{PurePosixPath(text).name}"
        return f".../{PureWindowsPath(text).name}" if PureWindowsPath(text).is_absolute() else text

    return with_texts(value, cut)
