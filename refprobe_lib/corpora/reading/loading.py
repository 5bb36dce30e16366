"""The one way in: a name, a file or a folder to a corpus."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from refprobe_lib.corpora.challenges.items import is_challenge_set
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.reading.catalogue import CATALOGUE, read_named
from refprobe_lib.corpora.reading.files import read_path
from refprobe_lib.corpora.reading.ontonotes import paper_protocol
from refprobe_lib.corpora.reading.pronoun_table import table_in, with_pronouns
from refprobe_lib.corpora.splits import with_overlap_noted, with_splits
from refprobe_lib.errors import RefprobeError, check_choice

Source = str | os.PathLike[str] | Corpus


def load_corpus(
    source: str | os.PathLike[str],
    protocol: str | None = None,
    pronouns: str | os.PathLike[str] | None = None,
    language: str | None = None,
) -> Corpus:
    """Read a catalogue name, a file or a folder. Every document comes back in train, dev or test.

    A name wins over a folder that is called the same, so write ./litbank for the folder.
    `protocol="paper"` cuts OntoNotes down as Sorodoc et al. did. `pronouns` is the path of a table of
    the language's pronouns, by default the pronouns.csv in the corpus's folder if there is one.
    `language` is a code such as "nl", by default the catalogue's, or else a guess from the words.
    """
    check_choice("protocol", protocol, (None, "paper"))
    if language is not None and not re.fullmatch("[a-z]{2,3}", str(language)):
        raise RefprobeError(f'language is {language!r}. Give its code, such as "en", "nl" or "es".')
    if not isinstance(source, str | os.PathLike) or not str(source).strip():
        raise RefprobeError(f"The corpus is {source!r}. Give a file, a folder or one of: {_names()}.")
    if isinstance(source, str) and (name := source.strip().lower()) in CATALOGUE:
        corpus = read_named(name)
    elif os.path.exists(path := os.path.expanduser(source)):  # noqa: PTH110, PTH111 (these never raise)
        corpus = read_path(Path(path))
        pronouns = pronouns or (table_in(Path(path)) if Path(path).is_dir() else None)
    else:
        raise _unknown(str(source))
    if pronouns:
        corpus = with_pronouns(corpus, Path(pronouns).expanduser())
    if language:
        corpus = replace(corpus, documents=[replace(d, language=language) for d in corpus.documents])
    if is_challenge_set(corpus):  # nothing is trained on one
        return corpus
    return with_overlap_noted(with_splits(paper_protocol(corpus) if protocol else corpus))


def load_corpora(sources: Source | Iterable[Source]) -> list[Corpus]:
    """Each corpus once, in order, under a name of its own, so that their results stay apart.

    nl/events.csv and en/events.csv become "events (nl)" and "events (en)". A loaded corpus keeps its name.
    """
    found: dict[tuple[str, str], tuple[Corpus, Path | None]] = {}
    for source in [sources] if isinstance(sources, str | os.PathLike | Corpus) else sources:
        corpus = source if isinstance(source, Corpus) else load_corpus(source)
        is_named = isinstance(source, str) and source.strip().lower() in CATALOGUE
        path = None if is_named or isinstance(source, Corpus) else Path(source).resolve()
        found.setdefault((corpus.name, corpus.digest), (corpus, path))
    shared = Counter(name for name, _ in found)
    corpora: dict[str, Corpus] = {}
    for number, (corpus, path) in enumerate(found.values(), 1):
        name = f"{corpus.name} ({path.parent.name})" if path and shared[corpus.name] > 1 else corpus.name
        name = f"{corpus.name} ({number})" if name in corpora else name
        corpora[name] = corpus if name == corpus.name else replace(corpus, name=name)
    return list(corpora.values())


def _names() -> str:
    return ", ".join(CATALOGUE)


def _unknown(source: str) -> RefprobeError:
    if source.lower() == "ontonotes":
        return RefprobeError(
            "OntoNotes is licensed by the LDC and cannot be fetched. Give the folder of your own CoNLL-2012 "
            "tree, or use ontogum, which follows the same scheme."
        )
    hint = "".join(f" Did you mean {name}?" for name in get_close_matches(source.lower(), CATALOGUE, n=1))
    return RefprobeError(f"There is no file, folder or corpus {source!r}.{hint} The names are: {_names()}.")
