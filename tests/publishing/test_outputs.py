"""refprobe replaces only what it wrote and what nobody has changed since."""

import shutil
from pathlib import Path

import pytest

from refprobe_lib import RefprobeError
from refprobe_lib.publishing import results
from refprobe_lib.running import outputs
from refprobe_lib.running.outputs import Outputs

NAMES = ["results.csv", "html"]
FIRST = {"results.csv": "1", "html/index.html": "1", "html/old/page.html": "1"}
SECOND = {"results.csv": "2", "html/index.html": "2", "html/new.html": "2"}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write(folder, files, command="book"):
    Outputs(folder, command).check(NAMES)
    with Outputs(folder, command).writing(NAMES) as staged:
        fill(staged, files)


def held(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".refprobe")]
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_its_own_files_are_replaced_edits_are_moved_aside_and_additions_stay(tmp_path, capsys):
    write(tmp_path, FIRST)
    fill(tmp_path, {"results.csv": "my notes", "html/CNAME": "mine"})
    write(tmp_path, SECOND)
    assert held(tmp_path) == SECOND | {"html/CNAME": "mine", "earlier/book-1/results.csv": "my notes"}
    assert f"results.csv to {tmp_path / 'earlier/book-1'}" in capsys.readouterr().err


@pytest.mark.parametrize("theirs", [{"results.csv": "a,b"}, {"html/.buildinfo": "x"}, {"html": "a file"}])
def test_what_others_wrote_is_refused(tmp_path, theirs):
    fill(tmp_path, theirs)
    with pytest.raises(RefprobeError, match="left alone"):
        write(tmp_path, FIRST)
    assert held(tmp_path) == theirs


def test_one_command_leaves_anothers_files_alone(tmp_path):
    write(tmp_path, FIRST, "sweep")
    with pytest.raises(RefprobeError, match="not written by `refprobe run`"):
        write(tmp_path, SECOND, "run")


def test_an_earlier_releases_files_are_replaced_and_none_is_lost(tmp_path):
    earlier = {
        "results.csv": ",".join(results.COLUMNS),
        "html/_static/vega-bundle.js": "0",
        "html/a.html": "0",
    }
    fill(tmp_path, earlier)
    write(tmp_path, FIRST)
    assert held(tmp_path) == FIRST | {f"earlier/book-1/{name}": text for name, text in earlier.items()}


@pytest.mark.parametrize("failing", range(7))
def test_a_write_is_all_or_none(tmp_path, monkeypatch, failing):
    write(tmp_path, FIRST)
    moves, move = iter(range(100)), shutil.move

    def fail_once(source, target):
        if next(moves) == failing:
            raise OSError(28, "No space left on device")
        move(source, target)

    monkeypatch.setattr(outputs.shutil, "move", fail_once)
    with pytest.raises(RefprobeError, match="disk is full"):
        write(tmp_path, SECOND)
    assert held(tmp_path) == FIRST
    write(tmp_path, SECOND)
    assert held(tmp_path) == SECOND


@pytest.mark.parametrize("name", ["results.csv", "chapters/one.ipynb", "html/.buildinfo"])
def test_a_book_is_not_built_over_a_thesis(refprobe, start_book, write_notebook, tmp_path, name):
    start_book(tmp_path, ["one"])
    write_notebook(Path("notebooks/one.ipynb"), "open('ran', 'w')")
    before = write_notebook(Path("thesis", name), "mine = 1").read_text()
    assert refprobe("book", "--out", "thesis")[0] == 1
    assert held(tmp_path / "thesis") == {name: before}
    assert not Path("notebooks/ran").exists()
