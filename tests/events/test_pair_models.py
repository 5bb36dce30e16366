from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
import transformers
from torch import nn

import refprobe_lib as rp
from refprobe_lib import cache, hardware
from refprobe_lib.corpora.document import Event
from refprobe_lib.corpora.events import pairs as pair_tables
from refprobe_lib.models import loaded, pair_encoder, pair_training
from refprobe_lib.models.pair_encoder import encode_pairs
from refprobe_lib.models.passes import Passes
from refprobe_lib.models.precision import standardised_cosines
from refprobe_lib.probes import event_links, pair_classifier, pair_grid

CPU = torch.device("cpu")
FILLERS = [f"w{i}" for i in range(40)]
SETTINGS = {"examples": 960, "learning_rate": 0.003, "context": 1, "precision": "float32"}


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[", "]", "sank", "loss", "said", "met", *FILLERS]
    transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(words), max_position_embeddings=32, initializer_range=0.1, **sizes
    )
    transformers.BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def corpus():
    """In every document "sank" and "loss" are one event, the main one, and the others stand alone."""
    random, documents = Random(0), []
    for number, split in enumerate(["train"] * 20 + ["dev"] * 5 + ["test"] * 15):
        words, events = [], []
        for i, word in enumerate(random.sample(["sank", "loss", "said", "met", "said"], 5)):
            main = word in ("sank", "loss")
            realis = random.choice(["certain", "uncertain", None])
            labels = ("wreck", "main") if main else (str(i), "background")
            events.append(Event(3 * i + 1, 3 * i + 2, i, *labels, realis))
            words += [random.choice(FILLERS), word, random.choice(FILLERS)]
        documents.append(rp.Document(f"d{number}", words, split=split, events=events))
    return rp.Corpus("wrecks", documents)


@pytest.fixture(scope="module")
def classifier(corpus, bert):
    return rp.fine_tune(corpus, bert, **SETTINGS)


def test_pair_states_equal_those_of_each_pair_alone(bert, monkeypatch):
    first, second = ["w1 sank", "loss w2 w3 w4 w5", "[SEP]"], ["met", "w6 w7 said", "w8"]
    ours = encode_pairs(first, second, bert, precision="float32").states
    network, tokenizer = (
        transformers.BertModel.from_pretrained(bert),
        transformers.AutoTokenizer.from_pretrained(bert),
    )
    for i, pair in enumerate(zip([*first[:2], "[ SEP ]"], second, strict=True)):
        hidden = network(**tokenizer(*pair, return_tensors="pt"), output_hidden_states=True).hidden_states
        torch.testing.assert_close(ours[:, i], torch.stack(hidden)[:, 0, 0], atol=1e-4, rtol=0)
    with pytest.raises(rp.RefprobeError, match="44 subwords.*32 at most"):
        encode_pairs(["w1 " * 40], ["met"], bert, precision="float32")
    monkeypatch.delattr(Passes, "run")
    assert torch.equal(encode_pairs(first, second, bert, precision="float32").states, ours)


def test_fine_tuning_learns_and_is_cached(corpus, bert, classifier, monkeypatch):
    pairs = classifier.predict(corpus.documents[25:])
    assert (pairs.linked == pairs.coreferent).all()
    monkeypatch.delattr(pair_training, "train")
    assert rp.fine_tune(corpus, bert, **SETTINGS).threshold == classifier.threshold


def test_test_documents_shape_neither_weights_nor_threshold(corpus, bert, classifier):
    changed = [replace(d, words=d.words[::-1]) if d.split == "test" else d for d in corpus.documents]
    other = rp.fine_tune(replace(corpus, documents=changed), bert, **SETTINGS)
    assert (other.fine_tuned.revision, other.threshold) == (
        classifier.fine_tuned.revision,
        classifier.threshold,
    )


def test_an_interrupted_run_resumes_to_the_same_weights(corpus, bert, tmp_path, monkeypatch):
    settings = SETTINGS | {"examples": 256}
    unbroken = rp.fine_tune(corpus, bert, **settings)
    monkeypatch.setenv("REFPROBE_CACHE", str(tmp_path))
    monkeypatch.setattr(pair_training, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    steps = []

    def stop_at_the_fourth(*_):
        steps.append(None)
        if len(steps) == 4:
            raise KeyboardInterrupt
        return clip(*_)

    clip = nn.utils.clip_grad_norm_
    monkeypatch.setattr(nn.utils, "clip_grad_norm_", stop_at_the_fourth)
    with pytest.raises(KeyboardInterrupt):
        rp.fine_tune(corpus, bert, **settings)
    resumed = rp.fine_tune(corpus, bert, **settings)
    assert len(steps) == 8 + 1
    assert resumed.losses == unbroken.losses
    assert torch.equal(resumed.head[0], unbroken.head[0])
    assert not list(cache.folder("models").glob("*unfinished*"))


def renamed(documents):
    """The same texts in another corpus, as EventStoryLine's are ECB+'s."""
    copies = [
        replace(d, id=f"copy of {d.id}", words=[word.upper() for word in d.words], split="test")
        for d in documents
    ]
    return rp.Corpus("copies", copies)


def test_no_document_of_fine_tuning_is_probed(corpus, classifier):
    result = rp.probe_event_pairs(renamed(corpus.documents), classifier, seeds=1)
    assert set(result.predictions.document) == {f"copy of d{i}" for i in range(25, 40)}
    assert result.counts["used for fine-tuning"] == 25
    with pytest.raises(rp.RefprobeError, match="25 were used for fine-tuning"):
        rp.probe_event_pairs(renamed(corpus.documents[:25]), classifier)


def test_held_out_documents_reach_neither_training_nor_the_threshold(corpus, bert, monkeypatch):
    used = set()

    def noting(function):
        return lambda documents, *rest, **more: (
            used.update(d.id for d in documents) or function(documents, *rest, **more)
        )

    for name in ("training_pairs", "chained_pairs"):
        monkeypatch.setattr(pair_classifier, name, noting(getattr(pair_classifier, name)))
    held_out = renamed(corpus.documents[15:22])
    classifier = rp.fine_tune(corpus, bert, [held_out], **SETTINGS | {"examples": 32})
    assert used == {f"d{i}" for i in [*range(15), 22, 23, 24]}
    assert classifier.unseen(held_out.documents) == held_out.documents


@pytest.mark.slow
def test_the_probes_result(corpus, classifier, monkeypatch):
    seen_folds = []
    train = pair_grid.train_and_predict
    monkeypatch.setattr(pair_grid, "train_and_predict", lambda *a: seen_folds.append(a[3]) or train(*a))
    result = rp.probe_event_pairs(corpus, classifier, max_pairs=140, seeds=2)
    assert len(seen_folds) == 10
    for fold in seen_folds:
        assert sum(result.pairs.document[part].nunique() for part in fold) == 15
    assert result.skipped == {"sentiment_match": "no pair has sentiment labels"}
    scores = result.scores
    assert not scores.duplicated(["model", "layer", "task", "method", "subset", "metric"]).any()
    counts = scores.groupby(["task", "subset"]).n.first()
    assert counts["prominence_match", "all"] == 140
    assert counts["realis_match", "all"] == result.pairs.realis_match.notna().sum() < 100
    assert counts["prominence_match", "non_coreferent"] == (result.pairs.coreferent == 0).sum()
    last = (
        scores.query("task == 'prominence_match' and subset == 'all' and layer == 2")
        .set_index(["model", "metric"])
        .value
    )
    before, after = (last[model, "macro_f1"] for model in result.models)
    assert after > 0.8
    assert last[result.models[1], "macro_f1_minus_pretrained"] == pytest.approx(after - before)
    assert scores.query("metric.str.endswith('pretrained')").low.isna().all()  # there is one fine-tune
    distances = (
        scores.query("task == 'event_distance' and metric == 'rmse'").groupby("method").subset.agg(set)
    )
    assert distances["constant"] == distances["bag_of_words"] == distances["probe"]
    assert (
        result.verdicts.set_index(["task", "subset"])
        .verdict["event_distance", "coreferent"]
        .endswith("few cases")
    )


def test_a_model_alone_is_probed_on_every_document_and_folded_by_group(corpus, bert):
    documents = [replace(d, group=f"topic {i % 8}") for i, d in enumerate(corpus.documents)]
    documents[20:] = [replace(d, events=[replace(e, chain=None) for e in d.events]) for d in documents[20:]]
    topics = rp.Corpus("topics", documents)
    sample = rp.sample_pairs(topics)
    assert all(sum(sample.pairs.group[part].nunique() for part in fold) == 8 for fold in sample.folds)
    result = rp.probe_event_pairs(topics, bert, seeds=1)
    assert (result.models, result.outcomes.group.nunique()) == ([bert.name], 8)
    assert not result.scores.metric.str.endswith("pretrained").any()
    counts = result.scores.query("task == 'event_distance'").groupby("subset").n.first().to_dict()
    assert counts == {"all": 400, "with_chains": 200, "non_coreferent": 180, "coreferent": 20}


@pytest.mark.slow
def test_linking_covers_its_fine_tunes_and_stands_beside_the_rules(corpus, bert):
    other = renamed(corpus.documents[20:])
    settings = {name: SETTINGS[name] for name in ("examples", "learning_rate", "context")}
    linking = rp.link_events(corpus, bert, others=[other, corpus], **settings)
    assert len({one.fine_tuned.revision for one in linking.classifiers}) == 2
    scores = linking.scores.set_index(["corpus", "split", "method", "metric"]).sort_index()
    for own in (scores.loc["wrecks", "official"], scores.loc["copies", "transfer"]):
        assert set(own.n) == {150}
        assert own.value["same_trigger", "f1"] == 0
        assert own.low["classifier", "f1_minus_same_lemma"] > 0.5
        assert own.value["classifier", "conll_f1"] > 0.9
    assert "sank" not in linking.predictions.to_csv() + linking.chains.to_csv()
    result = rp.probe_event_pairs(corpus, linking.to_probe, max_pairs=60)
    assert set(result.outcomes.seed) == {0, 1}
    assert result.scores.query("metric == 'rmse_minus_pretrained' and subset == 'all'").low.notna().all()


def test_a_small_corpus_is_cross_validated_even_where_dev_has_no_link(corpus, bert):
    documents = [replace(d, split=None) for d in corpus.documents[:10]]
    documents[5:] = [replace(d, events=[e for e in d.events if e.chain != "wreck"]) for d in documents[5:]]
    linking = rp.link_events(rp.Corpus("small", documents), bert, examples=32, seeds=1)
    assert len(linking.outcomes) == 5 * 10 + 5 * 3
    assert set(linking.outcomes.split) == {"cross_validated"}
    assert linking.to_probe.name == bert.name
    for classifier in linking.classifiers:
        assert len(classifier.unseen(documents)) == 2


def test_limits_are_refused_before_any_training(corpus, bert, monkeypatch):
    monkeypatch.delattr(pair_training, "train")
    last = corpus.documents[-1]
    long = replace(last, words=last.words * 9, events=[*last.events, Event(15, 99, 9, "long")])
    with pytest.raises(rp.RefprobeError, match="subwords.*32 at most"):
        rp.link_events(replace(corpus, documents=[*corpus.documents[:-1], long]), bert)
    with pytest.raises(rp.RefprobeError, match="subwords.*32 at most"):
        rp.sample_pairs(replace(corpus, documents=[*corpus.documents[:-1], long]), model=bert)
    with pytest.raises(rp.RefprobeError, match="copies has no coreferent events to test on"):
        rp.link_events(corpus, bert, others=[renamed(corpus.documents[:5])])
    monkeypatch.setattr(event_links, "MOST_PAIRS", 100)
    with pytest.raises(rp.RefprobeError, match="150 pairs.*cut the longest documents"):
        rp.link_events(corpus, bert)
    monkeypatch.setattr(pair_tables, "MOST_PAIRS", 100)
    with pytest.raises(rp.RefprobeError, match="150 pairs.*Set max_pairs"):
        rp.sample_pairs(corpus, rp.seen_in_fine_tuning(corpus), max_pairs=None)


def test_the_head_outgrows_the_encoders_rate(corpus, bert):
    heads = [rp.fine_tune(corpus, bert, examples=128, learning_rate=rate).head[0] for rate in (1e-9, 1e-4)]
    # Adam moves a weight by about its rate a step, and there are four steps.
    assert heads[0].std() > 0.01
    assert (heads[1] - heads[0]).abs().max() > 4 * 4 * 1e-4


def test_a_fine_tune_is_not_shared_between_thread_counts(corpus, bert, classifier, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 99)
    monkeypatch.delattr(pair_training, "train")
    with pytest.raises(AttributeError, match="train"):
        rp.fine_tune(corpus, bert, **SETTINGS)


def test_a_loaded_model_is_fine_tuned_and_left_as_it_was(corpus, bert):
    network = transformers.BertModel.from_pretrained(bert).train()
    before = {name: weight.clone() for name, weight in network.state_dict().items()}
    pair, settings = (network, transformers.AutoTokenizer.from_pretrained(bert)), SETTINGS | {"examples": 64}
    assert rp.fine_tune(corpus, pair, **settings).losses == rp.fine_tune(corpus, bert, **settings).losses
    torch.testing.assert_close(dict(network.state_dict()), before, atol=0, rtol=0)
    assert network.training
    assert all(weight.requires_grad and weight.grad is None for weight in network.parameters())


@pytest.mark.parametrize("kind", ["bert", "modernbert"])
def test_precision_switches_within_one_pass_of_one_copy(kind, tiny_model, monkeypatch):
    model, texts = tiny_model(kind), (["the boat sank", "it"], ["a loss", "they met in May"])
    exact = encode_pairs(*texts, model, precision="float32").states
    passes, run = [], Passes.run
    monkeypatch.setattr(Passes, "run", lambda *given: passes.append(None) or run(*given))
    monkeypatch.setattr(pair_encoder, "_exact_layers", lambda *_: 1)
    mixed = encode_pairs(*texts, model).states
    assert len(passes) == len(loaded._loaded) == 1
    errors = (mixed - exact).abs().amax((1, 2))
    assert errors[:2].max() < 1e-5 < errors[2:].min() <= errors.max() < 0.1


def test_auto_precision_keeps_what_little_a_low_cls_state_varies():
    if not hardware.gains_from_bfloat16(CPU):
        pytest.skip("bfloat16 is never chosen on this processor, and is very slow")
    pairs = pair_tables.event_pairs(rp.load_corpus("builtin").documents, 48)
    auto, exact, rounded = (
        encode_pairs(
            pairs.first_text, pairs.second_text, "sentence-transformers/all-MiniLM-L6-v2", precision=name
        )
        .states[1:]
        .float()
        for name in ("auto", "float32", "bfloat16")
    )
    assert standardised_cosines(exact, rounded).min() < 0.999 <= standardised_cosines(exact, auto).min()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"chain": None}, "no event chains"), ({"chain": "all"}, "both coreferent and other")],
)
def test_a_corpus_that_cannot_teach_is_refused(corpus, bert, change, message):
    documents = [
        replace(d, events=[replace(event, **change) for event in d.events]) for d in corpus.documents
    ]
    with pytest.raises(rp.RefprobeError, match=message):
        rp.fine_tune(replace(corpus, documents=documents), bert)


def test_the_stacked_probe_is_the_papers():
    torch.manual_seed(0)
    probes, states = pair_grid.PairProbes(2, 3, 10), torch.randn(2, 7, 10)
    for weight in probes.parameters():
        nn.init.normal_(weight)
    hidden = states[1]
    for i, matrix in enumerate([probes.first.permute(0, 2, 3, 1), probes.second]):
        gain, shift = probes.gains[i][1, 2, 0], probes.shifts[i][1, 2, 0]
        hidden = nn.functional.layer_norm((hidden @ matrix[1, 2].T).relu(), [pair_grid.HIDDEN], gain, shift)
    expected = hidden @ probes.head[1, 2, 0] + probes.bias[1, 2]
    torch.testing.assert_close(probes(states)[1, 2], expected, atol=1e-3, rtol=0)


@pytest.fixture(scope="module")
def planted():
    """Layer 0 is noise. Layer 1 holds a match with one exception in ten, and a distance."""
    torch.manual_seed(0)
    states = torch.randn(2, 2000, 8)
    targets = torch.stack([(states[1, :, 0] > -1.3).float(), 20 + 5 * states[1, :, 1]])
    targets[0, ::7] = torch.nan
    return 100 + states / 10, targets, torch.tensor([True, False]), np.split(np.arange(2000), [1200, 1500])


def test_probes_find_what_is_planted_and_nothing_in_noise(planted):
    _, targets, _, parts = planted
    answers = pair_grid.train_and_predict(*planted, [0], CPU)[0]
    match, distance = targets[:, parts[2]]
    recalls = [((answers[:, 0, match == kind] > 0) == kind).float().mean(1) for kind in (0, 1)]
    noise, signal = (recalls[0] + recalls[1]) / 2
    assert noise < 0.6 < 0.9 < signal
    noise, signal = (answers[:, 1] - distance).square().mean(1).sqrt()
    # With no bias before its LayerNorm the probe misses a state's length, which costs 1.2 here.
    assert signal < 1.7 < 4.5 < noise < 5.3


def test_a_probe_depends_on_neither_its_neighbours_nor_the_test_labels(planted, monkeypatch):
    monkeypatch.setattr(hardware, "training_dtype", lambda _: torch.float32)
    states, targets, is_match, parts = planted
    together = pair_grid.train_and_predict(*planted, [0, 1], CPU)
    hidden = targets[1:].clone()
    hidden[:, parts[2]] = 0
    alone = pair_grid.train_and_predict(states[1:], hidden, is_match[1:], parts, [1], CPU)
    torch.testing.assert_close(alone[0, 0, 0], together[1, 1, 1], atol=0.1, rtol=0)
    assert not torch.allclose(together[0], together[1], atol=0.1)
