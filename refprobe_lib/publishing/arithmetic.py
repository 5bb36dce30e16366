"""What settles a run's last digits. Where all of it is the same, a rerun gives the same scores."""

import os
import platform
import re
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

from refprobe_lib import cache

LIBRARIES = ("torch", "transformers", "numpy", "scipy", "pandas")
THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
SWITCHES = "(MKL|DNNL|ONEDNN|ATEN|NPY|OPENBLAS)_|CUDA_VISIBLE_DEVICES"


def describe(environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    switches = {name: value for name, value in environment.items() if re.match(SWITCHES, name)}
    return {
        "processor": _processor(),
        "threads": environment.get(THREADS[0], "any"),
        "switches": cache.key(switches)[:8],
        "versions": " ".join([platform.python_version(), *map(metadata.version, LIBRARIES)]),
    }


def repeatable() -> dict[str, str]:
    """The environment of the runs that nbval stores and checks: one thread, and a cache of their own.

    The usual cache may hold what other arithmetic computed.
    """
    settings = dict.fromkeys(THREADS, "1") | {"CUDA_VISIBLE_DEVICES": ""}
    folder = cache.folder("guard").absolute() / cache.key(describe(os.environ | settings))
    return settings | {"REFPROBE_CACHE": str(folder)}


def _processor() -> str:
    """Its name, and a digest of what libraries choose their code by. Empty where the system does not say."""
    if not (info := Path("/proc/cpuinfo")).exists():
        return ""
    first = dict(re.findall(r"^(.+?)\s*: (.*)", info.read_text().split("\n\n")[0], re.M))
    traits = [first.get(name) for name in ("model", "cache size", "flags", "Features", "CPU part")]
    return f"{first.get('model name', platform.machine())} {cache.key(traits, platform.libc_ver())[:8]}"
