"""The Sphinx extension: charts and formulas that draw with no network, and the front page's findings."""

import json
from pathlib import Path
from typing import Any

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.util import logging

from refprobe_lib.publishing import front_page, results
from refprobe_lib.publishing.project import CHAPTERS, Project

NOT_RUN = "```{warning}\nThis chapter has not been run for this edition, so it shows no results.\n```"


def _fill_in(app: Any, name: str, source: list[str]) -> None:
    if name.startswith(CHAPTERS):
        notebook = json.loads(source[0])
        for output in results.outputs_of(notebook):
            if spec := output.get("data", {}).get(results.CHART):
                output["data"].clear()
                output["data"]["text/html"] = front_page.chart_html(spec)
        if not any(cell.get("execution_count") for cell in notebook["cells"]):
            notebook["cells"].insert(
                1, {"cell_type": "markdown", "id": "not-run", "metadata": {}, "source": NOT_RUN}
            )
        source[0] = json.dumps(notebook)
    elif front_page.MARKER in source[0]:
        app.env.note_reread()
        source[0] = source[0].replace(front_page.MARKER, front_page.findings(Project(Path(app.srcdir))))


def _write_bundle(app: Any) -> None:
    import altair
    import vl_convert

    static = Path(app.outdir, "_static")
    static.mkdir(parents=True, exist_ok=True)
    version = ".".join(altair.VEGALITE_VERSION.split(".")[:2])
    script = vl_convert.javascript_bundle(vl_version=version)  # type: ignore[call-arg]  # its stub is wrong
    # In its own scope, since the bundle declares a top-level `_`, as does Sphinx's doctools.js.
    (static / "vega-bundle.js").write_text(f'(()=>{{"use strict";{script}\n}})();', "utf-8")


def _choose_scripts(app: Any, name: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    if 'class="chart"' in context.get("body", ""):
        app.add_js_file("vega-bundle.js", loading_method="defer")
        app.add_js_file("charts/draw.js", loading_method="defer")
    # Jupyter Book always loads sphinx-thebe, whose doubled script throws on each page.
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename}{script.attributes.get('body', '')}"
    ]


def _formula(translator: Any, node: Any) -> None:
    block = isinstance(node, nodes.math_block)
    latex = node.astext().replace("{aligned}", "{align*}")  # the converter knows only the second name
    try:
        mathml = convert(latex, display="block" if block else "inline")
    except Exception as error:  # its errors share no base class
        mathml = f"\\{type(error).__name__}"
    if "\\" in mathml:  # a command that it does not know comes through as text
        logging.getLogger(__name__).warning("cannot turn this formula into MathML: %s", latex, location=node)
    if block:
        number = f'<span class="number">({node["number"]})</span>' if node.get("number") else ""
        mathml = f"{translator.starttag(node, 'div', CLASS='formula')}{mathml}{number}</div>"
    translator.body.append(mathml)
    raise nodes.SkipNode


def setup(app: Any) -> dict[str, Any]:
    app.add_html_math_renderer("mathml", (_formula, None), (_formula, None))
    app.connect("builder-inited", _write_bundle)
    app.connect("source-read", _fill_in)
    app.connect("html-page-context", _choose_scripts, priority=900)
    return {"parallel_read_safe": True}
