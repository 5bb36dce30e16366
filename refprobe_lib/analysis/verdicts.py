"""One rule that gives a claim two answers in each run: does it hold, and does it need a model?"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from refprobe_lib.analysis.claims import PAPERS, Claim, Pick

HOLDS, DIFFERS, UNCLEAR, FAILS, NOT_RUN = VERDICTS = (
    *("holds", "differs by run", "can't tell", "does not hold", "not run"),
)
YES, NO, MOOT = "yes", "no", "–"
RUN = ["corpus", "model", "split"]
_TEXT = ["chapter", *RUN, "task", "method", "subset", "metric"]
_NUMBERS = ["layer", "value", "low", "high"]


class Test(NamedTuple):
    """A claim's two levels in one run, and the number that decides it."""

    verdict: str = NOT_RUN
    first: float = math.nan
    second: float = math.nan
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


class Judgement(NamedTuple):
    verdict: str
    needs_model: str
    runs: pd.DataFrame  # the two answers and the `Test` for each corpus, model and split, and the floor's


def results_table(rows: pd.DataFrame | Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Rows of results.csv, as text or as values, with their numbers as numbers."""
    table = pd.DataFrame(rows if isinstance(rows, pd.DataFrame) else list(rows), columns=_TEXT + _NUMBERS)
    numbers = {name: pd.to_numeric(table[name]).astype(float) for name in _NUMBERS}
    return table[_TEXT].astype(object).fillna("").astype(str).assign(**numbers)


def judge(claim: Claim, table: pd.DataFrame) -> Judgement:
    """Every run in `table` is judged. An answer stands for the claim only if they all give it."""
    rows = results_table(table[table["chapter"] == claim.chapter]).dropna(subset="value")
    models = rows["model"].str.removesuffix(", fine-tuned")
    stage = pd.Series("pretrained", rows.index).where(models == rows["model"], "fine-tuned")
    rows = rows.assign(model=models, stage=stage)
    runs = []
    for run in _matching(rows, claim.score)[RUN].drop_duplicates().to_dict("records"):
        if (own := _test(claim, rows, run)).verdict == NOT_RUN:
            continue
        floor = _test(claim.on_the_floor(), rows, run) if claim.floor else Test()
        if not claim.must_beat:
            needs = {HOLDS: NO, FAILS: YES}.get(floor.verdict, floor.verdict)
        elif _beats_floors(claim, rows, run):
            needs = YES
        else:
            own, needs = own._replace(verdict=UNCLEAR), UNCLEAR
        # Where neither passes, there is nothing for a model to be needed for.
        needs = needs if own.verdict == HOLDS or needs == NO else MOOT
        of_floor = {f"floor_{name}": part for name, part in floor._asdict().items()}
        runs.append(run | own._asdict() | {"needs_model": needs} | of_floor)
    verdict, needs = (_agreed([run[answer] for run in runs]) for answer in ("verdict", "needs_model"))
    return Judgement(verdict if runs else NOT_RUN, needs, pd.DataFrame(runs))


def judge_all(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim of both papers: its `paper`, the `claim` and its `Judgement`."""
    return pd.DataFrame(
        {"paper": paper, "claim": claim, **judge(claim, table)._asdict()}
        for paper, claims in PAPERS.items()
        for claim in claims
    )


def _agreed(answers: list[str]) -> str:
    given = set(answers) - {MOOT}
    return DIFFERS if len(given) > 1 else next(iter(given), MOOT)


def _matching(rows: pd.DataFrame, pick: Pick) -> pd.DataFrame:
    """A row with no model belongs to the run of any."""
    for column, wanted in pick.items():
        if column != "layer":
            shared = (rows["model"] == "") & (column in ("model", "stage"))
            rows = rows[rows[column].isin(wanted if isinstance(wanted, list) else [wanted]) | shared]
    return rows


def _find(rows: pd.DataFrame, pick: Pick) -> Any:
    rows, layer = _matching(rows, pick), pick.get("layer", "last")
    wanted = {"first": rows["layer"].min(), "last": rows["layer"].max()}.get(layer, layer)
    rows = rows[(rows["layer"] == wanted) | rows["layer"].isna()]
    return rows.loc[rows["value"].idxmax()] if len(rows) else None


def _test(claim: Claim, rows: pd.DataFrame, run: Pick) -> Test:
    """Holds if the whole interval is in the claim's range, and does not if none of it is."""
    pick = run | claim.score
    first = _find(rows, pick)
    second = _find(rows, pick | claim.against) if claim.against else None
    if first is None or (claim.against and second is None):
        return Test()
    numbers = first[["value", "low", "high"]].tolist()
    if second is not None:
        paired = _find(rows, pick | claim.paired) if claim.paired else None
        numbers = _difference(first, second) if paired is None else paired[["value", "low", "high"]].tolist()
        if claim.relative:
            numbers = [number / second["value"] if second["value"] else math.nan for number in numbers]
    value, low, high = numbers
    outside = high < claim.above or low > claim.below or low == high in (claim.above, claim.below)
    verdict = HOLDS if claim.above < low and high < claim.below else FAILS if outside else UNCLEAR
    return Test(verdict, first["value"], math.nan if second is None else second["value"], value, low, high)


def _difference(first: Any, second: Any) -> list[float]:
    """The two margins add in squares, as for independent scores. That is too wide if they rise together."""
    if first.name == second.name:
        return [0, 0, 0]
    value = first["value"] - second["value"]
    down = math.hypot(first["value"] - first["low"], second["high"] - second["value"])
    up = math.hypot(first["high"] - first["value"], second["value"] - second["low"])
    return [value, value - down, value + up]


def _beats_floors(claim: Claim, rows: pd.DataFrame, run: Pick) -> bool:
    """Whether the last layer of either model is clearly better than each floor, and than chance."""
    metric = claim.score["metric"].partition("_minus_")[0]

    def beats(stage: str) -> bool:
        pick = run | claim.score | {"stage": stage}
        gains = [_find(rows, pick | {"metric": f"{metric}_minus_{floor}"}) for floor in claim.must_beat]
        if any(gain is None for gain in gains):
            return False
        if metric == "rmse":
            return all(gain["high"] < 0 for gain in gains)
        return all(gain["low"] > 0 for gain in gains) and _find(rows, pick)["low"] > 0.5

    return beats("pretrained") or beats("fine-tuned")
