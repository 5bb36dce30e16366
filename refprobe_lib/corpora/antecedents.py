"""The antecedent task's datapoints, and the rules that a probe has to beat."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from numbers import Integral
from operator import attrgetter
from typing import NamedTuple

from refprobe_lib.corpora.document import Corpus, Document, Mention
from refprobe_lib.corpora.pronouns import Pronoun, pronoun_words, pronouns
from refprobe_lib.errors import RefprobeError

WINDOW = 60
NOWHERE = -1
_end = attrgetter("end")


class Datapoint(NamedTuple):
    position: int
    pronoun: Pronoun
    chains: tuple[str, ...]  # one, unless the corpus puts the word in several
    gold: tuple[int, ...]  # positions in the document, ascending


def datapoints(document: Document, window: int = WINDOW) -> list[Datapoint]:
    """Each pronoun that has a gold word, in text order.

    Gold words are those among the `window` words before the pronoun that lie in a mention
    of its chain that ends before it.
    """
    _check_window(window)
    by_chain: dict[str, list[Mention]] = defaultdict(list)
    chains_at: dict[int, set[str]] = defaultdict(set)
    for mention in sorted(document.mentions, key=_end):
        by_chain[mention.chain].append(mention)
        if mention.end - mention.start == 1:
            chains_at[mention.start].add(mention.chain)
    found = []
    for position, pronoun in pronouns(document).items():
        first = position - window
        gold: set[int] = set()
        for chain in chains_at[position]:
            mentions = by_chain[chain]
            for m in mentions[
                bisect_right(mentions, first, key=_end) : bisect_right(mentions, position, key=_end)
            ]:
                gold.update(Mention(max(m.start, first), m.end, chain, m.gaps).positions)
        if gold:
            found.append(
                Datapoint(position, pronoun, tuple(sorted(chains_at[position])), tuple(sorted(gold)))
            )
    return found


def why_no_datapoints(corpus: Corpus, window: int = WINDOW) -> str:
    if not any(document.mentions for document in corpus.documents):
        return (
            f"{corpus.name} marks no coreference between entities. Use a corpus with chains of mentions, "
            "such as a CorefUD treebank."
        )
    if not any(map(pronouns, corpus.documents)):
        return (
            f"No mention in {corpus.name} is known to be a pronoun. List its language's pronouns in a "
            "pronouns.csv in the corpus's folder, with the columns form, person, gender and number."
        )
    return (
        f"No pronoun in {corpus.name} has an antecedent within {window} words. Widen the window, or use a "
        "corpus whose chains have several mentions."
    )


def closest_mention(document: Document, positions: Iterable[int]) -> list[int]:
    """For each position, the last word of the mention that ends nearest before it, or -1."""
    ends = sorted({mention.end for mention in document.mentions})
    counts = (bisect_right(ends, position) for position in positions)
    return [ends[count - 1] - 1 if count else NOWHERE for count in counts]


def same_form(document: Document, positions: Iterable[int], window: int = WINDOW) -> list[int]:
    """For each position, the nearest word of the same form in its window, ignoring case, or -1."""
    _check_window(window)
    last_seen: dict[str, int] = {}
    previous = []
    for position, word in enumerate(map(str.lower, document.words)):
        previous.append(last_seen.get(word, NOWHERE))
        last_seen[word] = position
    return [
        previous[position] if position - previous[position] <= window else NOWHERE for position in positions
    ]


def same_agreement(document: Document, positions: Iterable[int], window: int = WINDOW) -> list[int]:
    """For each position, the nearest pronoun in its window of the same person, gender and number, or -1."""
    _check_window(window)
    last_seen: dict[tuple, int] = {}
    previous = {}
    for position, pronoun in pronoun_words(document).items():
        # A pronoun of which nothing is known agrees with its own form alone.
        marks = pronoun[1:] if any(pronoun[1:]) else pronoun
        previous[position], last_seen[marks] = last_seen.get(marks, NOWHERE), position
    return [
        previous[position] if position - previous[position] <= window else NOWHERE for position in positions
    ]


def _check_window(window: int) -> None:
    if isinstance(window, bool) or not isinstance(window, Integral) or window < 1:
        raise RefprobeError(f"window is {window!r}. Give a whole number of words, 1 or more.")
