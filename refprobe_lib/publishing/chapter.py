"""A chapter's bookkeeping: what made the run, its scores, and what it offers the front page.

    chapter = Chapter("antecedents")    right after the cell tagged `parameters`
    chapter.uses(corpus, states)        a Corpus, a States or a dict; a synthetic corpus says so on the page
    chapter.record(result.scores)       rows for results.csv
    chapter.finding("...")              shown here and on the front page, so it must stand alone
    chapter.headline(chart)             likewise
    chapter.finish()                    alone in the last cell, tagged `remove-input`, `nbval-ignore-output`

The parameters cell holds only `name = literal` lines. `Chapter` checks the values that papermill injected
against it, so a misspelt name or a list passed as text is caught under plain papermill too.
"""

import json
import logging
import os
import platform
import sys
import warnings
from contextlib import suppress
from importlib import metadata
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display

from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import charts, parameters, results
from refprobe_lib.publishing.prose import plain, say

PACKAGES = ("refprobe", "torch", "transformers", "numpy", "pandas", "altair")
SYNTHETIC = (
    "> **This run uses synthetic text.** The corpus {name} is generated from a grammar, so its numbers show "
    "how the method works and say nothing about real language."
)


class Chapter:
    def __init__(self, name: str) -> None:
        _quieten()
        self.name = name
        self.parameters = _settle_parameters()
        self._corpora: list[dict[str, Any]] = []
        self._sources: list[dict[str, Any]] = []
        self._rows: dict[tuple[Any, ...], tuple[results.Row, tuple[Any, Any]]] = {}
        self._unguarded: set[tuple[Any, ...]] = set()
        charts.enable()

    def __repr__(self) -> str:
        return f"Chapter({self.name!r})"

    def uses(self, *things: Any) -> None:
        """Note corpora, states (anything with a `.provenance` dict) and dicts as having made the run."""
        for thing in things:
            if isinstance(thing, Corpus):
                self._use_corpus(thing)
                continue
            facts = getattr(thing, "provenance", thing)
            facts = parameters.without_paths(json.loads(json.dumps(dict(facts), default=str)))
            if facts not in self._sources:
                self._sources.append(facts)

    def _use_corpus(self, corpus: Corpus) -> None:
        facts = {"corpus": corpus.name, "digest": corpus.digest, "synthetic": corpus.synthetic}
        if corpus.synthetic and not any(used["synthetic"] for used in self._corpora):
            say(SYNTHETIC.format(name=f"*{plain(corpus.name)}*"))
        if (facts := facts | {"notes": list(corpus.notes)}) not in self._corpora:
            self._corpora.append(facts)

    def record(self, *tables: pd.DataFrame, guard: bool = True) -> None:
        """Add scores to results.csv. Each table has its columns, less `chapter`; others are left out.

        The tests compare each row with the stored one. Pass `guard=False` for rows whose `n` or whose very
        presence hangs on training, such as a share of the probe's errors or the score of the best layer.
        """
        cell, run = _running_cell()
        if cell is not None:  # a cell that is edited and rerun in JupyterLab replaces its own rows
            self._rows = {
                key: (row, origin)
                for key, (row, origin) in self._rows.items()
                if origin[0] != cell or origin[1] == run
            }
        for table in tables:
            if missing := [column for column in results.COLUMNS[1:] if column not in table.columns]:
                raise RefprobeError(f"These scores lack columns of results.csv: {', '.join(missing)}.")
            for raw in table.astype(object).where(table.notna(), None).to_dict("records"):
                row = results.clean(raw)
                earlier, _ = self._rows.setdefault(results.key_of(row), (row, (cell, run)))
                if not guard:
                    self._unguarded.add(results.key_of(row))
                if earlier != row:
                    differences = [f"{c} {earlier[c]} and {row[c]}" for c in row if earlier[c] != row[c]]
                    raise RefprobeError(
                        f"Two different scores were recorded for {results.describe(row)}: "
                        f"{', '.join(differences)}. Tell them apart by `subset` or `method`, or, if you have "
                        "changed a setting, run the chapter again from its top."
                    )

    def finding(self, markdown: str) -> None:
        say(markdown, {results.MARK: {"kind": "finding"}})

    def headline(self, chart: Any) -> None:
        display(chart, metadata={results.MARK: {"kind": "headline"}})

    def finish(self) -> None:
        provenance = {
            "parameters": parameters.without_paths(self.parameters),
            "corpora": self._corpora,
            "sources": self._sources,
            "packages": {"python": platform.python_version()} | {p: metadata.version(p) for p in PACKAGES},
        }
        rows = {key: results.encode(row) for key, (row, _) in self._rows.items()}
        modules = sorted(name.partition(".")[2] for name in sys.modules if name.startswith("refprobe_lib."))
        report = {
            "kind": "results",
            "chapter": self.name,
            "provenance": provenance,
            "rows": [line for key, line in rows.items() if key not in self._unguarded],
            "unguarded_rows": [line for key, line in rows.items() if key in self._unguarded],
            "modules": " ".join(modules),  # an edit to any other part of the package calls for no rerun
        }
        say(_colophon(provenance, len(rows)), {results.MARK: report})


def _colophon(provenance: dict[str, Any], rows: int) -> str:
    def listed(facts: dict[str, Any]) -> str:
        return "; ".join(f"{plain(name)} {plain(value)}" for name, value in facts.items())

    lines = [f"**Parameters:** {listed(provenance['parameters']) or 'none'}"]
    for corpus in provenance["corpora"]:
        kind = "synthetic, " if corpus["synthetic"] else ""
        notes = " ".join(map(plain, corpus["notes"]))
        lines.append(f"**Corpus:** {plain(corpus['corpus'])} ({kind}digest {corpus['digest'][:12]}). {notes}")
    lines += [f"**Used:** {listed(source)}" for source in provenance["sources"]]
    lines += [f"**Versions:** {listed(provenance['packages'])}", f"**Rows in results.csv:** {rows}"]
    items = "\n".join(f"- {line.strip()}" for line in lines)
    return f'<details class="colophon">\n<summary>What made this page</summary>\n\n{items}\n\n</details>'


def _settle_parameters() -> dict[str, Any]:
    """Find the parameters cell among those just run, and check what papermill injected after it."""
    shell = get_ipython()
    cells = []
    for source in reversed(shell.user_ns.get("In", []) if shell else []):
        with suppress(ValueError, SyntaxError):
            if declared := parameters.declared(source):
                cells.append(declared)
                if not source.startswith("# Parameters\n"):  # how papermill's cell begins
                    break
    if not cells:
        return {}
    *injected, defaults = cells
    for cell in reversed(injected):
        shell.user_ns.update(parameters.check(defaults, {name: p.default for name, p in cell.items()}))
    return {name: shell.user_ns.get(name) for name in defaults}


def _running_cell() -> tuple[Any, Any]:
    """The cell's id, which only an editor sends, and the number of this execution."""
    shell = get_ipython()
    if not hasattr(shell, "kernel"):
        return None, None
    return shell.get_parent().get("metadata", {}).get("cellId"), shell.execution_count


def _quieten() -> None:
    """Keep out chatter that holds local paths or widgets with random ids."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    for library in ("transformers", "huggingface_hub"):
        logging.getLogger(library).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", message="IProgress not found")
    warnings.formatwarning = lambda message, category, *_, **__: f"{category.__name__}: {message}\n"
    if shell := get_ipython():
        shell.set_custom_exc((RefprobeError,), _show_briefly)


def _show_briefly(shell: Any, kind: type, error: Exception, *_: Any, **__: Any) -> None:
    """The message names the cause and the cure. A traceback would add only local paths."""
    shell._showtraceback(kind, error, [f"{kind.__name__}: {error}"])
