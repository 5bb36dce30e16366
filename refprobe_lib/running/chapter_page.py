"""An executed chapter as a page of the site: its charts, the values that it ran with, and its links."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
from myst_parser.mdit_to_docutils.base import default_slugify

from refprobe_lib.publishing import name, notebooks, plain, results
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.running import web
from refprobe_lib.running.project import CHAPTERS, Project

_LINK = re.compile(r"\[([^][]*)\]\(([\w./-]+\.(?:md|ipynb))(?:#([^)]*))?\)")


def for_the_site(project: Project, chapter: str, page: Notebook) -> Notebook:
    old = outdated(project.root, chapter)

    def linked(markdown: str) -> str:
        # A chapter links to the manual from notebooks/, so that its links work in JupyterLab.
        return mend_links(project, CHAPTERS + chapter, markdown.replace("](../book/", "](../"), old)

    for output in results.outputs_of(page):
        data = output.get("data", {})
        if results.CHART in data:
            output["data"] = {"text/html": web.chart_html(data[results.CHART])}
        elif "text/markdown" in data:
            output["data"] = {"text/markdown": linked(data["text/markdown"])}
    cells = []
    for cell in notebooks.own_cells(page):
        if cell.cell_type == "markdown":
            cell.source = linked(cell.source)
        elif notebooks.tagged(cell, "parameters"):
            cells += [_prose("ran-with", told)] if (told := _ran_with(page)) else []
            cell.metadata.tags = [*cell.metadata.tags, "hide-input"]
            cell.metadata.mystnb = {"code_prompt_show": "Show the parameters and their defaults"}
        cells.append(cell)
    if rows := len(results.rows_of(chapter, page)):
        link = f'<a href="../../_static/rows/{chapter}.csv" download>this chapter\'s rows of results.csv</a>'
        cells.append(_prose("rows", f"Download {link} ({rows:,})."))
    page.cells = cells
    return page


def _prose(identifier: str, markdown: str) -> Any:
    return nbformat.v4.new_markdown_cell(f":::{{container}} basis\n{markdown}\n:::", id=identifier)


def _ran_with(page: Notebook) -> str:
    """The run's data and models, and whatever else it changed from the defaults."""
    report = results.report_in(results.outputs_of(page))
    defaults = {key: parameter.default for key, parameter in notebooks.declared(page).items()}
    told = [
        f"{plain(key.replace('_', ' '))}: **{_in_words(value)}**"
        for key, value in (report["provenance"]["parameters"] if report else {}).items()
        if value not in (None, "", [], {})
        and (key in ("corpus", "model", "models") or value != defaults.get(key))
    ]
    return f"This page ran with {'; '.join(told)}." if told else ""


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name(key)} ({_in_words(item)})" for key, item in value.items())
    return ", ".join(map(_in_words, value)) if isinstance(value, list) else name(value)


def mend_links(project: Project, page: str, markdown: str, old: bool = False) -> str:
    """An outdated chapter cannot be edited, so a broken link from it, or into it, loses what is missing.

    Any other broken link stays, and fails the build.
    """

    def mend(link: re.Match[str]) -> str:
        words, file, anchor = link.groups()
        target = ((project.root / page).parent / file).resolve()
        if not target.is_file():
            return words if old else link[0]
        excused = old or (target.suffix == ".ipynb" and outdated(project.root, target.stem))
        return f"[{words}]({file})" if anchor and excused and anchor not in _anchors(target) else link[0]

    return _LINK.sub(mend, markdown)


@cache
def outdated(root: Path, chapter: str) -> bool:
    """Whether a chapter's page was made by other code than its notebook now has."""
    page, source = Project(root).published(chapter), root / f"notebooks/{chapter}.ipynb"
    pair = [notebooks.read_if_whole(path) for path in (page, source)]
    return all(pair) and not notebooks.same_code(*pair)


def headings(markdown: str) -> dict[str, str]:
    """Each heading, by its anchor."""
    found = re.findall(r"^#{1,3} +(.+)", re.sub(r"(?s)```.*?```", "", markdown), re.M)
    return {default_slugify(heading): heading for heading in found}


@cache
def _anchors(path: Path) -> set[str]:
    if path.suffix == ".md":
        return set(headings(path.read_text("utf-8")))
    prose = [cell.source for cell in notebooks.read(path).cells if cell.cell_type == "markdown"]
    return set(headings("\n".join(prose)))
