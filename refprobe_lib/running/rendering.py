"""Turn an edition's executed chapters into a web site, with Jupyter Book."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import yaml

from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import notebooks, results, settings
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.running.outputs import Outputs
from refprobe_lib.running.project import CHAPTERS, Project

JUPYTER_BOOK = (sys.executable, "-c", "from jupyter_book.cli.main import main; main()")


def render(project: Project, pages: Mapping[str, Notebook], out: Path) -> Path:
    """Write the site to out/html and return its first page. If the build fails, the earlier site stays."""
    outputs = Outputs(out, "book")
    outputs.check(["html"])
    with tempfile.TemporaryDirectory(prefix="refprobe-") as folder:
        # A copy of the book with this edition's chapters in place, so one _toc.yml serves both editions.
        copy = Path(folder)
        shutil.copy(project.root / "_config.yml", copy)
        toc = settings.read(project.root / "_toc.yml")
        if drafts := [{"file": CHAPTERS + chapter} for chapter in pages if chapter not in project.chapters()]:
            toc["parts"].append({"caption": "Drafts", "chapters": drafts})
        (copy / "_toc.yml").write_text(yaml.safe_dump(toc), "utf-8")
        shutil.copytree(project.root / "book", copy / "book", ignore=shutil.ignore_patterns("chapters", ".*"))
        (copy / "notebooks").mkdir()
        (copy / "book/chapters").mkdir()
        for chapter, page in pages.items():
            notebooks.write(Project(copy).published(chapter), page)
            notebooks.write(copy / f"notebooks/{chapter}.ipynb", _fit_to_share(project.source(chapter)))
        results.write(copy / "book/results.csv", results.rows_of_all(pages))
        strict = [] if drafts else ["--warningiserror", "--keep-going"]  # a draft may link to other drafts
        build = subprocess.run(
            [*JUPYTER_BOOK, "build", folder, "--quiet", *strict],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if build.returncode:
            raise RefprobeError(f"The book did not render:\n{_complaints(build.stderr, copy)}")
        sys.stderr.write(_complaints(build.stderr, copy))
        with outputs.writing(["html"]) as staged:
            shutil.move(copy / "_build/html", staged / "html")
    return out / "html/index.html"


def _fit_to_share(path: Path) -> Notebook:
    """A chapter with its stored outputs if they are a whole run on synthetic text, and else with none."""
    source = notebooks.read(path)
    outputs = list(results.outputs_of(source))
    report = results.report_in(outputs)
    untidy = any(output["output_type"] == "error" or output.get("name") == "stderr" for output in outputs)
    fit = report and not untidy and all(corpus["synthetic"] for corpus in report["provenance"]["corpora"])
    return source if fit else notebooks.without_outputs(source)


def _complaints(log: str, copy: Path) -> str:
    """Sphinx's warnings, naming the files that are edited and not their copies."""
    for folder in (copy.resolve(), copy):
        log = log.replace(f"{folder}/book/chapters/", "notebooks/").replace(f"{folder}/", "")
    log = re.sub(r"\x1b\[[\d;]*m", "", log)
    log = re.sub(r"\.ipynb:(\d+)\d{4}:", r".ipynb, cell \1:", log)  # MyST-NB counts 10,000 lines a cell
    return log.split("Traceback (most recent call last)")[0] or log
