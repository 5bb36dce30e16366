"""How each method shares its belief between an item's two candidates: arrays [items, 2]."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from refprobe_lib.corpora.challenges.choices import choices_of
from refprobe_lib.corpora.challenges.items import Item, PronounItem, SentencePair
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.errors import RefprobeError
from refprobe_lib.models.network import load_network
from refprobe_lib.models.probabilities import log_probabilities
from refprobe_lib.models.reader import Model
from refprobe_lib.models.trial import traits
from refprobe_lib.probes.antecedent_task import Task
from refprobe_lib.probes.attention_probe import AttentionProbe
from refprobe_lib.probes.readers import PronounReader


def by_reader(reader: PronounReader, name: str, items: Sequence[PronounItem]) -> np.ndarray:
    """The weight that a trained probe puts on each candidate's words, or NaN for one that it cannot see."""
    if isinstance(reader, AttentionProbe):
        return _by_attention(reader, items)
    shares = np.full((len(items), 2), np.nan)
    rows = [row for row, item in enumerate(items) if any(in_window(item, reader.window))]
    if rows:
        positions = np.array([items[row].position for row in rows])
        task = Task(np.arange(len(rows)), positions, np.zeros((len(rows), reader.window), dtype=bool))
        scores = reader.window_scores(Corpus(name, [items[row] for row in rows]), task)
        for row, weights in zip(rows, scores.cpu().double().softmax(1).numpy(), strict=True):
            shares[row] = [weights[at].sum() if at else np.nan for at in in_window(items[row], reader.window)]
    return shares


def _by_attention(probe: AttentionProbe, items: Sequence[PronounItem]) -> np.ndarray:
    """Attention reaches beyond the window, and an encoder's past the pronoun. The window sets the scale."""
    positions = [item.position for item in items]
    spans = [
        [*item.candidates, range(max(0, at - probe.window), max(1, at))]
        for item, at in zip(items, positions, strict=True)
    ]
    scores = probe.span_scores(items, positions, spans)
    return np.where(np.isfinite(scores[:, :2]), np.exp(scores[:, :2] - scores[:, 2:]), np.nan)


def in_window(item: PronounItem, window: int) -> list[list[int]]:
    """Each candidate's columns in the pronoun's window."""
    columns = ([item.position - 1 - word for word in words] for words in item.candidates)
    return [[column for column in candidate if 0 <= column < window] for candidate in columns]


def closeness(item: PronounItem) -> list[float]:
    """One over each candidate's distance from the pronoun. At equal distances, the earlier one is nearer."""
    distances = (min(abs(word - item.position + 0.25) for word in words) for words in item.candidates)
    return [1 / distance for distance in distances]


def commonness(item: PronounItem) -> list[float]:
    """How often each candidate is named before the pronoun. A tie goes to the one that opens its sentence."""
    before = Counter(item.words[: item.position])
    names = [{item.words[i] for i in words} for words in item.candidates]
    counts = (max((before[word] for word in own - set.intersection(*names)), default=0) for own in names)
    places = (
        min(words[0] - start for start in item.sentence_starts if start <= words[0])
        for words in item.candidates
    )
    return [count + 1 / (2 + place) for count, place in zip(counts, places, strict=True)]


def by_probability(model: Model, items: Sequence[Item]) -> np.ndarray:
    """A causal model scores each filler and all that follows it. An encoder scores it between both sides."""
    choices = choices_of(items)
    contexts = [choice.before for choice in choices]
    if traits(model).causal:
        endings = [[filler + choice.after for filler in choice.fillers] for choice in choices]
        for row, item in enumerate(items):
            if isinstance(item, SentencePair):  # whole, after the start token, as in lm-eval
                contexts[row], endings[row] = "", [item.text, item.bad]
        return softmax(log_probabilities(model, contexts, endings), axis=1)
    fillers, after = [choice.fillers for choice in choices], [choice.after for choice in choices]
    return softmax(log_probabilities(model, contexts, fillers, after=after), axis=1)


def check_lengths(model: Model, items: Sequence[Item]) -> None:
    context, choices = traits(model).context, choices_of(items)
    texts = [
        (item.id, choice.before + filler + choice.after)
        for item, choice in zip(items, choices, strict=True)
        for filler in choice.fillers
    ]
    # A subword has at least one byte, so most sets need no tokenizer. The 8 is for special ones.
    if suspects := [(id, text) for id, text in texts if len(text.encode()) + 8 > context]:
        tokenizer = load_network(model).tokenizer
        for id, text in suspects:
            if (length := len(tokenizer(text, verbose=False)["input_ids"])) > context:
                raise RefprobeError(
                    f"{id}: the text is too long. With a candidate in it, it has {length:,} subwords, and "
                    f"the context of {model.name} holds {context:,}. Shorten it, or remove the row."
                )
