"""Patching each of GPT-2's heads, against TransformerLens."""

from collections.abc import Iterator

import numpy as np

import refprobe_lib as rp
from benchmarks.harness import Row, in_turn, no_stored_results, peer
from refprobe_lib.models.continuations import shared_length

MODEL = "openai-community/gpt2"
# Where to patch, in how many items, and whether the peer is also given cached keys and values.
WAYS = [("last", 1, False), ("last", 4, True), ("all", 1, False)]


def rows() -> Iterator[Row]:
    cases = rp.gender_swaps(rp.load_corpus("ontogum")).sample(200, random_state=0)
    lengths = {name: rp.count_subwords(MODEL, cases[name]) for name in ("context", "other")}
    cases = cases.assign(length=lengths["context"])[lengths["context"] == lengths["other"]]
    cases = cases[cases["length"].between(65, 80)]
    # Our side skips what comes before the first swap, so take items in which that is of the usual length.
    alike = cases.apply(lambda case: shared_length(case.context, case.other) / len(case.context), axis=1)
    cases = cases.loc[(alike - alike.median()).abs().sort_values(kind="stable").index]
    items = [(case.context, case.other, [case.expected, case.rival]) for case in cases.itertuples()]
    ways = [{"items": items[:count], "where": where, "cached": cached} for where, count, cached in WAYS]
    for (where, count, cached), theirs in zip(
        WAYS, peer("transformer_lens", model=MODEL, ways=ways), strict=True
    ):

        def ours(where: str = where, count: int = count) -> np.ndarray:
            with no_stored_results():
                return rp.patch_heads(MODEL, *zip(*items[:count], strict=True), where=where)

        difference = np.abs(ours() - theirs["values"]).max()
        assert difference < 1e-3, difference
        [fast] = in_turn(ours, rounds=3 if where == "last" else 1)
        yield Row(
            "Patching GPT-2's 144 heads "
            + ("at the last position" if where == "last" else "over the context"),
            "TransformerLens, batched" + ", with its cache of keys and values" * cached,
            theirs["seconds"] / count,
            fast / count,
            f"an item of {cases['length'][:count].mean():.0f} subwords; equal to {difference:.0e} nats",
        )
