import json
from dataclasses import replace
from random import Random

import pytest

from refprobe_lib import Corpus, Document, load_corpus, passage
from refprobe_lib.corpora import copies
from refprobe_lib.corpora.splits import folds

SPLITS = ["official", "reversed", "cross_validated"]


def text(seed, length=60):
    return [f"w{number}" for number in Random(seed).choices(range(300), k=length)]


def joined(texts, names):
    return list(copies.joined(tuple(map(tuple, texts)), tuple(names)))


def write(path, texts):
    records = ({"doc_key": id, "sentences": [words], "clusters": []} for id, words in texts.items())
    path.write_text("\n".join(map(json.dumps, records)))


def assert_never_parted(corpus, origin):
    for split in SPLITS:
        for fold in folds(corpus, split):
            sides = [{origin(corpus.documents[i]) for i in part} for part in fold]
            assert sum(map(len, sides)) == len(set.union(*sides))


@pytest.mark.parametrize("length", [11, 30, 500])
def test_a_copy_is_found_whichever_word_is_changed_added_or_lost(length):
    words = text(0, length)
    for at in {0, 1, length // 2, length - 1}:
        for middle in ([], ["typo"], ["typo", words[at]], [words[at].upper()]):
            copy = words[:at] + middle + words[at + 1 :]
            assert joined([copy, text(1, length), words], "cba") == ["a", "b", "a"]


def test_boilerplate_neither_makes_copies_nor_hides_them_and_few_pairs_are_compared(monkeypatch):
    texts = [text("header") + text(i) + text("footer") for i in range(400)]
    texts.append(["typo", *texts[7][1:]])
    compared, alike = [], copies._alike
    monkeypatch.setattr(copies, "_alike", lambda *pair: compared.append(1) or alike(*pair))
    names = [f"{i:03}" for i in range(401)]
    assert joined(texts, names) == [*names[:400], "007"]
    assert len(compared) < 20 * len(texts)


@pytest.mark.parametrize("suffix", ["", " again"])
@pytest.mark.parametrize("typo", [[], ["typo"]])
def test_copies_in_a_folder_stay_on_one_side(tmp_path, suffix, typo):
    write(tmp_path / "X.jsonl", {f"d{i}": text(i) for i in range(20)})
    clean = {document.id: document.split for document in load_corpus(tmp_path).documents}
    write(tmp_path / "X - Copy.jsonl", {f"d{i}{suffix}": typo + text(i) for i in range(20)})
    corpus = load_corpus(tmp_path)
    assert_never_parted(corpus, lambda document: document.id.split()[0])
    assert all(document.split == clean[document.id.split()[0]] for document in corpus.documents)
    assert any("exactly or nearly" in note and note.endswith(": 20.") for note in corpus.notes)


def test_copies_in_a_corpus_built_by_hand_stay_on_one_side():
    corpus = Corpus("mine", [Document(f"d{i}", text(i % 10)) for i in range(20)])
    assert_never_parted(corpus, lambda document: tuple(document.words))


def test_a_corpus_of_one_text_and_the_built_in_stories_are_not_grouped():
    planted = [replace(passage("[Mira|a] lost [her|a] hat."), id=f"d{i}") for i in range(6)]
    for documents in (planted, load_corpus("builtin").documents):
        assert [d.group for d in Corpus("mine", documents).documents] == [d.id for d in documents]


def test_the_parts_of_a_text_stay_on_one_side(tmp_path):
    def part(name, number):
        rows = "".join(f"{name} {number} {i} {word} -\n" for i, word in enumerate(text(f"{name}{number}")))
        return f"#begin document ({name}); part {number:03}\n{rows}#end document\n"

    (tmp_path / "a.conll").write_text("".join(part(name, n) for name in "abcdefgh" for n in range(3)))
    assert_never_parted(load_corpus(tmp_path / "a.conll"), lambda document: document.id[0])
    write(tmp_path / "a.jsonl", {f"nw/wsj/00/wsj_000{i // 3}_{i % 3}": text(i) for i in range(24)})
    assert_never_parted(load_corpus(tmp_path / "a.jsonl"), lambda document: document.id[:-2])


def test_a_copy_on_both_sides_of_a_corpus_own_split_is_tested_and_not_trained_on(tmp_path):
    for part, seeds in {"train": [0, 1, 2], "dev": [3], "test": [2, 4]}.items():
        write(tmp_path / f"{part}.jsonl", {f"{part}{seed}": text(seed) for seed in seeds})
    corpus = load_corpus(tmp_path)
    (fold,) = folds(corpus, "official")
    ids = [[corpus.documents[i].id for i in part] for part in fold]
    assert ids == [["train0", "train1"], ["dev3"], ["test2", "test4"]]
    assert "left out of training" in corpus.notes[-1] and corpus.notes[-1].endswith(": 1.")
