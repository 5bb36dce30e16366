"""The one rule for a command's files: refprobe replaces only what it wrote and nobody has changed since.

A ledger in the folder has each written file's digest. A file that was changed since, or that is plainly
refprobe's but is in no ledger (from an earlier release, or from git), is moved aside. Any other is refused.
"""

import hashlib
import itertools
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import notebooks, paths, results

LEDGER = ".refprobe-written.json"
_HEADER = ",".join(results.COLUMNS)
_HEADERS = {"run": _HEADER, "book": _HEADER, "sweep": f"{_HEADER},.*,run|run,.*,status,error"}


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Outputs:
    """What one command writes in one folder. A name is that of a file or of a folder in it."""

    folder: Path
    command: str
    earlier: Path | None = None  # where things are moved aside, if not to earlier/ in the folder

    def check(self, names: Iterable[str]) -> None:
        """Find out now, and not after an hour, if these cannot be written."""
        if self.command != "book":
            _check_outside_book(self.folder.resolve())
        with self._locked():
            ledger = self._ledger()
            for name in names:
                if os.path.lexists(path := self.folder / name) and not self._is_ours(name, ledger):
                    raise RefprobeError(
                        f"{path} was not written by `refprobe {self.command}`, so it is left alone. "
                        "Move it, or choose another --out."
                    )
                notebooks.make_folder(path.parent)

    @contextmanager
    def writing(self, names: Sequence[str], keep_if_new: str | None = None) -> Iterator[Path]:
        """Yield an empty folder to fill. If the block ends well, what it holds replaces `names`, all or none.

        If the file `keep_if_new` comes out different, all that is replaced is moved aside.
        """
        with self._locked(), ExitStack() as stack:
            try:
                scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(".partial", ".", self.folder)))
                yield notebooks.make_folder(scratch / "new")
                self._replace(names, scratch, keep_if_new)
            except OSError as error:
                raise cache.unwritable(self.folder, error) from error

    def _replace(self, names: Sequence[str], scratch: Path, keep_if_new: str | None) -> None:
        ledger, staged = self._ledger(), scratch / "new"
        old, new = _digests(self.folder, names), _digests(staged, names)
        keep_all = keep_if_new in old and old[keep_if_new] != new.get(keep_if_new)
        # The user's additions to a folder that we wrote stay where they are.
        ours = [name for name in names if any(_within(written, [name]) for written in ledger)]
        leaving = [file for file in old if file in new or file in ledger or not _within(file, ours)]
        leaving = [file for file in leaving if keep_all or old[file] != new.get(file)]
        kept = [file for file in leaving if keep_all or ledger.get(file) != [self.command, old[file]]]
        aside = self._free_place(Path(keep_if_new).stem if keep_if_new else self.command)

        ledger = {file: entry for file, entry in ledger.items() if not _within(file, names)}
        ledger |= {file: [self.command, digest] for file, digest in new.items()}
        (staged / LEDGER).write_text(json.dumps(ledger), "utf-8")
        # The ledger goes first: after a kill, the files that it does not vouch for are only moved aside.
        with suppress(FileNotFoundError):
            shutil.copyfile(self.folder / LEDGER, scratch / LEDGER)
        moves = [(staged / LEDGER, self.folder / LEDGER)]
        for file in dict.fromkeys([*leaving, *(file for file in new if file not in old)]):
            if file in old:
                moves.append((self.folder / file, (aside if file in kept else scratch / "old") / file))
            if file in new:
                moves.append((staged / file, self.folder / file))
        try:
            _move_all(moves)
        except BaseException:
            with suppress(FileNotFoundError):
                (scratch / LEDGER).replace(self.folder / LEDGER)
            raise
        for file in set(leaving) - set(new):
            with suppress(OSError):  # only if it is empty
                os.removedirs((self.folder / file).parent)
        if kept:
            listed = ", ".join(name for name in names if any(_within(file, [name]) for file in kept))
            tell(f"Moved the earlier {listed} to {aside}")

    def _free_place(self, label: str) -> Path:
        places = ((self.earlier or self.folder / "earlier") / f"{label}-{n}" for n in itertools.count(1))
        return next(place for place in places if not os.path.lexists(place))

    def _locked(self) -> AbstractContextManager[None]:
        return cache.locked(notebooks.make_folder(self.folder) / ".refprobe")

    def _ledger(self) -> dict[str, list[str]]:
        with suppress(OSError, ValueError):
            return dict(json.loads((self.folder / LEDGER).read_bytes()))
        return {}

    def _is_ours(self, name: str, ledger: dict[str, list[str]]) -> bool:
        path = self.folder / name
        files = [name] if name in ledger else [file for file in ledger if _within(file, [name])]
        if writers := {ledger[file][0] for file in files}:
            return writers == {self.command} and path.is_dir() != (name in ledger)
        if path.is_dir():
            return not path.suffix and (not any(path.iterdir()) or (path / "_static/vega-bundle.js").exists())
        if path.suffix == ".ipynb":
            notebook = notebooks.read_if_whole(path)
            return notebook is not None and results.MARK in notebook.metadata
        with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
            start = file.readline(10_000).strip()
            return bool(re.fullmatch(_HEADERS[self.command], start)) or 'content="refprobe"' in start
        return False


def _check_outside_book(folder: Path) -> None:
    book = paths.book_around(folder)
    if book and (folder == book / "notebooks" or folder.is_relative_to(book / "book")):
        name = folder.relative_to(book).parts[0]
        raise RefprobeError(f"{name}/ holds the book itself, so it is left alone. Choose another --out.")


def _within(file: str, names: Iterable[str]) -> bool:
    return any(file == name or file.startswith(f"{name}/") for name in names)


def _digests(folder: Path, names: Iterable[str]) -> dict[str, str]:
    found = {}
    for top in (folder / name for name in names):
        for path in sorted(top.rglob("*")) if top.is_dir() else [top]:
            if path.is_symlink() or path.is_file():
                content = os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
                found[path.relative_to(folder).as_posix()] = hashlib.sha256(content).hexdigest()[:32]
    return found


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source, target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            shutil.move(target, source)
        raise
