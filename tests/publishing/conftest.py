import csv
import os
import re
import shutil
from pathlib import Path

import nbformat
import pytest

from refprobe_lib.cli import main
from refprobe_lib.running.project import Project

PARAMETERS = """\
# Words looked back over; a second = in a comment hides nothing.
window: int = 60
models: list[str] = ["gpt2"]
corpus: str = "builtin"
show_text: bool = False"""

OPENING = """\
import altair as alt
import pandas as pd

from refprobe_lib import Corpus, RefprobeError
from refprobe_lib.publishing import Chapter, charts, plain, say, show

chapter = Chapter("tiny")
given = chapter.check(globals())
chapter.uses(Corpus("grammar", [], synthetic=given.corpus == "builtin"), {"model": given.models[0]})"""

SCORING = """\
fixed = dict(corpus="grammar", layer=None, task="antecedent", method="probe", split="official", subset="all")
value = given.window / 100
numbers = dict(metric="accuracy", value=value, low=value - 0.03, high=value + 0.03, n=900)
scores = pd.DataFrame([fixed | numbers | {"model": model} for model in given.models])
chapter.record(scores)"""


@pytest.fixture(scope="session")
def write_notebook():
    """Writes a notebook of code cells, each given as its source or as (source, *tags)."""

    def write(path, *cells, prose="# A tiny chapter"):
        made = [nbformat.v4.new_markdown_cell(prose, id="title")]
        for number, cell in enumerate(cells):
            source, *tags = (cell,) if isinstance(cell, str) else cell
            made.append(nbformat.v4.new_code_cell(source, id=f"cell-{number}", metadata={"tags": tags}))
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(nbformat.v4.new_notebook(cells=made, metadata={"kernelspec": kernel}), path)
        return path

    return write


@pytest.fixture(scope="session")
def write_chapter(write_notebook):
    """Writes a chapter that scores each model `window / 100`, then runs the given cells."""

    def write(path, *cells, **options):
        scoring, finish = (SCORING, "nbval-ignore-output"), ("chapter.finish()", "remove-input")
        return write_notebook(path, (PARAMETERS, "parameters"), OPENING, scoring, *cells, finish, **options)

    return write


@pytest.fixture(scope="session")
def book():
    return Project(Path(__file__).parents[2])


@pytest.fixture(scope="session")
def start_book(book):
    """Lays out a book with the real theme and front page, but with chapters of the test's own."""

    def start(root, chapters, editions=""):
        shutil.copytree(book.root / "book/_static", root / "book/_static")
        for name in ("_config.yml", "book/index.md", "book/references.bib"):
            shutil.copy(book.root / name, root / name)
        (root / "book/manual").mkdir()
        linked = re.findall(r"\]\(([\w/]+)\.md", (root / "book/index.md").read_text("utf-8"))
        manual = [f"book/{page}" for page in dict.fromkeys(linked)]
        for page in manual:
            (root / f"{page}.md").write_text("# A page\n")
        (root / "book/editions.yml").write_text(editions)
        files = [*(f"book/chapters/{chapter}" for chapter in chapters), *manual]
        listed = ", ".join(f"{{file: {file}}}" for file in files)
        (root / "_toc.yml").write_text(
            f"format: jb-book\nroot: book/index\nparts: [{{chapters: [{listed}]}}]"
        )
        return Project(root)

    return start


@pytest.fixture
def refprobe(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty directory, and returns its exit status and stderr."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        return main([str(argument) for argument in arguments]), capsys.readouterr().err

    return call


@pytest.fixture(scope="session")
def table():
    def read(path):
        with Path(path).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("REFPROBE_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    if not (chromium := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("No Chromium is on PATH. Install it, or set REFPROBE_CHROMIUM to the browser's path.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
