"""Seeds, given as a count or as a list."""

from collections.abc import Iterable
from numbers import Integral

from refprobe_lib.errors import RefprobeError

MOST_SEEDS = 1000


def choose_seeds(seeds: int | Iterable[int]) -> list[int]:
    if isinstance(seeds, Integral) and int(seeds) > MOST_SEEDS:
        raise RefprobeError(f"seeds is {seeds}, a count, and the limit is {MOST_SEEDS:,}. Three is usual.")
    chosen = list(
        range(seeds) if isinstance(seeds, Integral) else seeds if isinstance(seeds, Iterable) else []
    )
    if not chosen or not all(isinstance(seed, Integral) and int(seed) >= 0 for seed in chosen):
        raise RefprobeError(f"seeds is {seeds!r}. Give a count of 1 or more, or a list of whole numbers.")
    return list(dict.fromkeys(map(int, chosen)))
