"""A chapter's parameters, and values checked against them.

A parameter has the type of its annotation, as in `layers: list[int] | str = "all"`, or else that of its
default. Values may be typed already, or text from a command line.
"""

import ast
import difflib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from os import PathLike
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import yaml
from pydantic import ConfigDict, TypeAdapter

from refprobe_lib.corpora.splits import Split
from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import settings

# Like parameters mean the same in all chapters. These are their types where an annotation was dropped.
COMMON: dict[str, Any] = {
    **dict.fromkeys(["corpus", "model"], str),
    **dict.fromkeys(["models", "other_corpora"], list[str]),
    **dict.fromkeys(["protocol", "split"], str | None),
    **dict.fromkeys(["window", "seeds"], int),
    **{"layer": int | str, "other_windows": list[int], "show_text": bool},
}
# What a value, or each item of a list, may be. A whole number stands for itself and all above it.
LIMITS: dict[str, list[Any] | range] = {
    **{"window": [1], "seeds": [1], "max_pairs": [1]},
    # A chapter comes to these only after long work.
    **{"other_windows": range(1, 2_001), "examples": range(1, 2_000_001)},
    **{"layer": [-1, "last"], "layers": [-1, "all", "last"]},
    **{"split": list(get_args(Split)), "protocol": ["paper"]},
}
# In the order tried. Any text is a str, so that comes last.
_WANTED = {
    NoneType: "None",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    dict: "a mapping such as {a: 1}",
    list: "a list such as [a, b]",
    str: "text",
}


@dataclass(frozen=True)
class Parameter:
    default: Any
    annotation: Any = None

    @property
    def kind(self) -> Any:
        if self.annotation is not None:
            return self.annotation
        if isinstance(self.default, list | tuple):
            kinds = {type(item) for item in self.default}
            return list[kinds.pop()] if len(kinds) == 1 else list  # type: ignore[misc]
        return Any if self.default is None else type(self.default)


def declared(source: str) -> dict[str, Parameter]:
    """The parameters that a cell assigns. Raises ValueError if it does anything else."""
    found: dict[str, Parameter] = {}
    for node in ast.parse(source).body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                found[name] = Parameter(ast.literal_eval(value), found.get(name, Parameter(None)).annotation)
            case ast.AnnAssign(target=ast.Name(id=name), annotation=annotation, value=ast.expr() as value):
                found[name] = Parameter(ast.literal_eval(value), _type(annotation))
            case _:
                raise ValueError(f"line {node.lineno} is not `name = value`")
    return found


def annotated(source: str) -> dict[str, Any]:
    """The types that a cell gives its variables, whatever else it does."""
    typed = (node for node in ast.parse(source).body if isinstance(node, ast.AnnAssign))
    return {node.target.id: _type(node.annotation) for node in typed if isinstance(node.target, ast.Name)}


def check(parameters: Mapping[str, Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, with each value as its parameter's type. A list may be given under its singular name."""
    checked = {}
    for offered, value in given.items():
        if (name := meant(offered, parameters)) is None:
            raise RefprobeError(
                f"{unknown('parameter', offered, list(parameters))} "
                "To add one, give it a type in the parameters cell, as in `size: int = 3`."
            )
        if name in checked:
            raise RefprobeError(f"`{name}` is also given in the singular. Keep one of the two.")
        kind = parameters[name].kind
        try:
            checked[name] = _convert(value, kind)
        except ValueError:
            raise _refusal(name, value, _wanted(kind)) from None
        if parameters[name].annotation is not None:  # a notebook of the user's own may mean something else
            check_limit(name, checked[name], LIMITS.get(name))
            if name in ("corpus", "model", "models") and checked[name] in ("", []):
                raise RefprobeError(f"Parameter `{name}` cannot be empty. Give a name or a path.")
    return checked


def meant(offered: str, parameters: Mapping[str, Parameter]) -> str | None:
    if offered in parameters:
        return offered
    plural = offered.replace("corpus", "corpora") if offered.endswith("corpus") else f"{offered}s"
    return plural if plural in parameters and list in _members(parameters[plural].kind) else None


def check_limit(name: str, value: Any, allowed: Any) -> None:
    """`allowed` is a range, or a list as in LIMITS."""
    if allowed is None or value is None:
        return
    least: int | None
    if isinstance(allowed, range):
        least, most, words = allowed.start, allowed.stop - 1, []
    else:
        least, most = next((item for item in allowed if isinstance(item, int)), None), None
        words = [item for item in allowed if isinstance(item, str)]
    for item in value if isinstance(value, list) else [value]:
        in_range = least is not None and isinstance(item, int | float) and least <= item <= (most or item)
        if not in_range and item not in words:
            numbers = (
                f"a number from {least:,} {f'to {most:,}' if most else 'up'}" if least is not None else ""
            )
            raise _refusal(name, item, " or ".join(filter(None, [numbers, *words])))


def unknown(what: str, name: object, known: list[str]) -> str:
    """A message for a misspelt name."""
    close = difflib.get_close_matches(str(name).lower(), known, 1)
    guess = f" Did you mean `{close[0]}`?" if close else ""
    return f"There is no {what} `{name}`.{guess} The choices are: {', '.join(known) or 'none'}."


def _refusal(name: str, value: Any, wanted: str) -> RefprobeError:
    return RefprobeError(f"Parameter `{name}` cannot be {str(value)[:200]!r}. Give {wanted}.")


def _type(annotation: ast.expr) -> Any:
    """Only built-in types are known, since the cell imports nothing."""
    match annotation:
        case ast.Constant(value=None):
            return NoneType
        case ast.Name(id=name):
            return next((kind for kind in _WANTED if kind.__name__ == name), Any)
        case ast.BinOp(left=left, right=right):
            return _type(left) | _type(right)
        case ast.Subscript(value=outer, slice=inner) if _type(outer) in (list, dict):
            return _type(outer)[tuple(map(_type, inner.elts if isinstance(inner, ast.Tuple) else [inner]))]
    return Any


def _members(kind: Any) -> dict[Any, tuple[Any, ...]]:
    """Each type of a union, with the types of its items. Empty if anything goes."""
    parts = get_args(kind) if get_origin(kind) in (UnionType, Union) else [kind]
    found = {get_origin(part) or part: get_args(part) for part in parts}
    return (
        {member: found[member] for member in _WANTED if member in found}
        if found.keys() <= _WANTED.keys()
        else {}
    )


def _wanted(kind: Any) -> str:
    members = _members(kind)
    numbers = {list: "a list such as [1, 2]"} if members.get(list) in [(int,), (float,)] else {}
    return " or ".join((_WANTED | numbers)[member] for member in members) or "a whole list or mapping"


def _convert(value: Any, kind: Any) -> Any:
    members = _members(kind)
    if isinstance(value, str):
        if value.lstrip().startswith(("[", "{")) and (not members or list in members or dict in members):
            value = _structure(value)
        elif value.strip().lower() in ("none", "null") and (
            not members or {NoneType, list, dict} & {*members}
        ):
            value = None
        elif not members:
            with suppress(ValueError):
                return json.loads(value.lower() if value.lower() in ("true", "false") else value)
        elif str in members and members.get(list) in [(), (str,)]:  # so that "all" is not a list of one
            del members[list]
    if not members:
        return value
    for member, items in members.items():
        with suppress(ValueError):
            return _as(member, items, value)
    raise ValueError(value)


def _as(member: type, items: tuple[Any, ...], value: Any) -> Any:
    if member is list:
        if isinstance(value, str):
            value = [part.strip() for part in value.split(",") if part.strip()]
        elif isinstance(value, dict) and value:
            raise ValueError(value)
        elif not isinstance(value, list | tuple | range):
            value = [] if value in (None, {}) else [value]
        return [_convert(item, items[0] if items else Any) for item in value]
    if member is dict:
        if isinstance(value, str) and ": " in value:
            value = _structure(f"{{{value}}}")
        if not isinstance(value, dict):
            raise ValueError(value)
        keys, values = items or (Any, Any)
        return {_convert(key, keys): _convert(item, values) for key, item in value.items()}
    if isinstance(value, bool | int | float | PathLike) and member is str:
        return str(value)
    if isinstance(value, bool) and member is not bool:
        raise ValueError(value)
    return _adapter(member).validate_python(value)


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False))


def _structure(text: str) -> Any:
    try:
        return settings.parse(text)
    except yaml.YAMLError as error:
        raise ValueError(text) from error
