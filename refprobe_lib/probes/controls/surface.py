"""Probes that are given no model: only which word each word is, and how far apart words lie."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from refprobe_lib import cache
from refprobe_lib.corpora.antecedents import WINDOW
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.pronouns import pronouns
from refprobe_lib.models.states import States
from refprobe_lib.probes.antecedent_outcomes import AntecedentResult
from refprobe_lib.probes.text_floor import probe_text

METHOD = "word_and_distance"


def probe_surface(
    corpus: Corpus, split: str | None = None, window: int = WINDOW, seeds: int | Iterable[int] = 3
) -> AntecedentResult:
    """The antecedent task from word identity and distance alone."""
    cues = ("word", "pronoun", "distance", "same form", "capital")
    return probe_text(corpus, split, window, seeds, cues=cues, method=METHOD)


def surface_states(corpus: Corpus) -> States:
    """States for the entity probe: a pronoun's form, and waves that give its place in the document."""
    listed = sorted(
        {pronoun.form for document in corpus.documents for pronoun in pronouns(document).values()}
    )
    forms = {form: i for i, form in enumerate(listed)}
    documents = {document.id: document for document in corpus.documents}
    rates = torch.logspace(-0.5, -3.5, 32)

    def stored(name: str, layer: int) -> Tensor:
        words = documents[name].words
        codes = torch.tensor([forms.get(word.lower(), len(forms)) for word in words], dtype=torch.int64)
        angles = torch.arange(len(words))[:, None] * rates
        return torch.cat([nn.functional.one_hot(codes, len(forms) + 1), angles.sin(), angles.cos()], 1)

    key = cache.key(cache.code_version(__name__), corpus.digest, listed)
    lengths = {name: len(document.words) for name, document in documents.items()}
    return States(METHOD, [0], lengths, key, {"model": METHOD, "revision": key}, stored)
