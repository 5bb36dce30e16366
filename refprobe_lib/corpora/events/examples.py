"""Pairs to fine-tune on. Few of a document's pairs are coreferent, so they are drawn by kind."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from random import Random
from typing import NamedTuple

import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from refprobe_lib.corpora.document import Document, Event
from refprobe_lib.corpora.events.spans import SHARED
from refprobe_lib.corpora.events.texts import event_text, trigger
from refprobe_lib.errors import RefprobeError


class _Item(NamedTuple):
    number: int  # in text order
    document: Document
    event: Event
    chain: Hashable
    story: str  # documents that share a chain tell one story
    trigger: str


class _Kind(NamedTuple):
    share: float
    coreferent: bool
    group: Callable[[_Item], Hashable]  # what the two events have in common


# In a corpus with no chains across documents, a story is one document.
KINDS = {
    "same chain, one document": _Kind(0.08, True, lambda item: (item.document.id, item.chain)),
    "same chain, one story": _Kind(0.27, True, lambda item: item.chain),
    "other chain, one document": _Kind(0.38, False, lambda item: item.document.id),
    "other chain, one story": _Kind(0.24, False, lambda item: item.story),
    "other chain, like trigger": _Kind(0.03, False, lambda item: (item.story, item.trigger[:4])),
}

# Bare triggers come first. They cost a third as much, and show the model which words to compare.
OPENING_SHARE = 0.1
SHORTENED_SHARE = 0.45  # of the later pairs, so that it keeps comparing them


def training_pairs(documents: Sequence[Document], count: int, context: int, seed: int = 0) -> pd.DataFrame:
    """`count` pairs in the order of training, with up to `context` words on each side of a trigger."""
    random = Random(seed)
    items = _items(documents)
    draws = {name: draw for name, kind in KINDS.items() if (draw := _drawer(items, kind, random))}
    if {KINDS[name].coreferent for name in draws} != {True, False}:
        raise RefprobeError(
            "Fine-tuning needs both coreferent and other pairs of events in the training documents. "
            "Give a corpus whose events have chains."
        )
    rows = []
    for number, name in enumerate(
        random.choices(list(draws), [KINDS[name].share for name in draws], k=count)
    ):
        words = 0 if number < OPENING_SHARE * count else context
        if words and random.random() < SHORTENED_SHARE:
            words = random.randrange(context)
        first, second = next(draws[name])
        if first.document is second.document and first.number > second.number:
            first, second = second, first
        texts = (event_text(item.document, item.event, words) for item in (first, second))
        rows.append((*texts, KINDS[name].coreferent, name))
    return pd.DataFrame(rows, columns=["first", "second", "coreferent", "kind"])


def _items(documents: Sequence[Document]) -> list[_Item]:
    stories = DisjointSet(document.id for document in documents)
    first_seen: dict[Hashable, str] = {}
    found: list[tuple[Document, Event, Hashable]] = []
    for document in documents:
        for event in document.events:
            if event.chain is not None:
                chain = event.chain if event.chain.startswith(SHARED) else (document.id, event.chain)
                stories.merge(first_seen.setdefault(chain, document.id), document.id)
                found.append((document, event, chain))
    return [
        _Item(number, document, event, chain, stories[document.id], trigger(document, event))
        for number, (document, event, chain) in enumerate(found)
    ]


def _drawer(items: list[_Item], kind: _Kind, random: Random) -> Iterator[tuple[_Item, _Item]] | None:
    """Endless pairs of one kind, or None if there is no such pair."""
    groups = defaultdict(list)
    for item in items:
        groups[kind.group(item)].append(item)
    anchors = []
    for group in groups.values():
        if len(group) > 1 and (kind.coreferent or len({item.chain for item in group}) > 1):
            wordings = defaultdict(list)
            for item in group:
                wordings[item.trigger].append(item)
            partners = list(wordings.values())
            anchors += [(item, group, partners) for item in group]

    def draw() -> Iterator[tuple[_Item, _Item]]:
        while True:
            anchor, group, partners = random.choice(anchors)
            # Half the time each wording is as likely as any other, or "earthquake" would drown "temblor".
            partner = random.choice(group if random.random() < 0.5 else random.choice(partners))
            if partner is not anchor and (partner.chain == anchor.chain) == kind.coreferent:
                yield (anchor, partner) if random.random() < 0.5 else (partner, anchor)

    return draw() if anchors else None
