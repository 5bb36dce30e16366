"""The front page's answer, passage and findings, taken from the chapters as this edition ran them."""

import re
from functools import cache
from typing import Any

from refprobe_lib.publishing import name, notebooks, plain, results
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.running.chapter_page import headings, outdated
from refprobe_lib.running.project import Project
from refprobe_lib.running.web import chart_html

# The book's argument: it can be read out, it is used, and it shows in behaviour. Events come last.
MAIN = ("controls", "attention", "causes", "challenges", "event_coreference")
# The short answer says what a model knows, and leaves how it works to the findings.
ANSWER = tuple(chapter for chapter in MAIN if chapter != "causes")
PASSAGE = ("attention", "antecedents")
LEAD = re.compile(r"\s*\*\*(.+?)\*\*")
ALL_SYNTHETIC = """:::{warning}
This edition ran on synthetic text, generated from a grammar. Its numbers show how the methods work and say
nothing about real language. The published edition has the results on real corpora.
:::"""


def answer(project: Project) -> str:
    """Markdown: the bold lead of each answering chapter's first finding, with a link to its evidence."""
    pages = _told(project)
    corpora = [corpus for page in pages.values() for corpus in _corpora(page)]
    synthetic = bool(corpora) and all(corpus["synthetic"] for corpus in corpora)
    sentences = [
        f"- {lead.rstrip('.,:')}. [The evidence]({_link(chapter, pages[chapter])})"
        for chapter in ANSWER
        if chapter in pages
        for lead in _leads(pages[chapter])[:1]
    ]
    listed = "\n".join([":::{admonition} The answer in short\n:class: answer", *sentences, ":::"])
    return f"{ALL_SYNTHETIC * synthetic}\n\n{listed * bool(sentences)}"


def passage(project: Project) -> str:
    """The first passage that a reader can pick pronouns in."""
    pages = _pages(project)
    for chapter in [chapter for chapter in PASSAGE if chapter in pages]:
        for output in results.outputs_of(pages[chapter]):
            spec = output.get("data", {}).get(results.CHART, {})
            if any(parameter["name"] == "picked" for parameter in spec.get("params", [])):
                return chart_html(spec)
    return ""


def findings(project: Project) -> str:
    """Markdown: each chapter's first finding and what it rests on. The main ones come first, with charts."""
    pages = _told(project)
    main = [chapter for chapter in MAIN if chapter in pages] or list(pages)[:1]
    others = [chapter for chapter in pages if chapter not in main]
    waiting = [
        f"- [{_title(chapter, page)}](chapters/{chapter}.ipynb)"
        for chapter, page in _pages(project).items()
        if _findings(page) and chapter not in pages
    ]
    sections = [
        _section(chapter, pages[chapter], with_chart=chapter in main, old=outdated(project.root, chapter))
        for chapter in main + others
    ]
    if waiting:
        sections += [
            "### From an earlier run",
            "These chapters have not been run again since their methods and floors changed.",
            "\n".join(waiting),
        ]
    return "\n\n".join(sections) or "No chapter has been run yet."


def _told(project: Project) -> dict[str, Notebook]:
    """The chapters whose findings are shown. Outdated ones give way to any that today's code has made."""
    pages = {chapter: page for chapter, page in _pages(project).items() if _findings(page)}
    return {chapter: page for chapter, page in pages.items() if not outdated(project.root, chapter)} or pages


@cache
def _pages(project: Project) -> dict[str, Notebook]:
    read = {chapter: notebooks.read_if_whole(project.published(chapter)) for chapter in project.chapters()}
    return {chapter: page for chapter, page in read.items() if page}


def _corpora(page: Notebook) -> list[dict[str, Any]]:
    report = results.report_in(results.outputs_of(page))
    return report["provenance"]["corpora"] if report else []


def _findings(page: Notebook) -> list[str]:
    said = (output["data"]["text/markdown"] for output in results.marked(results.outputs_of(page), "finding"))
    # A link that works from a chapter needs another start here.
    linked = (re.sub(r"\]\((?![a-z]+:|#|/)", "](chapters/", text) for text in said)
    return [text.replace("chapters/../book/", "") for text in linked]


def _leads(page: Notebook) -> list[str]:
    """The bold sentence of each finding. Another model or corpus may have reversed the first."""
    return list(dict.fromkeys(lead[1] for lead in map(LEAD.match, _findings(page)) if lead))


def _title(chapter: str, page: Notebook) -> str:
    prose = "\n".join(cell.source for cell in page.cells if cell.cell_type == "markdown")
    return next(iter(headings(prose).values()), plain(chapter))


def _link(chapter: str, page: Notebook) -> str:
    """To the section that holds the chapter's headline chart."""
    anchors: list[str] = []
    for cell in page.cells:
        anchors += headings(cell.source) if cell.cell_type == "markdown" else []
        if anchors[1:] and any(results.marked(cell.get("outputs", []), "headline")):
            return f"chapters/{chapter}.ipynb#{anchors[-1]}"
    return f"chapters/{chapter}.ipynb"


def _section(chapter: str, page: Notebook, with_chart: bool, old: bool) -> str:
    marked = list(results.marked(results.outputs_of(page), "headline"))
    drawn = [chart_html(output["data"][results.CHART]) for output in marked[:with_chart]]
    names = [
        name(corpus["corpus"]).removesuffix(" (synthetic)") + " (synthetic)" * corpus["synthetic"]
        for corpus in _corpora(page)
    ]
    basis = f"Run on {', '.join(dict.fromkeys(names))}{', by earlier code' * old}. " * bool(names)
    chart = f"[See its chart]({_link(chapter, page)}). " * bool(marked and not drawn)
    source = f":::{{container}} basis\n{basis}{chart}[Read the chapter](chapters/{chapter}.ipynb).\n:::"
    first = _findings(page)[0]
    further = "\n".join(f"- {lead}" for lead in _leads(page) if lead not in first)
    also = ["It also found:", further] * bool(further)
    return "\n\n".join([f"### {_title(chapter, page)}", first, *also, *drawn, source])
