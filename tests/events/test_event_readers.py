import csv
import os
from collections import Counter
from functools import cache
from itertools import combinations
from pathlib import Path

import openpyxl
import pytest

import refprobe_lib as rp
from refprobe_lib.corpora.document import Event
from refprobe_lib.corpora.events.examples import training_pairs
from refprobe_lib.corpora.events.pairs import event_pairs
from refprobe_lib.corpora.events.texts import event_text
from refprobe_lib.corpora.fingerprints import Seen
from refprobe_lib.corpora.reading import meantime, sentivent
from refprobe_lib.corpora.reading.catalogue import CATALOGUE

TABLE = Path(__file__).parents[1] / "inputs" / "events.csv"
CLEAN = TABLE.read_text(encoding="utf-8")
ROWS = list(csv.reader(CLEAN.splitlines()))


def load(tmp_path, text, name="events.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8", newline="")
    return rp.load_corpus(tmp_path / name).documents


def test_the_sample_table():
    documents = rp.load_corpus(TABLE).documents
    pairs = event_pairs(documents)
    assert [len(document.events) for document in documents] == [4, 3]
    assert (len(pairs), pairs.coreferent.sum()) == (9, 2)
    ends = pairs.query("document == 'brug' and first == 0 and second == 3").iloc[0]
    assert (ends.sentence_distance, ends.event_distance) == (4, 2)
    assert (ends.prominence_match, ends.realis_match, ends.sentiment_match) == (0, 0, 0)
    assert (ends.first_text, ends.second_text) == (ROWS[1][2], ROWS[4][2])


@pytest.mark.parametrize(
    "text",
    [
        "\n".join("\t".join(row) for row in ROWS),
        "\n".join(";".join(row) + ";;" for row in ROWS),
        "\n".join(", ".join(f'"{cell}"' for cell in reversed(row)) for row in ROWS),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "My events,,\n\n" + CLEAN.replace("\n", "\n,,,,,,\n"),
        CLEAN.replace("document,sentence", " Document ,SENTENCE").replace(",main,", ", Main ,", 1),
        CLEAN.replace(",1,", ",1.0,", 2).replace(",4,", ",4E+00,"),
        CLEAN.replace(",certain,", ",certain.,", 1).replace("neutral", "ｎｅｕｔｒａｌ"),
        CLEAN.replace("cafe,0,Het", ",".join(ROWS[0]) + "\ncafe,0,Het"),
        CLEAN.replace("instorting, vlak", "instorting,\nvlak"),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert load(tmp_path, text) == rp.load_corpus(TABLE).documents


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [["A title"], [], *ROWS]:
        sheet.append([int(cell) if cell.isdigit() else cell for cell in row])
    book.save(tmp_path / "events.xlsx")
    assert rp.load_corpus(tmp_path / "events.xlsx").documents == rp.load_corpus(TABLE).documents
    book.copy_worksheet(sheet)
    book.save(tmp_path / "events.xlsx")
    with pytest.raises(rp.RefprobeError, match="several sheets"):
        rp.load_corpus(tmp_path / "events.xlsx")
    with pytest.raises(rp.RefprobeError, match="not a whole xlsx"):
        load(tmp_path, CLEAN, "text.xlsx")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sentence", "line", "needs a header row"),
        ("sentiment", "sentimnet", "line 1.*looks like sentiment"),
        ("realis", "chain", "line 1.*twice"),
        ("brug,4", "brug,four", "line 5.*'four'"),
        ("brug,4", "brug,0", "line 5.*text order"),
        ("brug,4", ",4", "line 5.*document is blank"),
        ('"', "", "line 3.*more cells"),
        ('middernacht"', "middernacht", "line 3.*quote"),
    ],
)
def test_a_faulty_table_names_its_fault(tmp_path, old, new, message):
    with pytest.raises(rp.RefprobeError, match=message):
        load(tmp_path, CLEAN.replace(old, new))


def test_a_split_column(tmp_path):
    table = "document,sentence,text,split\na,0,x,Test\nb,0,y,training\nc,0,z,dev\n"
    assert [document.split for document in load(tmp_path, table)] == ["test", "train", "dev"]
    with pytest.raises(rp.RefprobeError, match="line 5.*split"):
        load(tmp_path, table + "c,1,w,train\n")


@pytest.mark.parametrize("blank", ["", "NA", "-"])
def test_a_blank_label_costs_one_task(tmp_path, blank):
    pairs = event_pairs(load(tmp_path, CLEAN.replace("1,main,certain", f"{blank},main,{blank}", 1)))
    assert pairs.isna().sum().loc[lambda counts: counts > 0].to_dict() == {"realis_match": 3}
    assert pairs.coreferent.sum() == 1


CAT = """<Document doc_name="a.xml">{tokens}<Markables>
<ACTION_OCCURRENCE m_id="3" climaxEvent="FALSE"><token_anchor t_id="16"/></ACTION_OCCURRENCE>
<EVENT_MENTION m_id="1" climaxEvent="TRUE" certainty="CERTAIN">
  <token_anchor t_id="11"/><token_anchor t_id="13"/></EVENT_MENTION>
<NEG_ACTION_STATE m_id="2" certainty="POSSIBLE"><token_anchor t_id="17"/></NEG_ACTION_STATE>
<HUMAN_PART m_id="4"><token_anchor t_id="10"/></HUMAN_PART><ACTION_OCCURRENCE m_id="9"/>
</Markables><Relations>
<INTRA_DOC_COREF r_id="1"><source m_id="1"/><source m_id="3"/><target m_id="8"/></INTRA_DOC_COREF>
<CROSS_DOC_COREF r_id="2" note="ACT7"><source m_id="3"/><target m_id="9"/></CROSS_DOC_COREF>
</Relations></Document>""".format(
    tokens="".join(
        f'<token t_id="{10 + i}" sentence="{i // 5}">{word}</token>'
        for i, word in enumerate(["Ines", "called", "it", "off", ".", "That", "decision", "stands"])
    )
)


def test_cat_xml(tmp_path):
    [document] = load(tmp_path, CAT, "a.xml")
    called, decision, stands = document.events
    assert called == Event(1, 4, 0, "shared:ACT7", "main", "certain", gaps=((2, 3),))
    assert decision == Event(6, 7, 1, "shared:ACT7", "main")
    assert (stands.realis, stands.prominence) == ("uncertain", None)
    assert stands.chain not in (None, called.chain)
    assert event_text(document, called) == "[ called off ] Ines called it off ."
    assert event_text(document, stands, 1) == "[ stands ] decision stands"
    assert event_text(document, stands, 0) == "[ stands ]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE d [<!ENTITY name "Ines">]>' + CAT.replace("Ines", "&name;"), "entities"),
        (CAT[:-30], "not well-formed.*line"),
        (CAT.replace('<token_anchor t_id="16"', '<token_anchor t_id="99"'), "99"),
    ],
)
def test_unsafe_or_broken_xml_is_refused(tmp_path, text, message):
    with pytest.raises(rp.RefprobeError, match=message):
        load(tmp_path, text, "a.xml")


def test_dutch_meantime_joins_its_two_files(tmp_path):
    files = {
        "factuality": "1 Ze _ _ _\n2 belt B-E B-CERTAIN B-POS\n3 hem _ _ _\n4 op I-E I-CERTAIN I-POS\n\n"
        "5 Gesprek B-E _ _\n6 volgt B-E B-POSSIBLE B-POS\n",
        "coref_event": "#begin\na 1 Ze _\na 2 belt (7\na 3 hem _\na 4 op 7)\n\n"
        "a 5 Gesprek (7)\na 6 volgt (8)\n",
    }
    for kind, text in files.items():
        (tmp_path / "dev_corpora" / kind).mkdir(parents=True)
        (tmp_path / "dev_corpora" / kind / f"a.xml.{kind}").write_text(text.replace(" ", "\t"))
    assert meantime.read_meantime_nl(tmp_path)[0].events == [
        Event(1, 4, 0, "7", realis="certain", gaps=((2, 3),)),
        Event(4, 5, 1, "7"),
        Event(5, 6, 1, "8", realis="uncertain"),
    ]


def test_sentivent_merges_repeated_spans(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / sentivent.TABLE).write_text(
        "id\tpolarity\tsentence\tpolex_span\tsplit\n"
        "a 03 00\tpositive\tCosts fell\t(1, 1)\tdev\na 03 01\tnegative\tCosts fell\t(1, 1)\tdev\n"
        "a 00 00\tpositive\tSales rose fast\t(1, 2)\tdev\n"
    )
    assert sentivent.read_sentivent(tmp_path)[0].events == [
        Event(1, 3, 0, sentiment="positive"),
        Event(4, 5, 3),
    ]


def story(name, chains):
    events = [Event(i, i + 1, i, chain) for i, chain in enumerate(chains)]
    return rp.Document(name, [f"{name}{i}" for i in range(len(chains))], events=events)


def test_a_sample_is_seeded_and_never_builds_all_pairs():
    documents = [story("a", "1231"), story("b", "1"), story("c", "11223")]
    every = event_pairs(documents)
    expected = {(d.id, *pair) for d in documents for pair in combinations(range(len(d.events)), 2)}
    assert sorted(zip(every.document, every["first"], every.second, strict=True)) == sorted(expected)
    sample = event_pairs(documents, 6, seed=1)
    assert len(sample.merge(every).drop_duplicates()) == 6
    assert sample.equals(event_pairs(documents, 6, seed=1))
    assert not sample.equals(event_pairs(documents, 6, seed=2))
    long = [story("d", "1" * 20_000)]
    assert len(event_pairs(long, 10)) == 10
    with pytest.raises(rp.RefprobeError, match="199,990,000 pairs"):
        event_pairs(long)


def test_only_shared_chains_give_training_pairs_across_documents():
    documents = [story("a", ["shared:x", "1", "1"]), story("b", ["1", "shared:x"]), story("c", "12")]
    pairs = training_pairs(documents, 400, context=0)
    found = {
        ("".join(sorted([first.strip("[ ]"), second.strip("[ ]")])), coreferent)
        for first, second, coreferent, _ in pairs.to_numpy()
    }
    assert {names for names, coreferent in found if coreferent} == {"a0b1", "a1a2"}
    assert {names for names, _ in found if "c" in names} == {"c0c1"}
    assert ("a1b0", False) in found


@cache
def real(name):
    data = os.environ.get("REFPROBE_DATA")
    if not data or not Path(data, CATALOGUE[name].downloads[0]).is_dir():
        pytest.skip(f"REFPROBE_DATA does not hold {name}")
    return rp.load_corpus(name)


@pytest.mark.parametrize(
    ("name", "documents", "events", "pairs", "coreferent"),
    [
        ("ecbplus", 982, 6833, 31131, 1745),
        ("eventstoryline", 258, 4538, 50247, 1604),
        ("meantime-en", 120, 2107, 19286, 573),
        ("meantime-nl", 120, 1585, 2495, 111),
        ("sentivent", 288, 9562 - 253, 0, 0),
    ],
)
def test_counts_of_the_real_corpora(name, documents, events, pairs, coreferent):
    corpus = real(name)
    links = [a.chain == b.chain for d in corpus.documents for a, b in combinations(d.events, 2) if a.chain]
    assert (len(corpus.documents), sum(len(d.events) for d in corpus.documents)) == (documents, events)
    assert (len(links), sum(links)) == (pairs, coreferent)
    assert not any("differ from" in note for note in corpus.notes)


@pytest.mark.parametrize(
    ("name", "counts"), [("meantime-en", (1858, 197, 52)), ("meantime-nl", (1429, 109, 47))]
)
def test_realis_in_meantime(name, counts):
    found = Counter(event.realis for document in real(name).documents for event in document.events)
    assert (found["certain"], found["uncertain"], found[None]) == counts


def test_eventstoryline_is_known_inside_ecbplus():
    stories = Seen.of(real("eventstoryline").documents)
    rest = [d for d in real("ecbplus").documents if d.split == "train" and d not in stories]
    pairs = event_pairs(rest)
    assert (len(pairs), pairs.coreferent.sum()) == (9771, 450)
