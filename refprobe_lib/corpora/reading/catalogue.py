"""The corpora that have a name, and where their files come from."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from refprobe_lib.corpora.builtin import builtin
from refprobe_lib.corpora.challenges import builtin as own_sets
from refprobe_lib.corpora.challenges import named as sets
from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.reading import named
from refprobe_lib.corpora.reading import named_events as events
from refprobe_lib.corpora.reading.downloads import Download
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
    "eventstoryline": Download(
        "eventstoryline",
        "https://github.com/tommasoc80/EventStoryLine",
        "46edefee5e82e0917b823abe0a18bf8c7770f15c",
        (
            "ECB+_LREC2014/ECB+/*/*.xml",
            "ECB+_LREC2014/ECBplus_coreference_sentences.csv",
            "annotated_data/v1.5/*/*.xml",
        ),
        "1ec85bb811c08b63aaefe80b74cd74da",
    ),
    "meantime-en": Download(
        "meantime-en",
        "https://github.com/anastasia-zhukova/Diverse_CDCR_datasets",
        "81104909b971f47ec8d6249c377a6560934bf113",
        ("meantime_newsreader_english_oct15.zip",),
        "6440d2b8a57d036cfc7883528204f9bd",
    ),
    "clin26": Download(
        "clin26",
        "https://github.com/cltl/clin26-eval",
        "26615aea98adec25555529ace64ae073bcf9a870",
        (
            "dev_corpora/factuality/*.factuality",
            "dev_corpora/coref_event/*.coref_event",
            "eval_corpora/*/factuality/*.factuality",
        ),
        "2e653624c53890b47687a4f377cdad1f",
    ),
    "sentivent": Download(
        "sentivent",
        "https://github.com/GillesJ/sentivent-implicit-economic-sentiment",
        "a0bfb90a0b4943cf75da24ed7e6c8c9118dc581c",
        ("data/sentivent_implicit.csv",),
        "48006566083f857c743a5c6ba534e66a",
    ),
    "gap": Download(
        "gap",
        "https://github.com/google-research-datasets/gap-coreference",
        "83135f26025cdd705c04f77e940d0c9201116b80",
        ("gap-test.tsv", "gap-validation.tsv"),
        "63006428fa682e4e7adfe936d1fd97f6",
    ),
    "winobias": Download(
        "winobias",
        "https://github.com/uclanlp/corefBias",
        "0bce984dd081bbc10b0622f326727a024c607895",
        ("WinoBias/wino/data/*_stereotyped_type*", "WinoBias/wino/data/*male_occupations.txt"),
        "1ff25071f59973a40f8761c76f1337f5",
    ),
    "winogender": Download(
        "winogender",
        "https://github.com/rudinger/winogender-schemas",
        "1c7f8b481ad8a234b41e9f76a424d6e856e13f7f",
        ("data/all_sentences.tsv", "data/occupations-stats.tsv"),
        "52a52956ea096d23ddb179f1bc07becf",
    ),
    "blimp": Download(
        "blimp",
        "https://github.com/alexwarstadt/blimp",
        "3e56b06fcabca9b30822fc66435fca6b1aa40bb1",
        ("data/anaphor_*.jsonl", "data/principle_A_*.jsonl"),
        "f89b9d8e1b0d4f6072877c3f63fe7379",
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
    "ecbplus": Entry(events.ecbplus, ("eventstoryline",)),
    "eventstoryline": Entry(events.eventstoryline, ("eventstoryline",)),
    "meantime-en": Entry(events.meantime_en, ("meantime-en",)),
    "meantime-nl": Entry(events.meantime_nl, ("clin26",)),
    "sentivent": Entry(events.sentivent, ("sentivent",)),
    "builtin-riddles": Entry(own_sets.riddles),
    "builtin-pairs": Entry(own_sets.sentence_pairs),
    "gap": Entry(sets.gap, ("gap",)),
    "winobias": Entry(sets.winobias, ("winobias",)),
    "winogender": Entry(sets.winogender, ("winogender",)),
    "blimp": Entry(sets.blimp, ("blimp",)),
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
