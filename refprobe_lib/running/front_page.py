"""The front page's findings, taken from the chapters as this edition ran them."""

import re
from typing import Any

from refprobe_lib.publishing import notebooks, results
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.publishing.prose import plain
from refprobe_lib.running.project import Project
from refprobe_lib.running.web import chart_html

MARKER = "<!-- findings -->"
# A reader should have the answer in a minute. A book that lacks one of these shows all its chapters.
MAIN_CHAPTERS = ("controls", "distractors", "architectures", "event_probes", "scorecard")
ALL_SYNTHETIC = """:::{warning}
This edition ran on synthetic text, generated from a grammar. Its numbers show how the methods work and say
nothing about real language. The published edition has the results on real corpora.
:::"""


def findings(project: Project) -> str:
    """Markdown: each main chapter's title, its first finding and what that rests on, with one chart."""
    pages = {chapter: notebooks.read(project.published(chapter)) for chapter in project.chapters()}
    corpora = [corpus for page in pages.values() for corpus in _corpora(page)]
    synthetic = bool(corpora) and all(corpus["synthetic"] for corpus in corpora)
    main = [chapter for chapter in MAIN_CHAPTERS if chapter in pages]
    chosen = main if len(main) == len(MAIN_CHAPTERS) else list(pages)
    sections = [_section(chapter, pages[chapter], with_chart=chapter == chosen[0]) for chapter in chosen]
    return "\n\n".join([ALL_SYNTHETIC * synthetic, *sections]).strip() or "No chapter has been run yet."


def _corpora(page: Notebook) -> list[dict[str, Any]]:
    report = results.report_in(results.outputs_of(page))
    return report["provenance"]["corpora"] if report else []


def _section(chapter: str, page: Notebook, with_chart: bool) -> str:
    outputs = list(results.outputs_of(page))
    # A link that works from a chapter needs the chapters' folder in front of it here.
    said = [
        re.sub(r"\]\((?![a-z]+:|#|/)", "](chapters/", output["data"]["text/markdown"])
        for output in results.marked(outputs, "finding")
    ]
    drawn = [chart_html(output["data"][results.CHART]) for output in results.marked(outputs, "headline")]
    if not said and not drawn:
        return ""
    prose = "\n".join(cell.source for cell in page.cells if cell.cell_type == "markdown")
    title = next(iter(re.findall(r"^# +(.+)", prose, re.M)), plain(chapter))
    names = [plain(corpus["corpus"]) + " (synthetic)" * corpus["synthetic"] for corpus in _corpora(page)]
    basis = f"Run on {', '.join(dict.fromkeys(names))}. " * bool(names)
    source = f":::{{container}} basis\n{basis}[Read the chapter](chapters/{chapter}.ipynb).\n:::"
    return "\n\n".join([f"### {title}", *said[:1], *drawn[:with_chart], source])
