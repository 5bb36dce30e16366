"""YAML files that people write: grids, editions and the table of contents."""

from pathlib import Path
from typing import Any

import yaml

from refprobe_lib.errors import RefprobeError


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, and leaves `no`, `010`, `1.10` and dates for the parameter's type to settle."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"`{key.value}` is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _only_if_plain(kind: str) -> None:
    def construct(loader: Any, node: Any) -> Any:
        value = yaml.SafeLoader.yaml_constructors[tag](loader, node)
        return value if kind != "timestamp" and str(value).lower() == node.value.lower() else node.value

    tag = f"tag:yaml.org,2002:{kind}"
    _Loader.add_constructor(tag, construct)


for _kind in ("bool", "int", "float", "timestamp"):
    _only_if_plain(_kind)


def parse(text: str | bytes) -> Any:
    return yaml.load(text, _Loader)


def read(path: Path) -> dict[str, Any]:
    try:
        return mapping(parse(path.read_bytes()), str(path))
    except OSError as error:
        raise RefprobeError(f"Cannot read {path}: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise RefprobeError(f"{path}{line} is not valid YAML: {error.problem}.") from error
    except yaml.YAMLError as error:
        raise RefprobeError(f"{path} is not YAML text. Save it as UTF-8.") from error


def mapping(value: Any, where: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise RefprobeError(f"{where} must hold `name: value` lines.")
    return {str(name): item for name, item in (value or {}).items()}
