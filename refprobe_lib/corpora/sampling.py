"""A seeded sample of a corpus, for work that costs too much on all of it."""

from collections import Counter
from dataclasses import replace
from math import ceil

from refprobe_lib import cache
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import RefprobeError


def sample(
    corpus: Corpus, train: int | None = None, dev: int | None = None, test: int | None = None
) -> Corpus:
    """About so many documents of each part, or all for None. A smaller sample lies within a larger one.

    Groups stay whole, and each kind of item in a challenge set has an equal share.
    """
    documents, gone = corpus.documents, set()
    for part, size in {"train": train, "dev": dev, "test": test}.items():
        if size is None:
            continue
        if not isinstance(size, int) or size < (part != "dev"):
            raise RefprobeError(
                f"The sample's size is {size!r}. Give a whole number of documents, 1 or more."
            )
        members = {i: (getattr(d, "kind", ""), d.group) for i, d in enumerate(documents) if d.split == part}
        if size >= len(members):
            continue
        share, taken = ceil(size / len({kind for kind, _ in members.values()})), Counter[str]()
        kept = set()
        for (kind, group), count in sorted(
            Counter(members.values()).items(), key=lambda c: cache.key(c[0][1])
        ):
            if taken[kind] < share:
                taken[kind] += count
                kept.add((kind, group))
        gone |= {i for i, member in members.items() if member not in kept}
    return replace(corpus, documents=[document for i, document in enumerate(documents) if i not in gone])
