"""All unordered pairs of events in one document, with the answer of every task."""

from collections.abc import Sequence
from math import comb, isqrt
from random import Random

import numpy as np
import pandas as pd

from refprobe_lib.corpora.document import Document
from refprobe_lib.corpora.events.texts import CONTEXT, event_text, trigger
from refprobe_lib.errors import RefprobeError

LABELS = ("prominence", "realis", "sentiment")
MATCHES = tuple(f"{label}_match" for label in LABELS)
DISTANCES = ("sentence_distance", "event_distance")
WORDING = ["first_text", "second_text", "first_trigger", "second_trigger"]  # which no outcome may hold
MOST_PAIRS = 2_000_000


def has_chains(document: Document) -> bool:
    return any(event.chain is not None for event in document.events)


def has_links(document: Document) -> bool:
    chains = [event.chain for event in document.events if event.chain is not None]
    return len(set(chains)) < len(chains)


def count_pairs(documents: Sequence[Document]) -> int:
    return sum(comb(len(document.events), 2) for document in documents)


def event_pairs(
    documents: Sequence[Document], max_pairs: int | None = None, seed: int = 0, context: int = CONTEXT
) -> pd.DataFrame:
    """A row per pair, or per pair of a uniform sample of `max_pairs`, in text order.

    `first` and `second` index the document's events, and `position` its pairs. `coreferent` and the matches
    are 1, 0, or NaN where a label is blank.
    """
    if max_pairs is not None:
        check_count("max_pairs", max_pairs)
    total = count_pairs(documents)
    size = total if max_pairs is None else min(total, max_pairs)
    if size > MOST_PAIRS:
        raise RefprobeError(
            f"These documents have {total:,} pairs of events, and the limit is {MOST_PAIRS:,}. "
            f"Set max_pairs to {MOST_PAIRS:,} or less."
        )
    # Pairs are numbered and only the drawn ones are made, so a long document costs no more than its sample.
    drawn = np.array(sorted(Random(seed).sample(range(total), size)), dtype=np.int64)
    rows, passed = [], 0
    for document in documents:
        count = count_pairs([document])
        low, high = np.searchsorted(drawn, [passed, passed + count])
        rows += _rows(document, (drawn[low:high] - passed).tolist(), context)
        passed += count
    columns = ["document", "group", "language", "position", "first", "second", *WORDING, "same_trigger"]
    answers = ["coreferent", *MATCHES, *DISTANCES]
    return pd.DataFrame(rows, columns=[*columns, *answers]).astype(dict.fromkeys(answers, float))


def chained_pairs(
    documents: Sequence[Document], max_pairs: int | None = None, context: int = CONTEXT
) -> pd.DataFrame:
    """The pairs of which it is known whether they are `coreferent`."""
    pairs = event_pairs(list(filter(has_chains, documents)), max_pairs, context=context)
    return pairs.dropna(subset="coreferent", ignore_index=True).astype({"coreferent": bool})


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise RefprobeError(f"{name} is {value!r}. Give a whole number, {least} or more.")


def _rows(document: Document, numbers: list[int], context: int) -> list[tuple]:
    events = document.events if numbers else []
    texts = [event_text(document, event, context) for event in events]
    triggers = [trigger(document, event) for event in events]
    rows = []
    for number in numbers:
        j = (1 + isqrt(1 + 8 * number)) // 2
        i = number - comb(j, 2)
        labels = [(getattr(events[i], name), getattr(events[j], name)) for name in ("chain", *LABELS)]
        matches = [np.nan if None in both else both[0] == both[1] for both in labels]
        distances = abs(events[j].sentence - events[i].sentence), j - i - 1
        place = document.id, str(document.group), document.language, number, i, j
        wording = texts[i], texts[j], triggers[i], triggers[j], triggers[i] == triggers[j]
        rows.append((*place, *wording, *matches, *distances))
    return rows
