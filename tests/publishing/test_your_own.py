"""The report on a user's own files, and what is refused before any long work."""

import json
import re
from pathlib import Path

import pytest

import refprobe_lib as rp
from refprobe_lib.models import extraction

# An invented language, whose pronouns would all be markup if they were not kept as text.
FORMS = {"he": "</script>", "his": "{{x}}", "she": "$x$", "her": "<img/src=x>", "they": "=1+1"}
TABLE = "form;person;gender\n</script> {{x}};3;m\n$x$ <img/src=x>;3;f\n=1+1;3;\n"
MODEL = "{{ x }} $y$ <b>"


def write_corpus(path, count=12, word=lambda word: word, chains=True):
    lines = []
    for document in rp.load_corpus("builtin").documents[:count]:
        clusters = {}
        for mention in document.mentions * chains:
            clusters.setdefault(mention.chain, []).append([mention.start, mention.end - 1])
        record = {"sentences": [[*map(word, document.words)]], "clusters": [*clusters.values()]}
        lines.append(json.dumps(record))
    Path(path).write_text("\n".join(lines))
    return str(path)


def foreign(word):
    return FORMS.get(word.lower(), f"{word}o")


def test_a_report_on_an_untagged_language_keeps_its_words_as_text(
    refprobe, tiny_model, table, browser, tmp_path
):
    write_corpus("=mine.jsonl", word=foreign)
    Path("mine.csv").write_text(TABLE)
    tiny_model("gpt2", tmp_path / MODEL, num_hidden_layers=2, intermediate_size=None)
    for step in (10, 9):
        tiny_model(folder=tmp_path / f"ft/checkpoint-{step}", seed=step, num_hidden_layers=1)
    values = {"model": f'["{MODEL}", "ft/checkpoint-*"]', "corpus": "=mine.jsonl", "pronouns": "mine.csv"}
    values |= {"layers": "1", "window": 10}
    status, said = refprobe("run", "your_own", *(part for pair in values.items() for part in ("-p", *pair)))
    assert status == 0, said

    rows = table("runs/results.csv")
    assert {row["corpus"] for row in rows} == {"'=mine"}
    assert {"closest_mention", "word_and_distance", "random_weights", "layer_0"} <= {
        r["method"] for r in rows
    }
    leads = [
        r
        for r in rows
        if (r["metric"], r["subset"], r["method"]) == ("gain_over_first_model", "all", "attention_probe")
    ]
    assert [r["model"] for r in leads] == ["checkpoint-9", "checkpoint-10"]
    rows = [r for r in rows if r["model"] in (MODEL, "") and r["method"] != "attention_probe"]
    [best] = [
        r
        for r in rows
        if (r["method"], r["layer"], r["subset"], r["metric"]) == ("probe", "", "all", "accuracy")
    ]
    everyone = rp.load_corpus("=mine.jsonl", pronouns="mine.csv")
    assert (best["split"], int(best["n"])) == (
        "cross_validated",
        len(rp.describe_datapoints(everyone, 10)),
    )

    faults = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: faults.append(request.url))
        page.goto(address := (tmp_path / "runs/your_own.html").as_uri())
        page.wait_for_function("[...document.querySelectorAll('figure')].every((f) => f.dataset.drawn)")
        assert page.locator("figure svg.marks").count() == 7
        assert set(FORMS.values()) <= set(page.locator("td").all_inner_texts())
        assert MODEL in page.locator("svg text").all_text_contents()
        text = page.locator("article").inner_text()
    assert f"attention of {MODEL} is" in text and f"best layer finds {float(best['value']):.1%}" in text
    [floor] = [r["value"] for r in rows if (r["method"], r["subset"]) == ("best_floor", "all")]
    [gain] = [r["value"] for r in rows if (r["metric"], r["subset"]) == ("gain_over_best_floor", "all")]
    assert float(gain) == pytest.approx(float(best["value"]) - float(floor), abs=1e-5)
    assert "marks no pairs of events" in text and "Accuracy over training" in text
    assert f"{len(rp.describe_datapoints(everyone)):,}" not in text  # the count for the default window
    assert faults == [address]
    assert str(tmp_path) not in Path("runs/your_own.html").read_text("utf-8")


def test_events_with_no_chains_are_probed_without_fine_tuning(refprobe, tiny_bert, table):
    rows = [f"d{d},{i},event {d} {i},{'ab'[(d + i) % 3 > 0]}" for d in range(6) for i in range(5)]
    Path("events.csv").write_text("\n".join(["document,sentence,text,realis", *rows]))
    status, said = refprobe("run", "your_own", "-p", "model", tiny_bert, "-p", "corpus", "events.csv")
    assert status == 0, said
    tasks = {row["task"] for row in table("runs/results.csv")}
    assert tasks == {"realis_match", "sentence_distance", "event_distance"}
    assert "Fine-tuning is left out.</em> events has no event chains" in Path("runs/your_own.html").read_text(
        "utf-8"
    )


def test_a_refusal_is_one_message_and_leaves_no_report(refprobe):
    status, said = refprobe("run", "your_own", "-p", "corpus", write_corpus("two.jsonl", 2))
    assert status == 1
    assert re.fullmatch(
        r"refprobe: your_own failed in [^\n]*\nThe official split needs at least 3 [^\n]*\n", said
    )
    assert not list(Path("runs").glob("your_own.*"))


@pytest.mark.slow
@pytest.mark.parametrize("chapter", ["entities", "controls"])
def test_three_documents_give_scores_and_no_interval(refprobe, tiny_model, table, chapter):
    model, corpus = tiny_model(num_hidden_layers=1), write_corpus("three.jsonl", 3)
    status, said = refprobe("run", chapter, "-p", "model", model, "-p", "corpus", corpus, "-p", "seeds", 1)
    assert status == 0, said
    assert {row["low"] for row in table("runs/results.csv")} == {""}
    assert not re.search(r"\bnan\b", Path(f"runs/{chapter}.ipynb").read_text("utf-8"))


@pytest.mark.parametrize(
    ("corpus", "change", "message"),
    [
        ({"chains": False}, {}, "marks no coreference.*Use a corpus"),
        ({"word": foreign}, {}, "known to be a pronoun.*pronouns.csv"),
        ({"count": 2}, {}, "at least 3 documents.*add more"),
        ({"count": 4}, {"split": "cross_validated"}, "at least 5 documents"),
        ({}, {"window": 5000}, "from 1 to 2000"),
        ({}, {"second": "./no-such/model"}, "is not a folder.*config.json"),
        ({}, {"layers": [3]}, "has layers 0 to 2"),
    ],
)
def test_a_slip_is_refused_before_any_text_is_read(
    tiny_model, tiny_bert, tmp_path, monkeypatch, corpus, change, message
):
    monkeypatch.setattr(extraction, "_fill", lambda *_: pytest.fail("extraction began"))
    options = {"layers": ["last"]} | change
    second = options.pop("second", None) or tiny_model(num_hidden_layers=2)
    with pytest.raises(rp.RefprobeError, match=message):
        rp.read_runs(write_corpus(tmp_path / "a.jsonl", **corpus), [tiny_bert, second], **options)


def test_counting_a_corpus_says_why_it_has_no_datapoints(refprobe):
    assert "pronouns.csv" in refprobe("corpus", write_corpus("bare.jsonl", word=foreign))[1]
    assert "pronouns.csv" not in refprobe("corpus", write_corpus("english.jsonl"))[1]


def test_nothing_runs_if_its_page_cannot_be_kept(refprobe, write_notebook):
    write_notebook(Path("mine.ipynb"), "open('ran', 'w')")
    Path("file").touch()
    assert "Cannot make the folder file/out" in refprobe("run", "mine.ipynb", "--out", "file/out")[1]
    Path("runs").mkdir()
    Path("runs/mine.html").write_text("my own page")
    assert "mine.html was not written by" in refprobe("run", "mine.ipynb")[1]
    assert not Path("ran").exists()
    assert Path("runs/mine.html").read_text() == "my own page"


def test_a_copy_adds_what_is_missing_and_keeps_edits(refprobe, book, monkeypatch):
    assert refprobe("copy", "mine")[0] == 0
    edited, deleted = Path("mine/notebooks/corpora.ipynb"), Path("mine/notebooks/entities.ipynb")
    edited.write_text("edited")
    deleted.unlink()
    monkeypatch.chdir("mine")
    assert refprobe("copy", ".")[0] == 0
    monkeypatch.chdir("..")
    assert edited.read_text() == "edited"
    assert deleted.read_bytes() == book.source("entities").read_bytes()
