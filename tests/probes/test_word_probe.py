"""The probe of any property of words, against scikit-learn and on planted labels."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import refprobe_lib as rp

RANDOM = np.random.default_rng(0)
FORMS = [f"{a}{b}" for a in "bdkmt" for b in ("a", "en", "ik", "os")]
PARTS = ["train"] * 20 + ["dev"] * 5 + ["test"] * 15
CORPUS = rp.Corpus(
    "planted", [rp.Document(f"d{i}", RANDOM.choice(FORMS, 60).tolist(), split=p) for i, p in enumerate(PARTS)]
)
HIDDEN = {document.id: RANDOM.normal(size=(60, 12)) for document in CORPUS.documents}
# As in real states, the dimensions differ hugely in scale and offset.
SCALE, OFFSET = np.logspace(-3, 2, 12), np.linspace(-50, 50, 12)
STATES = rp.States.from_tensors(
    "planted",
    {
        d.id: torch.tensor(
            np.stack([np.eye(12)[[FORMS.index(w) % 12 for w in d.words]], HIDDEN[d.id] * SCALE + OFFSET])
        )
        for d in CORPUS.documents
    },
)


def accuracy(result):
    return result.scores.set_index("method")["value"]


@pytest.mark.parametrize("edges", [[1.5], [-1, 1.5]])
def test_it_matches_scikit_learn_and_beats_every_floor(edges):
    labels = {n: np.digitize(x[:, :3].sum(1) + np.sin(99 * x[:, 5]), edges) for n, x in HIDDEN.items()}
    result = rp.probe_words(CORPUS, STATES, labels)

    def examples(part):
        names = [document.id for document in CORPUS.documents if document.split == part]
        return np.vstack([STATES[n][1] for n in names]), np.concatenate([labels[n] for n in names])

    oracle = make_pipeline(StandardScaler(), LogisticRegression()).fit(*examples("train"))
    features, truth = examples("test")
    assert (result.outcomes["truth"] == truth).all()
    assert (result.outcomes["answer"] == oracle.predict(features)).mean() > 0.98
    assert accuracy(result)["probe"] == pytest.approx(oracle.score(features, truth), abs=0.01)
    assert accuracy(result)["constant"] == (truth == np.bincount(examples("train")[1]).argmax()).mean()
    assert set(result.floors.results) == {"constant", "word_form", "word_and_neighbours", "layer_0"}
    assert rp.compare(result, result.floors)["low"].item() > 0.05


def test_each_floor_reads_what_it_should():
    own = rp.probe_words(CORPUS, STATES, lambda d: [word[-1] for word in d.words])
    assert own.floors.best == "word_form" and accuracy(own)["word_form"] == 1
    assert rp.compare(own, own.floors)["high"].item() < -0.5

    def following(document):
        return [word[0] for word in document.words[1:]] + [None]

    assert accuracy(rp.probe_words(CORPUS, STATES, following))["word_and_neighbours"] == 1
    causal = rp.States(**vars(STATES) | {"provenance": {"causal": True}})
    assert accuracy(rp.probe_words(CORPUS, causal, following))["word_and_neighbours"] < 0.3


def test_the_control_task_is_solved_by_the_form_alone():
    forms = {d.id: torch.eye(20)[[FORMS.index(word) for word in d.words]][None] for d in CORPUS.documents}
    labels = [(x[:, 0] > 0).tolist() for x in HIDDEN.values()]
    found = accuracy(rp.probe_words(CORPUS, rp.States.from_tensors("forms", forms), labels))
    assert found["control_task"] == 1 and found["probe"] < 0.55
    assert accuracy(rp.probe_words(CORPUS, STATES, labels))["control_task"] < 0.8


def test_cross_validation_tests_each_asked_word_once():
    labels = {
        name: [bool(x > 0) if i % 3 else None for i, x in enumerate(h[:, 0])] for name, h in HIDDEN.items()
    }
    result = rp.probe_words(CORPUS, STATES, labels, split="cross_validated")
    tested = result.outcomes[["document", "position"]]
    assert len(tested) == 40 * 40 and not tested.duplicated().any() and (tested["position"] % 3).all()
    assert rp.compare(result, result.floors, metric="macro_f1")["low"].item() > 0.3


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (lambda d: [1, 2], "'d0' has 60 words"),
        ({"d0": [0, 1] * 30}, "lack 'd1'"),
        (lambda d: [True] * 60, "1 distinct"),
        (lambda d: HIDDEN[d.id][:, 0], "into bands"),
        (lambda d: [[1]] * 60, "is a list"),
        (lambda d: [0, 1] * 30 if d.split != "dev" else [None] * 60, "dev documents"),
        ("tags", "function of a document"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(rp.RefprobeError, match=message):
        rp.probe_words(CORPUS, STATES, labels)
