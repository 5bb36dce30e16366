"""Each call that takes a GPU when it finds one gives what it gives on the CPU."""

import numpy as np
import pytest
import torch

import refprobe_lib as rp
from refprobe_lib import hardware
from refprobe_lib.models.pair_encoder import encode_pairs

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

CAUSAL = "EleutherAI/pythia-14m"
CONTEXTS = ["She was lost, so we drew a map for", "She was lost, and then we waited for"]
OTHERS = [context.replace("She", "He") for context in CONTEXTS]
CANDIDATES = [[" her", " him and his ferryman"]] * 2


@pytest.fixture(scope="module")
def corpus():
    return rp.load_corpus("builtin")


@pytest.fixture(scope="module")
def encoder(tiny_model):
    return tiny_model(max_position_embeddings=128, initializer_range=0.1)


@pytest.fixture
def both(tmp_path, monkeypatch):
    """The work's results with no GPU in sight, in float32, and with the GPU. Each has an empty cache."""

    def run(work, bfloat16=False):
        with monkeypatch.context() as patch:
            patch.setenv("REFPROBE_CACHE", str(tmp_path / "cpu"))
            patch.setattr(torch.cuda, "is_available", lambda: False)
            patch.setattr(hardware, "gains_from_bfloat16", lambda device: False)
            on_cpu = work()
        monkeypatch.setenv("REFPROBE_CACHE", str(tmp_path / "cuda"))
        monkeypatch.setattr(hardware, "gains_from_bfloat16", lambda device: bfloat16)
        allocations = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
        on_gpu = work()
        assert torch.cuda.memory_stats()["allocation.all.allocated"] > allocations
        on_cpu, on_gpu = (np.asarray(values, dtype=float) for values in (on_cpu, on_gpu))
        print(f"largest difference {np.nanmax(np.abs(on_cpu - on_gpu)):.2g}")
        return on_cpu, on_gpu

    return run


def states(corpus, model):
    return torch.cat(list(rp.extract(rp.sample(corpus, 2, 1, 1), model, "all").values()), dim=1)


def pair_states(model):
    return encode_pairs(CONTEXTS * 2, OTHERS + CONTEXTS[::-1], model).states.float()


def word_level_states(corpus, which):
    text = rp.training_text("builtin", vocabulary=400)
    sizes = {"width": 16, "layers": 2, "span": 8, "lstm_rate": 0.01, "transformer_rate": 0.01}
    return states(corpus, rp.train_language_model(rp.plan_pair(text, 8192, **sizes)[which], text).untrained)


READINGS = {
    "causal states": lambda corpus, encoder: states(corpus, CAUSAL),
    "encoder states": states,
    "LSTM states": lambda corpus, encoder: word_level_states(corpus, 0),
    "Transformer-XL states": lambda corpus, encoder: word_level_states(corpus, 1),
    "pair states": lambda corpus, encoder: pair_states(encoder),
    "causal attention": lambda corpus, encoder: rp.attention_features(rp.sample(corpus, 2, 1, 1), CAUSAL),
    "encoder attention": lambda corpus, encoder: rp.attention_features(rp.sample(corpus, 2, 1, 1), encoder),
    "probabilities": lambda *_: rp.log_probabilities(CAUSAL, CONTEXTS, CANDIDATES),
    "heads off": lambda *_: rp.log_probabilities(CAUSAL, CONTEXTS, CANDIDATES, without=[(2, 1)]),
    "patched outputs": lambda *_: rp.patch_heads(CAUSAL, CONTEXTS, OTHERS, CANDIDATES),
    "patched attention": lambda *_: rp.patch_heads(CAUSAL, CONTEXTS, OTHERS, CANDIDATES, "attention", "all"),
    "patched sets": lambda *_: rp.patch_heads(CAUSAL, CONTEXTS, OTHERS, CANDIDATES, sets=[[(2, 1), (4, 3)]]),
}


@pytest.mark.parametrize("reading", READINGS)
def test_a_model_reads_the_same(both, corpus, encoder, reading):
    on_cpu, on_gpu = both(lambda: READINGS[reading](corpus, encoder))
    assert np.linalg.norm(np.nan_to_num(on_gpu - on_cpu)) < 1e-3 * np.linalg.norm(np.nan_to_num(on_cpu))


def test_pseudo_log_likelihoods_are_the_same(both, encoder):
    import transformers

    network = transformers.AutoModelForMaskedLM.from_config(transformers.AutoConfig.from_pretrained(encoder))
    model = network, transformers.AutoTokenizer.from_pretrained(encoder)
    on_cpu, on_gpu = both(lambda: rp.log_probabilities(model, CONTEXTS, CANDIDATES))
    assert on_gpu == pytest.approx(on_cpu, abs=1e-3)


def values(*results):
    return rp.scores(list(results))["value"]


def antecedents(corpus, encoder):
    result = rp.probe_antecedents(corpus, rp.extract(corpus, CAUSAL, [2]))
    return [*values(result), *values(result.probe.evaluate(rp.sample(corpus, 1, 0, 12)))]


def attention(corpus, encoder):
    result = rp.probe_attention(corpus, CAUSAL)
    riddles = rp.score_challenge(rp.load_corpus("builtin-riddles"), CAUSAL, result)
    return [*values(result), *riddles.scores.query("metric == 'accuracy' and subset == 'all'")["value"]]


def erasure(corpus, encoder):
    erased = rp.Concepts(corpus, rp.extract(corpus, CAUSAL, [2])).erased(["gender"])
    return values(rp.probe_antecedents(corpus, erased))


def entities(corpus, encoder):
    scores = rp.probe_entities(corpus, rp.extract(corpus, CAUSAL, [2])).scores
    return scores.query("subset == 'all'")["value"]


def pair_probes(corpus, encoder):
    scores = rp.probe_event_pairs(corpus, encoder).scores
    return scores.query("subset == 'all' and metric == 'macro_f1'")["value"]


def fine_tuning(corpus, encoder):
    return np.reshape(rp.fine_tune(corpus, encoder, examples=1280, learning_rate=1e-3).losses, (4, -1)).mean(
        1
    )


def language_models(corpus, encoder):
    text = rp.training_text("builtin", vocabulary=400)
    plans = rp.plan_pair(text, 60_000, width=32, layers=2, span=16, lstm_rate=0.01, transformer_rate=0.005)
    losses = [rp.train_language_model(plan, text).losses for plan in plans]
    return [np.log(own.groupby("tokens")["loss"].mean().iloc[-1]) for own in losses]


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize(
    "training", [antecedents, attention, erasure, entities, pair_probes, fine_tuning, language_models]
)
def test_training_ends_at_the_same_scores(both, corpus, encoder, training, bfloat16):
    on_cpu, on_gpu = both(lambda: training(corpus, encoder), bfloat16)
    assert on_gpu == pytest.approx(on_cpu, abs=0.03, nan_ok=True)
