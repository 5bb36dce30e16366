"""An executed notebook as one web page, which holds its own scripts and styles and so can be mailed."""

import re
from html import escape
from importlib import metadata
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from refprobe_lib import cache
from refprobe_lib.publishing import notebooks, results
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.running import web

SIGNATURE = '<!doctype html><meta charset="utf-8"><meta name="generator" content="refprobe">'
FOLLOW_THE_SYSTEM = """const dark = matchMedia("(prefers-color-scheme: dark)");
(dark.onchange = () => (document.documentElement.dataset.theme = dark.matches ? "dark" : "light"))();"""


def write(path: Path, notebook: Notebook) -> None:
    parts = [_cell(cell) for cell in notebooks.own_cells(notebook)]
    if findings := "".join(map(_output, results.marked(results.outputs_of(notebook), "finding"))):
        parts.insert(1, f"<h2>In short</h2>{findings}")
    body = "\n".join(parts)
    title = next(iter(re.findall(r"<h1>([^<]*)", body)), escape(path.stem))
    styles = "".join((web.STATIC / name).read_text("utf-8") for name in ("report.css", "outputs.css"))
    scripts = [FOLLOW_THE_SYSTEM, (web.STATIC / "tables.js").read_text("utf-8")]
    if 'class="chart"' in body:
        versions = cache.key(cache.code_version("running.web"), *map(metadata.version, web.DRAWN_BY))
        scripts += [
            cache.record("models", versions, web.vega_bundle),
            (web.STATIC / "draw.js").read_text("utf-8"),
        ]
    page = [
        f'{SIGNATURE}<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<title>{title}</title><style>{styles}</style><article class="bd-article">{body}</article>',
        *(f"<script>{_inline(script)}</script>" for script in scripts),
    ]
    with cache.atomic(path) as partial:
        partial.write_text("\n".join(page), "utf-8")


def _inline(script: str) -> str:
    return re.sub(r"<(?=/script|!--)", r"\\x3c", script, flags=re.I)


def _formula(latex: str, options: dict[str, Any]) -> str:
    return web.mathml(latex, options["display_mode"]) or escape(latex)


def _link(renderer: Any, tokens: Any, index: int, options: Any, environment: Any) -> str:
    """The book's other pages do not come along, so a link to one is left as its text."""
    if not tokens[index].attrs["href"].startswith(("https:", "http:")):
        del tokens[index].attrs["href"]
    return renderer.renderToken(tokens, index, options, environment)


_MARKDOWN = MarkdownIt().enable("table").use(dollarmath_plugin, renderer=_formula)
_MARKDOWN.add_render_rule("link_open", _link)


def _cell(cell: Any) -> str:
    if cell.cell_type != "code":
        return _MARKDOWN.render(cell.source) if cell.cell_type == "markdown" else ""
    # The page is for reading, and the notebook beside it has the code.
    hidden = any(notebooks.tagged(cell, tag) for tag in ("hide-input", "remove-input", "parameters"))
    code = f"<details><summary>Code</summary><pre>{escape(cell.source)}</pre></details>" * (not hidden)
    return f'{code}<div class="cell_output">{"".join(map(_output, cell.outputs))}</div>'


def _output(output: Any) -> str:
    data = output.get("data", {})
    if results.CHART in data:
        return web.chart_html(data[results.CHART])
    if "text/html" in data:
        return f'<div class="text_html">{data["text/html"]}</div>'
    if "text/markdown" in data:
        return _MARKDOWN.render(data["text/markdown"])
    if "image/png" in data:
        return f'<img alt="" src="data:image/png;base64,{escape(data["image/png"])}">'
    return f"<pre>{escape(output.get('text') or data.get('text/plain', ''))}</pre>"
