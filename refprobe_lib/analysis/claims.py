"""The two papers' empirical claims, from data/claims.yml, each with the range in which it holds."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

# Picks a row of results.csv by its columns, and by `stage` (pretrained or fine-tuned). `layer` is the last
# unless it is "first" or a number. Of a list of methods, the one that scores highest is taken.
Pick = dict[str, Any]


@dataclass(frozen=True)
class Claim:
    """It holds if `score`, less `against` if there is one, lies between `above` and `below`."""

    words: str
    section: str  # the chapter whose rows decide it, and the anchor of their chart
    theirs: str  # the paper's own figures
    measure: str  # what our figures are, in words
    score: Pick
    against: Pick | None = None  # this and `paired` give only what differs from `score`
    paired: Pick | None = None  # the difference itself, where the chapter records it
    relative: bool = False  # whether the difference counts as a share of `against`
    above: float = -math.inf
    below: float = math.inf
    floor: Pick | None = None  # what changes in `score`, or in the range, to test the floor
    must_beat: list[str] = field(default_factory=list)  # floors, short of which the probe reads nothing
    percent: bool = True

    @property
    def chapter(self) -> str:
        return self.section.partition("#")[0]

    def on_the_floor(self) -> Claim:
        changes = dict(self.floor or {})
        edges = {edge: changes.pop(edge) for edge in ("above", "below") if edge in changes}
        return replace(self, score=self.score | changes, **edges)


_LISTED = yaml.safe_load(Path(__file__).with_name("data").joinpath("claims.yml").read_text("utf-8"))
PAPERS = {paper: [Claim(**fields) for fields in claims] for paper, claims in _LISTED.items()}
