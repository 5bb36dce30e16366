import os
from pathlib import Path

import pytest

from refprobe_lib import load_corpus
from refprobe_lib.corpora.antecedents import closest_mention, datapoints, same_form
from refprobe_lib.corpora.reading.catalogue import CATALOGUE, DOWNLOADS
from refprobe_lib.corpora.summary import summarise


def real(name):
    data = os.environ.get("REFPROBE_DATA")
    if not data or not all(Path(data, DOWNLOADS[key].name).is_dir() for key in CATALOGUE[name].downloads):
        pytest.skip(f"REFPROBE_DATA does not hold {name}")
    corpus = load_corpus(name)
    assert not any("pinned commit" in note for note in corpus.notes)
    return corpus


@pytest.mark.parametrize(
    ("name", "language", "counts"),
    [
        ("ontogum", "en", [237, 233_926, 30_719, 7_026, 12_196, 0, 0]),
        ("litbank", "en", [100, 210_532, 29_103, 7_927, 14_223, 0, 0]),
        ("openboek", "nl", [9, 103_522, 23_633, 8_925, 7_755, 0, 0]),
    ],
)
def test_counts(name, language, counts):
    corpus = real(name)
    assert list(summarise(corpus).values()) == counts
    assert len({document.group for document in corpus.documents}) == counts[0]
    assert {document.language for document in corpus.documents} == {language}


def test_ontogum_datapoints_and_rules_by_part():
    corpus = real("ontogum")
    counts = {part: [0, 0, 0] for part in ("train", "dev", "test")}
    for document in corpus.documents:
        gold = {point.position: point.gold for point in datapoints(document)}
        counts[document.split][0] += len(gold)
        for column, rule in enumerate([closest_mention, same_form], 1):
            guesses = zip(rule(document, gold), gold.values(), strict=True)
            counts[document.split][column] += sum(guess in words for guess, words in guesses)
    assert counts == {"train": [9271, 4194, 5258], "dev": [1586, 708, 913], "test": [1339, 591, 701]}
    assert corpus.notes == ("Documents left out because their text is blanked with underscores: 18.",)
