"""Whether a stored run would come out the same today, so that it need not be repeated.

It would if these are unchanged: the notebook's code, its values, the files that they name, the modules that
it imports from the working directory, and the parts of this package that it used.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from refprobe_lib import cache
from refprobe_lib.publishing import notebooks, paths, results
from refprobe_lib.publishing.notebooks import Notebook

PACKAGE = Path(__file__).parents[1]
LARGEST_READ = 2**26  # bytes; a larger file, such as a checkpoint, is known by its size and date


class Fingerprints:
    """Each file is looked at once, so make one just before it is needed."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._inputs: dict[str, Any] = {}

    @cached_property
    def package(self) -> dict[str, Any]:
        """A digest for each module, and under "" one for all the package's other files."""
        digests: dict[str, Any] = {"": []}
        for file in _files(PACKAGE):
            name = ".".join(file.relative_to(PACKAGE).with_suffix("").parts)
            if file.suffix != ".py":
                digests[""].append(_digest(file))
            else:
                # Not the remembered version: a Dask worker may outlive an edit.
                digests[name.removesuffix(".__init__")] = cache.parse_source(file)[0]
        return digests

    def of_inputs(self, source: Notebook, values: Mapping[str, Any]) -> str:
        values = {name: p.default for name, p in notebooks.declared(source).items()} | dict(values)
        code = "\n".join(cell.source for cell in notebooks.code_cells(source))
        imported = set(re.findall(r"^\s*(?:from|import) +(\w+)", code, re.M)) - {PACKAGE.name}
        names = [*paths.texts(values), *sorted(imported), *(f"{name}.py" for name in sorted(imported))]
        return cache.key(repr(values), [self._input(name) for name in names])

    def of_package(self, executed: Notebook) -> str:
        report = results.report_in(results.outputs_of(executed))
        used = ["", *report["modules"].split()] if report and "modules" in report else sorted(self.package)
        return cache.key([self.package.get(name) for name in used])

    def still_holds(self, executed: Notebook | None, source: Notebook, values: Mapping[str, Any]) -> bool:
        return (
            executed is not None
            and notebooks.same_code(source, executed)
            and executed.metadata.get(results.MARK)
            == {"inputs": self.of_inputs(source, values), "package": self.of_package(executed)}
        )

    def _input(self, name: str) -> Any:
        if name not in self._inputs:
            path = self.directory / os.path.expanduser(name)  # noqa: PTH111 (any text may come here)
            # os.path.exists also answers for text that is too long to be a path.
            files = _files(path) if name.strip("/\\ ") and os.path.exists(path) else []  # noqa: PTH110
            self._inputs[name] = cache.key([(str(file.relative_to(path)), _digest(file)) for file in files])
        return self._inputs[name]


def _files(path: Path) -> list[Path]:
    found, seen = [path], set()
    for folder, folders, files in os.walk(path, followlinks=True):
        looped = (real := Path(folder).resolve()) in seen
        seen.add(real)
        folders[:] = [] if looped else sorted(f for f in folders if not f.startswith((".", "__pycache__")))
        found += [Path(folder, file) for file in files if not file.startswith(".")]
    return sorted(file for file in found if file.is_file())


def _digest(file: Path) -> str:
    try:
        if (status := file.stat()).st_size > LARGEST_READ:
            return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return "unreadable"
