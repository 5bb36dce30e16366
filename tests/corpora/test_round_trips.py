"""Random documents survive each format, and damaged files give a result or a clear error."""

import csv
import io
import json
from pathlib import Path
from random import Random
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from refprobe_lib import RefprobeError, load_corpus
from refprobe_lib.corpora.antecedents import datapoints
from refprobe_lib.corpora.summary import summarise

INPUTS = Path(__file__).parents[1] / "inputs"
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
WORDS = st.sampled_from(
    ["she", "Zoë", "#", "(", ")", "-", "|", "1", "(1)", '"', "a,b", "</x>", "10\xa0000", "a\u2028b", "\u200b"]
)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")

    def load(content, name="sample.txt"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_corpus(folder / name)

    return load


@st.composite
def documents(draw):
    """Sentences, and chains of inclusive spans. Brackets let only different chains cross."""
    sentences = draw(st.lists(st.lists(WORDS, min_size=1, max_size=4), min_size=1, max_size=3))
    place = st.integers(0, sum(map(len, sentences)) - 1)
    chains = {}
    for chain, *ends in draw(st.lists(st.tuples(st.integers(0, 2), place, place), max_size=8)):
        (a, b), own = sorted(ends), chains.setdefault(chain, set())
        if not any(a < c <= b < d or c < a <= d < b for c, d in own):
            own.add((a, b))
    return sentences, sorted(map(sorted, chains.values()))


def rows(sentences, chains):
    """Each word's number in its sentence, the word and its brackets, with None after each sentence."""
    spans, place = [(a, b, chain) for chain, own in enumerate(chains) for a, b in own], 0
    for sentence in sentences:
        for number, word in enumerate(sentence):
            closing = [f"{chain})" for a, b, chain in spans if a < b == place]
            opening = [f"({chain}" for a, b, chain in spans if place == a < b]
            yield number, word, closing + opening + [f"({chain})" for a, b, chain in spans if a == b == place]
            place += 1
        yield None


def conll(name, document):
    lines = [f"{name}\t0\t{r[0]}\t{r[1]}\t{'|'.join(r[2]) or '-'}" if r else "" for r in rows(*document)]
    return "\n".join([f"#begin document ({name}); part 000", *lines, "#end document\n"])


def conllu(name, document):
    def line(number, word, brackets):
        return "\t".join(
            [str(number + 1), word, *"_" * 7, f"Entity={''.join(brackets)}" if brackets else "_"]
        )

    return "\n".join([f"# newdoc id = {name}", *(line(*row) if row else "" for row in rows(*document)), ""])


def jsonl(name, document):
    return (
        json.dumps({"doc_key": name, "sentences": document[0], "clusters": document[1]}, ensure_ascii=False)
        + "\n"
    )


@pytest.mark.parametrize("write", [conll, conllu, jsonl])
@seeded
@given(st.lists(documents(), min_size=1, max_size=3))
def test_documents_are_read_back_as_written(load, write, written):
    corpus = load("".join(write(f"d{i}", document) for i, document in enumerate(written)))
    for i, (read, expected) in enumerate(zip(corpus.documents, written, strict=True)):
        starts = read.sentence_starts
        sentences = [read.words[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
        names = {mention.chain for mention in read.mentions}
        chains = [sorted((m.start, m.end - 1) for m in read.mentions if m.chain == name) for name in names]
        assert (read.id, sentences, sorted(chains)) == (f"d{i}", *expected)


TEXTS = st.lists(
    st.sampled_from(["fell", "Zoë", '"', "a,b;", "|", "<b>", "&", "1.0"]), min_size=1, max_size=3
)
EVENTS = st.lists(st.tuples(st.integers(0, 3), TEXTS, st.sampled_from("ab")), min_size=1, max_size=5).map(
    sorted
)


def table(events, separator):
    cells = [
        ["document", "sentence", "text", "chain"],
        *(["d", s, " ".join(text), c] for s, text, c in events),
    ]
    if separator:
        csv.writer(file := io.StringIO(), delimiter=separator).writerows(cells)
        return file.getvalue()
    book = Workbook()
    for row in cells:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def cat_xml(events):
    tokens, markables, chains = [], [], {}
    for i, (sentence, text, chain) in enumerate(events):
        anchors = "".join(f'<token_anchor t_id="{len(tokens) + j}"/>' for j in range(len(text)))
        markables.append(f'<ACTION_OCCURRENCE m_id="{i}">{anchors}</ACTION_OCCURRENCE>')
        for word in text:
            tokens.append(f'<token t_id="{len(tokens)}" sentence="{sentence}">{escape(word)}</token>')
        chains.setdefault(chain, []).append(f'<source m_id="{i}"/>')
    links = [
        f'<INTRA_DOC_COREF r_id="{c}">{"".join(s)}<target m_id="{c}"/></INTRA_DOC_COREF>'
        for c, s in chains.items()
    ]
    return (
        f'<Document doc_name="d">{"".join(tokens)}<Markables>{"".join(markables)}</Markables>'
        f"<Relations>{''.join(links)}</Relations></Document>"
    )


@settings(seeded, max_examples=40)
@given(EVENTS)
def test_events_are_read_back_as_written(load, events):
    texts = [cat_xml(events), *(table(events, separator) for separator in ",;\t")]
    for corpus in [*map(load, texts), load(table(events, None), "sample.xlsx")]:
        [document] = corpus.documents
        read = [(event.sentence, document.words[event.start : event.end]) for event in document.events]
        assert read == [event[:2] for event in events]
        ours, theirs = [event.chain for event in document.events], [event[2] for event in events]
        assert list(map(ours.index, ours)) == list(map(theirs.index, theirs))


SOME_EVENTS = [(0, ["fell"], "a"), (1, ["the", "fall"], "a"), (1, ["rose"], "b")]
SAMPLES = {path.name: path.read_bytes() for path in sorted(INPUTS.iterdir())}
SAMPLES |= {"events.xml": cat_xml(SOME_EVENTS).encode(), "events.xlsx": table(SOME_EVENTS, None)}
INSERTS = st.text('()[]{}<>|\t\n #-_.,/"=019e²\0', max_size=3).map(str.encode) | st.binary(max_size=1)


@pytest.mark.parametrize("name", SAMPLES)
@settings(seeded, max_examples=100)
@given(
    st.integers(0, 2**32).map(Random), st.lists(st.tuples(st.integers(0, 4), INSERTS), min_size=1, max_size=3)
)
def test_a_mutated_file_is_refused_by_name_or_gives_sound_documents(load, name, random, edits):
    content = SAMPLES[name]
    for cut, inserted in edits:
        at = random.randrange(len(content))
        content = content[:at] + inserted + content[at + cut :]
    try:
        corpus = load(content, name)
    except RefprobeError as error:
        assert name in str(error)
        return
    assert summarise(corpus)["words"] > 0
    for document in corpus.documents:
        assert all(0 <= s.start < s.end <= len(document.words) for s in document.mentions + document.events)
        assert {len(document.tags), len(document.space_after)} <= {0, len(document.words)}
        assert all(point.gold[-1] < point.position for point in datapoints(document))
