import json

import pytest
from openpyxl import Workbook

from refprobe_lib import RefprobeError, load_corpus
from refprobe_lib.corpora.pronouns import pronouns
from refprobe_lib.corpora.summary import summarise

TABLE = "form,person,gender,number\ner ihn,3,masculine,singular\nsie,3,feminine,singular\nsie,3,,plural\n"
WORDS = ["Jonas", "sah", "Anna", ".", "Er", "rief", "sie", "und", "me", "."]
FOUND = {4: ("er", 3, "masculine", "singular"), 6: ("sie", 3, None, None)}


@pytest.fixture
def folder(tmp_path):
    record = {"sentences": [WORDS], "clusters": [[[0, 0], [4, 4], [8, 8]], [[2, 2], [6, 6]]]}
    (tmp_path / "a.jsonl").write_text(json.dumps(record))
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffGerman\r\n\r\n" + TABLE.upper().replace(",", ";").replace("\n", "\r\n"),
        TABLE.replace(",", "\t").replace("3", "3.0").replace("masculine", "m").replace("singular", "Sg."),
        TABLE.replace("er ihn", '"ihn, er"').replace(",,", ",-,"),
    ],
)
def test_a_table_in_the_folder_gives_the_pronouns_of_another_language(folder, text):
    (folder / "Pronouns.csv").write_bytes(text.encode())
    corpus = load_corpus(folder)
    assert pronouns(corpus.documents[0]) == FOUND
    assert summarise(corpus)["antecedent_datapoints"] == 2
    assert corpus.notes == ("The table Pronouns.csv adds to the pronouns of 1 of its 1 documents.",)


def test_a_table_adds_to_the_english_list(tmp_path):
    (tmp_path / "a.txt").write_text("[Sam|a] met [the cook|b]. [Xe|a] thanked [him|b] for [xyr|a] soup.")
    (tmp_path / "pronouns.csv").write_text("form,person,number\nxe,3,singular\nxyr,3,singular\n")
    assert list(pronouns(load_corpus(tmp_path).documents[0]).values()) == [
        ("xe", 3, None, "singular"),
        ("him", 3, "masculine", "singular"),
        ("xyr", 3, None, "singular"),
    ]


def test_the_users_language_wins_over_the_guess(tmp_path):
    (tmp_path / "a.txt").write_text("[Mira|a] lachte. [Ze|a] ging.")
    assert pronouns(load_corpus(tmp_path / "a.txt").documents[0]) == {}
    assert list(pronouns(load_corpus(tmp_path / "a.txt", language="nl").documents[0])) == [3]
    with pytest.raises(RefprobeError, match="language is 'Dutch'"):
        load_corpus(tmp_path / "a.txt", language="Dutch")


def test_a_named_workbook_serves_a_file_and_changes_its_digest(folder):
    book = Workbook()
    for row in TABLE.splitlines():
        book.active.append([int(cell) if cell.isdigit() else cell for cell in row.split(",")])
    book.save(folder / "german.xlsx")
    corpus = load_corpus(folder / "a.jsonl", pronouns=folder / "german.xlsx")
    assert pronouns(corpus.documents[0]) == FOUND
    assert corpus.digest != load_corpus(folder / "a.jsonl").digest


def test_a_documents_own_features_are_kept(folder):
    row = "1\tsie\t_\tPRON\t_\tNumber=Plur|Person=3|PronType=Prs\t_\t_\t_\tEntity=(e1)\n"
    (folder / "b.conllu").write_text(f"# newdoc id = b\n{row}")
    (folder / "pronouns.csv").write_text(TABLE)
    corpus = load_corpus(folder)
    assert [pronouns(d) for d in corpus.documents] == [FOUND, {0: ("sie", 3, None, "plural")}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("feminine", "weiblich"), "line 3: the gender is 'weiblich'. Write masculine"),
        (TABLE.replace("form,", "word,"), "header row with the column form"),
        (TABLE.replace("gender", "gendre"), "looks like gender"),
        ("form,person\n", "no rows"),
        ("form\nella\n", "No form in .* occurs"),
        (None, "Cannot read"),
    ],
)
def test_a_bad_table_names_its_fault(folder, text, message):
    if text:
        (folder / "table.csv").write_text(text)
    with pytest.raises(RefprobeError, match=message):
        load_corpus(folder / "a.jsonl", pronouns=folder / "table.csv")
