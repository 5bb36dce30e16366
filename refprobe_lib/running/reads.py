"""An IPython extension that logs the files which a run opens and the folders which it lists."""

import json
import os
import sys
import sysconfig
import zoneinfo
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

VARIABLE = "REFPROBE_READS"
PACKAGE = Path(__file__).parents[1]


def stamp(path: str | Path) -> list[int] | None:
    """Changes whenever a file does."""
    with suppress(OSError, ValueError):
        status = Path(path).stat()
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return None


def load_ipython_extension(shell: Any) -> None:
    log = Path(os.environ.pop(VARIABLE)).open("a", encoding="utf-8", buffering=1)  # noqa: SIM115
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    # pandas opens a time zone as it loads, and many builds of Python keep those in a folder of their own.
    system = [*libraries, *zoneinfo.TZPATH, "/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/share"]
    ignored, ours = tuple(f"{folder}{os.sep}" for folder in system), f"{PACKAGE}{os.sep}"
    seen = set()

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.listdir", "os.scandir") or isinstance(arguments[0], int):
            return
        with suppress(Exception):  # it would surface in whatever opened the file
            path = os.path.abspath(os.fsdecode(arguments[0] or "."))  # noqa: PTH100
            if (f"{path}{os.sep}".startswith(ignored) or "site-packages" in path) and not path.startswith(
                ours
            ):
                return
            if event != "open":
                if "importlib" in sys._getframe(1).f_code.co_filename:  # the search for a module
                    return
                how = "listed"
            elif "__pycache__" in path:
                how, path = "read", source_from_cache(path)
            elif arguments[2] & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC):
                how = "written"
            else:
                how = "read"
                if arguments[1] is None and not Path(path).is_file():  # os.open, on a folder or within one
                    return
            if (how, path) not in seen:
                seen.add((how, path))
                log.write(f"{json.dumps([how, path, stamp(path)])}\n")

    sys.addaudithook(note)
