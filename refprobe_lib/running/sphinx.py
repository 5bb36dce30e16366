"""The Sphinx extension: charts and formulas with no network, and the pages that chapters fill in."""

import json
import os
import shutil
import zipfile
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from sphinx.util import logging

from refprobe_lib.publishing import paths, results
from refprobe_lib.running import chapter_page, front_page, parameter_page, web
from refprobe_lib.running.project import CHAPTERS, Project

PACKAGE = Path(__file__).parents[1]
SOURCE = (
    *("pyproject.toml", "constraints.txt", "environment.yml", "Makefile", "LICENSE", "CITATION.cff"),
    *("README.md", "CHANGELOG.md", "conftest.py", "tests/**/*", "benchmarks/**/*.py"),
)
# These come from the build's own copy, which holds no run that the site withholds.
BOOK = ("_config.yml", "_toc.yml", "notebooks/*.ipynb", "book/**/*")


def _fill_in(app: Any, name: str, source: list[str]) -> None:
    project = Project(Path(app.srcdir))
    if name.startswith(CHAPTERS):
        page = chapter_page.for_the_site(project, Path(name).name, nbformat.reads(source[0], 4))
        source[0] = json.dumps(page)
        return
    fillers = {
        "answer": front_page.answer,
        "passage": front_page.passage,
        "findings": front_page.findings,
        "parameters": parameter_page.tables,
        "source": lambda _: _where_to_get(app.config.refprobe_repository),
    }
    for marker, fill in fillers.items():
        if f"<!-- {marker} -->" in source[0]:
            app.env.note_reread()
            source[0] = source[0].replace(f"<!-- {marker} -->", fill(project))
    source[0] = chapter_page.mend_links(project, name, source[0])


def _where_to_get(repository: str) -> str:
    download = 'Download <a href="../_static/refprobe-source.zip" download>the source of refprobe</a>'
    return f"{download}, or clone <{repository}>." if repository else f"{download}."


def _write_static(app: Any) -> None:
    static = Path(app.outdir, "_static")
    (static / "rows").mkdir(parents=True, exist_ok=True)
    for name in ("draw.js", "tables.js", "search.js", "outputs.css"):
        shutil.copyfile(web.STATIC / name, static / name)
    (static / "vega-bundle.js").write_text(web.vega_bundle(), "utf-8")
    for path in Path(app.srcdir, CHAPTERS).glob("*.ipynb"):
        rows = results.rows_of(path.stem, json.loads(path.read_text("utf-8")))
        results.write(static / f"rows/{path.stem}.csv", rows)
    _pack_source(Path(app.srcdir), static / "refprobe-source.zip")


def _pack_source(book: Path, target: Path) -> None:
    places = [(paths.own_book(), SOURCE), (book, BOOK), (PACKAGE.parent, (f"{PACKAGE.name}/**/*",))]
    files = {
        path.relative_to(root): path for root, kinds in places for kind in kinds for path in root.glob(kind)
    }
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, path in sorted(files.items()):
            if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parts):
                archive.write(path, "refprobe" / name)


def _write_sections(app: Any, failure: Exception | None) -> None:
    """Each section's own prose, for search.js."""
    if failure or app.builder.format != "html":
        return
    pages: dict[str, list[dict[str, str]]] = {}
    for name in sorted(app.env.found_docs):
        for section in app.env.get_doctree(name).findall(nodes.section):
            own = [part for part in section.children if not isinstance(part, nodes.section)]
            prose = [
                node
                for part in own
                for node in part.findall(nodes.Element)
                if node.tagname in ("title", "paragraph")
            ]
            text = " ".join(" ".join(node.astext() for node in prose).split())
            found = {"anchor": section["ids"][0], "title": section[0].astext(), "text": text}
            pages.setdefault(f"{name}.html", []).append(found)
    Path(app.outdir, "_static/sections.js").write_text(f"const SECTIONS = {json.dumps(pages)};", "utf-8")


def _choose_scripts(app: Any, name: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    if 'class="chart"' in context.get("body", ""):
        app.add_js_file("vega-bundle.js", loading_method="defer")
        app.add_js_file("draw.js", loading_method="defer")
    if name == "search":
        app.add_js_file("sections.js", loading_method="defer")
        app.add_js_file("search.js", loading_method="defer")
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
    app.add_js_file("tables.js", loading_method="defer")
    hosted = [os.environ.get(name) for name in ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY")]
    app.add_config_value("refprobe_repository", "{}/{}".format(*hosted) if all(hosted) else "", "env")
    app.connect("builder-inited", _write_static)
    app.connect("source-read", _fill_in)
    app.connect("html-page-context", _choose_scripts, priority=900)
    app.connect("build-finished", _write_sections)
    return {"parallel_read_safe": True}
