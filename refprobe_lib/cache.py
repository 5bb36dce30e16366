"""Entries on disk, each under a key made of all that determines it.

Writes are atomic, processes may share the cache, and a damaged entry is computed again.
"""

import ast
import errno
import hashlib
import json
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path
lazy import pandas as pd
lazy import torch
lazy from safetensors import SafetensorError, safe_open
lazy from safetensors.torch import save_file
lazy from torch import Tensor

from refprobe_lib.errors import RefprobeError

PACKAGE = Path(__file__).parent

KINDS = ("corpora", "models", "states", "probes", "guard")
# An entry's name holds its key, or a download's digest. Nothing else in these folders is ours to delete.
_ENTRY = re.compile(r"\.?[0-9a-f]{32}(\W.*)?|\.?[\w-]+-[0-9a-f]{16}(\..+)?")


def root() -> Path:
    return Path(os.environ.get("REFPROBE_CACHE") or user_cache_path("refprobe")).expanduser()


def folder(kind: str) -> Path:
    assert kind in KINDS
    path = root() / f"refprobe-{kind}"
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(path, error) from error
    return path


def _entries(kind: str) -> list[Path]:
    top = root() / f"refprobe-{kind}"
    found = [*top.glob("*"), *top.glob("[0-9a-f][0-9a-f]/*")]
    return [path for path in found if _ENTRY.fullmatch(path.name) and not path.is_symlink()]


def sizes() -> dict[str, int]:
    """Bytes in use, by kind."""
    files = {
        kind: [file for entry in _entries(kind) for file in (entry, *entry.rglob("*"))] for kind in KINDS
    }
    return {kind: sum(file.lstat().st_size for file in files[kind] if file.is_file()) for kind in KINDS}


def clear() -> None:
    for entry in (entry for kind in KINDS for entry in _entries(kind)):
        try:
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink(missing_ok=True)
        except OSError as error:
            raise RefprobeError(f"Cannot delete {entry}: {error.strerror}.") from error
    for kind in KINDS:
        top = root() / f"refprobe-{kind}"
        for emptied in (*top.glob("[0-9a-f][0-9a-f]"), top):
            with suppress(OSError):
                emptied.rmdir()


def key(*parts: Any) -> str:
    """A digest of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def code_version(*modules: str) -> str:
    """A digest of modules, given as `__name__` or as "models.windows", and of all ours that they import."""
    digests: dict[str, str] = {}
    waiting = [f"{PACKAGE.name}.{module.removeprefix(f'{PACKAGE.name}.')}" for module in modules]
    while waiting:
        if (module := waiting.pop()) not in digests:
            digests[module], imported = _parsed(_source_file(module))
            waiting += imported
    return key(digests)


def _source_file(module: str) -> Path:
    path = PACKAGE.parent.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def parse_source(file: Path) -> tuple[str, list[str]]:
    """A digest of a module, in which comments, docstrings and layout do not count, and its imports."""
    tree, imported = ast.parse(file.read_bytes()), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith(PACKAGE.name):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            imported += [name if _source_file(name).is_file() else str(node.module) for name in names]
    return key(ast.unparse(tree)), imported  # the tree's own dump changes with each release of Python


_parsed = cache(parse_source)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes from computing the same entry. A killed holder frees the lock."""
    lock = FileLock(path.with_name(f"{path.name}.lock"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise unwritable(path.parent, error) from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a file to write, which replaces `path` only if the block ends well."""
    partial = path.with_name(f".{path.name}.{os.urandom(6).hex()}.partial")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise unwritable(path.parent, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def require_space(needed: int, purpose: str) -> None:
    free = shutil.disk_usage(folder("states")).free
    if needed > free:
        raise RefprobeError(
            f"{purpose} needs {needed / 1e9:.2f} GB of disk, and {root()} has {free / 1e9:.2f} GB free. "
            "Ask for fewer layers, run `refprobe cache --clear`, or set REFPROBE_CACHE to a larger disk."
        )


def unwritable(path: Path, error: OSError) -> RefprobeError:
    cause = "the disk is full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else error.strerror or error
    cure = "set REFPROBE_CACHE to another" if path.is_relative_to(root()) else "choose another"
    return RefprobeError(f"Cannot write to {path}: {cause}. Make room in that folder, or {cure}.")


def _checksum(tensors: dict[str, Tensor]) -> str:
    checksum = 0
    for name in sorted(tensors):
        if tensors[name].numel():
            checksum = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, checksum)
    return str(checksum)


def write_tensors(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str] | None = None) -> None:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic(path) as partial:
        try:
            save_file(tensors, partial, {**(metadata or {}), "crc32": _checksum(tensors)})
        except SafetensorError as error:
            raise OSError(errno.ENOSPC if "No space" in str(error) else errno.EIO, str(error)) from error


def read_tensors(path: Path) -> dict[str, Tensor] | None:
    """Memory-mapped tensors, or None if the file is missing or damaged."""
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            return tensors if (file.metadata() or {}).get("crc32") == _checksum(tensors) else None
    except OSError, SafetensorError:
        return None


def _entry[T](
    path: Path, read: Callable[[Path], T | None], write: Callable[[Path, T], None], compute: Callable[[], T]
) -> T:
    if (found := read(path)) is not None:
        return found
    with locked(path):
        if (found := read(path)) is None:
            write(path, compute())
            # Read back, so that a cold run and a warm one get the very same thing.
            found = read(path)
    if found is None:
        raise RefprobeError(f"{path} was damaged as soon as it was written. Check that disk.")
    return found


def tensors(kind: str, key: str, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    return _entry(folder(kind) / f"{key}.safetensors", read_tensors, write_tensors, compute)


def read_record(path: Path) -> Any:
    with suppress(OSError, ValueError):
        checksum, text = path.read_bytes().split(b"\n", 1)
        if int(checksum) == zlib.crc32(text):
            return json.loads(text)
    return None


def record[T](kind: str, key: str, compute: Callable[[], T]) -> T:
    """A cached value that JSON can hold."""

    def write(path: Path, value: T) -> None:
        text = json.dumps(value).encode()
        with atomic(path) as partial:
            partial.write_bytes(b"%d\n%b" % (zlib.crc32(text), text))

    return _entry(folder(kind) / f"{key}.record", read_record, write, compute)


def frame(kind: str, key: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    def read(path: Path) -> pd.DataFrame | None:
        with suppress(OSError, ValueError):
            return pd.read_parquet(path, page_checksum_verification=True)
        return None

    def write(path: Path, table: pd.DataFrame) -> None:
        with atomic(path) as partial:
            table.to_parquet(partial, write_page_checksum=True)

    return _entry(folder(kind) / f"{key}.parquet", read, write, compute)
