"""Every block of code in the README and the manual is run, page by page, from top to bottom.

To take seconds and need no corpus, they meet stand-ins: tiny models, a sample of the built-in corpus, and
chapters that check their parameters and give one score. nbval runs the whole chapters. Only the pages on
sweeps and installing start Python again, since that is what they are about.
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

import nbformat
import pytest

import refprobe_lib as rp
from refprobe_lib import publishing
from refprobe_lib.cli import main, parser
from refprobe_lib.corpora import formats
from refprobe_lib.publishing import notebooks, results
from refprobe_lib.running import runner

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("book/manual/*.md")]}
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.M | re.S)
# What each page must leave behind, if it does more than print.
EXPECTED = {
    "README": ["runs/antecedents.html", "runs/your_own.html"],
    "api": [],
    "challenges": ["runs/challenges.ipynb", "runs/leaderboard.ipynb"],
    "corpora": ["runs/antecedents.ipynb"],
    "events": ["runs/event_coreference.ipynb", "runs/event_probes.ipynb"],
    "extending": [],
    "models": ["runs/architectures.ipynb"],
    "probes": ["probe.safetensors"],
    "running": ["runs/gum/results.csv"],
    "your_own": ["runs/your_own.html", "runs/challenges.html", "table.tex", "my-corpus/pronouns.csv"],
}
SMALLER = {
    "ontogum": "builtin",
    ".venv/bin/": "",
    'rp.load_corpus("builtin")': 'rp.sample(rp.load_corpus("builtin"), train=10, dev=3, test=10)',
    "distilbert/distilgpt2": "my-model",
    "sentence-transformers/all-MiniLM-L6-v2": "my-encoder",
    'flew off.")': 'flew off.", "my-model")',  # a folder's model must be named again
    "examples=800": "examples=64",
    "tokens=250_000": "tokens=10_000",
}
REPORT = {"kind": "results", "rows": [results.encode(dict.fromkeys(results.COLUMNS) | {"value": 1})]}
SLURM = {
    "sbatch": 'job=$(cat "$1")\nbash -c "$job" >job.log 2>&1 &\necho "Submitted batch job $!"',
    "scancel": "true",
}


def steps(page, changes):
    """The page's files, which are its blocks headed by a name, and its programs, each with its language."""
    text = PAGES[page]
    for old, new in changes.items():
        text = text.replace(old, new)
    blocks = BLOCK.findall(text)
    files = {name: code for _, name, code in blocks if name}
    return files, [(language, code) for language, name, code in blocks if not name and language != "text"]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, "utf-8")
        (folder / name).chmod(0o755)


def script(programs):
    """One bash script, in which Python blocks in a row run as one."""
    parts = []
    for language, group in itertools.groupby(programs, key=lambda program: program[0]):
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


def one_score(job):
    """In place of a kernel. By now the values have been checked against the real chapter's parameters."""
    Path(job.environment[results.OUTCOMES_VARIABLE]).write_text("document,pronoun,correct\na,she,True")
    output = nbformat.v4.new_output("display_data", {"text/plain": "done"}, metadata={results.MARK: REPORT})
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[output])])


def run_command(program, *arguments):
    if program == "refprobe":
        assert main(arguments) == 0, arguments
    elif program == "cp":
        shutil.copy(*arguments)
    else:  # `make test` is these two
        dry = {"make": ["make", "--dry-run"], "pytest": [sys.executable, "-m", "pytest", "--collect-only"]}
        subprocess.run([*dry[program], *arguments], cwd=ROOT, check=True)


@pytest.fixture(scope="module")
def tiny_causal(tiny_model):
    """It has the layers and heads that the manual names."""
    sizes = {"hidden_size": 24, "num_hidden_layers": 6, "num_attention_heads": 12}
    return tiny_model("gpt2", max_position_embeddings=256, bos_token_id=101, eos_token_id=102, **sizes)


@pytest.fixture
def users_folder(tiny_causal, tiny_bert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runner, "execute", one_score)
    monkeypatch.setattr(formats, "FORMATS", list(formats.FORMATS))  # a page adds one
    (tmp_path / "my-model").symlink_to(tiny_causal)
    (tmp_path / "my-encoder").symlink_to(tiny_bert)
    text = (ROOT / "tests/inputs/harbour.conll").read_text()
    write(tmp_path, {"my-corpus/a.conll": text.replace("\tshe\t", "\tsie\t")})
    for part in ("train", "development", "test"):
        name = f"conll-formatted-ontonotes-5.0/data/{part}/a.gold_conll"
        write(tmp_path, {name: text.replace("(harbour)", f"(nw/{part})")})
    return tmp_path


def test_every_page_with_code_is_run():
    assert {page for page in PAGES if steps(page, {})[1]} == {*EXPECTED, "parameters", "installing"}


@pytest.mark.slow
@pytest.mark.parametrize("page", EXPECTED)
def test_a_page_runs(page, users_folder):
    files, programs = steps(page, SMALLER)
    write(users_folder, files)
    variables = {"__name__": "__main__"}
    for language, code in programs:
        if language == "python":
            exec(code, variables)
        else:
            for line in code.replace("\\\n", "").splitlines():
                run_command(*shlex.split(line, comments=True))
    assert [name for name in EXPECTED[page] if not (users_folder / name).exists()] == []


@pytest.mark.slow
def test_the_page_on_sweeps_runs(book, write_notebook, tmp_path):
    book.copy_to(tmp_path)
    [cell] = [
        c for c in notebooks.read(book.source("antecedents")).cells if notebooks.tagged(c, "parameters")
    ]
    score = f"display({{'text/plain': 'done'}}, raw=True, metadata={ ({results.MARK: REPORT}) })"
    write_notebook(tmp_path / "notebooks/antecedents.ipynb", (cell.source, "parameters"), score)
    changes = {", google-bert/bert-base-cased": "", "[20, 60, 200]": "[20]", "jobs=6": "jobs=1"}
    changes |= {"--nworkers 2": "--nworkers 1 --no-nanny", "8786": free_port(), "8787": free_port()}
    files, programs = steps("parameters", changes)
    write(tmp_path, files | {f"tools/{name}": f"#!/bin/bash\n{body}\n" for name, body in SLURM.items()})
    run(
        script(programs),
        tmp_path,
        DASK_JOBQUEUE__SLURM__SCHEDULER_OPTIONS="{'host': '127.0.0.1', 'dashboard_address': '127.0.0.1:0'}",
    )
    assert "seeds: int = 2" in (tmp_path / "log").read_text()
    assert results.rows_of("antecedents", notebooks.read(tmp_path / "out.ipynb"))
    for name in ("windows", "dask", "slurm"):
        assert len((tmp_path / f"runs/{name}/results.csv").read_text().splitlines()) == 2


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
        "pip wheel": "refprobe run corpora --list > from-git\npip wheel --no-build-isolation",
        "pip install --upgrade": f"rm -rf {source}\npip install --no-deps --force-reinstall",
    }
    where = "python -c 'import refprobe_lib; print(refprobe_lib.__file__)' > ../where"
    run(script(steps("installing", changes)[1]) + where, folder, PYTHONPATH="")
    assert (folder / "where").read_text().startswith(str(folder / "env"))
    assert "window: int = 60" in (folder / "from-git").read_text()
    assert results.read(folder / "runs/results.csv") != []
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


def test_the_api_page_has_every_name_that_a_chapter_or_rp_has(book):
    cells = [cell for chapter in book.chapters() for cell in notebooks.read(book.source(chapter)).cells]
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    name = re.compile(r"\b(?:rp\.(?:papers\.)?|charts\.)\w+")
    listed = set(name.findall(PAGES["api"]))
    exported = {f"rp.{each}" for each in rp.__all__ if each != "papers"}
    assert {*name.findall(code), *exported} - listed == set()
    assert {each for each in listed if each.startswith("rp.") and each.count(".") == 1} <= {
        *exported,
        "rp.NAME",
    }
    assert [each for each in publishing.__all__ if not re.search(rf"`{each}\b", PAGES["api"])] == []


def test_every_link_to_the_manual_has_its_page_and_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.M)
        return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}

    patterns = ("README.md", "CHANGELOG.md", "book/**/*.md", "notebooks/*.ipynb")
    for source in (path for pattern in patterns for path in ROOT.glob(pattern)):
        for page, anchor in re.findall(r"\]\(([\w./]+\.md|(?=#))#?([\w-]*)\)", source.read_text("utf-8")):
            if page or source.suffix == ".md":
                assert anchor in anchors(source.parent / page if page else source), (source.name, page)
