"""A chapter's sources, sorted into the corpus that trains and the challenge sets that test."""

import os
from collections.abc import Iterable

from refprobe_lib.corpora.challenges.items import is_challenge_set
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.reading.loading import load_corpora, load_corpus
from refprobe_lib.errors import RefprobeError, check_choice

BUILTIN_SETS = ("builtin-riddles", "builtin-pairs")


def sort_corpora(
    sources: Iterable[str | os.PathLike[str]], sampled: Iterable[str] = ()
) -> tuple[Corpus, list[Corpus]]:
    """The one ordinary corpus among `sources`, and the sets. Built-in ones stand in for whichever is absent.

    `sampled` are names that must be among the sets', so that a misspelt one does not start a long run.
    """
    corpora = load_corpora(sources)
    sets = [corpus for corpus in corpora if is_challenge_set(corpus)] or load_corpora(BUILTIN_SETS)
    training, *others = [c for c in corpora if not is_challenge_set(c)] or [load_corpus("builtin")]
    if others:
        raise RefprobeError(
            f"{others[0].name} is an ordinary corpus and no challenge set. Give it as `corpus` to train on "
            "it. A set is gap, winobias, winogender, blimp or a table with text, pronoun, a, b and answer."
        )
    for name in sampled:
        check_choice("A set in `samples`", name, [each.name for each in sets])
    return training, sets
