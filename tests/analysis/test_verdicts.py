"""The scorecard's rule, on made-up tables."""

import math
from pathlib import Path

import pytest

from refprobe_lib.analysis.claims import PAPERS
from refprobe_lib.analysis.verdicts import FAILS, HOLDS, NOT_RUN, UNCLEAR, Claim, Score, judge, results_table
from refprobe_lib.publishing import notebooks, results

CLAIMS = [claim for claims in PAPERS.values() for claim in claims]
SCORE, RULE = Score("c", "t", "probe", "accuracy"), Score("c", "t", "rule", "accuracy")
BOOK = Path(__file__).parents[2] / "book"


def row(score, value, margin=0.001, **changes):
    fields = {name: getattr(score, name) for name in ("chapter", "task", "method", "metric", "subset")}
    run = {
        "corpus": "made up",
        "model": score.model_ending,
        "layer": 1 if score.first_layer else 12,
        "split": "official",
    }
    return fields | run | {"value": value, "low": value - margin, "high": value + margin} | changes


def table_where(claim, value):
    """A table in which the claim's number comes out as `value`."""
    rows = [row(claim.score, value * (2 if claim.per else 1) + (0.3 if claim.minus else 0))]
    return results_table(
        rows + [row(other, size) for other, size in ((claim.minus, 0.3), (claim.per, 2)) if other]
    )


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.words)
def test_every_claim_can_get_every_verdict(claim):
    edges = [
        (edge, inward) for edge, inward in ((claim.above, 0.01), (claim.below, -0.01)) if math.isfinite(edge)
    ]
    assert edges
    for edge, inward in edges:
        verdicts = [judge(claim, table_where(claim, edge + step)).verdict for step in (inward, 0, -inward)]
        assert verdicts == [HOLDS, UNCLEAR, FAILS]
    whole = table_where(claim, 0.5)
    for _, same_score in whole.groupby(["method", "metric", "subset"]):
        assert judge(claim, whole.drop(index=same_score.index)).verdict == NOT_RUN


def test_the_verdict_is_on_the_first_run_in_its_last_layer():
    rows = [
        row(SCORE, 0.9, layer=0),
        row(SCORE, 0.2),
        row(SCORE, 0.9, model="n", layer=30),
        row(SCORE, 0.9, split="reversed"),
    ]
    found = judge(Claim("", "", "", "", SCORE, above=0.5), results_table(rows))
    assert (found.verdict, found.value) == (FAILS, 0.2)


def test_a_difference_takes_the_same_corpus_and_the_widest_interval():
    rule = {"model": "", "layer": ""}
    rows = [row(RULE, 0.1, corpus="other", **rule), row(SCORE, 0.7, 0.06), row(RULE, 0.6, 0.06, **rule)]
    found = judge(Claim("", "", "", "", SCORE, minus=RULE, above=0), results_table(rows))
    assert found[:4] == (UNCLEAR, pytest.approx(0.1), pytest.approx(-0.02), pytest.approx(0.22))


def test_a_score_with_no_interval_settles_nothing():
    table = results_table([row(SCORE, 0.9, low="", high="")])
    assert judge(Claim("", "", "", "", SCORE, above=0.5), table).verdict == UNCLEAR


def test_the_published_scorecard_has_the_verdicts_of_the_published_results():
    table = results_table(results.read(BOOK / "results.csv"))
    page = results.outputs_of(notebooks.read(BOOK / "chapters/scorecard.ipynb"))
    lines = [line for output in page for line in output["data"].get("text/markdown", "").splitlines()]
    for claim in CLAIMS:
        found = judge(claim, table)
        [line] = [line for line in lines if f"[{claim.words}]" in line]
        assert found.verdict != NOT_RUN, claim.words
        assert f"| **{found.verdict}** | {found.value:{'.1%' if claim.percent else '.3f'}}" in line
