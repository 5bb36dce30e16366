"""Whether a stored run would come out the same today, so that it need not be repeated.

It would if its code and values are the same, and so are the files that it read or that its values name.
A fingerprint is published with its notebook, so it names a file only from a place that any clone has.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from refprobe_lib import cache
from refprobe_lib.corpora.reading.catalogue import DOWNLOADS
from refprobe_lib.publishing import notebooks, paths, results
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.running import reads
from refprobe_lib.running.job import Job

PACKAGE = reads.PACKAGE
EDITION = "edition.json"
LARGE = 2**26  # bytes; the digest of a larger file is kept in the cache
# Compiled code opens these, unseen by `reads`, so they count as part of a folder's listing.
READ_UNSEEN = (".safetensors", ".bin", ".pt", ".parquet", ".npy")


def of_values(job: Job) -> str:
    return cache.key(repr(job.located), [_tree(path) for path in _named(job)])


def of_reads(job: Job, log: Path) -> dict[str, str]:
    """A digest for each thing that the kernel's log says was read, under names such as "package cache.py"."""
    places, named, written = _places(job), _named(job), set()
    found, private = {}, {}
    for how, name, stamp in map(json.loads, log.read_text("utf-8").splitlines()):
        path, listed = Path(name), how == "listed"
        if how == "written" or path in written or (listed and not path.is_dir()):
            written.add(path)
            continue
        # A file that was edited during the run matches nothing.
        edited = not listed and stamp != reads.stamp(path)
        place = next((place for place, folder in places.items() if path.is_relative_to(folder)), None)
        parts = path.relative_to(places[place]).parts if place else ()
        if path == log.with_name(EDITION):
            key = "edition rows"
        elif place in ("data", "fetched") and parts:
            corpus = parts[0].rpartition("-")[0] if place == "fetched" else parts[0]
            key = f"data {corpus}"
            if corpus.startswith("."):
                continue
        elif any(map(path.is_relative_to, named)) or (place != "package" and _is_a_tools(path, place)):
            continue
        elif place in ("package", "book"):
            key = f"{place} {'/'.join(parts)}{'/' * listed}"
        else:
            private[f"{path}{'/' * listed}"] = "edited" if edited else _state(path, listed)
            continue
        if edited or key not in found:
            found[key] = "edited" if edited else _digest(job, key)
    for download in DOWNLOADS.values():  # a download can stand in only for a true copy
        key = f"data {download.name}"
        if key in found and "data" in places and download.is_altered(places["data"] / download.name):
            found[f"altered {download.name}"] = found.pop(key)
    if private:  # their paths stay on this machine
        found["private files"] = cache.key(private)
        cache.record("probes", cache.key(private), lambda: list(private))
    return dict(sorted(found.items()))


def why_stale(job: Job, executed: Notebook | None) -> str | None:
    """None if the run still holds."""
    if executed is None:
        return "it has no run"
    if not notebooks.same_code(job.source, executed):
        return "its code has changed"
    stored = executed.metadata.get(results.MARK, {})
    if "read" not in stored:
        return "an earlier release ran it"
    if stored["values"] != of_values(job):
        return "its values, or files that they name, have changed"
    changed = [key for key, digest in stored["read"].items() if not _holds(job, key, digest)]
    more = f" and {len(changed) - 3} more" * (len(changed) > 3)
    return f"what it read has changed: {', '.join(changed[:3])}{more}" if changed else None


def _holds(job: Job, key: str, digest: str) -> bool:
    if key == "private files":
        names = cache.read_record(cache.folder("probes") / f"{digest}.record") or []
        return cache.key({name: _state(Path(name), name.endswith("/")) for name in names}) == digest
    # With no REFPROBE_DATA, a named corpus is fetched and checked against its recorded digest.
    return (key.startswith("data ") and "data" not in _places(job)) or _digest(job, key) == digest


def _places(job: Job) -> Mapping[str, Path]:
    data = job.environment.get("REFPROBE_DATA") or os.environ.get("REFPROBE_DATA")
    places = {
        "package": PACKAGE,
        "fetched": Path(job.environment.get("REFPROBE_CACHE", cache.root())).absolute() / "refprobe-corpora",
        "data": data and Path(os.path.abspath(Path(data).expanduser())),  # noqa: PTH100
        "book": paths.book_around(job.directory),
    }
    return {name: folder for name, folder in places.items() if folder}


def _is_a_tools(path: Path, place: str | None) -> bool:
    """Caches and settings."""
    models = [Path(os.environ[name]) for name in ("HF_HOME", "HF_HUB_CACHE") if os.environ.get(name)]
    cached = {f"refprobe-{kind}" for kind in cache.KINDS} & {*path.parts}
    hidden = place != "book" and str(path).startswith(f"{Path.home()}{os.sep}.")
    return hidden or bool(cached) or any(map(path.is_relative_to, models))


def _digest(job: Job, key: str) -> str:
    place, name = key.split(" ", 1)
    if place == "edition":
        return cache.key(job.edition)[:12]
    place = "data" if place == "altered" else place
    if (folder := _places(job).get(place)) is None:
        return "missing"
    return _tree(folder / name) if place == "data" else _state(folder / name.lstrip("/"), name.endswith("/"))


def _named(job: Job) -> list[Path]:
    texts = [os.path.expanduser(text) for text in paths.texts(job.located) if text.strip("/\\ ")]  # noqa: PTH111
    found = [path for text in texts for path in paths.matches(text, job.directory)]
    return [Path(os.path.abspath(path)) for path in found]  # noqa: PTH100


def _state(path: Path, listed: bool) -> str:
    if not listed or not path.is_dir():
        return _file(path)
    entries = [entry for entry in sorted(path.iterdir()) if _counts(entry.name)]
    return cache.key([(entry.name, entry.suffix in READ_UNSEEN and _file(entry)) for entry in entries])[:12]


def _tree(top: Path) -> str:
    if not top.is_dir():
        return _file(top)
    return cache.key(sorted((path.relative_to(top).as_posix(), _file(path)) for path in _files(top)))[:12]


def _files(top: Path) -> Iterator[Path]:
    seen = set()
    for folder, folders, files in os.walk(top, followlinks=True):
        looped = (real := Path(folder).resolve()) in seen
        seen.add(real)
        folders[:] = [] if looped else sorted(filter(_counts, folders))
        yield from (Path(folder, file) for file in filter(_counts, files))


def _counts(name: str) -> bool:
    return not name.startswith((".", "__pycache__"))


def _file(path: Path) -> str:
    stamp = reads.stamp(path)
    return _content(path, *stamp) if stamp and path.is_file() else "missing"


@lru_cache(2**16)
def _content(path: Path, size: int, *times: Any) -> str:
    def digest() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:12]

    try:
        if path.suffix == ".py":  # its comments and layout do not count
            return cache.parse_source(path)[0][:12]
        return cache.record("probes", cache.key(str(path), size, times), digest) if size > LARGE else digest()
    except OSError, SyntaxError:
        return "unreadable"
