"""Know a text again in another corpus, exactly or a few typos apart, without keeping its words."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from heapq import nsmallest
from zlib import crc32

from refprobe_lib import cache
from refprobe_lib.corpora.copies import MOST_CHANGED, RUN, SHORTEST
from refprobe_lib.corpora.document import Document

SAMPLED = 32  # runs of words


def fingerprint(document: Document) -> str:
    """A digest of the letters, whatever their case and their cuts into words, and a sample of word runs."""
    return _fingerprint(tuple(document.words))


@lru_cache(maxsize=2**14)
def _fingerprint(words: tuple[str, ...]) -> str:
    runs = (" ".join(words[max(0, end - RUN) : end]) for end in range(1, len(words) + RUN))
    # The lowest numbers, so that two copies draw nearly the same sample.
    sample = nsmallest(SAMPLED, {crc32(run.casefold().encode(errors="replace")) for run in runs})
    exact = cache.key("".join("".join(words).split()).casefold())
    return " ".join([exact, *(f"{number:x}" for number in sample if len(words) >= SHORTEST)])


class Seen:
    """Texts by their fingerprints. A document is in it if it is a copy or a near copy of one."""

    def __init__(self, fingerprints: Iterable[str] = ()) -> None:
        self.fingerprints = frozenset(fingerprints)
        self._holders = defaultdict(list)
        for whole in self.fingerprints:
            for part in whole.split():
                self._holders[part].append(whole)

    @classmethod
    def of(cls, documents: Iterable[Document]) -> Seen:
        return cls(map(fingerprint, documents))

    def __contains__(self, document: object) -> bool:
        assert isinstance(document, Document)
        exact, *sample = fingerprint(document).split()
        shared = Counter(holder for part in sample for holder in self._holders.get(part, ()))
        least = len(sample) - max(RUN, MOST_CHANGED * len(sample))
        return exact in self._holders or max(shared.values(), default=-1) >= max(least, 1)
