import subprocess
import sys
from collections import Counter
from itertools import combinations

import pytest

from refprobe_lib import load_corpus
from refprobe_lib.corpora.antecedents import closest_mention, datapoints, same_form
from refprobe_lib.corpora.builtin import generate
from refprobe_lib.corpora.pronouns import pronoun_words, pronouns


@pytest.fixture(scope="module")
def corpus():
    return load_corpus("builtin")


def test_it_never_changes_and_loads_without_the_numeric_libraries():
    # Every stored output of the quick edition depends on this digest.
    code = (
        "import sys, refprobe_lib as rp, refprobe_lib.corpora.summary;"
        "print(rp.load_corpus('builtin').digest, *{'torch', 'pandas', 'numpy'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["e07556ab62c0303c49bae2369c61fb00"]


def test_its_parts_share_no_name(corpus):
    assert corpus.synthetic
    assert Counter(document.split for document in corpus.documents) == {"train": 75, "dev": 25, "test": 25}
    names = {"train": set(), "dev": set(), "test": set()}
    for d in corpus.documents:
        names[d.split] |= {d.words[i] for m in d.mentions for i in m.positions if d.tags[i] == "NNP"}
    assert all(one & other == {"Mr", "Ms"} for one, other in combinations(names.values(), 2))


@pytest.mark.parametrize("rule", [closest_mention, same_form])
def test_no_rule_finds_the_antecedents(corpus, rule):
    right = []
    for document in corpus.documents:
        points = datapoints(document)
        guesses = rule(document, [point.position for point in points])
        right += [guess in point.gold for guess, point in zip(guesses, points, strict=True)]
    assert len(right) > 2000
    assert 0.2 < sum(right) / len(right) < 0.55


def test_it_has_the_cases_that_the_chapters_study(corpus):
    cases = Counter()
    for document in corpus.documents:
        points = datapoints(document)
        uses = {(point.pronoun.form, point.chains) for point in points}
        cases["easy" if len(uses) == len(dict(uses)) else "difficult"] += 1
        cases["non-referring it"] += len(pronoun_words(document)) - len(pronouns(document))
        for point in points:
            tag = document.tags[point.gold[-1]]
            cases["verbal it"] += point.pronoun.form == "it" and tag == "VBD"
            cases["singular noun, plural pronoun"] += point.pronoun.form == "they" and tag == "NN"
            cases[f"person {point.pronoun.person}"] += 1
    assert len(cases) == 8
    assert min(cases.values()) >= 30


def test_a_chain_keeps_its_gender(corpus):
    for document in corpus.documents:
        uses = {(p.chains, p.pronoun.gender) for p in datapoints(document) if p.pronoun.person == 3}
        assert len(uses) == len(dict(uses))


def test_events_have_labels_and_the_same_trigger_does_not_link_them(corpus):
    labels, pairs = Counter(), Counter()
    for document in corpus.documents:
        assert 5 <= len(document.events) <= 8
        starts = [*document.sentence_starts, len(document.words)]
        for event in document.events:
            assert starts[event.sentence] <= event.start < starts[event.sentence + 1]
            labels.update([event.prominence, event.realis, event.sentiment])
        for one, other in combinations(document.events, 2):
            pairs[one.chain == other.chain, document.words[one.start] == document.words[other.start]] += 1
    assert set(labels) == {"main", "background", "certain", "uncertain", "positive", "negative", "neutral"}
    assert min(labels.values()) > 150
    hits, misses, look_alikes = pairs[True, True], pairs[True, False], pairs[False, True]
    assert look_alikes > 50
    assert 2 * hits / (2 * hits + misses + look_alikes) < 0.5


def test_another_seed_gives_other_stories(corpus):
    assert generate(0, 2) == corpus.documents[:2]
    assert not {tuple(d.words) for d in generate(1, 50)} & {tuple(d.words) for d in corpus.documents}
