"""What can be said of a pronoun and of each word before it from the text alone, with no tag and no mention.

Nothing after the pronoun is looked at. Each cue is a whole number that names a category.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.pronouns import FORMS, pronoun_words
from refprobe_lib.probes.antecedent_task import Task

STOPS = frozenset(".!?…。！？؟।")
QUOTES = frozenset(['"', "“", "”", "„", "«", "»", "``", "''", "「", "」"])
NO_PRONOUN = 0


def _codes(values: Iterable[object]) -> np.ndarray:
    """The same number for the same value in every corpus, so that a trained floor can be carried over."""
    places, distinct = pd.factorize(pd.Series(list(values), dtype=object))
    return np.array([zlib.crc32(repr(value).encode()) for value in distinct], dtype=np.int64)[places]


def _steps(counts: np.ndarray) -> np.ndarray:
    """Counts up to 4 as they are, and larger ones ever more roughly."""
    return np.where(counts <= 4, counts, 3 * np.log2(counts.clip(min=1)) - 2).astype(np.int8)


def _classes(corpus: Corpus, forms: list[str]) -> np.ndarray:
    """Each word's person, gender and number, by its form alone: the language's list, or else the corpus's."""
    marks, counts = defaultdict(Counter), Counter(forms)  # type: ignore[var-annotated]
    for document in corpus.documents:
        for pronoun in pronoun_words(document).values():
            marks[pronoun.form][pronoun[1:] if any(pronoun[1:]) else pronoun] += 1
    lexicon = {
        form: own.most_common(1)[0][0] for form, own in marks.items() if 2 * own.total() > counts[form]
    }
    for language in sorted({document.language for document in corpus.documents}):
        listed = FORMS.get(language, {}) | corpus.documents[0].listed
        lexicon |= {form: pronoun[1:] for form, pronoun in listed.items()}
    return np.where(
        [form in lexicon for form in forms], _codes(lexicon.get(form, "") for form in forms), NO_PRONOUN
    )


def _shape(word: str) -> str:
    return (
        "capital"
        if word[:1].isupper()
        else "word"
        if word.isalpha()
        else "number"
        if word[:1].isdigit()
        else "sign"
    )


@dataclass(frozen=True)
class Text:
    """A corpus's words, end to end, with an array of each cue."""

    starts: np.ndarray  # of each document
    of_words: dict[str, np.ndarray]
    of_pronouns: dict[str, np.ndarray]  # which also have a value at every word
    stops: np.ndarray  # how many there have been so far
    quotes: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus) -> Text:
        words = [word for document in corpus.documents for word in document.words]
        lengths = [len(document.words) for document in corpus.documents]
        starts, lower = np.cumsum([0, *lengths])[:-1], [word.lower() for word in words]
        forms, shapes, classes = _codes(lower), _codes(map(_shape, words)), _classes(corpus, lower)
        document = np.repeat(np.arange(len(lengths)), lengths)

        def shifted(values: np.ndarray, back: int) -> np.ndarray:
            return pd.Series(values).groupby(document).shift(back, fill_value=0).to_numpy()

        stops, quotes = (np.cumsum([word in marks for word in words]) for marks in (STOPS, QUOTES))
        by_form = pd.Series(forms).groupby([document, forms])
        of_words = {
            "word": forms,
            "class": classes,
            "capital": shapes,
            "last letter": _codes(form[-1:] for form in lower),
            "ending": _codes(form[-2:] for form in lower),
            "word before": shifted(forms, 1),
            "word after": shifted(forms, -1),
            "shape before": shifted(shapes, 1),
            "shape after": shifted(shapes, -1),
            "times seen": _steps(by_form.cumcount().to_numpy()),
            "place in sentence": _steps(
                pd.Series(forms).groupby([document, shifted(stops, 1)]).cumcount().to_numpy()
            ),
        }
        of_pronouns = {
            "pronoun": forms,
            "pronoun's class": classes,
            "word before the pronoun": of_words["word before"],
            "pronoun's place in sentence": of_words["place in sentence"],
        }
        return cls(starts, of_words, of_pronouns, stops, quotes)

    def places(self, task: Task) -> np.ndarray:
        """[datapoints, 1 + window]: the pronoun, and then its window, nearest first."""
        back = np.minimum(np.arange(task.window + 1), task.positions[:, None])
        return (self.starts[task.documents] + task.positions)[:, None] - back

    def of_pairs(self, task: Task) -> dict[str, np.ndarray]:
        """Cues [datapoints, window] that lie between a word and the pronoun. None exceeds 63."""
        places, distances = self.places(task), np.arange(1, task.window + 1)
        present = distances <= task.positions[:, None]
        forms, classes = self.of_words["word"][places], self.of_words["class"][places]
        agrees = (classes[:, 1:] == classes[:, :1]) & present
        so_far, pronouns = agrees.cumsum(1), ((classes[:, 1:] != NO_PRONOUN) & present).cumsum(1)
        keys = np.arange(len(forms))[:, None] << 33 | np.where(present, forms[:, 1:], -distances % 2**33)
        _, kinds, recurrences = np.unique(keys, return_inverse=True, return_counts=True)
        quotes = self.quotes[places[:, :1]] - self.quotes[places[:, 1:]]
        cues = {
            "distance": _steps(distances),
            "same form": forms[:, 1:] == forms[:, :1],
            "rank among agreeing pronouns": (so_far * agrees).clip(max=4),
            "agreeing pronouns between": (so_far - agrees).clip(max=4),
            "agreeing pronouns in the window": so_far[:, -1:].clip(max=3),
            "other pronouns between": _steps(pronouns - so_far),
            "stops between": _steps(self.stops[places[:, :1]] - self.stops[places[:, 1:]]),
            "quotation marks between": np.where(quotes > 2, 4 - quotes % 2, quotes),
            "recurrences in the window": recurrences[kinds].clip(max=4),
        }
        return {name: np.broadcast_to(values, present.shape).astype(np.int8) for name, values in cues.items()}
