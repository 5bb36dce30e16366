"""A chapter's parameters: their defaults, and values checked against them.

A parameter has the type of its default. One that takes several types says so with an annotation, as in
`layers: str | list = "last"`. With a default of None and no annotation it takes anything.
"""

import ast
import difflib
import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

import yaml

from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import settings

# In the order tried: any text is a str, and one value is a list of one.
_KINDS = {
    "None": "None",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "dict": "a mapping such as {a: 1}",
    "str": "text",
    "list": "a list such as [a, b]",
}
_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Parameter:
    default: Any
    kinds: tuple[str, ...]  # empty for any


def declared(source: str) -> dict[str, Parameter]:
    """The parameters that a cell assigns. Raises ValueError if it does anything else."""
    found = {}
    for node in ast.parse(source).body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                default = ast.literal_eval(value)
                found[name] = Parameter(default, _kinds_of(default))
            case ast.AnnAssign(target=ast.Name(id=name), annotation=annotation, value=ast.expr() as value):
                names = {part.split("[")[0].strip() for part in ast.unparse(annotation).split("|")}
                kinds = tuple(kind for kind in _KINDS if kind in names)
                found[name] = Parameter(ast.literal_eval(value), kinds if len(kinds) == len(names) else ())
            case _:
                raise ValueError(f"line {node.lineno} is not `name = value`")
    return found


def check(parameters: Mapping[str, Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, with each value as its parameter's type. Values may be typed already, or text."""
    checked = {}
    for name, value in given.items():
        if name not in parameters:
            raise RefprobeError(unknown("parameter", name, list(parameters)))
        default, kinds = parameters[name].default, parameters[name].kinds
        try:
            checked[name] = _convert(value, kinds, default)
        except ValueError:
            wanted = " or ".join(_KINDS[kind] for kind in kinds)
            raise RefprobeError(
                f"Parameter `{name}` cannot be {value!r}. Give {wanted}. Its default is {default!r}."
            ) from None
    return checked


def unknown(what: str, name: object, known: list[str]) -> str:
    """A message for a misspelt name."""
    close = difflib.get_close_matches(str(name).lower(), known, 1)
    guess = f" Did you mean `{close[0]}`?" if close else ""
    return f"There is no {what} `{name}`.{guess} The choices are: {', '.join(known) or 'none'}."


def without_paths(value: Any) -> Any:
    """`value` with each absolute path cut to its last part, since notebooks get published."""
    if isinstance(value, dict):
        return {without_paths(key): without_paths(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_paths(item) for item in value]
    if isinstance(value, str) and re.match(r"(~\w*|\.\.)?/\S", value):
        return f".../{PurePosixPath(value).name}"
    if isinstance(value, str) and PureWindowsPath(value).is_absolute():
        return f".../{PureWindowsPath(value).name}"
    return value


def texts(value: Any) -> Iterator[str]:
    """Every string in a value. Any of them may be a path."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)


def _kinds_of(default: Any) -> tuple[str, ...]:
    kind = "list" if isinstance(default, tuple) else type(default).__name__
    return (kind,) if kind in _KINDS else ()


def _convert(value: Any, kinds: tuple[str, ...], default: Any) -> Any:
    text = value.strip() if isinstance(value, str) else None
    if text and text[0] in "[{" and (not kinds or "list" in kinds or "dict" in kinds):
        return _convert(_structure(text), kinds, default)
    if not kinds:
        return value if text is None else _guess(value)
    for kind in kinds:
        with suppress(ValueError):
            return _as(kind, value, text, default)
    raise ValueError(value)


def _as(kind: str, value: Any, text: str | None, default: Any) -> Any:
    scalar = not isinstance(value, list | tuple | dict | None)
    word = str(value).strip().lower()
    if kind == "None" and word in ("none", "null"):
        return None
    if kind == "bool" and word in _TRUTH:
        return _TRUTH[word]
    if kind == "int" and scalar and float(word).is_integer():
        return int(word) if word.isdigit() else int(float(word))
    if kind == "float" and scalar and math.isfinite(float(word)):
        return float(word)
    if kind == "str" and scalar:
        return str(value)
    if kind == "dict" and (text or isinstance(value, dict)):
        return _structure(f"{{{text}}}", needs_values=True) if text else value
    if kind == "list" and value is not None:
        if text is not None:
            value = [part.strip() for part in text.split(",") if part.strip()]
        examples = default if isinstance(default, list | tuple) else []
        kinds = {_kinds_of(example) for example in examples}
        of_items = kinds.pop() if len(kinds) == 1 else ()
        items = value if isinstance(value, list | tuple) else [value]
        return [_convert(item, of_items, examples[0] if examples else None) for item in items]
    raise ValueError(value)


def _structure(text: str, needs_values: bool = False) -> Any:
    try:
        value = settings.parse(text)
    except yaml.YAMLError as error:
        raise ValueError(text) from error
    if needs_values and None in value.values():
        raise ValueError(text)
    return value


def _guess(text: str) -> Any:
    word = text.strip().lower()
    with suppress(ValueError):
        return json.loads("null" if word == "none" else word if word in ("true", "false") else text)
    return text
