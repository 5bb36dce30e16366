"""The Sphinx extension: charts and formulas with no network, and the pages that chapters fill in."""

import json
import shutil
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.util import logging

from refprobe_lib.publishing import results
from refprobe_lib.running import front_page, parameter_page, web
from refprobe_lib.running.project import CHAPTERS, Project

NOT_RUN = "```{warning}\nThis chapter has not been run for this edition, so it shows no results.\n```"


def _fill_in(app: Any, name: str, source: list[str]) -> None:
    if name.startswith(CHAPTERS):
        # A chapter links to the manual from notebooks/, so that its links work in JupyterLab.
        notebook = json.loads(source[0].replace("](../book/", "](../"))
        for output in results.outputs_of(notebook):
            if spec := output.get("data", {}).get(results.CHART):
                output["data"].clear()
                output["data"]["text/html"] = web.chart_html(spec)
        if not any(cell.get("execution_count") for cell in notebook["cells"]):
            notebook["cells"].insert(
                1, {"cell_type": "markdown", "id": "not-run", "metadata": {}, "source": NOT_RUN}
            )
        source[0] = json.dumps(notebook)
        return
    for marker, fill in (
        (front_page.MARKER, front_page.findings),
        (parameter_page.MARKER, parameter_page.tables),
    ):
        if marker in source[0]:
            app.env.note_reread()
            source[0] = source[0].replace(marker, fill(Project(Path(app.srcdir))))


def _write_static(app: Any) -> None:
    static = Path(app.outdir, "_static")
    static.mkdir(parents=True, exist_ok=True)
    for name in ("draw.js", "outputs.css"):
        shutil.copyfile(web.STATIC / name, static / name)
    (static / "vega-bundle.js").write_text(web.vega_bundle(), "utf-8")


def _choose_scripts(app: Any, name: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    if 'class="chart"' in context.get("body", ""):
        app.add_js_file("vega-bundle.js", loading_method="defer")
        app.add_js_file("draw.js", loading_method="defer")
    # Jupyter Book always loads sphinx-thebe, whose doubled script throws on each page.
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename}{script.attributes.get('body', '')}"
    ]


def _formula(translator: Any, node: Any) -> None:
    block = isinstance(node, nodes.math_block)
    if not (mathml := web.mathml(latex := node.astext(), block) or ""):
        logging.getLogger(__name__).warning("cannot turn this formula into MathML: %s", latex, location=node)
    if block:
        number = f'<span class="number">({node["number"]})</span>' if node.get("number") else ""
        mathml = f"{translator.starttag(node, 'div', CLASS='formula')}{mathml}{number}</div>"
    translator.body.append(mathml)
    raise nodes.SkipNode


def setup(app: Any) -> dict[str, Any]:
    app.add_html_math_renderer("mathml", (_formula, None), (_formula, None))
    app.add_css_file("outputs.css", priority=800)
    app.connect("builder-inited", _write_static)
    app.connect("source-read", _fill_in)
    app.connect("html-page-context", _choose_scripts, priority=900)
    return {"parallel_read_safe": True}
