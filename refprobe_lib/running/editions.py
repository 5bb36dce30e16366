"""Run an edition chapter by chapter, and keep its runs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import notebooks, results
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.running import runner
from refprobe_lib.running.fingerprint import Fingerprints
from refprobe_lib.running.project import Project

RESULTS_VARIABLE = "REFPROBE_EDITION_RESULTS"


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
    def store(self) -> Path:
        """Holds chapters/ and results.csv."""
        return self.project.root / "book" if self.name == "published" and not self.out else self.build

    def _path(self, chapter: str) -> Path:
        return self.store / "chapters" / f"{chapter}.ipynb"

    def _runs(self, chapter: str) -> list[Notebook]:
        """Earlier runs of a chapter, the latest first."""
        paths = [self._path(chapter), *[self.project.published(chapter)] * (self.name == "published")]
        return [run for path in dict.fromkeys(paths) if (run := notebooks.read_if_whole(path))]

    def _values(self, chapter: str, source: Notebook) -> dict[str, Any]:
        try:
            return notebooks.check(source, self.project.values(self.name, chapter))
        except RefprobeError as error:
            raise RefprobeError(f"{chapter}, in the {self.name} edition: {error}") from error

    def run(self, chapters: Sequence[str], force: bool = False, store: bool = False) -> None:
        """Run the chapters whose stored run no longer holds. Each is kept as soon as it is done."""
        for chapter in chapters:  # a slip in the last chapter's values should not wait for the others
            if self._values(chapter, notebooks.read(self.project.source(chapter))) and store:
                raise RefprobeError(
                    f"notebooks/ stores a run with the defaults, and {chapter} is given others."
                )
        notebooks.make_folder(self.store / "chapters")
        for position, chapter in enumerate(chapters, 1):
            source = notebooks.read(self.project.source(chapter))
            values = self._values(chapter, source)
            now = Fingerprints(self.project.root)
            # A chapter with this parameter reads the others' rows, which may have changed.
            runs = [] if force or "results" in notebooks.declared(source) else self._runs(chapter)
            executed = next((run for run in runs if now.still_holds(run, source, values)), None)
            runner.tell(
                f"[{position}/{len(chapters)}] {chapter}: {'running' if executed is None else 'unchanged'}"
            )
            environment = {RESULTS_VARIABLE: str(self.store.resolve() / "results.csv")}
            executed = executed or runner.execute(chapter, source, values, self.project.root, environment)
            self._keep(chapter, notebooks.with_outputs(source, executed))
            if store:
                self._store_in_source(chapter)

    def _keep(self, chapter: str, executed: Notebook) -> None:
        with cache.locked(notebooks.make_folder(self.store / "chapters") / ".results"):
            notebooks.write(self._path(chapter), executed)
            names = dict.fromkeys([*self.project.chapters(), chapter])
            runs = {name: runs[0] for name in names if (runs := self._runs(name))}
            results.write(self.store / "results.csv", results.rows_of_all(runs))

    def _store_in_source(self, chapter: str) -> None:
        """Make the last run's outputs the ones in notebooks/, which nbval checks against."""
        path = self.project.source(chapter)
        source, executed = notebooks.read(path), notebooks.read(self._path(chapter))
        if not notebooks.same_code(source, executed):
            raise RefprobeError(f"{path} was edited while it ran, so it is left alone. Run it again.")
        stored = notebooks.with_outputs(source, executed)
        del stored.metadata[results.MARK]  # it would change with every edit of the package
        notebooks.write(path, stored)

    def pages(self, also: Sequence[str] = ()) -> dict[str, Notebook]:
        """Each chapter with today's prose and the outputs of its last run. Runs nothing."""
        return {chapter: self._page(chapter) for chapter in dict.fromkeys([*self.project.chapters(), *also])}

    def _page(self, chapter: str) -> Notebook:
        source = notebooks.read(self.project.source(chapter))
        runs = self._runs(chapter)
        if runs and notebooks.same_code(source, runs[0]):
            page = notebooks.with_outputs(source, runs[0])
            if page != runs[0] and not self.out:
                self._keep(chapter, page)
            return page
        if self.name == "quick":
            return source
        cure = f"`refprobe book --edition {self.name} --chapter {chapter}`"
        if runs:
            runner.tell(
                f"{chapter}: shown as last published, since its code has changed. Rerun it with {cure}."
            )
            return runs[0]
        runner.tell(
            f"{chapter}: shown with no outputs, since it has no {self.name} run. Make one with {cure}."
        )
        return notebooks.without_outputs(source)


def results_so_far() -> list[results.Row]:
    """The rows of the edition that is being run, or else those stored in notebooks/."""
    if path := os.environ.get(RESULTS_VARIABLE):
        return results.read(Path(path))
    project = Project.find()
    return results.rows_of_all({name: notebooks.read(project.source(name)) for name in project.chapters()})
