"""The manual's tables of parameters, taken from the chapters so that they cannot go stale."""

import re

from refprobe_lib.publishing import notebooks
from refprobe_lib.publishing.prose import plain
from refprobe_lib.running.project import Project

VALUE = re.compile(r"""(`[^`]+`|"[^"]*"|\[".*?"\]|\{".*?\})""")


def tables(project: Project) -> str:
    """Markdown: for each chapter, its parameters' defaults and the comments above them."""
    sections = []
    for chapter in project.chapters():
        notebook = notebooks.read(project.source(chapter))
        source = next((cell.source for cell in notebook.cells if notebooks.tagged(cell, "parameters")), "")
        comments = {name: text for text, name in re.findall(r"^((?:#.*\n)+)(\w+)", source, re.M)}
        rows, meaning = [], ""
        for name, parameter in notebooks.declared(notebook).items():
            meaning = re.sub(r"^#", "", comments.get(name, meaning), flags=re.M)  # one comment may serve two
            rows.append(f"| `{name}` | {_prose(meaning)} | {_code(repr(parameter.default))} |")
        head = [f"### [{plain(chapter)}](../chapters/{chapter}.ipynb)\n", "| Name | Meaning | Default |"]
        sections.append("\n".join([*head, "| --- | --- | --- |", *rows]))
    return "\n\n".join(sections)


def _prose(comment: str) -> str:
    """Values are set as code, since prose gets curly quotes, which cannot be pasted into a notebook."""
    parts = VALUE.split(" ".join(comment.split()))
    return "".join(
        _code(part.strip("`")) if i % 2 else " ".join(map(plain, part.split(" ")))
        for i, part in enumerate(parts)
    )


def _code(text: str) -> str:
    fence = "`" * (text.count("`") + 1)
    return f"{fence} {text} {fence}".replace("|", r"\|")
