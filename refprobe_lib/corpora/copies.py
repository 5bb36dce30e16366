"""Which texts are copies of each other, exact or a few typos apart, without comparing every pair."""

from collections.abc import Iterator
from functools import cache, lru_cache
from zlib import crc32

import numpy as np

RUN = 5  # words. A text is the bag of its runs, and one typo changes this many of them.
MOST_CHANGED = 0.25  # of a near copy's runs, which is about a word in twenty
SHORTEST = 10  # words. In a shorter text, one other word makes another text.
CLUES = 2 * RUN


@lru_cache(maxsize=1)  # a corpus is made again at each step of its reading
def joined(texts: tuple[tuple[str, ...], ...], groups: tuple[str, ...]) -> tuple[str, ...]:
    """Each text's group, once groups that hold copies are one. It takes the first of their names."""
    above = {group: group for group in groups}

    def top(group: str) -> str:
        while above[group] != group:
            above[group] = above[above[group]]
            group = above[group]
        return group

    order = sorted(range(len(texts)), key=groups.__getitem__)  # so the order of the files does not matter
    code = cache(lambda word: crc32(word.casefold().encode(errors="replace")) + 1)
    runs = [_runs([*map(code, texts[i])]) for i in order]
    for i, j in _suspects(runs):
        first, second = sorted((top(groups[order[i]]), top(groups[order[j]])))
        if first != second and _alike(runs[i], runs[j]):
            above[second] = first
    return tuple(map(top, groups))


def _runs(codes: list[int]) -> np.ndarray:
    """A number for each run of words, which is another for its second occurrence."""
    edge = [0] * (RUN - 1)
    words = np.array(edge + codes + edge, dtype=np.uint64)
    runs = np.zeros(len(words) - len(edge), dtype=np.uint64)
    for offset in range(RUN):
        runs = (runs + words[offset : offset + len(runs)]) * np.uint64(0x9E3779B97F4A7C15)
    runs.sort()
    return runs + (np.arange(len(runs)) - np.searchsorted(runs, runs)).astype(np.uint64)


def _suspects(texts: list[np.ndarray]) -> Iterator[tuple[int, int]]:
    """Pairs that agree on one of their rarest shared runs. Boilerplate is common, so it gives no clue."""
    runs, counts = np.unique(np.concatenate(texts), return_counts=True)
    shared, counts = runs[counts > 1], counts[counts > 1]
    holders: dict[int, list[int]] = {}
    for i, text in enumerate(texts if len(shared) else []):
        at = np.searchsorted(shared, text).clip(max=len(shared) - 1)
        at = at[shared[at] == text]
        earlier = set()
        for clue in at[np.argsort(counts[at], kind="stable")[:CLUES]].tolist():
            earlier.update(holders.setdefault(clue, [])[-CLUES:])
            holders[clue].append(i)
        yield from ((j, i) for j in sorted(earlier))


def _alike(one: np.ndarray, other: np.ndarray) -> bool:
    shorter, longer = sorted((len(one), len(other)))
    allowed = max(RUN, MOST_CHANGED * longer) if shorter >= SHORTEST + RUN - 1 else 0
    if longer - shorter > allowed:
        return False
    return longer - len(np.intersect1d(one, other, assume_unique=True)) <= allowed
