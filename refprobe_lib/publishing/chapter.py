"""A chapter's bookkeeping: what made the run, its scores, and what it offers the front page.

    chapter = Chapter("antecedents")    right after the cell tagged `parameters`
    given = chapter.check(globals())    that cell's values, typed and checked: given.corpus
    chapter.uses(corpus, states)        a Corpus, a States or a dict; a synthetic corpus says so on the page
    chapter.record(result.scores)       rows for results.csv
    chapter.keep(result)                each datapoint's outcome, which `refprobe run` writes to a table
    chapter.finding("...")              on the front page too: the first whole, the others by their bold lead
    chapter.headline(chart)             on the front page too, so it must stand alone
    chapter.finish()                    alone in the last cell, tagged `remove-input`, `nbval-ignore-output`

The parameters cell holds only `name: type = literal` lines.
"""

import json
import logging
import os
import platform
import warnings
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display

from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import RefprobeError
from refprobe_lib.outcomes import LABELS, outcomes_of
from refprobe_lib.publishing import arithmetic, charts, given, notebooks, parameters, paths, results
from refprobe_lib.publishing.prose import plain, say

PACKAGES = ("refprobe", "torch", "transformers", "numpy", "pandas", "altair")
SYNTHETIC = (
    "> **This run uses synthetic text.** The corpus {name} is generated from a grammar, so its numbers show "
    "how the method works and say nothing about real language."
)
# Any other column of text might hold the corpus's words, and is not kept.
KEPT_TEXT = (*LABELS, "group", "document", "answer", "truth", "pronoun", "person", "gender", "number")


class Chapter:
    def __init__(self, name: str) -> None:
        _quieten()
        self.name = name
        self.parameters: dict[str, Any] = {}
        self._kept: list[pd.DataFrame] = []
        self._corpora: list[dict[str, Any]] = []
        self._sources: list[dict[str, Any]] = []
        self._rows: dict[tuple[Any, ...], tuple[results.Row, tuple[Any, Any]]] = {}
        self._unguarded: set[tuple[Any, ...]] = set()
        self._spreads: dict[tuple[Any, ...], float] = {}
        charts.enable()

    def __repr__(self) -> str:
        return f"Chapter({self.name!r})"

    def check(self, variables: Mapping[str, Any], **limits: range | list[Any]) -> given.Given:
        """The parameters among `variables`, each as its annotated type. The variables are left as they are.

        A limit of this chapter's own is a range or a list of words: `examples=range(1, 50_001)`.
        """
        try:
            self.parameters = given.values_in(variables)
            for name, allowed in limits.items():
                parameters.check_limit(name, self.parameters.get(name), allowed)
            return given.Given(**paths.located(self.parameters, Path.cwd(), Path.cwd()))
        except RefprobeError as error:
            raise RefprobeError(f"{self.name}: {error}") from None

    def edition_scores(self, file: str | None = None) -> pd.DataFrame:
        """The other chapters' rows of results.csv: in `file`, of the edition being run, or in notebooks/."""
        if file and not Path(file).is_file():
            raise RefprobeError(f"There is no file {file}. Give the results.csv of a run.")
        if file:
            rows = [{"chapter": row["chapter"]} | results.clean(row) for row in results.read(Path(file))]
        elif table := os.environ.get(results.EDITION_VARIABLE):
            rows = json.loads(Path(table).read_bytes())
        else:
            book = paths.book_around(Path.cwd()) or paths.own_book()
            stored = [path for path in sorted(book.glob("notebooks/*.ipynb")) if path.stem != self.name]
            rows = results.rows_of_all({path.stem: notebooks.read(path) for path in stored})
        scores = pd.DataFrame([row for row in rows if row["chapter"] != self.name], columns=results.COLUMNS)
        return scores.astype(
            {"layer": "Int64", "n": "Int64"} | dict.fromkeys(("value", "low", "high"), float)
        )

    def keep(self, *sources: Any) -> None:
        """Have `refprobe run` write these results' or tables' outcomes, with no text but the pronoun."""
        for table in map(outcomes_of, sources):
            table = table.infer_objects()
            self._kept.append(
                table[[c for c in table if c in KEPT_TEXT or pd.api.types.is_numeric_dtype(table[c])]]
            )

    def uses(self, *things: Any) -> None:
        """Note corpora, states (anything with a `.provenance` dict) and dicts as having made the run."""
        for thing in things:
            if isinstance(thing, Corpus):
                self._use_corpus(thing)
                continue
            facts = getattr(thing, "provenance", thing)
            facts = paths.without_paths(json.loads(json.dumps(dict(facts), default=str)))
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

        nbval compares each row with the stored one. With `guard=False` it does so only on the same
        arithmetic, which suits a count that hangs on training.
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
                if raw.get("spread") is not None:
                    self._spreads[results.key_of(row)] = round(float(raw["spread"]), 6)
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
        if self._kept and (path := os.environ.get(results.OUTCOMES_VARIABLE)):
            table = pd.concat([kept.astype(object) for kept in self._kept]).drop_duplicates()
            results.write(Path(path), table.where(table.notna(), None).to_dict("records"), list(table))
        provenance = {
            "parameters": paths.without_paths(self.parameters),
            "corpora": self._corpora,
            "sources": self._sources,
            "packages": {"python": platform.python_version()} | {p: metadata.version(p) for p in PACKAGES},
        }
        rows = {
            key: results.encode(row | {"spread": self._spreads.get(key)})
            for key, (row, _) in self._rows.items()
        }
        report = {
            "kind": "results",
            "chapter": self.name,
            "provenance": provenance,
            "rows": [line for key, line in rows.items() if key not in self._unguarded],
            "unguarded_rows": [line for key, line in rows.items() if key in self._unguarded],
            "arithmetic": arithmetic.describe(),
        }
        say(_colophon(provenance, len(rows)), {results.MARK: report})


def _colophon(provenance: dict[str, Any], rows: int) -> str:
    def listed(facts: dict[str, Any]) -> str:
        return "; ".join(f"{plain(name)} {plain(value)}" for name, value in facts.items())

    lines = [f"**Parameters:** {listed(provenance['parameters'])}"] if provenance["parameters"] else []
    for corpus in provenance["corpora"]:
        kind = "synthetic, " if corpus["synthetic"] else ""
        notes = " ".join(map(plain, corpus["notes"]))
        lines.append(f"**Corpus:** {plain(corpus['corpus'])} ({kind}digest {corpus['digest'][:12]}). {notes}")
    lines += [f"**Used:** {listed(source)}" for source in provenance["sources"]]
    lines += [f"**Versions:** {listed(provenance['packages'])}", f"**Rows in results.csv:** {rows}"]
    items = "\n".join(f"- {line.strip()}" for line in lines)
    return f'<details class="colophon">\n<summary>What made this page</summary>\n\n{items}\n\n</details>'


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
