import numpy as np
import pandas as pd
import pytest
from scorch import scores as scorch
from sklearn.metrics import average_precision_score, f1_score

import refprobe_lib as rp
from refprobe_lib.corpora.document import Event
from refprobe_lib.corpora.events.pairs import chained_pairs
from refprobe_lib.probes.event_chains import chain_outcomes, cluster
from refprobe_lib.probes.event_pairs import sample_pairs
from refprobe_lib.probes.pair_classifier import steady_threshold
from refprobe_lib.probes.pair_floors import LemmaRule, floor_answers, word_overlap
from refprobe_lib.probes.pair_result import PairResult


def document(name, triggers, language="en", **labels):
    events = [
        Event(i, i + 1, i, **{label: str(values[i]) for label, values in labels.items()})
        for i in range(len(triggers))
    ]
    starts = list(range(len(triggers)))
    return rp.Document(name, list(triggers), sentence_starts=starts, events=events, language=language)


def as_sets(documents):
    return [
        {(d, i) for i in np.flatnonzero(chains == chain)}
        for d, chains in enumerate(documents)
        for chain in set(chains)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_an_independent_scorers(seed):
    random = np.random.default_rng(seed)
    sizes = [1, *random.integers(2, 12, 6)]
    gold, found = ([random.integers(0, 4, size) for size in sizes] for _ in range(2))
    documents = [document(str(d), "w" * len(chains), chain=chains) for d, chains in enumerate(gold)]
    pairs = chained_pairs(documents)
    linked = [
        found[int(d)][i] == found[int(d)][j] for d, i, j in pairs[["document", "first", "second"]].to_numpy()
    ]
    outcomes = chain_outcomes(documents, pairs.assign(score=0.2 + 0.6 * np.array(linked)), 0.7)
    both = as_sets(gold), as_sets(found)
    for name in ("muc", "b_cubed", "ceaf_e"):
        assert rp.scores(outcomes, metric=f"{name}_f1").value.item() == pytest.approx(
            getattr(scorch, name)(*both)[2]
        )
    assert rp.scores(outcomes).value.item() == pytest.approx(scorch.conll2012(*both))


@pytest.mark.parametrize(
    ("size", "digits", "error"), [(300, 0, 1e-9), (300, 1, 1e-9), (300, 9, 1e-9), (9000, 9, 2e-3)]
)
def test_average_precision_equals_scikit_learns(size, digits, error):
    random = np.random.default_rng(0)
    score = random.random(size).round(digits)
    table = pd.DataFrame(
        {"score": score, "truth": random.random(size) < 0.1 + score / 2, "document": np.arange(size) % 9}
    )
    ours = rp.scores(table, metric="average_precision").iloc[0]
    assert ours.low < ours.value == pytest.approx(average_precision_score(table.truth, score), abs=error)


def test_one_stray_link_merges_no_chains():
    scores = np.full((4, 4), 0.1)
    for i, j, score in [(0, 1, 0.9), (2, 3, 0.9), (1, 2, 0.8)]:
        scores[i, j] = scores[j, i] = score
    assert pd.factorize(cluster(scores, 0.5))[0].tolist() == [0, 0, 1, 1]
    assert len(set(cluster(scores, 0.2))) == 1


def test_the_threshold_is_nearly_the_best_and_steadier_than_it():
    random, ours, best = np.random.default_rng(0), [], []
    for _ in range(60):
        scores = np.sort(random.random(400))
        truth = random.random(400) < scores**3
        f1 = 2 * truth[::-1].cumsum() / (np.arange(1, 401) + truth.sum())
        best.append(scores[::-1][f1.argmax()])
        ours.append(steady_threshold(scores, truth))
        assert f1_score(truth, scores >= ours[-1]) > 0.9 * f1.max()
    assert np.std(ours) < 0.75 * np.std(best)
    assert steady_threshold([0.1] * 50 + [0.9] * 5, [False] * 50 + [True] * 5) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("language", "triggers"),
    [
        ("en", ["sank", "sinks", "sing", "single"]),  # only whole lemmas tell these apart
        ("en", ["arrested", "arrestation", "army", "talks"]),  # and only first letters join these
        ("nl", ["zonk", "zinken", "zon", "zong"]),
        ("und", ["kalamo", "kalamit", "kato", "miru"]),
    ],
)
def test_dev_chooses_the_lemma_rule_that_finds_planted_links(language, triggers):
    pairs = chained_pairs([document("d", triggers, language, chain=[0, 0, 1, 2])])
    assert not pairs.same_trigger.any()
    assert LemmaRule.chosen_on(pairs).links(pairs).tolist() == pairs.coreferent.tolist()


def test_where_words_say_nothing_the_floor_links_every_pair():
    pairs = chained_pairs([document("d", ["storm", "talks", "fire", "vote"], chain=[0, 0, 0, 1])])
    assert LemmaRule.chosen_on(pairs).links(pairs).all()


def test_a_bag_of_words_finds_what_words_give_away_and_nothing_else():
    random, documents = np.random.default_rng(0), []
    for number in range(60):
        kinds = random.integers(0, 2, 6)
        words = [f"{'good' if kind else 'bad'}{random.integers(3)} place{i}" for i, kind in enumerate(kinds)]
        documents.append(document(str(number), words, sentiment=kinds, realis=random.integers(0, 2, 6)))
    sample = sample_pairs(rp.Corpus("planted", documents))
    planted, noise, distance = (
        floor_answers(sample.pairs, {d.id: d for d in documents}, task, sample.folds)
        for task in ("sentiment_match", "realis_match", "event_distance")
    )
    assert f1_score(sample.pairs.sentiment_match, planted["bag_of_words"], average="macro") > 0.9
    assert f1_score(sample.pairs.realis_match, noise["bag_of_words"], average="macro") < 0.56
    errors = {
        method: np.abs(answers - sample.pairs.event_distance).mean() for method, answers in distance.items()
    }
    assert errors["bag_of_words"] < 0.1 < 0.9 < errors["constant"]


def test_word_overlap_ignores_marks_and_case():
    pairs = pd.DataFrame(
        {"first_text": ["[ Sank ] it Sank .", "."], "second_text": ["[ sank ] boat sank", "."]}
    )
    assert word_overlap(pairs).tolist() == [1 / 3, 0]


@pytest.mark.parametrize(
    ("task", "errors", "fine_tunes", "documents", "verdict"),
    [
        ("realis_match", (0.3, 0.1, 0.4), 3, 40, "better"),
        ("event_distance", (0.1, 0.3, 0.4), 3, 40, "worse"),
        ("realis_match", (0.1, 0.1, 0.4), 3, 40, "no clear difference"),
        ("realis_match", (0.4, 0.2, 0.1), 3, 40, "can't tell: no model beats the floors"),
        ("realis_match", (0.55, 0.5, 0.9), 3, 40, "can't tell: no model beats the floors"),
        ("realis_match", (0.3, 0.1, 0.4), 1, 40, "can't tell: it takes two fine-tunes"),
        ("realis_match", (0.3, 0.1, 0.4), 3, 8, "can't tell: there are too few cases"),
    ],
)
def test_verdicts(task, errors, fine_tunes, documents, verdict):
    """`errors` are the shares of wrong answers before fine-tuning, after it, and by the bag of words."""
    random, place = np.random.default_rng(0), np.arange(1200)
    truth = 1.0 * (random.random(1200) < 0.5)
    pairs = pd.DataFrame(
        {"document": place % documents, "position": place, "first": 0, "coreferent": np.nan, task: truth}
    )
    rows = pairs.assign(task=task, truth=truth, metric="macro_f1" if task.endswith("match") else "rmse")

    def answering(error, **labels):
        return rows.assign(answer=np.abs(truth - (random.random(1200) < error)), **labels)

    models = dict(zip(["before", "after"], errors, strict=False))
    probes = [
        answering(error, model=name, layer=1, method="probe", seed=seed)
        for name, error in models.items()
        for seed in range(3)
    ]
    floors = [rows.assign(answer=1.0, method="constant"), answering(errors[2], method="bag_of_words")]
    result = PairResult(
        "c", pairs, lambda _: pd.concat(probes), pd.concat(floors), list(models), [1], fine_tunes, {}, {}, []
    )
    assert result.verdicts.verdict.tolist() == [verdict]


def test_the_papers_correlations_follow_from_its_table():
    table = rp.papers.figures().query("place == 'Table 1' and paper.str.startswith('De Langhe')")
    rho = [
        own.layer.astype(float).corr(own.value, "spearman")
        for _, own in table.groupby(["task", "model"], sort=False)
    ]
    assert rho == pytest.approx(
        [0.147, 0.720, 0.914, 0.748, 0.637, 0.851, -0.007, -0.049, 0.350, -0.399], abs=6e-4
    )
