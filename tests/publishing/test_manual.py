"""Every block of code in the README and the manual is run, page by page, from top to bottom.

To take seconds and need no corpus, they meet stand-ins: tiny models, small counts, and chapters that are cut
down to their parameters. nbval runs the whole chapters.
"""

import itertools
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import pytest

from refprobe_lib.cli import parser
from refprobe_lib.publishing import notebooks, results

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("book/manual/*.md")]}
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.M | re.S)
# What each page must leave behind.
EXPECTED = {
    "README": ["runs/antecedents.html", "runs/your_own.html"],
    "api": ["probe.safetensors"],
    "architectures": ["runs/architectures.ipynb"],
    "batches": ["out.ipynb", *(f"runs/{name}/results.csv" for name in ("windows", "dask", "slurm"))],
    "corpora": ["runs/antecedents.ipynb"],
    "events": ["runs/event_coreference.ipynb", "runs/event_probes.ipynb"],
    "extending": ["cache/refprobe-states"],
    "models": ["cache/refprobe-states"],
    "parameters": [],
    "probabilities": ["cache/refprobe-probes"],
    "running": ["runs/gum/results.csv", "table.tex"],
    "your_own": ["runs/your_own.html", "my-corpus/pronouns.csv"],
}
SMALLER = {
    "ontogum": "builtin",
    ".venv/bin/": "",
    "distilbert/distilgpt2": "my-model",
    "sentence-transformers/all-MiniLM-L6-v2": "my-model",
    'flew off.")': 'flew off.", "my-model")',  # a folder's model must be named again
    "layers=[0, 6]": "layers=[0, 3]",
    "examples=3200": "examples=64",
    "tokens=250_000": "tokens=10_000",
    "[20, 60, 200]": "[20]",
    "jobs=6": "jobs=1",
}
TOOLS = {
    "make": f'exec {shutil.which("make")} --dry-run -C {shlex.quote(str(ROOT))} "$@"',  # `make test` is this
    "sbatch": 'job=$(cat "$1")\nbash -c "$job" >job.log 2>&1 &\necho "Submitted batch job $!"',
    "scancel": "true",
}
ONE_SCORE = """\
import os

from refprobe_lib.publishing import results

with open(os.environ.get(results.OUTCOMES_VARIABLE, os.devnull), "w") as outcomes:
    outcomes.write("document,pronoun,correct\\na,she,True")
row = dict.fromkeys(results.COLUMNS) | {"value": 1}
report = {"kind": "results", "rows": [results.encode(row)]}
display({"text/plain": "done"}, raw=True, metadata={results.MARK: report})"""


def script(page, changes):
    """One bash script. A block headed by a name is saved as that file. Python blocks in a row run as one."""
    text = PAGES[page]
    for old, new in changes.items():
        text = text.replace(old, new)
    blocks = BLOCK.findall(text)
    parts = [f"cat > {name} <<'END'\n{code}END" for _, name, code in blocks if name]
    commands = [(language, code) for language, name, code in blocks if not name and language != "text"]
    for language, group in itertools.groupby(commands, key=lambda block: block[0]):
        code = "".join(code for _, code in group)
        parts.append({"bash": code, "python": f"python - <<'END'\n{code}END"}[language])
    return "\n".join(parts)


def run(script, folder, **variables):
    path = os.pathsep.join([str(folder / "tools"), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "REFPROBE_CACHE": str(folder / "cache"), **variables}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            ["bash", "-exc", script],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        assert process.wait(timeout=420) == 0, (folder / "log").read_text()[-4000:]
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # with what it left in the background


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


@pytest.fixture
def users_folder(book, tiny_bert, write_notebook, tmp_path):
    book.copy_to(tmp_path)
    for chapter in set(book.chapters()) - {"corpora"}:
        [cell] = [c for c in notebooks.read(book.source(chapter)).cells if notebooks.tagged(c, "parameters")]
        write_notebook(tmp_path / f"notebooks/{chapter}.ipynb", (cell.source, "parameters"), ONE_SCORE)
    (tmp_path / "my-model").symlink_to(tiny_bert)
    text = (ROOT / "tests/inputs/harbour.conll").read_text()
    files = {f"tools/{name}": f"#!/bin/bash\n{body}\n" for name, body in TOOLS.items()}
    files["my-corpus/a.conll"] = text.replace("\tshe\t", "\tsie\t")
    for part in ("train", "development", "test"):
        files[f"conll-formatted-ontonotes-5.0/data/{part}/a.gold_conll"] = text.replace(
            "(harbour)", f"(nw/{part})"
        )
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
        (tmp_path / name).chmod(0o755)
    return tmp_path


def test_every_page_with_code_is_run():
    assert {page for page in PAGES if script(page, {})} == {*EXPECTED, "installing"}


@pytest.mark.slow
@pytest.mark.parametrize("page", EXPECTED)
def test_a_page_runs(page, users_folder):
    smaller = {} if page == "probabilities" else SMALLER  # the stand-in has no output layer
    run(
        script(page, smaller | {"8786": free_port(), "8787": free_port()}),
        users_folder,
        DASK_JOBQUEUE__SLURM__SCHEDULER_OPTIONS="{'host': '127.0.0.1', 'dashboard_address': '127.0.0.1:0'}",
    )
    assert page != "parameters" or "seeds: int = 2" in (users_folder / "log").read_text()
    for made in (users_folder / name for name in EXPECTED[page]):
        assert made.exists(), made.name
        assert made.name != "results.csv" or len(made.read_text().splitlines()) > 1


@pytest.mark.slow
def test_installed_from_git_and_from_a_wheel_it_works_outside_the_clone(tmp_path):
    ignored = shutil.ignore_patterns(".*", "_build", "runs", "__pycache__", "tests")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    commit = "git init -q && git add . && git -c user.name=t -c user.email=t@example.org commit -qm all"
    subprocess.run(commit, shell=True, cwd=source, check=True)
    (folder := tmp_path / "elsewhere").mkdir()
    # The new environment borrows this one's other packages, since torch alone takes minutes to install.
    borrow = (
        f'echo {shlex.quote(sysconfig.get_path("purelib"))} > "$(echo env/lib/*/site-packages)/others.pth"'
    )
    changes = {
        "source env/bin/activate\n": f"source env/bin/activate\n{borrow}\n",
        "/path/to/refprobe": str(source),
        "pip install git": "pip install --no-deps --no-build-isolation git",
        "pip wheel": "refprobe run corpora --out from-git\npip wheel --no-build-isolation",
        "pip install --upgrade": f"rm -rf {source}\npip install --no-deps --force-reinstall",
    }
    where = "python -c 'import refprobe_lib; print(refprobe_lib.__file__)' > ../where"
    run(f"{script('installing', changes)}{where}", folder)
    assert (folder / "where").read_text().startswith(str(folder / "env"))
    assert results.read(folder / "from-git/results.csv") == results.read(folder / "runs/results.csv") != []
    assert results.read(folder / "my-book/runs/results.csv") != results.read(folder / "runs/results.csv")
    assert (folder / "_build/quick/html/book/chapters/your_own.html").is_file()
    assert not list(folder.glob("env/**/refprobe_book/_build"))


@pytest.mark.parametrize(
    "command",
    sorted({c for text in PAGES.values() for c in re.findall(r"`((?:refprobe|make) [^`]+)`", text)}),
)
def test_a_command_in_the_prose_is_one_that_exists(command, capsys):
    program, *arguments = shlex.split(command)
    if program == "make":
        assert re.search(rf"^{arguments[0]}:", (ROOT / "Makefile").read_text(), re.M)
        return
    try:
        parser().parse_args(arguments)
    except SystemExit as stop:  # help, or a command that is named without its operand
        assert stop.code == 0 or (len(arguments) == 1 and "are required" in capsys.readouterr().err)
