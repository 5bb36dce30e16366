"""What surrounds each pronoun, and what kind of word was chosen for it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from refprobe_lib.corpora.antecedents import NOWHERE, WINDOW, datapoints, same_form, why_no_datapoints
from refprobe_lib.corpora.document import Corpus, Document
from refprobe_lib.corpora.pronouns import pronouns
from refprobe_lib.errors import RefprobeError
from refprobe_lib.outcomes import outcomes_of

WIDEST_WINDOW = 2000
CONTEXT = 8  # words shown around an error
REMEMBERED = 8  # corpora and windows whose descriptions stay in memory

# The starts of Penn and Dutch tags, and whole universal ones.
WORD_KINDS = {
    "proper noun": ("NNP", "N[eigen", "N(eigen", "SPEC[deeleigen", "SPEC(deeleigen", "PROPN"),
    "pronoun": ("PRP", "VNW", "PRON"),
    "noun": ("NN", "N[", "N(", "NOUN"),
    "modifier": ("DT", "JJ", "LID", "DET", "ADJ"),
    "verb": ("VB", "WW", "VERB", "AUX"),
}
NUMBERS = {
    "plural": ("NNS", "NNPS", "mv", "Number=Plur"),
    "singular": ("NN", "NNP", "ev", "Number=Sing"),
}


@cache
def _kind(tag: str) -> str:
    return next((kind for kind, starts in WORD_KINDS.items() if tag.startswith(starts)), "other")


@cache
def _number(marks: str) -> str | None:
    found = set(re.split(r"[|,()\[\]]", marks))
    return next((number for number, signs in NUMBERS.items() if found.intersection(signs)), None)


def word_kinds(document: Document) -> list[str] | None:
    """Each word's kind, or None where the document has no tags that are understood."""
    for tags in (document.tags, document.universal_tags):
        kinds = [_kind(tag) for tag in tags]
        if {"noun", "proper noun"}.intersection(kinds) and "verb" in kinds:
            return kinds
    return None


def _datapoints(document: Document, window: int) -> Iterator[dict[str, Any]]:
    mentions = sorted(document.mentions, key=lambda mention: mention.end)
    ends = [mention.end for mention in mentions]
    marked, kinds = pronouns(document), word_kinds(document)
    places = list(marked)
    nearest = dict(zip(places, same_form(document, places, window), strict=True))
    for position, pronoun, chains, gold in datapoints(document, window):
        near = mentions[bisect_right(ends, position - window) : bisect_right(ends, position)]
        antecedents = [mention for mention in near if mention.chain in chains]
        one_word = {mention.start for mention in antecedents if mention.end - mention.start == 1}
        earlier = places[bisect_left(places, position - window) : bisect_left(places, position)]
        rivals = [marked[place] for place in earlier if place not in one_word]
        yield {
            "document": document.id,
            "group": document.group,
            "part": document.split,
            "position": position,
            "pronoun": pronoun.form,
            "person": pronoun.person,
            "gender": pronoun.gender,
            "number": pronoun.number,
            "gold_distances": [position - word for word in gold],
            "nearest_gold": position - gold[-1],
            "nearest_gold_start": position - antecedents[-1].start,
            "gold_share": len(antecedents) / len(near),
            "distractor": bool(rivals),
            "same_gender": pronoun.gender is not None and any(r.gender == pronoun.gender for r in rivals),
            "same_number": pronoun.number is not None and any(r.number == pronoun.number for r in rivals),
            "look_alike": pronoun.person == 3 and any(rival[1:] == pronoun[1:] for rival in rivals),
            "same_pronoun": any(rival.form == pronoun.form for rival in rivals),
            "same_form_is_right": nearest[position] in gold,
            "gold_pronoun_share": 1 - len(rivals) / len(earlier) if earlier else np.nan,
            "tagged": kinds is not None,
            "verbal": kinds is not None and any(kinds[place] == "verb" for place in one_word),
        }


_described: dict[tuple[str, int], pd.DataFrame] = {}


def describe_datapoints(corpus: Corpus, window: int = WINDOW) -> pd.DataFrame:
    """A row per datapoint, in the corpus's order.

    A mention is in the window if it ends there. `gold_share` is the share of those that are antecedents.
    A `distractor` is a pronoun in the window that refers to something else, and the `same_` columns say what
    some distractor shares with the pronoun. A `look_alike` pronoun is in the third person, and shares that,
    its gender and its number with a distractor. `verbal` datapoints have a verb as an antecedent.
    """
    if not isinstance(window, Integral) or not 1 <= window <= WIDEST_WINDOW:
        raise RefprobeError(f"window is {window!r}. Give a number of words from 1 to {WIDEST_WINDOW}.")
    if (key := (corpus.digest, window)) not in _described:
        if not (rows := [row for document in corpus.documents for row in _datapoints(document, window)]):
            raise RefprobeError(why_no_datapoints(corpus, window))
        if len(_described) >= REMEMBERED:
            del _described[next(iter(_described))]
        _described[key] = pd.DataFrame(rows).astype({"person": float, "gender": "str", "number": "str"})
    return _described[key].copy(deep=False)


def _chosen_words(document: Document, positions: list[int]) -> Iterator[tuple]:
    inside = np.zeros(len(document.words), dtype=bool)
    for mention in document.mentions:
        inside[list(mention.positions)] = True
    marked, kinds = pronouns(document), word_kinds(document)
    for i in positions:
        number = None
        if kinds and kinds[i] in ("noun", "proper noun"):
            number = _number("|".join(column[i] for column in (document.tags, document.features) if column))
        pronoun = marked.get(i)
        marks = (pronoun.person, pronoun.gender, pronoun.number) if pronoun else (None, None, number)
        yield document.id, i, document.words[i].lower(), inside[i], kinds and kinds[i], bool(pronoun), *marks


def describe_choices(corpus: Corpus, source: Any) -> pd.DataFrame:
    """The outcomes of a result, with the `distance` of each predicted word and `chosen_` columns about it."""
    cases, documents = outcomes_of(source), {document.id: document for document in corpus.documents}
    answered = cases["predicted"] != NOWHERE
    chosen = [
        row
        for name, positions in cases[answered].groupby("document")["predicted"].unique().items()
        for row in _chosen_words(documents[name], positions.tolist())
    ]
    names = [f"chosen_{name}" for name in "form in_chain kind is_pronoun person gender number".split()]
    words = pd.DataFrame(chosen, columns=["document", "predicted", *names]).astype({"chosen_person": float})
    cases = cases.assign(distance=(cases["position"] - cases["predicted"]).where(answered))
    cases = cases.merge(words, how="left", on=["document", "predicted"])
    clashes = [
        cases[mark].notna() & cases[f"chosen_{mark}"].notna() & (cases[mark] != cases[f"chosen_{mark}"])
        for mark in ("person", "gender", "number")
    ]
    return cases.assign(
        chosen_in_chain=cases["chosen_in_chain"].eq(True),
        chosen_is_pronoun=cases["chosen_is_pronoun"].eq(True),
        chosen_agrees=~np.any(clashes, axis=0),
    )


def in_context(corpus: Corpus, source: Any) -> pd.DataFrame:
    """Each outcome in its passage, with the pronoun, the choice and the nearest gold word marked.

    This quotes the corpus.
    """
    documents, rows = {document.id: document for document in corpus.documents}, []
    for case in outcomes_of(source).itertuples():
        nearest = case.position - case.nearest_gold
        start = max(0, min(nearest, case.predicted if case.predicted != NOWHERE else nearest) - CONTEXT)
        words = dict(enumerate(documents[case.document].words[start : case.position + CONTEXT], start))
        for place, marked in ((nearest, "*{}*"), (case.predicted, "[{}]"), (case.position, "[[{}]]")):
            if place in words:
                words[place] = marked.format(words[place])
        rows.append((case.document, " ".join(words.values())))
    return pd.DataFrame(rows, columns=["document", "passage: [[pronoun]], [choice], *nearest right word*"])
