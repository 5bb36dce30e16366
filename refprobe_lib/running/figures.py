"""A run's charts as SVG and PDF files, to go into a paper."""

import base64
import json
import re
import textwrap
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

lazy import vl_convert

from refprobe_lib import cache
from refprobe_lib.publishing import notebooks, results
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.running.outputs import tell

# The converter measures text in the first, and the others are just as wide. A system's own font may not be.
FONT = "Liberation Sans, Arial, Helvetica, sans-serif"


def write(folder: Path, notebook: Notebook) -> None:
    specs = [output.get("data", {}).get(results.CHART) for output in results.outputs_of(notebook)]
    for number, spec in enumerate(map(standalone, filter(None, specs)), 1):
        words = re.findall(r"[a-z0-9]+", " ".join(spec["title"]["text"]).lower())
        stem = notebooks.make_folder(folder) / "-".join([f"{number:02}", *words[:8]])[:80]
        key = cache.key(spec, cache.code_version(__name__), metadata.version("vl-convert-python"))
        try:
            svg, pdf = cache.record("probes", key, lambda spec=spec: _draw(spec))  # type: ignore[misc]
        except ValueError as error:  # the run's numbers are worth more than one figure
            tell(f"Chart {number} could not be saved as a figure: {str(error)[:300]}")
            continue
        stem.with_suffix(".svg").write_text(svg, "utf-8")
        stem.with_suffix(".pdf").write_bytes(base64.b64decode(pdf))


def standalone(stored: dict[str, Any]) -> dict[str, Any]:
    """The chart as it first shows, with no label cut short, and what its menus choose under the title."""
    spec = json.loads(json.dumps(stored).replace('"currentColor"', '"black"'))
    chosen = []
    for part in _mappings({name: value for name, value in spec.items() if name != "datasets"}):
        part.update({limit: 0 for limit in ("labelLimit", "titleLimit") if limit in part})
        if isinstance(menu := part.get("bind"), dict) and "input" in menu:
            value = part.get("value")
            if menu.get("labels") and value in menu["options"]:
                value = menu["labels"][menu["options"].index(value)]
            if isinstance(value, str | int | float):
                chosen.append(f"{menu.get('name', part.get('name', '')).strip(' :')}: {value}")
    title = spec.get("title") or {}
    title = title if isinstance(title, dict) else {"text": title}
    subtitle = [*_lines(title.get("subtitle")), *_lines("; ".join(dict.fromkeys(chosen)))]
    spec["title"] = title | {"text": _lines(title.get("text")), "subtitle": subtitle}
    for guide in ("axis", "legend", "header"):
        spec.setdefault("config", {}).setdefault(guide, {}).update(labelLimit=0, titleLimit=0)
    spec["config"]["font"] = FONT
    if spec.pop("autosize", None) and spec.get("usermeta", {}).get("fillsPage"):
        spec["width"] = 440  # the figure grows around this to hold its labels
    return spec | {"background": "white"}


def _mappings(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _mappings(item)


def _lines(text: Any) -> list[str]:
    return text if isinstance(text, list) else textwrap.wrap(text, 90) if isinstance(text, str) else []


def _draw(spec: dict[str, Any]) -> list[str]:
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    return [svg, base64.b64encode(vl_convert.svg_to_pdf(svg)).decode()]
