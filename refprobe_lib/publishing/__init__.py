"""What a chapter uses to tell its experiment, and what runs and renders the chapters.

    from refprobe_lib.publishing import Chapter, charts, plain, say, show

See `chapter` for `Chapter`, `prose` for `say`, `plain` and `show`, and `charts` for the charts.
"""

from importlib import import_module
from typing import Any

# Names load on first use, so that the command line starts without Altair or IPython.
_HOMES = {"Chapter": "chapter", "plain": "prose", "say": "prose", "show": "prose"}
__all__ = [*_HOMES, "charts"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
