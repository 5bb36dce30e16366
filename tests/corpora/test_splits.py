import json
import shutil
from pathlib import Path

import pytest

from refprobe_lib import Corpus, Document, RefprobeError, load_corpus
from refprobe_lib.corpora.splits import folds, part_in_path, with_splits

HARBOUR = (Path(__file__).parents[1] / "inputs/harbour.conll").read_text()


def corpus_of(**sizes):
    parts = [None if part == "none" else part for part, size in sizes.items() for _ in range(size)]
    return Corpus("sample", [Document(f"d{i}", [f"word{i}"], split=part) for i, part in enumerate(parts)])


def ids(corpus, split):
    return [[{corpus.documents[i].id for i in part} for part in fold] for fold in folds(corpus, split)]


@pytest.mark.parametrize("size", [5, 6, 9, 23, 100])
@pytest.mark.parametrize("split", ["official", "reversed", "cross_validated"])
def test_a_fold_holds_each_document_once_whatever_the_order(size, split):
    corpus = corpus_of(none=size)
    for fold in folds(corpus, split):
        assert all(fold)
        assert sorted(fold.train + fold.dev + fold.test) == list(range(size))
    assert ids(corpus, split) == ids(Corpus("other", corpus.documents[::-1]), split)


def test_cross_validation_tests_every_document_once():
    five = folds(corpus_of(train=15, dev=4, test=4), "cross_validated")
    assert sorted(len(fold.test) for fold in five) == [4, 4, 5, 5, 5]
    assert sorted(i for fold in five for i in fold.test) == list(range(23))


@pytest.mark.parametrize(
    ("sizes", "split"),
    [
        ({"none": 4}, "official"),
        ({"none": 20}, "cross_validated"),
        ({"none": 50}, "official"),
        ({"train": 80, "dev": 20, "test": 9}, "cross_validated"),
        ({"train": 5, "dev": 10}, "official"),
    ],
)
def test_a_small_corpus_is_cross_validated(sizes, split):
    assert corpus_of(**sizes).default_split == with_splits(corpus_of(**sizes)).default_split == split


def test_a_corpus_without_its_dev_part():
    corpus = corpus_of(none=100)
    dev = {corpus.documents[i].id for i in folds(corpus)[0].dev}
    rest = corpus.without("dev")
    assert (rest.name, {d.id for d in rest.documents}) == ("sample", {d.id for d in corpus.documents} - dev)


def test_official_and_reversed():
    corpus = corpus_of(train=3, dev=1, test=2)
    assert folds(corpus, "official") == [([0, 1, 2], [3], [4, 5])]
    assert folds(corpus, "reversed") == [([4, 5], [3], [0, 1, 2])]


def test_a_seeded_split_is_noted():
    corpus = with_splits(corpus_of(none=100))
    assert [len(part) for part in folds(corpus)[0]] == [70, 10, 20]
    assert "split by a seed" in corpus.notes[0]


@pytest.mark.parametrize("held_out", ["dev", "test"])
def test_a_missing_dev_part_comes_from_train(held_out):
    (fold,) = folds(corpus_of(train=20, **{held_out: 3}), "official")
    assert (len(fold.train), len(fold.dev), fold.test) == (18, 2, [20, 21, 22])


@pytest.mark.parametrize(
    ("sizes", "split", "message"),
    [
        ({"none": 2}, "official", "at least 3 documents"),
        ({"none": 4}, "cross_validated", "at least 5 documents"),
        ({"none": 9}, "random", "Choose one of: official"),
        ({"train": 2, "test": 2, "none": 1}, "official", "leaves out 1 .*'d4'"),
    ],
)
def test_refusals(sizes, split, message):
    with pytest.raises(RefprobeError, match=message):
        folds(corpus_of(**sizes), split)


@pytest.mark.parametrize(
    ("path", "part"),
    [
        ("en_gum-corefud-dev.conllu", "dev"),
        ("train.english.jsonlines", "train"),
        ("news.TEST.conll", "test"),
        ("data/Development/data/a.conll", "dev"),
        ("test_set/train_ride.conll", "test"),
        ("the_great_train_robbery.conll", None),
        ("contest/devil.conll", None),
    ],
)
def test_names_that_give_a_part(path, part):
    assert part_in_path(Path(path)) == part


def test_a_split_in_the_file_wins_and_a_folder_above_the_corpus_is_ignored(tmp_path):
    folder = tmp_path / "test" / "mine"
    folder.mkdir(parents=True)
    for name, split in [("train", None), ("dev", None), ("train2", "Test")]:
        record = {"doc_key": name, "sentences": [[name]], "clusters": [], "split": split}
        (folder / f"{name}.jsonl").write_text(json.dumps(record))
    assert {d.id: d.split for d in load_corpus(folder).documents} == {
        "dev": "dev",
        "train": "train",
        "train2": "test",
    }


@pytest.fixture
def ontonotes(tmp_path):
    for part in ("train", "development", "test"):
        for language in ("english", "chinese"):
            for genre in ("bc", "bn", "mz", "nw", "pt", "tc", "wb"):
                folder = tmp_path / "v4/data" / part / "data" / language / "annotations" / genre / "source/00"
                folder.mkdir(parents=True)
                text = HARBOUR.replace("(harbour)", f"({genre}/source/00/{part})")
                (folder / "a.v4_gold_conll").write_text(
                    text.replace("Mira", language)
                    .replace("\tthe\t", f"\t{genre}\t")
                    .replace("\t.\t.", f"\t{genre}{part}\t.")
                )
                (folder / "a.v4_auto_conll").write_text(text)
                (folder / "a.v4_gold_skel").write_text(text.replace("Mira", "[WORD]"))
    shutil.copytree(tmp_path / "v4/data/test", tmp_path / "v4/data/conll-2012-test")  # as in the v12 release
    (tmp_path / "scorer/test").mkdir(parents=True)
    (tmp_path / "scorer/test/a.key").write_text(HARBOUR)
    return tmp_path


def test_ontonotes_gives_its_english_gold_files(ontonotes):
    corpus = load_corpus(ontonotes)
    assert (len(corpus.documents), corpus.default_split) == (21, "cross_validated")
    assert {document.words[0] for document in corpus.documents} == {"english"}


def test_the_papers_protocol_keeps_five_genres_and_trains_on_test(ontonotes):
    corpus = load_corpus(ontonotes, protocol="paper")
    genres = {"nw", "bn", "mz", "wb", "pt"}
    assert {document.genre for document in corpus.documents} == genres
    assert ids(corpus, None) == [
        [{f"{genre}/source/00/{part}" for genre in genres} for part in ("test", "development", "train")]
    ]


def test_a_test_part_with_no_gold_files_is_refused(ontonotes):
    for file in list(ontonotes.glob("v4/data/*test/**/*gold_conll")):
        file.unlink()
    with pytest.raises(RefprobeError, match="The test part has no"):
        load_corpus(ontonotes)


def test_ontonotes_refusals(ontonotes):
    with pytest.raises(RefprobeError, match="is for OntoNotes"):
        load_corpus(ontonotes / "scorer", protocol="paper")
    with pytest.raises(RefprobeError, match="needs train and test"):
        load_corpus(ontonotes / "v4/data/train", protocol="paper")
    with pytest.raises(RefprobeError, match="protocol is 'papre'"):
        load_corpus(ontonotes, protocol="papre")
    for file in list(ontonotes.rglob("*_conll")):
        file.unlink()
    with pytest.raises(RefprobeError, match="skeleton2conll"):
        load_corpus(ontonotes)
