"""The values that a chapter is given, found among its variables and checked."""

import annotationlib
import ast
import difflib
import linecache
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from types import SimpleNamespace
from typing import Any

from IPython import get_ipython

from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import parameters
from refprobe_lib.publishing.parameters import COMMON, Parameter

_NOT_PARAMETERS = ("In", "Out", "PAPERMILL_INPUT_PATH", "PAPERMILL_OUTPUT_PATH")


class Given(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise RefprobeError(
            f"The chapter needs the parameter `{name}`, and its parameters cell sets only: "
            f"{', '.join(vars(self))}. Mend the spelling, or put the line back."
        )


@dataclass
class _Offered:
    """The names that the parameters cell set, with any set between it and the check.

    In a new kernel these are all the variables that hold plain values. After that, a leftover `model` or a
    misspelling since mended looks just the same, so the names are noted each time the cell is run again.
    """

    names: list[str] = field(default_factory=list)
    rerun: bool = False

    def note(self, cell: Any) -> None:
        with suppress(SyntaxError):
            nodes = ast.parse(cell.raw_cell).body
            typed = [node.target for node in nodes if isinstance(node, ast.AnnAssign)]
            targets = [*typed, *(node.targets[0] for node in nodes if isinstance(node, ast.Assign))]
            if len(targets) < len(nodes):  # it does more than assign
                return
            names = [
                name.id for name in sorted(targets, key=lambda t: t.lineno) if isinstance(name, ast.Name)
            ]
            sets_most = 2 * len({*names} & {*self.names}) >= len(self.names) > 0
            if sets_most and (typed or not self.rerun):
                self.names, self.rerun = names, True
            elif self.rerun:
                self.names += names


_offered = _Offered()


def values_in(variables: Mapping[str, Any]) -> dict[str, Any]:
    shell = get_ipython()
    kernel = shell if shell is not None and variables is shell.user_ns else None
    annotations = _annotations(variables, kernel)
    names = _offered_names(variables, annotations, kernel)
    typed = {name: Parameter(None, annotations[name]) for name in names if name in annotations}
    # A line that lost its annotation stands among the others. What papermill adds comes after them all.
    end = max(map(names.index, {*typed, "show_text"} & {*names}) if typed else [len(names)])
    for name in names[: end + 1]:
        misspelt = name not in COMMON and difflib.get_close_matches(name, [*typed, *COMMON], 1, 0.85)
        if not misspelt and not parameters.meant(name, typed):
            typed[name] = Parameter(None, COMMON.get(name, Any))
    declared = {name: typed[name] for name in names if name in typed}
    added = parameters.check(declared, {name: variables[name] for name in names if name not in declared})
    return parameters.check(declared, {name: variables[name] for name in declared} | added)


def _annotations(variables: Mapping[str, Any], kernel: Any) -> dict[str, Any]:
    if not (annotate := variables.get("__annotate__")):
        return {}
    if not kernel:
        return annotationlib.call_annotate_function(annotate, annotationlib.Format.FORWARDREF)
    # A kernel runs each statement as a module, whose annotations replace the last one's. Its cells keep all.
    cells = [*filter(kernel.compile.format_code_name, list(linecache.cache)), annotate.__code__.co_filename]
    found: dict[str, Any] = {}
    for cell in cells:
        with suppress(SyntaxError):
            found |= parameters.annotated("".join(linecache.getlines(cell)))
    return found


def _offered_names(variables: Mapping[str, Any], annotated: Mapping[str, Any], kernel: Any) -> list[str]:
    if kernel and _offered.note in kernel.events.callbacks["pre_run_cell"]:
        _offered.rerun = False
        return [name for name in dict.fromkeys(_offered.names) if name in variables]
    names = []
    for name, value in variables.items():
        if name.startswith("_") or name in _NOT_PARAMETERS:
            continue
        if name in annotated or isinstance(value, str | int | float | list | tuple | dict | PathLike | None):
            names.append(name)
        elif annotated.keys() <= {*names} and names:  # the imports begin
            break
    if kernel:
        _offered.names = list(names)
        kernel.events.register("pre_run_cell", _offered.note)
    return names
