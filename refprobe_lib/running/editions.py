"""Run an edition chapter by chapter, and keep its runs."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import arithmetic, notebooks, results
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.running import fingerprint, pages, runner
from refprobe_lib.running.job import Job
from refprobe_lib.running.outputs import Outputs, tell
from refprobe_lib.running.project import Project


@dataclass(frozen=True)
class Edition:
    """With `out`, nothing is written anywhere else."""

    project: Project
    name: str
    out: Path | None = None

    @property
    def build(self) -> Path:
        return self.out or self.project.root / "_build" / self.name

    @property
    def store(self) -> Outputs:
        """Holds chapters/ and results.csv."""
        folder = self.project.root / "book" if self.name == "published" and not self.out else self.build
        return Outputs(folder, "book", self.build / "earlier")

    def _runs(self, chapter: str) -> list[Notebook]:
        """Earlier runs of a chapter, the latest first."""
        paths = [
            self.store.folder / _file(chapter),
            *[self.project.published(chapter)] * (self.name != "quick"),
        ]
        runs = map(notebooks.read_if_whole, dict.fromkeys(paths))
        return [run for run in runs if run and results.MARK in run.metadata]

    def _rows(self, fresh: Mapping[str, Notebook], outdated: bool = True) -> list[results.Row]:
        """Without `outdated`, a run counts only if its chapter still has the same code."""
        rows = []
        for chapter in dict.fromkeys([*self.project.chapters(), *fresh]):
            runs = [fresh[chapter]] if chapter in fresh else self._runs(chapter)
            if runs and not outdated:
                source = notebooks.read(self.project.source(chapter))
                runs = [run for run in runs if notebooks.same_code(source, run)]
            if not runs and self.name == "quick":
                runs = [notebooks.read(self.project.source(chapter))]
            rows += results.rows_of(chapter, runs[0]) if runs else []
        return rows

    def _job(self, chapter: str) -> Job:
        here = Path.cwd() if self.project.is_shipped else self.project.root
        return Job.of(self.project.source(chapter), self.project.values(self.name, chapter), here)

    def _among_others(self, chapter: str, rows: Sequence[results.Row]) -> Job:
        return replace(self._job(chapter), edition=[row for row in rows if row["chapter"] != chapter])

    def stale(self, chapters: Sequence[str]) -> dict[str, str]:
        """The chapters that would be run, each with the reason."""
        found, rows = {}, self._rows({}, outdated=False)
        for chapter in chapters:
            job = self._among_others(chapter, rows)
            reasons = [fingerprint.why_stale(job, run) for run in self._runs(chapter) or [None]]
            if all(reasons):
                found[chapter] = str(reasons[0])
        return found

    def run(self, chapters: Sequence[str], force: bool = False, store: bool = False) -> None:
        """Run the chapters whose stored run no longer holds. Each is kept as soon as it is done."""
        for chapter in chapters:  # a slip in the last chapter's values should not wait for the others
            if self._job(chapter).values and store:
                raise RefprobeError(
                    f"notebooks/ stores a run with the defaults, and {chapter} is given others."
                )
        self.store.check(["results.csv", *map(_file, chapters)])
        for position, chapter in enumerate(chapters, 1):
            job = self._among_others(chapter, self._rows({}, outdated=False))
            job = replace(job, environment=arithmetic.repeatable() if store else {})
            runs = [] if force else [run for run in self._runs(chapter) if not store or _is_repeatable(run)]
            executed = next((run for run in runs if not fingerprint.why_stale(job, run)), None)
            tell(f"[{position}/{len(chapters)}] {chapter}: {'unchanged' if executed else 'running'}")
            executed = notebooks.with_outputs(job.source, executed or runner.execute(job))
            with self.store.writing([_file(chapter), "results.csv"]) as folder:
                _write(folder, chapter, executed)
                results.write(folder / "results.csv", self._rows({chapter: executed}))
            if store:
                self._store_in_source(chapter, executed)

    def _store_in_source(self, chapter: str, executed: Notebook) -> None:
        """Make the run's outputs the ones in notebooks/, which nbval checks against."""
        source = notebooks.read(path := self.project.source(chapter))
        if not notebooks.same_code(source, executed):
            raise RefprobeError(f"{path} was edited while it ran, so it is left alone. Run it again.")
        stored = notebooks.with_outputs(source, executed)
        del stored.metadata[results.MARK]  # it would change with every edit of the package
        notebooks.write(path, stored)

    def pages(self, also: Sequence[str] = ()) -> dict[str, Notebook]:
        """Each chapter with today's prose and the outputs of its last run. Runs nothing."""
        jobs = {chapter: self._job(chapter) for chapter in dict.fromkeys([*self.project.chapters(), *also])}
        everyones = [job.values for job in jobs.values()]
        found = {}
        for chapter, job in jobs.items():
            if not self.out:
                self._update_prose(job)
            found[chapter] = pages.page(job, self._runs(chapter), self.name, everyones)
        return found

    def _update_prose(self, job: Job) -> None:
        def updated() -> Notebook | None:
            run = next(iter(self._runs(job.name)), None)
            page = (
                notebooks.with_outputs(job.source, run)
                if run and notebooks.same_code(job.source, run)
                else run
            )
            return page if page != run else None

        if updated():
            with self.store.writing([_file(job.name)]) as folder:  # by now another command may have run it
                _write(folder, job.name, updated() or self._runs(job.name)[0])


def _file(chapter: str) -> str:
    return f"chapters/{chapter}.ipynb"


def _write(folder: Path, chapter: str, executed: Notebook) -> None:
    notebooks.make_folder(folder / "chapters")
    notebooks.write(folder / _file(chapter), executed)


def _is_repeatable(run: Notebook) -> bool:
    report = results.report_in(results.outputs_of(run))
    return not report or report.get("arithmetic") == arithmetic.describe(os.environ | arithmetic.repeatable())
