"""What a chapter uses to tell its experiment.

from refprobe_lib.publishing import Chapter, charts, compared, name, named, say, show
"""

from importlib import import_module
from typing import Any

# Names load on first use, so that the command line starts without Altair or IPython.
_MODULES = {
    "chapter": ["Chapter"],
    "names": ["name", "named", "picked", "sight"],
    "prose": ["optional", "plain", "say", "show", "wide"],
    "wording": ["clear", "compared", "estimate"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = [*_HOMES, "charts"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
