import json
import subprocess
import sys
from pathlib import Path

import pytest

from refprobe_lib.publishing import notebooks, results

WINDOW = ("window = 60", "parameters")


def test_help_imports_nothing_heavy_and_nor_does_corpus():
    program = """
import sys
from refprobe_lib.cli import main, parser
parser().format_help()
main(["corpus", "builtin", "--json"])
assert not {"torch", "pandas", "numpy", "altair", "papermill", "IPython"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    counts = "documents words mentions chains antecedent_datapoints events event_pairs"
    assert list(json.loads(done.stdout)) == counts.split()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.ipynb -p windw 20", "Did you mean `window`?"),
        ("a.ipynb -p window wide", "a whole number"),
        ("a.ipynb -p window 1 -p window 2", "given twice"),
        ("a.ipynb --out .", "overwrite"),
        ("a.ipynb --out a.ipynb", "Cannot make the folder"),
        ("a.ipynb --out theirs", "left alone"),
        ("b.ipynb", "no notebook b.ipynb"),
        ("cut.ipynb", "not a whole Jupyter notebook"),
        ("antecedants", "no chapter `antecedants`"),
    ],
)
def test_a_slip_is_refused_before_anything_runs(refprobe, write_notebook, arguments, message):
    source = write_notebook(Path("a.ipynb"), WINDOW, "open('ran', 'w')")
    Path("cut.ipynb").write_bytes(source.read_bytes()[:100])
    Path("theirs").mkdir()
    Path("theirs/results.csv").write_text("my,own\n1,2\n")
    status, said = refprobe("run", *arguments.split())
    assert (status, Path("ran").exists()) == (1, False)
    assert message in said


def test_a_run_is_repeatable_private_and_keeps_other_chapters(refprobe, write_chapter, table, tmp_path):
    chatter = "import sys\nprint('half' + 'way', file=sys.stderr)\nprint(corpus, open('mine.txt').read())"
    Path("mine.txt").write_text("found")
    command = ("run", write_chapter(Path("first.ipynb"), chatter), "-p", "corpus", tmp_path / "secret/texts")
    command += ("-p", "models", "=1+1,b", "-p", "window", "-17")
    status, said = refprobe(*command)
    stored = Path("runs/first.ipynb").read_text("utf-8")
    assert (status, said) == (0, "halfway\n")
    assert ".../texts found" in stored
    assert not [word for word in ("secret", "halfway", "duration", "iopub") if word in stored]
    assert results.report_in(results.outputs_of(json.loads(stored)))["provenance"]["parameters"] == {
        "window": -17,
        "models": ["=1+1", "b"],
        "corpus": ".../texts",
        "show_text": False,
    }

    assert refprobe("run", write_chapter(Path("second.ipynb")))[0] == 0
    rows = table("runs/results.csv")
    assert [(row["chapter"], row["model"], row["value"]) for row in rows] == [
        ("first", "'=1+1", "-0.17"),
        ("first", "b", "-0.17"),
        ("second", "gpt2", "0.6"),
    ]
    assert refprobe(*command)[0] == 0
    assert Path("runs/first.ipynb").read_text("utf-8") == stored
    assert table("runs/results.csv") == rows[2:] + rows[:2]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("raise RefprobeError('Mend ' + 'this.')", "\nMend this.\n"),
        ("import os; os._exit(9)", "The kernel died"),
        ("raise SystemExit", "exit()"),
    ],
)
def test_a_failure_names_its_cell_and_leaves_earlier_results(refprobe, write_notebook, fault, message):
    write_notebook(
        Path("a.ipynb"), WINDOW, "from refprobe_lib import RefprobeError", fault, "open('ran', 'w')"
    )
    earlier = {
        Path("runs/a.ipynb"): "earlier",
        Path("runs/results.csv"): ",".join(results.COLUMNS) + "\na,b\n",
    }
    Path("runs").mkdir()
    for path, text in earlier.items():
        path.write_text(text)
    status, said = refprobe("run", "a.ipynb", "-p", "window", "2")
    assert status == 1
    assert f"a failed in code cell 3 (id cell-2):{f' {fault}' * ('Mend' not in fault)}\n" in said
    assert message in said
    assert ("Traceback" in said) == (fault == "1 / 0")
    assert {path: path.read_text() for path in earlier} == earlier
    assert not Path("ran").exists()


def test_the_kernel_is_this_python_whatever_is_installed(refprobe, write_notebook, tmp_path, monkeypatch):
    Path("kernels/python3").mkdir(parents=True)
    Path("kernels/python3/kernel.json").write_text('{"argv": ["false"], "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    write_notebook(Path("a.ipynb"), f"import sys\nassert sys.executable == {sys.executable!r}")
    assert refprobe("run", "a.ipynb") == (0, "")


def test_plain_papermill_gets_typed_values_and_refuses_a_misspelt_name(write_chapter, tmp_path):
    def papermill(*arguments):
        command = [sys.executable, "-m", "papermill", "a.ipynb", "out.ipynb", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    write_chapter(tmp_path / "a.ipynb", "assert show_text is False")
    done = papermill("-p", "models", '["a","b"]', "-p", "show_text", "false")
    assert done.returncode == 0, done.stderr
    assert [row["model"] for row in results.rows_of("a", notebooks.read(tmp_path / "out.ipynb"))] == [
        "a",
        "b",
    ]
    done = papermill("-p", "windw", "20")
    assert done.returncode != 0
    assert "Did you mean `window`?" in done.stderr


def test_clearing_the_cache_leaves_other_files(refprobe, tmp_path, monkeypatch):
    monkeypatch.setenv("REFPROBE_CACHE", str(tmp_path))
    Path("refprobe-states").mkdir()
    for name in ("refprobe-states/entry", "thesis.tex"):
        Path(name).write_text("x")
    assert refprobe("cache")[0] == 0
    assert Path("refprobe-states/entry").exists()
    assert refprobe("cache", "--clear")[0] == 0
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]
