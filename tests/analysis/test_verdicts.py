"""The scorecard's rule on made-up tables, and its claims against the stored chapters."""

import math
import re
from dataclasses import replace
from pathlib import Path

import pytest

from refprobe_lib.analysis.claims import PAPERS, Claim
from refprobe_lib.analysis.verdicts import (
    DIFFERS,
    FAILS,
    HOLDS,
    MOOT,
    NO,
    NOT_RUN,
    UNCLEAR,
    YES,
    judge,
    results_table,
)
from refprobe_lib.publishing import notebooks, results
from refprobe_lib.running.chapter_page import headings

CLAIMS = [claim for claims in PAPERS.values() for claim in claims]
ROOT = Path(__file__).parents[2]
PICK = {"task": "t", "method": "probe", "subset": "all", "metric": "accuracy"}
OVER_HALF = Claim("", "c#chart", "", "", PICK, above=0.5, floor={"method": "text"})
RULE = {"model": "", "layer": ""}


def row(value, margin=0.01, **changes):
    run = {"chapter": "c", "corpus": "made up", "model": "m", "layer": 12, "split": "official"}
    return run | PICK | {"value": value, "low": value - margin, "high": value + margin} | changes


def answers(claim, *rows):
    return judge(claim, results_table(rows))[:2]


def claim_that(words):
    [claim] = [claim for claim in CLAIMS if words in claim.words]
    return replace(claim, section="c")


@pytest.mark.parametrize(
    ("model", "floor", "expected"),
    [
        (0.9, 0.2, (HOLDS, YES)),
        (0.9, 0.8, (HOLDS, NO)),
        (0.9, 0.5, (HOLDS, UNCLEAR)),
        (0.5, 0.2, (UNCLEAR, MOOT)),
        (0.2, 0.2, (FAILS, MOOT)),
        (0.2, 0.8, (FAILS, NO)),
    ],
)
def test_the_same_test_on_the_floor_says_whether_a_model_is_needed(model, floor, expected):
    elsewhere = row(1 - floor, method="text", corpus="other", **RULE)
    rows = [elsewhere, row(1 - model, layer=0), row(model), row(floor, method="text", **RULE)]
    assert answers(OVER_HALF, *rows) == expected


def test_missing_rows_and_missing_intervals_settle_nothing():
    assert answers(OVER_HALF, row(0.9, chapter="other")) == answers(OVER_HALF) == (NOT_RUN, MOOT)
    assert answers(OVER_HALF, row(0.9)) == (HOLDS, NOT_RUN)
    assert answers(OVER_HALF, row(0.9, low="", high=""))[0] == UNCLEAR


@pytest.mark.parametrize("other", [{"model": "n", "layer": 30}, {"corpus": "b"}, {"split": "reversed"}])
def test_every_run_is_judged_whichever_is_listed_first(other):
    rows = [row(0.9), row(0.2, **other)]
    assert answers(OVER_HALF, *rows)[0] == answers(OVER_HALF, *rows[::-1])[0] == DIFFERS
    assert judge(OVER_HALF, results_table(rows)).runs["verdict"].tolist() == [HOLDS, FAILS]


def test_a_difference_is_paired_where_it_can_be_and_gives_both_levels():
    claim = replace(OVER_HALF, above=0, against={"method": ["a", "b"]}, paired={"metric": "gain"})
    rows = [row(0.7, 0.03), row(0.1, method="a", **RULE), row(0.66, 0.04, method="b", **RULE)]
    [unpaired] = judge(claim, results_table(rows)).runs.itertuples()
    assert (unpaired.verdict, unpaired.first, unpaired.second) == (UNCLEAR, 0.7, 0.66)
    assert (unpaired.low, unpaired.high) == pytest.approx((-0.01, 0.09))
    assert answers(claim, *rows, row(0.04, metric="gain"))[0] == HOLDS


@pytest.mark.parametrize(("over_words", "expected"), [(0.05, (HOLDS, YES)), (-0.05, (UNCLEAR, MOOT))])
def test_fine_tuning_is_judged_only_where_a_probe_beats_its_floors(over_words, expected):
    tuned = {"task": "prominence_match", "model": "m, fine-tuned"}
    gains = {"pretrained": 0.1, "constant": 0.3, "bag_of_words": over_words}
    rows = [row(gain, metric=f"macro_f1_minus_{rival}", **tuned) for rival, gain in gains.items()]
    rows += [row(0.7, metric="macro_f1", **tuned), row(0.6, metric="macro_f1", task="prominence_match")]
    assert answers(claim_that("improves prominence"), *rows) == expected


@pytest.mark.parametrize(("rmse", "verdict"), [(19.8, HOLDS), (15, FAILS)])
def test_reading_nothing_is_measured_against_a_constant_and_needs_no_model(rmse, verdict):
    distance = {"task": "event_distance", "metric": "rmse"}
    rows = [row(rmse, 0.2, **distance), row(20, 0.2, method="constant", **distance, **RULE)]
    paired = row(rmse - 20, task="event_distance", metric="rmse_minus_constant")
    assert answers(claim_that("pretrained model holds next to nothing of event"), *rows, paired) == (
        verdict,
        NO,
    )


@pytest.fixture(scope="module")
def stored():
    return {path.stem: notebooks.read(path) for path in ROOT.glob("notebooks/*.ipynb")}


def test_every_claim_finds_its_rows_and_its_floors_in_the_stored_quick_edition(stored):
    table, lost = results_table(results.rows_of_all(stored)), []
    for claim in CLAIMS:
        assert math.isfinite(claim.above) or math.isfinite(claim.below), claim.words
        assert bool(claim.floor) != bool(claim.must_beat), claim.words
        runs, own = judge(claim, table).runs, table[table["chapter"] == claim.chapter]
        metric = claim.score["metric"].partition("_minus_")[0]
        metrics = {f"{metric}_minus_{floor}" for floor in claim.must_beat} | {
            (claim.paired or claim.score)["metric"]
        }
        if (
            runs.empty
            or (claim.floor and set(runs["floor_verdict"]) == {NOT_RUN})
            or metrics - set(own["metric"])
        ):
            lost.append(claim.words)
    assert lost == []


def test_the_claims_and_the_index_to_the_papers_lead_to_sections_that_exist(stored):
    index = re.findall(r"chapters/(\w+)\.ipynb#([\w-]+)", (ROOT / "book/papers.md").read_text("utf-8"))
    assert index
    for chapter, anchor in [*index, *(claim.section.split("#") for claim in CLAIMS)]:
        prose = "\n".join(cell.source for cell in stored[chapter].cells if cell.cell_type == "markdown")
        assert anchor in headings(prose), f"{chapter} has no section {anchor}"
