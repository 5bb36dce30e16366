import json
import re
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest

from refprobe_lib import cache, progress
from refprobe_lib.publishing import notebooks, results
from refprobe_lib.running import report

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
        ("a.ipynb --out drafts", "drafts/a.ipynb was not written by `refprobe run`"),
        ("a.ipynb --out book", "holds the book itself"),
        ("a.ipynb --out notebooks", "holds the book itself"),
        ("b.ipynb", "no notebook b.ipynb"),
        ("cut.ipynb", "not a whole Jupyter notebook"),
        ("antecedants", "no chapter `antecedants`"),
    ],
)
def test_a_slip_is_refused_before_anything_runs(refprobe, write_notebook, arguments, message):
    source = write_notebook(Path("a.ipynb"), WINDOW, "open('ran', 'w')")
    Path("cut.ipynb").write_bytes(source.read_bytes()[:100])
    write_notebook(Path("drafts/a.ipynb"), "mine = 1")
    for folder in ("theirs", "book"):
        Path(folder).mkdir()
    Path("book/editions.yml").touch()
    Path("theirs/results.csv").write_text("my,own\n1,2\n")
    status, said = refprobe("run", *arguments.split())
    assert (status, Path("ran").exists()) == (1, False)
    assert message in said


@pytest.mark.slow
def test_a_run_is_repeatable_and_private_and_loses_no_earlier_one(
    refprobe, write_chapter, write_notebook, table, tmp_path
):
    chatter = "import sys\nprint('half' + 'way', file=sys.stderr)\nprint(corpus, open('mine.txt').read())"
    kept = """\
outcomes = pd.DataFrame(dict(document="d", pronoun=["she", "it"], chosen="Mira", correct=[True, False]))
chapter.keep(outcomes, outcomes)
rows = scores.assign(label=["A label that goes on " * 4 + "to its end", "b"], corpus=["one", "two"])
charts.dots(rows, "label", title="The point", select="corpus")"""
    Path("mine.txt").write_text("found")
    command = (
        "run",
        write_chapter(Path("first.ipynb"), chatter, kept),
        "-p",
        "corpus",
        tmp_path / "secret/texts",
    )
    command += ("-p", "models", "=1+1,b", "-p", "window", "1")
    status, said = refprobe(*command)
    stored = Path("runs/first.ipynb").read_text("utf-8")
    assert (status, said) == (0, "halfway\n")
    assert ".../texts found" in stored
    assert not [word for word in ("secret", str(tmp_path), "halfway", "duration", "iopub") if word in stored]
    assert results.report_in(results.outputs_of(json.loads(stored)))["provenance"]["parameters"] == {
        "window": 1,
        "models": ["=1+1", "b"],
        "corpus": ".../texts",
        "show_text": False,
    }
    outcomes = table("runs/first-outcomes.csv")
    assert [(row["pronoun"], row["correct"]) for row in outcomes] == [("she", "True"), ("it", "False")]
    assert "chosen" not in outcomes[0]
    drawn = " ".join(re.findall(r">([^<]+)<", Path("runs/first-figures/01-the-point.svg").read_text("utf-8")))
    assert all(words in drawn for words in ("The point", "Corpus: one", "its end"))
    assert Path("runs/first-figures/01-the-point.pdf").read_bytes().startswith(b"%PDF")

    # A notebook with no annotations and no check, as earlier releases had them.
    second = write_notebook(Path("second.ipynb"), ("window = 60", "parameters"), "assert window < 60")
    assert refprobe("run", second, "-p", "window", "-17") == (0, "")
    rows = table("runs/results.csv")
    assert [(row["chapter"], row["model"], row["low"]) for row in rows] == [
        ("first", "'=1+1", "-0.02"),
        ("first", "b", "-0.02"),
    ]
    assert refprobe(*command) == (0, "halfway\n")
    assert Path("runs/first.ipynb").read_text("utf-8") == stored
    assert not Path("runs/earlier").exists()

    status, said = refprobe("run", second, "-p", "window", "3")
    assert (status, table("runs/results.csv")) == (0, rows)
    assert "to runs/earlier/second-1" in said
    assert "window = -17" in Path("runs/earlier/second-1/second.ipynb").read_text("utf-8")


@pytest.mark.slow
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
        Path("runs/a.html"): report.SIGNATURE,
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


@pytest.mark.slow
def test_plain_papermill_gets_typed_values_and_refuses_a_misspelt_name(write_chapter, tmp_path):
    def papermill(*arguments):
        command = [sys.executable, "-m", "papermill", "a.ipynb", "out.ipynb", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    write_chapter(tmp_path / "a.ipynb", "assert given.show_text is False")
    done = papermill("-p", "models", '["a","b"]', "-p", "show_text", "false")
    assert done.returncode == 0, done.stderr
    assert [row["model"] for row in results.rows_of("a", notebooks.read(tmp_path / "out.ipynb"))] == [
        "a",
        "b",
    ]
    done = papermill("-p", "windw", "20")
    assert done.returncode != 0
    assert "Did you mean `window`?" in done.stderr


def test_clearing_the_cache_deletes_its_entries_alone(refprobe, tmp_path, monkeypatch):
    monkeypatch.setenv("REFPROBE_CACHE", str(tmp_path))
    key = cache.key("anything")
    ours = [f"disk/{key[:2]}/{key}.3.safetensors", f"refprobe-corpora/gum-{key[:16]}/coref/a.conll"]
    theirs = [
        "thesis.tex",
        "disk/notes.txt",
        "refprobe-models/my-model/config.json",
        "refprobe-corpora/a.conll",
    ]
    for path in map(Path, ours + theirs):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("x")
    Path("refprobe-states").symlink_to("disk")
    cache.record("probes", key, lambda: 1)
    assert cache.sizes()["states"] == cache.sizes()["corpora"] == 1
    assert refprobe("cache", "--clear")[0] == 0
    assert {str(path) for path in Path().rglob("*") if path.is_file()} == set(theirs)
    assert Path("refprobe-states").is_symlink()


def test_a_bar_appears_while_its_one_step_is_under_way(capsys):
    said = ""
    with progress.progress("Reading", 1, "texts") as bar:
        for _ in range(300):
            if said := capsys.readouterr().err:
                break
            time.sleep(0.1)
        bar.update()
    assert " 0%" in said


def test_a_chart_is_stored_a_row_to_a_line_and_reads_back_whole(write_notebook, tmp_path):
    notebook = notebooks.read(write_notebook(tmp_path / "a.ipynb", "chart"))
    lines = []
    for count in (1, 101):
        rows = [{"label": 'é \\1 "}', "value": number / 7, "low": None} for number in range(count)]
        spec = {"datasets": {"a": rows, "b": []}, "layer": [{"mark": {"type": "point"}}]}
        notebook.cells[1].outputs = [nbformat.v4.new_output("display_data", {results.CHART: spec})]
        notebooks.write(tmp_path / "a.ipynb", notebook)
        assert notebooks.read(tmp_path / "a.ipynb") == notebook
        lines.append(len((tmp_path / "a.ipynb").read_text("utf-8").splitlines()))
    assert lines[1] - lines[0] == 100
