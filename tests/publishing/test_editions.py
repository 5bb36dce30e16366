from pathlib import Path

import pytest

from refprobe_lib.publishing import notebooks
from refprobe_lib.running import fingerprint, runner

PUBLISH = ("book", "--edition", "published", "--no-render")


@pytest.fixture
def ran(monkeypatch):
    """The names of the chapters that were really executed."""
    names, execute = [], runner.execute
    monkeypatch.setattr(runner, "execute", lambda name, *rest: names.append(name) or execute(name, *rest))
    return names


def test_the_published_run_resumes_and_a_typo_runs_nothing(
    refprobe, start_book, write_chapter, write_notebook, table, tmp_path, ran
):
    book = start_book(tmp_path, ["one", "two"], "published: {one: {window: 20}}")
    write_chapter(Path("notebooks/one.ipynb"), "x = 1", prose="# Teh title")
    write_notebook(Path("notebooks/two.ipynb"), "1 / 0")
    assert refprobe(*PUBLISH)[0] == 1
    assert [row["value"] for row in table("book/results.csv")] == ["0.2"]

    write_notebook(Path("notebooks/two.ipynb"), "1 / 1")
    write_chapter(Path("notebooks/one.ipynb"), "x=1  # a comment", prose="# The title")
    assert refprobe(*PUBLISH)[0] == 0
    assert ran == ["one", "two", "two"]
    cells = notebooks.read(book.published("one")).cells
    assert (cells[0].source, cells[2].source.splitlines()[-1]) == ("# The title", "window = 20")
    assert cells[-1].outputs

    write_notebook(Path("notebooks/two.ipynb"), "1 / 2")
    write_chapter(Path("notebooks/one.ipynb"), "x = 1", prose="# A better title")
    status, said = refprobe(*PUBLISH, "--no-run")
    assert (status, len(ran)) == (0, 3)
    assert "two: shown as last published" in said
    assert notebooks.read(book.published("one")).cells[0].source == "# A better title"
    assert notebooks.read(book.published("two")).cells[1].source == "1 / 1"

    Path("book/editions.yml").write_text("published: {one: {window: 30}}")
    assert refprobe(*PUBLISH, "--chapter", "one")[0] == 0
    assert ran[3:] == ["one"]
    assert [row["value"] for row in table("book/results.csv")] == ["0.3"]


def test_a_slip_in_the_last_chapters_values_stops_the_first(
    refprobe, start_book, write_chapter, tmp_path, ran
):
    start_book(tmp_path, ["one", "two"], "published: {two: {windw: 20}}")
    for name in ("one", "two"):
        write_chapter(Path(f"notebooks/{name}.ipynb"))
    status, said = refprobe(*PUBLISH)
    assert (status, ran) == (1, [])
    assert "two, in the published edition" in said


def test_the_quick_edition_touches_its_source_only_on_request(
    refprobe, start_book, write_notebook, tmp_path, ran
):
    start_book(tmp_path, ["one"])
    source = write_notebook(Path("notebooks/one.ipynb"), "print(6 * 7)")
    before = source.read_bytes()
    assert refprobe("book", "--no-render")[0] == 0
    assert source.read_bytes() == before
    assert not Path("book/chapters").exists()
    assert refprobe("book", "--no-render", "--store")[0] == 0
    assert notebooks.read(source).cells[1].outputs[0].text == "42\n"
    assert ran == ["one"]


def test_a_run_is_stale_once_anything_that_it_used_changes(write_chapter, tmp_path, monkeypatch):
    package = tmp_path / "package"
    files = {name: package / name for name in ("publishing/charts.py", "probes/training.py", "words.txt")}
    files |= {"helper": tmp_path / "helper.py", "input": tmp_path / "texts/deep/a.conll"}
    for path in files.values():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("x = 1")
    monkeypatch.setattr(fingerprint, "PACKAGE", package)
    monkeypatch.setattr(fingerprint.cache, "__file__", str(package / "cache.py"))
    source, values = notebooks.read(write_chapter(tmp_path / "a.ipynb", "import helper")), {"corpus": "texts"}
    executed = runner.execute("a", source, values, tmp_path)

    def holds_after(name, text):
        files[name].write_text(text)
        holds = fingerprint.Fingerprints(tmp_path).still_holds(executed, source, values)
        files[name].write_text("x = 1")
        return holds

    assert holds_after("input", "x = 1")
    assert holds_after("publishing/charts.py", "x = 1  # only a comment")
    assert [name for name in files if holds_after(name, "x = 2")] == ["probes/training.py"]  # never imported
