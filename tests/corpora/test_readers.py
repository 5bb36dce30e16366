import json
import tracemalloc
from pathlib import Path

import pytest
from openpyxl import Workbook

from refprobe_lib import Mention, RefprobeError, load_corpora, load_corpus, passage
from refprobe_lib.corpora import formats
from refprobe_lib.corpora.antecedents import datapoints
from refprobe_lib.corpora.reading import files
from refprobe_lib.corpora.summary import summarise
from refprobe_lib.models.alignment import running_text

INPUTS = Path(__file__).parents[1] / "inputs"
HARBOUR = {suffix: (INPUTS / f"harbour.{suffix}").read_text() for suffix in ("conll", "conllu", "jsonl")}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    # The name says nothing of the format.
    path = tmp_path_factory.mktemp("readers") / "sample.txt"

    def load(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_corpus(path)

    return load


def conllu(*rows):
    """Rows of "number word [misc]". An empty one ends a sentence."""
    lines = ["# newdoc id = d"]
    for row in rows:
        number, word, misc, *_ = *row.split(), "_", "_", "_"
        lines.append("\t".join([number, word, *"_" * 7, misc]) if row and row[0] != "#" else row)
    return "\n".join(lines) + "\n"


def chains(document):
    spans = {}
    for mention in document.mentions:
        spans.setdefault(mention.chain, []).append((mention.start, mention.end))
    return sorted(spans.values())


@pytest.mark.parametrize("suffix", HARBOUR)
def test_harbour(suffix):
    corpus = load_corpus(str(INPUTS / f"harbour.{suffix}"))
    (document,) = corpus.documents
    assert (corpus.name, document.id, corpus.synthetic, corpus.notes) == ("harbour", "harbour", False, ())
    assert list(summarise(corpus).values()) == [1, 29, 10, 4, 6, 0, 0]
    assert document.sentence_starts == [0, 8, 20]
    gold = {point.position: point.gold for point in datapoints(document)}
    assert gold == {2: (0,), 8: (2, 3), 11: (5, 6), 16: (0, 2), 18: (2, 3, 8), 26: (23, 24)}


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "spaces for tabs": lambda text: text.replace("\t", "   "),
    "one tab left": lambda text: text.replace("\t", " ").replace("harbour 0", "harbour\t0"),
    "trailing spaces": lambda text: text.replace("\n", " \n"),
    "trailing tabs": lambda text: text.replace("\n", "\t\n"),
    "empty rows": lambda text: "\n\n" + text.replace("\n\n", "\n \n\n") + "\n\n",
    "no last line end": str.rstrip,
    "title": lambda text: "# My corpus\n" + text,
    "hard spaces": lambda text: text.replace("newdoc id = ", "newdoc\xa0id\xa0=\xa0"),
    "more about the document": lambda text: text.replace("# global", "# newdoc title = A\n# global"),
    "letter case": lambda text: text.replace("Entity=", "entity=").replace("#begin doc", "# Begin Doc"),
}


@pytest.mark.parametrize("suffix", HARBOUR)
@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(load, suffix, way):
    assert load(SAVED[way](HARBOUR[suffix])).documents == load(HARBOUR[suffix]).documents


def test_json_as_people_export_it(load):
    record = json.loads(HARBOUR["jsonl"])
    retyped = [[[float(start), str(end)] for start, end in chain] for chain in record["clusters"]]
    for text in (
        json.dumps([record], indent=2),
        json.dumps(record | {"clusters": retyped}),
        HARBOUR["jsonl"].replace('"she"', '" she "'),
    ):
        assert load(text).documents == load(HARBOUR["jsonl"]).documents


def test_two_mentions_on_one_word(load):
    (document,) = load(conllu("1 Ann Entity=(e2)", "2 she Entity=(e1)(e2)")).documents
    assert document.mentions == [Mention(0, 1, "e2"), Mention(1, 2, "e1"), Mention(1, 2, "e2")]
    assert [(point.chains, point.gold) for point in datapoints(document)] == [(("e1", "e2"), (0,))]


def test_a_mention_nested_in_one_of_its_own_chain(load):
    text = conllu("1 a Entity=(e1", "2 b Entity=(e1", "3 c Entity=e1)", "4 d Entity=e1)")
    assert chains(load(text).documents[0]) == [[(0, 4), (1, 3)]]


def test_a_mention_across_sentences(load):
    (document,) = load(conllu("1 a", "2 b Entity=(e1", "", "1 c Entity=e1)")).documents
    assert (chains(document), document.sentence_starts) == ([[(1, 3)]], [0, 2])


def test_the_gap_of_a_discontinuous_mention_is_not_gold(load):
    rows = (
        "1 a Entity=(e1[1/2]-person-1",
        "2 man Entity=e1[1/2])",
        "3 came",
        "4 running Entity=(e1[2/2]-person-1)",
    )
    (document,) = load(conllu(*rows, "5 he Entity=(e1-person-1)")).documents
    assert document.mentions == [Mention(0, 4, "e1", ((2, 3),)), Mention(4, 5, "e1")]
    assert datapoints(document)[0].gold == (0, 1, 3)
    assert datapoints(document, window=2)[0].gold == (3,)


def test_multiword_tokens_and_empty_nodes_are_not_words(load):
    (document,) = load(
        conllu(
            *("1 Ann Entity=(e1)", "2-3 can't SpaceAfter=No", "2 ca", "3 n't", "3.1 she Entity=(e1)", "4 ,"),
            *("5-6 del", "5 de", "5.1 x Entity=(e2", "6 el Entity=e2)"),
        )
    ).documents
    assert document.words == ["Ann", "ca", "n't", ",", "de", "el"]
    assert document.space_after == [True, False, False, True, False, True]
    assert (chains(document), datapoints(document)) == ([[(0, 1)], [(5, 6)]], [])


def test_a_model_reads_multiword_tokens_as_they_were_written():
    (document,) = load_corpus(INPUTS / "multiword.conllu").documents
    text = running_text(document)
    assert text.text == "Inés volvió del puerto. Sigo esperándola"
    pieces = [text.text[start:end] for start, end in zip(text.starts, text.ends, strict=True)]
    assert pieces == ["Inés", "volvió", "d", "el", "puerto", ".", "Sigo", "esperándo", "la"]
    assert [document.words[point.position] for point in datapoints(document)] == ["la"]


@pytest.mark.parametrize("token", ["du de le", "à a a", "Zum zu dem", "dámelo da me lo", "al a el"])
def test_any_multiword_token_is_spelt_as_written(load, token):
    text, *words = token.split()
    rows = [f"{number} {word}" for number, word in enumerate([*words, "end"], 1)]
    assert running_text(load(conllu(f"1-{len(words)} {text}", *rows)).documents[0]).text == f"{text} end"


@pytest.mark.parametrize("header", ["", "# global.Entity = etype-head\n"])
@pytest.mark.parametrize("number", ["-1", ""])
def test_a_type_is_never_taken_for_a_chain(load, header, number):
    with pytest.raises(RefprobeError, match="global.Entity = etype-eid"):
        load(header + (INPUTS / "no-id-field.conllu").read_text().replace("-1", number))


def test_passages_are_read_a_line_each(load):
    text = "\ufeff# mine\r\n[Mira|a] lost [her|a] hat.\r\n\r\n[[Its|a] crew|b] swam.\r\n"
    first, second = load(text).documents
    assert (first.id, chains(first)) == ("sample-2", [[(0, 1), (2, 3)]])
    assert (second.words, chains(second)) == (["Its", "crew", "swam", "."], [[(0, 1)], [(0, 2)]])


def test_marked_notes_beside_another_format_are_not_read(tmp_path):
    (tmp_path / "notes.txt").write_text("See [page|3], and [the rest\n")
    (tmp_path / "harbour.conllu").write_text(HARBOUR["conllu"])
    corpus = load_corpus(tmp_path)
    assert corpus.digest == load_corpus(tmp_path / "harbour.conllu").digest
    assert "notes.txt" in " ".join(corpus.notes)


def test_a_users_reader_goes_before_that_of_passages(load, monkeypatch):
    own = formats.Format("own", (), lambda path, head: True, lambda path: [passage("Mine.")])
    monkeypatch.setattr(formats, "FORMATS", [*formats.FORMATS, own])
    assert load("[Mira|a] lost [her|a] hat.").documents[0].words == ["Mine", "."]


def test_the_header_says_which_field_is_the_chain(load):
    rows = (
        "# global.Entity = entity-GRP",
        "1 a Entity=(person-1",
        "2 b Entity=person-1)",
        "3 c Entity=(person-2)",
    )
    assert load(conllu(*rows)).documents[0].mentions == [Mention(0, 2, "1"), Mention(2, 3, "2")]


def test_each_part_is_a_document(load):
    first, second = load(HARBOUR["conll"] + HARBOUR["conll"].replace("part 000", "part 001")).documents
    assert (first.id, second.id) == ("harbour", "harbour_part1")
    assert (first.words, first.mentions) == (second.words, second.mentions)


def test_an_empty_last_column_is_no_mention(load):
    text = HARBOUR["conll"].replace("*\t-\n", "(PERSON)\t\n")
    assert load(text).documents == load(HARBOUR["conll"]).documents


def test_what_is_left_out_or_suspect_is_counted(load):
    blanked = conllu("1 ___ Entity=(e1)", "2 _")
    corpus = load(HARBOUR["conllu"] + blanked + blanked.replace("= d", "= e"))
    assert [document.id for document in corpus.documents] == ["harbour"]
    assert corpus.notes == ("Documents left out because their text is blanked with underscores: 2.",)
    unmarked, repeated = load(conllu("1 a") + conllu("1 a").replace("= d", "= e")).notes
    assert "nothing is marked: 2" in unmarked
    assert "repeat another's text" in repeated


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("[Mira|a] left.\n[She waved.\n", "line 2: .*never closed"),
        ("Dear diary,\n", "no format.*CoNLL-2012"),
        (HARBOUR["conll"].encode("utf-16"), "UTF-8"),
        (HARBOUR["conll"].replace("Mira", "Zoë").encode("latin-1"), "not UTF-8"),
        (HARBOUR["conll"].replace("\t2)", "\t-"), r"line 7: the mention \(2 is never closed"),
        (HARBOUR["conllu"].replace("Entity=e2)", "_"), r"line 9: the mention \(e2 is never closed"),
        (HARBOUR["conll"].replace("\t(2\n", "\t-\n"), "line 8: .*never opened"),
        (HARBOUR["conll"].replace("#end document", ""), "line 1: .*no `#end document`"),
        (HARBOUR["conll"].replace("\t(3)", "\t3"), "line 30: the last column"),
        ("#begin document (a)\na (1)\n#end document", "line 2: no word"),
        (HARBOUR["conllu"].replace("met\t_", "met"), "line 5: .*10 columns"),
        (conllu("1 a Entity=e1"), "line 2: cannot read Entity"),
        (conllu("1 a Entity=(e1[1/2])"), r"line 2: .*e1\[2/2\] never comes"),
        (conllu("1 a Entity=(e1[2/2])"), "line 2: .*no piece before"),
        (conllu("1 a ClusterId=c1|MentionSpan=1"), "line 2: .*CorefUD 0"),
        ('{"sentences": [["\\ud83d"]], "clusters": []}', "line 1: .*half of a character"),
        (conllu("1 __", "2 _"), "blanked with underscores"),
        (HARBOUR["jsonl"] * 2, "'harbour' occurs twice"),
        ("\n" + HARBOUR["jsonl"].replace("[26, 26]", "[26, 29]"), "line 2: .*past the end.*29 words"),
        (HARBOUR["jsonl"].replace("[26, 26]", "[-1, 26]"), "line 1: the span"),
        (HARBOUR["jsonl"].replace("[26, 26]", "[26, 25]"), "line 1: the span"),
        (HARBOUR["jsonl"] + HARBOUR["jsonl"][:90], "line 2: this is not JSON"),
        ('{"sentences": ["It rained."], "clusters": []}', "lists of words"),
        ('{"sentences": [["a"]], "clusters": [], "subtoken_map": [0]}', "subwords"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_a_bad_file_is_refused_by_name(load, text, message):
    with pytest.raises(RefprobeError, match=message) as refusal:
        load(text)
    assert "sample.txt" in str(refusal.value)


@pytest.mark.parametrize(
    ("source", "message"),
    [("ontogun", "Did you mean ontogum"), ("no/such.conll", "no file"), ("OntoNotes", "LDC"), ("", "Give a")],
)
def test_an_unknown_source_is_refused(source, message):
    with pytest.raises(RefprobeError, match=message):
        load_corpus(source)


def test_a_folder_passes_over_other_files_but_not_a_damaged_one(tmp_path):
    (tmp_path / "a.conll").write_text(HARBOUR["conll"])
    (tmp_path / "README.md").write_text("About")
    (tmp_path / "._a.conll").write_bytes(b"\0\5\26")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert load_corpus(tmp_path).notes == ("Other files in the folder, which were not read: README.md.",)
    (tmp_path / "b.conllu").touch()
    with pytest.raises(RefprobeError, match="b.conllu is empty"):
        load_corpus(tmp_path)
    (tmp_path / "b.conllu").write_text(conllu("1 other").replace("= d", "= harbour"))
    with pytest.raises(RefprobeError, match="'harbour' occurs in .*a.conll and .*b.conllu"):
        load_corpus(tmp_path)


EVENTS = "document\tsentence\ttext\n{0}\t0\t{0} fell\n"


def test_unrelated_tables_and_dangling_links_are_passed_over_by_name(tmp_path):
    (tmp_path / "events.tsv").write_text(EVENTS.format("a"))
    (tmp_path / "metadata.csv").write_bytes("document,split,author\na,train,Zoë\n".encode("latin-1"))
    Workbook().save(tmp_path / "budget.xlsx")
    (tmp_path / "old.conllu").symlink_to(tmp_path / "gone")
    corpus = load_corpus(tmp_path)
    assert [document.id for document in corpus.documents] == ["a"]
    assert corpus.notes[0].endswith("not read: budget.xlsx, metadata.csv, old.conllu.")


@pytest.mark.parametrize("name", ["test.tsv", "test.tsv.gz", "test/a.xlsx", "train2.tsv"])
@pytest.mark.parametrize("content", [b"", EVENTS.encode("utf-16"), b"doc\tsentence\ttext\n", None])
def test_a_part_that_cannot_be_read_is_refused(tmp_path, name, content):
    for part in ("train", "dev"):
        (tmp_path / f"{part}.tsv").write_text(EVENTS.format(part))
    (file := tmp_path / name).parent.mkdir(exist_ok=True)
    file.symlink_to(tmp_path / "gone") if content is None else file.write_bytes(content)
    with pytest.raises(RefprobeError, match=name):
        load_corpus(tmp_path)


@pytest.mark.parametrize("word", ["", "_"])
def test_a_part_with_no_words_is_refused(tmp_path, word):
    for part, text in {"train": "a", "dev": "b", "test": word}.items():
        line = f"1\t{text}" + "\t_" * 8
        (tmp_path / f"{part}.conllu").write_text(f"# newdoc id = {part}\n{line * bool(text)}\n")
    with pytest.raises(RefprobeError, match=r"test\.conllu holds no words"):
        load_corpus(tmp_path)


def test_one_corpus_may_stand_for_a_list():
    assert [corpus.name for corpus in load_corpora(str(INPUTS / "harbour.conll"))] == ["harbour"]


def test_corpora_with_one_file_name_stay_apart(tmp_path):
    paths = [tmp_path / folder / "events.tsv" for folder in ("nl", "en", "old/en")]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True)
        path.write_text(EVENTS.format(number))
    assert [corpus.name for corpus in load_corpora([*paths, paths[0], INPUTS / "harbour.conll"])] == [
        "events (nl)",
        "events (en)",
        "events (3)",
        "harbour",
    ]


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_BYTES", "the limit is"), ("MAX_FILES", "more than 1 files")]
)
def test_limits(tmp_path, monkeypatch, limit, message):
    for name in "ab":
        (tmp_path / name).write_text(conllu("1 a").replace("= d", f"= {name}"))
    monkeypatch.setattr(files, limit, 1)
    with pytest.raises(RefprobeError, match=message):
        load_corpus(tmp_path)


def test_a_word_takes_under_170_bytes(tmp_path):
    body = HARBOUR["conllu"].split("\n", 2)[2]
    (tmp_path / "long").write_text(body * 500)
    tracemalloc.start()
    (document,) = load_corpus(tmp_path / "long").documents
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(document.words) == 29 * 500
    assert peak < 170 * len(document.words)
