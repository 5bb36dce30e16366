import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import pytest

from refprobe_lib.publishing import notebooks, results
from refprobe_lib.running import fingerprint, pages, reads, runner
from refprobe_lib.running.editions import Edition
from refprobe_lib.running.job import Job

PUBLISH = ("book", "--edition", "published", "--no-render")
PARAMETERS = ("window: int = 60\ncorpus: str = 'builtin'\nshow_text: bool = False", "parameters")
SCORE = """\
from refprobe_lib.publishing import results
row = dict.fromkeys(results.COLUMNS) | {"value": window / 100}
report = {"kind": "results", "rows": [results.encode(row)]}
report["provenance"] = {"parameters": {"show_text": show_text}, "corpora": []}
display({"text/plain": "Mira" * show_text}, raw=True, metadata={results.MARK: report})"""


@pytest.fixture
def ran(monkeypatch):
    """The names of the chapters that were really executed."""
    names, execute = [], runner.execute
    monkeypatch.setattr(runner, "execute", lambda job: names.append(job.name) or execute(job))
    return names


@pytest.mark.slow
def test_the_published_run_resumes_and_a_typo_runs_nothing(
    refprobe, start_book, write_notebook, table, tmp_path, ran
):
    book = start_book(tmp_path, ["one", "two"], "published: {one: {window: 20}}")
    published = Edition(book, "published")
    write_notebook(Path("notebooks/one.ipynb"), PARAMETERS, "x = 1", SCORE, prose="# Teh title")
    write_notebook(Path("notebooks/two.ipynb"), "1 / 0")
    assert refprobe(*PUBLISH)[0] == 1
    assert [row["value"] for row in table("book/results.csv")] == ["0.2"]
    assert published.stale(["one", "two"]) == {"two": "it has no run"}

    write_notebook(Path("notebooks/two.ipynb"), "1 / 1")
    write_notebook(Path("notebooks/one.ipynb"), PARAMETERS, "x=1  # a comment", SCORE, prose="# The title")
    assert refprobe(*PUBLISH)[0] == 0
    assert ran == ["one", "two", "two"]
    cells = notebooks.read(book.published("one")).cells
    assert (cells[0].source, cells[2].source.splitlines()[-1]) == ("# The title", "window = 20")
    assert cells[-1].outputs

    write_notebook(Path("notebooks/two.ipynb"), "1 / 2")
    write_notebook(Path("notebooks/one.ipynb"), PARAMETERS, "x = 1", SCORE, prose="# A better title")
    status, said = refprobe(*PUBLISH, "--no-run")
    assert (status, len(ran)) == (0, 3)
    assert "two: shown as last published" in said
    assert notebooks.read(book.published("one")).cells[0].source == "# A better title"
    assert notebooks.read(book.published("two")).cells[1].source == "1 / 1"
    assert published.stale(["one", "two"]) == {"two": "its code has changed"}

    # Two at once, of which one is unchanged and runs only because it is named.
    write_notebook(Path("notebooks/two.ipynb"), PARAMETERS, SCORE)
    Path("book/.refprobe-written.json").unlink()  # as in a fresh clone
    before = book.published("two").read_bytes()
    with ThreadPoolExecutor() as threads:
        done = list(threads.map(lambda name: refprobe(*PUBLISH, "--chapter", name)[0], ["one", "two"]))
    assert (done, sorted(ran[3:])) == ([0, 0], ["one", "two"])
    assert [row["value"] for row in table("book/results.csv")] == ["0.2", "0.6"]
    assert [path.read_bytes() for path in Path("_build/published/earlier").rglob("two.ipynb")] == [before]


def test_a_slip_in_the_last_chapters_values_stops_the_first(
    refprobe, start_book, write_chapter, tmp_path, ran
):
    start_book(tmp_path, ["one", "two"], "published: {two: {windw: 20}}")
    for name in ("one", "two"):
        write_chapter(Path(f"notebooks/{name}.ipynb"))
    status, said = refprobe(*PUBLISH)
    assert (status, ran) == (1, [])
    assert "two: There is no parameter `windw`" in said


@pytest.mark.slow
def test_the_quick_edition_runs_where_jupyterlab_does_and_touches_its_source_only_on_request(
    refprobe, start_book, write_notebook, tmp_path, ran
):
    start_book(tmp_path, ["one"])
    source = write_notebook(Path("notebooks/one.ipynb"), PARAMETERS, "print(open('beside.txt').read())")
    Path("notebooks/beside.txt").write_text("42")
    before = source.read_bytes()
    assert refprobe("book", "--no-render")[0] == 0
    assert source.read_bytes() == before
    assert not Path("book/chapters").exists()
    assert refprobe("book", "--no-render", "--store")[0] == 0
    assert notebooks.read(source).cells[2].outputs[0].text == "42\n"
    assert {cell.execution_count for cell in notebooks.code_cells(notebooks.read(source))} == {1}
    assert ran == ["one"]


def as_run(path, output="Mira", **values):
    """The notebook as if it had been run with these values."""
    run = notebooks.read(path)
    run.cells[-1].outputs = [nbformat.v4.new_output("stream", text=output)]
    source = notebooks.injected_source(values)
    run.cells.insert(2, nbformat.v4.new_code_cell(source, metadata={"tags": [notebooks.INJECTED]}))
    run.metadata[results.MARK] = {"inputs": "of an earlier release"}
    return run


@pytest.mark.parametrize(
    ("code", "values", "note"),
    [
        ("today", {"window": 20}, None),
        ("today", {"window": 20, "show_text": True}, pages.NOT_RUN),
        ("today", {"window": 30}, pages.NOT_RUN),
        ("earlier", {"window": 30, "corpus": "ontogum"}, pages.OUTDATED),
        ("earlier", {"window": 20, "show_text": True}, pages.NOT_RUN),
        ("earlier", {"window": 20, "corpus": "/private/letters"}, pages.NOT_RUN),
    ],
)
def test_a_page_shows_a_stored_run_only_if_nothing_can_leak(
    start_book, write_notebook, tmp_path, code, values, note
):
    book = start_book(tmp_path, ["one"], "published: {one: {window: 20}}")
    write_notebook(tmp_path / "notebooks/one.ipynb", PARAMETERS, "today")
    notebooks.write(
        book.published("one"), as_run(write_notebook(book.published("one"), PARAMETERS, code), **values)
    )
    page = Edition(book, "published", tmp_path / "out").pages()["one"]
    assert ("Mira" in json.dumps(page)) == (note != pages.NOT_RUN)
    assert [said for said in (pages.NOT_RUN, pages.OUTDATED) if said in page.cells[0].source] == [
        note
    ] * bool(note)


def test_what_jupyterlab_saved_is_shown_only_if_it_is_a_whole_run_with_todays_values(
    refprobe, start_book, write_notebook, tmp_path
):
    book = start_book(tmp_path, ["one"])
    saved = notebooks.read(path := write_notebook(Path("notebooks/one.ipynb"), PARAMETERS, "today"))
    for show_text in (False, True):
        report = {"kind": "results", "provenance": {"parameters": {"show_text": show_text}}}
        shown = {"text/plain": f"Mira in {tmp_path}/a"}
        saved.cells[-1].outputs = [
            nbformat.v4.new_output("display_data", shown, metadata={results.MARK: report})
        ]
        notebooks.write(path, saved)
        page = json.dumps(Edition(book, "quick").pages()["one"])
        assert ("Mira" in page, str(tmp_path) in page) == (not show_text, False)
    saved.cells[-1].outputs = [nbformat.v4.new_output("error", ename="OSError", evalue="", traceback=[])]
    notebooks.write(path, saved)
    status, said = refprobe("book", "--no-run")
    assert (status, Path("_build/quick/html").exists()) == (1, False)
    assert "one was saved with a traceback" in said


@pytest.mark.slow
def test_a_run_holds_on_another_machine_wherever_python_keeps_its_time_zones(
    write_notebook, tmp_path, monkeypatch
):
    zones = tmp_path / "python/share/zoneinfo"
    (zones / "Etc").mkdir(parents=True)
    # The smallest whole zone file: one offset, of zero.
    (zones / "Etc/Here").write_bytes(b"TZif" + bytes(32) + b"\0\0\0\1\0\0\0\4" + bytes(6) + b"UTC\0")
    monkeypatch.setenv("PYTHONTZPATH", str(zones))
    source = write_notebook(
        tmp_path / "a/a.ipynb", "import pandas, zoneinfo", "zoneinfo.ZoneInfo('Etc/Here')"
    )
    job = Job.of(source, {}, source.parent)
    executed = runner.execute(job)
    monkeypatch.setenv("REFPROBE_CACHE", str(tmp_path / "empty"))
    assert fingerprint.why_stale(job, executed) is None


@pytest.mark.slow
def test_a_run_is_stale_once_anything_that_it_read_changes(write_notebook, tmp_path, monkeypatch):
    read = [
        "a/notebooks/helper.py",
        "a/table.csv",
        "a/texts/deep/a.conll",
        "data/gum/b.conll",
        "secret/c.csv",
    ]
    unread = ["a/book/editions.yml", "a/notebooks/other.py", "data/litbank/d.conll", "secret/e.csv"]
    for path in (tmp_path / name for name in read + unread):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("x = 1")
    monkeypatch.setenv("REFPROBE_DATA", str(tmp_path / "data"))
    reading = """\
import os, pathlib, helper, refprobe_lib.errors
open("../table.csv").read(), open(os.environ["REFPROBE_DATA"] + "/../secret/c.csv").read()
[path.read_text() for path in pathlib.Path(os.environ["REFPROBE_DATA"], "gum").glob("*.conll")]
open("made.txt", "w").close(), open("made.txt").read()"""
    write_notebook(tmp_path / "a/notebooks/a.ipynb", ("other_corpora = {}", "parameters"), reading)

    def job(clone="a"):
        return Job.of(
            tmp_path / clone / "notebooks/a.ipynb", {"other_corpora": {"texts": []}}, tmp_path / clone
        )

    def holds_after(name, text):
        path = tmp_path / name
        path.unlink() if text is None else path.write_text(text)
        reason = fingerprint.why_stale(job(), executed)
        path.write_text("x = 1")
        return reason is None

    executed = runner.execute(job())
    stored = executed.metadata[results.MARK]["read"]
    assert "package errors.py" in stored
    assert "package cli.py" not in stored
    assert not [word for word in (str(tmp_path), "secret") if word in json.dumps(executed.metadata)]
    assert holds_after("a/notebooks/helper.py", "x = 1  # only a comment")
    for change in ("x = 2", None):
        assert [name for name in read + unread[1:] if holds_after(name, change)] == unread[1:]
    assert holds_after("a/notebooks/made.txt", None)

    shutil.copytree(tmp_path / "a", tmp_path / "b")
    monkeypatch.delenv("REFPROBE_DATA")
    assert fingerprint.why_stale(job("b"), executed) is None
    stored["package errors.py"] = "as it was"
    assert "errors.py" in fingerprint.why_stale(job("b"), executed)


def test_a_run_on_an_altered_copy_of_a_named_corpus_does_not_pass_for_one_on_the_download(
    write_notebook, tmp_path, monkeypatch
):
    (file := tmp_path / "data/openboek/coref/a.conll").parent.mkdir(parents=True)
    file.write_text("all that is left")
    monkeypatch.setenv("REFPROBE_DATA", str(tmp_path / "data"))
    (log := tmp_path / "log").write_text(json.dumps(["read", str(file), reads.stamp(file)]))
    job = Job.of(write_notebook(tmp_path / "a.ipynb", "1"), {}, tmp_path)
    run = notebooks.without_outputs(job.source)
    run.metadata[results.MARK] = {
        "values": fingerprint.of_values(job),
        "read": fingerprint.of_reads(job, log),
    }
    assert fingerprint.why_stale(job, run) is None
    monkeypatch.delenv("REFPROBE_DATA")
    assert "altered openboek" in fingerprint.why_stale(job, run)


@pytest.mark.slow
def test_a_chapter_is_not_given_the_rows_of_outdated_code(refprobe, start_book, write_notebook, tmp_path):
    book = start_book(tmp_path, ["one", "two"], "published:")
    count = "import json, os\nfrom refprobe_lib.publishing import results\n"
    count += "print(len(json.load(open(os.environ[results.EDITION_VARIABLE]))), end='')"
    write_notebook(Path("notebooks/one.ipynb"), PARAMETERS, SCORE)
    write_notebook(Path("notebooks/two.ipynb"), count)
    assert refprobe(*PUBLISH)[0] == 0
    assert notebooks.read(book.published("two")).cells[-1].outputs[0].text == "1"
    write_notebook(Path("notebooks/one.ipynb"), PARAMETERS, "x = 1", SCORE)
    assert refprobe(*PUBLISH, "--chapter", "two")[0] == 0
    assert notebooks.read(book.published("two")).cells[-1].outputs[0].text == "0"
