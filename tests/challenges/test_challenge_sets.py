import csv
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
from openpyxl import Workbook

import refprobe_lib as rp
from refprobe_lib.corpora.challenges.choices import choices_of
from refprobe_lib.corpora.challenges.items import sentence_pair
from refprobe_lib.corpora.summary import summarise

INPUTS = Path(__file__).parents[1] / "inputs"
ROWS = list(csv.reader((INPUTS / "riddles.csv").read_text().splitlines()))
real = pytest.mark.skipif(not os.environ.get("REFPROBE_DATA"), reason="needs the real sets")


def saved(path, rows, separator=","):
    if path.suffix == ".xlsx":
        book = Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file, delimiter=separator).writerows(rows)
    return path


def items_of(tmp_path, *rows):
    return rp.load_corpus(saved(tmp_path / "set.csv", [ROWS[0][:5], *rows])).documents


def essence(corpus):
    return [(item.text, item.spans, item.answer, item.group) for item in corpus.documents]


def test_the_riddles_are_read():
    corpus = rp.load_corpus(INPUTS / "riddles.csv")
    assert summarise(corpus)["items"] == 6 and not corpus.notes
    assert [item.answer for item in corpus.documents] == [0, 1, 1, 0, 1, 0]
    assert Counter(item.group for item in corpus.documents) == {"ladder": 2, "coat": 2, "cooks": 2}
    second, first = corpus.documents[-2:]
    assert second.text == first.text and "[" not in first.text
    assert (first.position, second.position, first.candidates) == (6, 11, (range(2), range(3, 5)))


@pytest.mark.parametrize(("name", "separator"), [("a.tsv", "\t"), ("dev.csv", ";"), ("a.xlsx", "")])
def test_any_way_of_saving_gives_the_same_items(tmp_path, name, separator):
    rows = [["My riddles"], [], [cell.title() for cell in ROWS[0][::-1]], *(row[::-1] for row in ROWS[1:])]
    for source in (saved(tmp_path / name, rows, separator), tmp_path):
        corpus = rp.load_corpus(source)
        assert essence(corpus) == essence(rp.load_corpus(INPUTS / "riddles.csv"))
        assert summarise(corpus)["items"] == 6


@pytest.mark.parametrize("name", ["set.csv", "set.xlsx"])
def test_a_missing_column_is_named(tmp_path, name):
    with pytest.raises(rp.RefprobeError, match="A challenge set needs .* answer"):
        rp.load_corpus(saved(tmp_path / name, [row[:4] for row in ROWS]))


def test_a_set_in_a_corpus_folder_is_passed_over(tmp_path):
    for name in ("riddles.csv", "harbour.conll"):
        shutil.copy(INPUTS / name, tmp_path)
    corpus = rp.load_corpus(tmp_path)
    assert not rp.is_challenge_set(corpus) and "riddles.csv" in " ".join(corpus.notes)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (["Ann met Bo there.", "he", "Ann", "Bo", "a"], "the pronoun, 'he', is not in the text"),
        (["Anna met Bo as he ran.", "he", "Ann", "Bo", "a"], "candidate a, 'Ann', is not in the text"),
        (["He met Al and Bo as he ran.", "he", "Al", "Bo", "a"], "'he', occurs 2 times"),
        (["Al met Bo as [he] said [he] would.", "he", "Al", "Bo", "a"], "'he', occurs 2 times"),
        (["Bo met Al as he and Bo ran.", "he", "Al", "Bo", "a"], "candidate b, 'Bo', occurs 2 times"),
        (["Al met Bo as he ran.", "he", "Al", "Bo", "Cy"], "'Cy' is neither"),
        (["Al met Bo as he ran.", "he", "Al", "al", "a"], "must all differ"),
        (["B met A as he ran.", "he", "B", "A", "A"], "either candidate"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(tmp_path, row, cause):
    with pytest.raises(rp.RefprobeError, match=f"set.csv, line 3: .*{cause}"):
        items_of(tmp_path, ROWS[1][:5], row)


def test_excels_unicode_text_is_blamed_for_its_encoding_and_not_its_header(tmp_path):
    (tmp_path / "set.txt").write_text((INPUTS / "riddles.csv").read_text("utf-8"), "utf-16")
    with pytest.raises(rp.RefprobeError, match="not UTF-8"):
        rp.load_corpus(tmp_path / "set.txt")


def test_only_brackets_that_mark_something_are_removed(tmp_path):
    [item] = items_of(tmp_path, [r"[[Al]'s son] met ex-Bo [sic] as he|\ ran.", "he", "Al's son", "Bo", "bo"])
    assert item.text == r"Al's son met ex-Bo [sic] as he|\ ran."
    assert [[item.words[i] for i in words] for words in item.candidates] == [["Al", "'s", "son"], ["Bo"]]
    assert item.words[item.position] == "he"


def test_a_candidate_takes_the_pronouns_case_and_capital(tmp_path):
    texts = {
        "The nun met Ann and took her hat.": "The nun met Ann and took the nun's hat.",
        "The nun met Ann and gave her a hat.": "The nun met Ann and gave the nun a hat.",
        "Ann met the nun. Her hat fell.": "Ann met the nun. The nun's hat fell.",
        "Her hat fell as Ann met the nun.": "The nun's hat fell as Ann met the nun.",
        # Only the next row shows that this "her" owns nothing.
        "Ann paid the nun and gave her bread.": "Ann paid the nun and gave the nun bread.",
    }
    rows = [[text, "her", "the nun", "Ann", "a"] for text in texts]
    items = items_of(tmp_path, *rows, ["Ann paid the nun and gave him bread.", "him", "the nun", "Ann", "a"])
    assert [c.before + c.fillers[0] + c.after for c in choices_of(items)[:-1]] == list(texts.values())


@pytest.mark.parametrize(
    "bad", ["Al saw him.", "Bo saw himself.", "Al saw himself", "Al saw saw himself.", "No"]
)
def test_a_pairs_parts_make_up_its_sentences(bad):
    [(before, fillers, after)] = choices_of([sentence_pair("pair", "Al saw himself.", bad)])
    assert [before + filler + after for filler in fillers] == ["Al saw himself.", bad] and all(fillers)


def test_samples_nest_and_keep_groups_and_kinds():
    riddles = rp.load_corpus("builtin-riddles")
    small, large = ({item.id: item.group for item in rp.sample(riddles, test=n).documents} for n in (7, 20))
    assert small.items() < large.items() and set(Counter(large.values()).values()) == {4} and len(small) == 8
    pairs = rp.sample(rp.load_corpus("builtin-pairs"), test=12).documents
    assert list(Counter(pair.kind for pair in pairs).values()) == [4, 4, 4]


def test_a_set_given_as_the_corpus_is_scored_and_not_trained_on():
    training, sets = rp.sort_corpora([INPUTS / "riddles.csv", "builtin-pairs"], ["riddles"])
    assert (training.name, [each.name for each in sets]) == ("builtin", ["riddles", "builtin-pairs"])
    with pytest.raises(rp.RefprobeError, match="harbour is an ordinary corpus"):
        rp.sort_corpora(["builtin", INPUTS / "harbour.conll"])
    with pytest.raises(rp.RefprobeError, match="'gap'.*builtin-riddles"):
        rp.sort_corpora([INPUTS / "harbour.conll"], ["gap"])


@real
@pytest.mark.parametrize(
    ("name", "items"), [("gap", 2000), ("winobias", 3168), ("winogender", 720), ("blimp", 9000)]
)
def test_the_real_sets(name, items):
    corpus = rp.load_corpus(name)
    assert summarise(corpus)["items"] == items and not corpus.notes
    if name.startswith("wino"):
        stereotypes = Counter(item.stereotype for item in corpus.documents)
        assert stereotypes["pro"] == stereotypes["anti"] > 0
