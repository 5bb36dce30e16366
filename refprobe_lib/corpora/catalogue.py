"""The corpora that have a name, and where their files come from."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from refprobe_lib.corpora import named
from refprobe_lib.corpora.builtin import builtin
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.downloads import Download
from refprobe_lib.errors import check_choice

_LITBANK = Download(
    "litbank",
    "https://github.com/dbamman/litbank",
    "3e50db0ffc033d7ccbb94f4d88f6b99210328ed8",
    ("coref/conll/*.conll",),
    "e221f164560df9919884c92e4c016ea6",
)
DOWNLOADS = {
    "gum": Download(
        "gum",
        "https://github.com/amir-zeldes/gum",
        "72ce5ac14978a324c2fd18d49484e65292cbe316",
        ("coref/ontogum/conllu/GUM_*.conllu", "splits.md"),
        "520ef2ffc221a8c0c3c628bdb8e398a1",
    ),
    "litbank": _LITBANK,
    "litbank-novels": replace(
        _LITBANK, patterns=("original/*.txt",), digest="f02879830aade5412328e379c6a7d04f"
    ),
    "openboek": Download(
        "openboek",
        "https://github.com/andreasvc/openboek",
        "23f79692e336e073792cdf870341643c71335f4c",
        ("coref/*.conll",),
        "36bfecc2119a796240bc48893fc6645f",
    ),
}


class Entry(NamedTuple):
    read: Callable[..., Corpus]  # given the folder of each download
    downloads: tuple[str, ...] = ()


CATALOGUE = {
    "builtin": Entry(builtin),
    "ontogum": Entry(named.ontogum, ("gum",)),
    "litbank": Entry(named.litbank, ("litbank",)),
    "openboek": Entry(named.openboek, ("openboek",)),
}


def download_folder(name: str) -> Path:
    """The folder of a download, laid out like its repository. It is fetched if need be."""
    check_choice("The download", name, DOWNLOADS)
    return DOWNLOADS[name].folder()


def read_named(name: str) -> Corpus:
    entry = CATALOGUE[name]
    folders = {download: download_folder(download) for download in entry.downloads}
    corpus = entry.read(*folders.values())
    changed = tuple(
        f"The files of {download} in REFPROBE_DATA differ from those at the pinned commit."
        for download, folder in folders.items()
        if not DOWNLOADS[download].is_intact(folder)
    )
    return replace(corpus, notes=(*corpus.notes, *changed))
