"""Which run of a chapter its page may show, and what the page must then say."""

import re
from collections.abc import Sequence
from typing import Any

import nbformat

from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import names, notebooks, paths, results
from refprobe_lib.publishing.notebooks import Notebook
from refprobe_lib.running import runner
from refprobe_lib.running.job import Job
from refprobe_lib.running.outputs import tell

OUTDATED = "This page is as it was last published. The chapter's code has changed since, and awaits a rerun."
NOT_RUN = "This chapter has not been run for this edition, so it shows no results."


def page(job: Job, runs: Sequence[Notebook], edition: str, everyones: Any) -> Notebook:
    """`runs` has the latest first. `everyones` holds the values that the edition gives all its chapters."""
    values = paths.without_paths(notebooks.values_of(job.source, job.values))
    cure = f"`refprobe book --edition {edition} --chapter {job.name}`"
    for run in runs:
        if notebooks.same_code(job.source, run) and paths.without_paths(notebooks.values_of(run)) == values:
            return _whole(notebooks.with_outputs(job.source, run), job, cure)
    if edition == "quick":  # its runs are also stored in notebooks/, perhaps by JupyterLab
        if stored := _stored_in_source(_whole(job.source, job, cure), job, values):
            return stored
    elif runs and not notebooks.same_code(job.source, runs[0]) and _is_public(runs[0], [values, everyones]):
        tell(f"{job.name}: shown as last published, since its code has changed. Rerun it with {cure}.")
        return _noted(_whole(runs[0], job, cure), OUTDATED)
    tell(f"{job.name}: shown with no outputs, as no run has this edition's values. Make one with {cure}.")
    return _noted(notebooks.without_outputs(job.source), NOT_RUN)


def _stored_in_source(source: Notebook, job: Job, values: dict[str, Any]) -> Notebook | None:
    report = results.report_in(results.outputs_of(source))
    used = notebooks.values_of(source) | (report["provenance"]["parameters"] if report else {})
    same = all(paths.without_paths(used[name]) == value for name, value in values.items())
    return runner.tidied(source, job) if same and any(results.outputs_of(source)) else None


def _is_public(run: Notebook, today: Any) -> bool:
    """Whether it shows no corpus's text, and ran only on what is well known or the edition still names."""
    values = notebooks.values_of(run)
    public = {"", *paths.CATALOGUE, *names.LISTED["models"], *paths.texts(paths.without_paths(today))}
    sources = paths.texts([value for name, value in values.items() if re.search(paths.SOURCES, name)])
    return not values.get("show_text") and public.issuperset(sources)


def _whole(run: Notebook, job: Job, cure: str) -> Notebook:
    if any(output["output_type"] == "error" for output in results.outputs_of(run)):
        raise RefprobeError(
            f"{job.name} was saved with a traceback, which is not to be published. Mend it, and run {cure}."
        )
    return run


def _noted(page: Notebook, note: str) -> Notebook:
    """The note goes right under the title."""
    cells = [nbformat.v4.new_markdown_cell(f"```{{warning}}\n{note}\n```", id="edition-note")]
    first = page.cells[0] if page.cells else None
    if first and first.cell_type == "markdown":
        title, _, rest = first.source.partition("\n")
        cells[0].source, page.cells = f"{title}\n\n{cells[0].source}\n{rest}", page.cells[1:]
    page.cells[:0], page.nbformat_minor = cells, max(page.nbformat_minor, 5)
    return page
