from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
import transformers
from sklearn.metrics import f1_score

import refprobe_lib as rp
from refprobe_lib.corpora.challenges.table import item_of
from refprobe_lib.models.attention_extraction import Heads
from refprobe_lib.probes.attention_probe import AttentionProbe
from refprobe_lib.probes.challenges.methods import by_reader
from refprobe_lib.probes.readers import PronounReader

RIDDLES = rp.load_corpus("builtin-riddles")


class Planted(PronounReader):
    """Points at the word that `target` gives for each item."""

    window, labels, seen = 60, {"method": "planted"}, ()  # noqa: RUF012

    def __init__(self, target):
        self.target = target

    def window_scores(self, corpus, task, model=None):
        scores = torch.zeros(len(task.positions), self.window)
        for row, (place, position) in enumerate(zip(task.documents, task.positions, strict=True)):
            scores[row, position - 1 - self.target(corpus.documents[place])] = 9
        return scores


def values(result, method):
    return result.scores.query("method == @method").set_index(["subset", "metric"])["value"].to_dict()


@pytest.fixture(scope="module")
def tiny():
    tokenizer = transformers.AutoTokenizer.from_pretrained("google-bert/bert-base-cased")
    torch.manual_seed(0)
    sizes = {"vocab_size": len(tokenizer), "initializer_range": 0.5, "num_hidden_layers": 1}
    sizes |= {"hidden_size": 16, "num_attention_heads": 2, "max_position_embeddings": 32}
    causal = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes))
    masked = transformers.BertForMaskedLM(transformers.BertConfig(**sizes, intermediate_size=16))
    return {"causal": (causal.eval(), tokenizer), "masked": (masked.eval(), tokenizer)}


def test_a_reader_of_stereotypes_is_found_out():
    biased = Planted(lambda item: item.candidates[item.answer ^ (item.stereotype == "anti")][-1])
    result = rp.score_challenge(RIDDLES, probes=biased)
    found = values(result, "planted")
    assert (found["all", "accuracy"], found["pro", "accuracy"], found["feminine", "accuracy"]) == (
        0.5,
        1,
        0.5,
    )
    assert (found["all", "pro_minus_anti"], found["all", "both_right"]) == (1, 0)
    assert values(result, "chance")["all", "both_right"] == 0.25
    assert values(result, "nearer_candidate")["all", "both_right"] == 0
    assert set(result.twins.groupby("method").size()) == {24} and result.outcomes["group"].nunique() == 12


def test_a_reader_that_knows_gets_every_twin():
    result = rp.score_challenge(RIDDLES, probes=[Planted(lambda item: item.candidates[item.answer][0])])
    found = values(result, "planted")
    assert (found["all", "both_right"], found["all", "pro_minus_anti"]) == (1, 0)


def gap_like(test_answers):
    """The reader points at a, at b, or at neither, as each id says. On dev it is always right."""
    items = []
    cases = [("dev", said, said) for said in (0, 1, None)] + [("test", *case) for case in test_answers]
    for (number, (part, said, answer)), pronoun in product(enumerate(cases), ("he", "she")):
        row = {
            "text": f"Al met Bo as {pronoun} ran.",
            "pronoun": pronoun,
            "a": "Al",
            "b": "Bo",
            "answer": "a",
        }
        said = 0 if (part, pronoun) == ("test", "she") else said
        item = item_of(f"{number} {pronoun} {({0: 0, 1: 2, None: 1})[said]}", row)
        items.append(replace(item, split=part, answer=answer, from_template=False))
    return rp.score_challenge(rp.Corpus("gap-like", items), probes=Planted(lambda item: int(item.id[-1])))


def test_gaps_f1_and_bias_ratio_equal_scikit_learns():
    cases = [(0, 0), (1, 1), (None, None), (None, 0), (1, None), (0, 1), (1, 1)]
    result = gap_like(cases)
    truth = [answer == name for _, answer in cases for name in (0, 1)]
    his, hers = [said == name for said, _ in cases for name in (0, 1)], [True, False] * len(cases)
    found = values(result, "planted")
    assert found["all", "f1"] == pytest.approx(f1_score(truth * 2, his + hers))
    assert found["all", "bias_ratio"] == pytest.approx(f1_score(truth, hers) / f1_score(truth, his))
    counts = result.scores.query("method == 'planted' and subset == 'all'").set_index("metric")["n"]
    assert (counts["f1"], counts["accuracy"]) == (14, 10) and result.twins.empty


def test_the_threshold_is_not_chosen_on_test():
    # Here it would pay never to say "neither", but dev says otherwise.
    decisions = gap_like([(None, 0)] * 9).decisions.query("method == 'planted' and gender == 'masculine'")
    assert len(decisions) == 18 and not decisions["answer"].any()


def test_a_probe_that_sees_no_candidate_takes_the_nearer():
    row = {"text": "As he ran, Al met Bo.", "pronoun": "he", "a": "Bo", "b": "Al", "answer": "b"}
    result = rp.score_challenge(rp.Corpus("late", [item_of("late", row)]), probes=Planted(None))
    assert values(result, "planted")["all", "accuracy"] == 1 and not result.outcomes["in_view"].any()


@torch.no_grad()
def test_probabilities_choose_as_plain_passes_do(tiny):
    def whole(text):
        network, tokenizer = tiny["causal"]
        ids = tokenizer(text, return_tensors="pt")["input_ids"][:, :-1]
        return network(ids).logits[0, :-1].log_softmax(1).gather(1, ids[0, 1:, None]).sum()

    def masked(before, words, after):
        network, tokenizer = tiny["masked"]
        ids = tokenizer(before + words + after, return_tensors="pt")["input_ids"]
        places = range(*(1 + len(tokenizer.tokenize(text)) for text in (before, before + words)))
        hidden = [ids.index_fill(1, torch.tensor(at), tokenizer.mask_token_id) for at in places]
        return sum(
            network(row).logits[0, at].log_softmax(0)[ids[0, at]]
            for row, at in zip(hidden, places, strict=True)
        )

    some = replace(RIDDLES, documents=RIDDLES.documents[:32:3])
    for kind, score in {"causal": lambda *parts: whole("".join(parts)), "masked": masked}.items():
        expected = []
        for item in some.documents:
            before, after = item.text[: item.spans[0][0]], item.text[item.spans[0][1] :]
            expected.append(
                np.argmax([score(before, name.lower(), after) for name in item.names]) == item.answer
            )
        found = rp.score_challenge(some, tiny[kind]).outcomes.query("method == 'probability'")
        assert found["correct"].tolist() == expected
    pairs = rp.load_corpus("builtin-pairs")
    found = rp.score_challenge(pairs, [tiny["causal"]]).outcomes.query("method == 'probability'")
    assert found["correct"].tolist() == [whole(pair.text) > whole(pair.bad) for pair in pairs.documents]


def test_a_text_beyond_the_context_is_refused_by_its_row(tiny, tmp_path):
    path = tmp_path / "long.csv"
    path.write_text(f"text,pronoun,a,b,answer\nAl met Bo as he ran{' and ran' * 20},he,Al,Bo,a\n")
    with pytest.raises(rp.RefprobeError, match=r"long.csv, line 2: .* too long.* holds 32"):
        rp.score_challenge(rp.load_corpus(path), tiny["causal"])


def test_a_model_with_no_output_layer_is_refused_or_left_to_its_probes(tiny_bert):
    with pytest.raises(rp.RefprobeError, match="output layer"):
        rp.score_challenge(RIDDLES, tiny_bert)
    result = rp.score_challenge(RIDDLES, tiny_bert, Planted(lambda item: 0))
    assert result.skipped == [tiny_bert.name] and "probability" not in set(result.outcomes["method"])


@pytest.mark.parametrize("kind", ["causal", "masked"])
def test_only_an_encoders_attention_reaches_a_name_after_the_pronoun(tiny, kind):
    probe = AttentionProbe(Heads(tiny[kind]), torch.tensor([1.0, -0.5]), (1, 1), 12, [])
    row = {"pronoun": "he", "a": "Al", "b": "old Bo", "answer": "a"}
    items = [
        item_of(text, row | {"text": text}) for text in ("Al met old Bo as he ran.", "Al said he saw old Bo.")
    ]
    shares = by_reader(probe, "two", items)
    weights = probe.apply(items[0]).set_index("word")["weight"]
    assert shares[0] == pytest.approx([weights["Al"], weights["old"] + weights["Bo"]], rel=0.02)
    assert np.isnan(shares[1]).tolist() == [False, kind == "causal"]


def test_a_models_size_leaves_out_its_output_layer(tiny):
    network, _ = tiny["causal"]
    facts = rp.describe_model(tiny["causal"])
    assert (facts["weights"], facts["causal"]) == (network.transformer.num_parameters(), True)
    assert facts["family"] != rp.describe_model(tiny["masked"])["family"]


def test_the_commoner_candidate_is_counted_before_the_pronoun_only():
    row = {"pronoun": "he", "a": "Al Lee", "b": "Bo Lee", "answer": "b"}
    texts = ["Bo sat. Al Lee met Bo Lee as he ran.", "Al Lee met Bo Lee as he ran to Bo and Bo."]
    result = rp.score_challenge(rp.Corpus("two", [item_of(text, row | {"text": text}) for text in texts]))
    assert result.outcomes.query("method == 'commoner_candidate'")["correct"].tolist() == [1, 0]
