"""Charts and formulas as HTML that draws with no network, for the book and for a run's single page."""

import html
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
lazy import altair
lazy import vl_convert

STATIC = Path(__file__).with_name("static")
DRAWN_BY = ("altair", "vl-convert-python")  # the packages that settle what the bundle holds


def chart_html(spec: Mapping[str, Any]) -> str:
    """A figure for draw.js to fill. Its title is page text, which wraps at any width and can be searched."""
    spec = dict(spec)
    title = spec.pop("title", {})
    caption = ""
    for part, tag in (("text", "strong"), ("subtitle", "span")):
        text = (title if isinstance(title, dict) else {"text": title}).get(part)
        if words := " ".join(text) if isinstance(text, list) else text:
            caption += f"<{tag}>{html.escape(' '.join(str(words).split()))}</{tag}> "
    data = json.dumps(spec, separators=(",", ":")).replace("<", "\\u003c")
    return (
        f'<figure class="chart"><figcaption>{caption}</figcaption><div class="drawing"></div>'
        f'<script type="application/json">{data}</script></figure>'
    )


def vega_bundle() -> str:
    """Vega, Vega-Lite and vega-embed as one script."""
    version = ".".join(altair.VEGALITE_VERSION.split(".")[:2])
    script = vl_convert.javascript_bundle(vl_version=version)  # type: ignore[call-arg]  # its stub is wrong
    # In its own scope, since the bundle declares a top-level `_`, as does Sphinx's doctools.js.
    return f'(()=>{{"use strict";{script}\n}})();'


def mathml(latex: str, block: bool) -> str | None:
    """None if the converter does not know the formula's commands."""
    latex = latex.replace("{aligned}", "{align*}")  # it knows only the second name
    latex = re.sub(r"\\arg(?![a-z])", r"\\operatorname{arg}\\,", latex)
    try:
        converted = convert(latex, display="block" if block else "inline")
    except Exception:  # its errors share no base class
        return None
    return None if "\\" in converted else converted  # an unknown command comes through as text
