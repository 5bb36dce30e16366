"""All that settles one run of a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import notebooks, paths
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.publishing.results import Row


@dataclass(frozen=True)
class Job:
    name: str
    source: Notebook
    values: dict[str, Any]  # those that were given, checked
    located: dict[str, Any]  # all values, with paths as the kernel needs them
    directory: Path  # the kernel's
    environment: Mapping[str, str] = field(default_factory=dict)
    edition: Sequence[Row] | None = None  # the other chapters' rows

    @staticmethod
    def of(path: Path, given: Mapping[str, Any], here: Path, source: Notebook | None = None) -> Job:
        """The chapters of the book around `here` run in notebooks/, as in JupyterLab. Others run `here`."""
        source, book = source or notebooks.read(path), paths.book_around(here)
        in_book = book is not None and path.parent.resolve() == (book / "notebooks").resolve()
        directory = book / "notebooks" if book and in_book else here
        try:
            values = notebooks.check(source, given)
            located = paths.located(notebooks.values_of(source, values), here, directory)
        except RefprobeError as error:
            raise RefprobeError(f"{path.stem}: {error}") from None
        return Job(path.stem, source, values, located, directory)
