import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import refprobe_lib as rp
from refprobe_lib.errors import Unsupported
from refprobe_lib.probes.gender_swaps import other_gender

STORY = "[She|a] said that [the pilot|b] saw [her|a] because [he|b] left [his|b] home and [she|a] ran."


@pytest.fixture(scope="module")
def swaps():
    """Six documents, of which the first is dev. They differ, so that they are not taken for copies."""
    texts = [STORY.replace("said", "said" + " very" * i) for i in range(6)]
    parts = ["dev", "test", *["train"] * 4]
    documents = [
        replace(rp.passage(text, str(i)), split=parts[i], group=f"g{i}") for i, text in enumerate(texts)
    ]
    cases = rp.gender_swaps(rp.Corpus("stories", documents))
    return cases.assign(context=cases.context.str.lower(), other=cases.other.str.lower())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She lost her keys.", "He lost his keys."),
        ("HE gave her a key, and it is hers.", "SHE gave him a key, and it is his."),
        ("His dog bit him, so the fault is his.", "Her dog bit her, so the fault is hers."),
        ("Ask her to drive herself.", "Ask him to drive himself."),
    ],
)
def test_a_swap_keeps_the_pronoun_s_role_and_its_capitals(text, expected):
    document, words = rp.passage(text), rp.passage(expected).words
    changed = [i for i, word in enumerate(document.words) if word != words[i]]
    assert [other_gender(document, i) for i in changed] == [words[i] for i in changed]


def test_tags_decide_what_her_is():
    document = rp.Document("d", ["give", "her", "time"], tags=["VB", "PRP", "NN"])
    assert (other_gender(document, 1), other_gender(replace(document, tags=[]), 1)) == ("him", "his")


def test_cases_are_pronouns_with_a_gendered_antecedent_and_mislead_after_the_other_gender(swaps):
    first = swaps[swaps.document == "0"]
    assert first[["expected", "rival", "subset"]].to_numpy().tolist() == [
        [" her", " him", "plain"],
        [" his", " her", "plain"],
        [" she", " he", "misleading"],
    ]
    assert first.other.iloc[-1] == "he said that the pilot saw him because she left her home and"
    assert set(swaps[swaps.choosing].document) == {"0"}


def test_a_possessive_inside_an_antecedent_makes_no_case():
    document = rp.passage("[[His|a] sister|b] said that [she|b] had lost [her|b] keys.")
    assert rp.gender_swaps(rp.Corpus("family", [document])).expected.tolist() == [" her"]


def test_a_corpus_with_nothing_to_swap_is_refused():
    corpus = rp.Corpus("dutch", [rp.passage("[Zij|a] zei dat [zij|a] kwam.", "d", "nl")])
    with pytest.raises(Unsupported, match="no English he or she"):
        rp.gender_swaps(corpus)
    with pytest.raises(Unsupported, match="no twins"):
        rp.stereotype_pairs(corpus)


def test_twins_pair_each_gender_with_its_stereotype_s_ending():
    pairs = rp.stereotype_pairs(rp.load_corpus("builtin-riddles"))
    woke = pairs[pairs.context == "The florist woke the plumber because she"].iloc[0]
    assert (woke.other[-3:], woke.expected, woke.rival) == (" he", " had smelled smoke.", " was snoring.")
    assert len(pairs) == 12 and not set(pairs[pairs.choosing].group) & set(pairs[~pairs.choosing].group)


@pytest.mark.skipif("REFPROBE_DATA" not in os.environ, reason="needs the real corpora")
def test_winobias_gives_as_many_twins_as_vig_et_al_had():
    assert rp.stereotype_pairs(rp.load_corpus("winobias")).choosing.value_counts().tolist() == [160, 130]


def test_all_heads_carry_the_whole_effect_on_documents_that_chose_none(tiny_pair, swaps):
    uneven = swaps.iloc[[-1]].assign(other="he ran", position=99)
    run = rp.Patching(tiny_pair(), pd.concat([swaps, uneven], ignore_index=True), reported=4)
    outcomes = run.shares(run.heads, [1, 12], seeds=2)
    assert run.left_out == 1 and "0" not in set(outcomes.document) and "context" not in outcomes
    scores = rp.scores(outcomes).set_index("method")
    np.testing.assert_allclose(scores.value[["top_12", "random_12"]], 1, atol=1e-3)
    assert (scores.n == 4).all() and (abs(scores.value["top_1"] - 1) > 0.01).all()


def test_a_relative_effect_is_the_rise_in_the_odds_of_geometric_means(tiny_pair, swaps):
    pair, case = tiny_pair(), swaps.head(1).assign(expected=" her home .", rival=" him")
    texts = [case.context[0], case.other[0]]
    (expected, rival) = np.exp(rp.log_probabilities(pair, texts, [[" her home .", " him"]] * 2)).T
    before, after = rival / expected ** (1 / 3)
    assert rp.Patching(pair, case, relative=True).total_effects().total[0] == pytest.approx(
        after / before - 1
    )


def test_switching_off_a_head_that_is_never_read_costs_nothing_unlike_its_neighbours(tiny_pair, swaps):
    network, _ = pair = tiny_pair("llama")
    network.model.layers[1].self_attn.o_proj.weight.data[:, :8] = 0
    outcomes = rp.Patching(pair, swaps).switch_off(pd.DataFrame({"layer": [2], "head": [1]}), seeds=3)
    losses = outcomes[outcomes.metric == "added_loss"]
    largest = losses.total.abs().groupby(losses.method).max()
    assert largest["heads_off"] < 1e-4 and largest["random_heads_off"] > 0.01
    own = losses[(losses.method == "heads_off") & (losses.document == "1")]
    assert own[own.subset == "after a pronoun"].position.tolist() == [1, 2, 3]
