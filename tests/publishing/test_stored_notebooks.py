"""What is committed: the chapters in notebooks/, and the published edition made from them.

The published edition may lag behind the chapters' code, as long as its pages say so.
"""

import json
import re
from pathlib import Path

import pytest

from refprobe_lib.publishing import notebooks, results, settings
from refprobe_lib.running import pages
from refprobe_lib.running.editions import Edition
from refprobe_lib.running.project import Project

BOOK = Project(Path(__file__).parents[2])
STORED = [*sorted(BOOK.root.glob("notebooks/*.ipynb")), *sorted(BOOK.root.glob("book/chapters/*.ipynb"))]
TRACES = {
    "a local path": r"(?<![\w.:/<-])/(home|Users|root|tmp|work|var|opt|mnt|usr)/|site-packages",
    "a timing": r"Wall time|\d ?(it|words)/s|\d\d:\d\d:\d\d|\"duration\"",
    "a random id": r" at 0x[0-9a-f]{6}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|widget-view",
    "an error": r'"output_type": "error"|"name": "stderr"',
}


def traces(notebook):
    text = json.dumps([notebook.metadata, [(cell.metadata, cell.get("outputs")) for cell in notebook.cells]])
    return {kind: found[0] for kind, pattern in TRACES.items() if (found := re.search(pattern, text))}


def test_each_kind_of_trace_is_noticed(write_notebook, tmp_path):
    notebook = notebooks.read(write_notebook(tmp_path / "a.ipynb", "1"))
    assert traces(notebook) == {}
    notebook.cells[1].outputs = [{"name": "stderr", "text": "/home/me/x 12.5it/s <Probe at 0x7f12ab34>"}]
    assert traces(notebook).keys() == TRACES.keys()


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_notebook_is_a_whole_clean_run(path):
    notebook = notebooks.read(path)
    assert traces(notebook) == {}
    read = notebook.metadata.get(results.MARK, {}).get("read", {})
    assert "private files" not in read, "every other clone would find it stale"
    assert all(cell.execution_count for cell in notebooks.code_cells(notebook)), "nbval skips unrun cells"
    charts = [output.get("data", {}).get(results.CHART, {}) for output in results.outputs_of(notebook)]
    assert "container" not in [chart.get("width") for chart in charts], "JupyterLab cannot draw this width"
    report = results.report_in(notebooks.code_cells(notebook)[-1].outputs)
    assert report, "the last cell must call chapter.finish()"
    assert report["chapter"] == path.stem
    provenance = report["provenance"]
    assert provenance["parameters"].keys() == notebooks.declared(notebook).keys()
    licensed = not all(corpus["synthetic"] for corpus in provenance["corpora"])
    assert not (licensed and provenance["parameters"].get("show_text"))


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    return Edition(BOOK, "published", tmp_path_factory.mktemp("unused")).pages()


@pytest.mark.parametrize("chapter", BOOK.chapters())
def test_a_published_page_is_todays_or_says_that_it_is_not(shown, chapter):
    source, published = notebooks.read(BOOK.source(chapter)), notebooks.read_if_whole(BOOK.published(chapter))
    page, cure = shown[chapter], f"run: refprobe book --edition published --chapter {chapter}"

    def cells(notebook):
        return [(c.cell_type, c.source, c.metadata.get("tags", [])) for c in notebooks.own_cells(notebook)]

    if published is None:
        assert pages.NOT_RUN in page.cells[0].source
    elif notebooks.same_code(source, published):
        assert any(results.outputs_of(page)), f"its values have changed; {cure}"
        assert cells(published) == cells(source), "run: refprobe book --edition published --no-run"
    else:
        assert pages.OUTDATED in page.cells[0].source, f"it ran on what the edition no longer names; {cure}"
        assert results.rows_of(chapter, page) == results.rows_of(chapter, published)


def test_every_stored_chapter_is_in_the_book():
    published = settings.read(BOOK.root / "book/editions.yml")["published"] or {}
    assert {path.stem for path in STORED} | set(published) == set(BOOK.chapters())


def test_results_csv_holds_the_published_chapters_rows(tmp_path):
    chapters = {path.stem: notebooks.read(path) for path in sorted(BOOK.root.glob("book/chapters/*.ipynb"))}
    results.write(tmp_path / "results.csv", results.rows_of_all(chapters))
    stored = sorted(results.read(BOOK.root / "book/results.csv"), key=lambda row: row["chapter"])
    assert stored == sorted(results.read(tmp_path / "results.csv"), key=lambda row: row["chapter"])
