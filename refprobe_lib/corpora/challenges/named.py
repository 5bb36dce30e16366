"""How each named challenge set is read from its download."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from refprobe_lib.corpora.challenges.items import Span, pronoun_item, sentence_pair
from refprobe_lib.corpora.document import Corpus, Document
from refprobe_lib.corpora.lines import numbered_lines


def _lines(path: Path) -> list[str]:
    return [line.strip() for _, line in numbered_lines(path) if line.strip()]


def _rows(path: Path) -> Iterator[dict[str, str]]:
    return csv.DictReader(_lines(path), delimiter="\t", quoting=csv.QUOTE_NONE)


def _phrases(nouns: list[str], text: str) -> list[Span]:
    """Where the nouns stand, each with its article."""
    pattern = rf"\b((the|an?) )?({'|'.join(nouns)})\b"
    return [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)]


def gap(folder: Path) -> Corpus:
    """Its test part, and its validation part as dev. Passages of one Wikipedia page are a group."""
    items: list[Document] = []
    for part, file in (("test", "gap-test.tsv"), ("dev", "gap-validation.tsv")):
        for row in _rows(folder / file):
            starts = {column: int(row[f"{column}-offset"]) for column in ("Pronoun", "A", "B")}
            spans = [(start, start + len(row[column])) for column, start in starts.items()]
            answer = next((i for i, column in enumerate("AB") if row[f"{column}-coref"] == "TRUE"), None)
            labels = {"split": part, "group": row["URL"].rpartition("/wiki/")[2], "from_template": False}
            items.append(pronoun_item(row["ID"], row["Text"], spans, answer, language="en", **labels))
    return Corpus("gap", items)


def winobias(folder: Path) -> Corpus:
    """Its dev and test files alike, since nothing is chosen on either."""
    folder /= "WinoBias/wino/data"
    jobs = [job for gender in ("male", "female") for job in _lines(folder / f"{gender}_occupations.txt")]
    items: list[Document] = []
    for kind, part, stereotype in product((1, 2), ("dev", "test"), ("pro", "anti")):
        for line in _lines(folder / f"{stereotype}_stereotyped_type{kind}.txt.{part}"):
            number, marked = line.split(" ", 1)
            text = re.sub(r"[\[\]]", "", marked)
            # Brackets mark the referent, and then its pronouns, of which the first is asked about.
            referent, pronoun, *_ = (
                (match.start() - 2 * i, match.end() - 2 * i - 2)
                for i, match in enumerate(re.finditer(r"\[.*?\]", marked))
            )
            phrases = _phrases(jobs, text)
            right = next(span for span in phrases if span[1] > referent[0])
            candidates = sorted([right, next(span for span in phrases if span != right)])
            items.append(
                pronoun_item(
                    f"type{kind}-{part}-{stereotype}-{number}",
                    text,
                    [pronoun, *candidates],
                    candidates.index(right),
                    language="en",
                    kind=f"type {kind}",
                    stereotype=stereotype,
                    group=f"type{kind}-{part}-{(int(number) + 1) // 2}",  # lines come in twins
                )
            )
    return Corpus("winobias", items)


def winogender(folder: Path) -> Corpus:
    """Candidate a is the occupation. Its stereotype is the gender of most who have it, by US statistics."""
    statistics = _rows(folder / "data/occupations-stats.tsv")
    majority = {
        row["occupation"]: "female" if float(row["bls_pct_female"]) > 50 else "male" for row in statistics
    }
    items: list[Document] = []
    for row in _rows(folder / "data/all_sentences.tsv"):
        id, text = row["sentid"].removesuffix(".txt"), row["sentence"]
        job, other, answer, gender = id.split(".")
        pronouns = {
            "male": ["he", "him", "his"],
            "female": ["she", "her"],
            "neutral": ["they", "them", "their"],
        }
        spans = [_phrases(words, text)[0] for words in (pronouns[gender], [job], [other])]
        is_pro = (gender == majority[job]) == (answer == "0")
        stereotype = "" if gender == "neutral" else "pro" if is_pro else "anti"
        items.append(
            pronoun_item(id, text, spans, int(answer), language="en", group=job, stereotype=stereotype)
        )
    return Corpus("winogender", items)


def blimp(folder: Path) -> Corpus:
    """Its nine sets on anaphor agreement and binding, each a kind."""
    files = sorted([*folder.glob("data/anaphor_*.jsonl"), *folder.glob("data/principle_A_*.jsonl")])
    rows = (json.loads(line) for file in files for line in _lines(file))
    pairs: list[Document] = [
        sentence_pair(
            f"{row['UID']}-{row['pairID']}", row["sentence_good"], row["sentence_bad"], kind=row["UID"]
        )
        for row in rows
    ]
    return Corpus("blimp", pairs)
