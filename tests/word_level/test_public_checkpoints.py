"""The two architectures against transformers 4.35.2 and fastai, whose outputs are stored in oracles/."""

import json
import pickle
import re
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import refprobe_lib as rp
from refprobe_lib.models import word_reader as reader
from refprobe_lib.models.memory import checkpoints
from refprobe_lib.models.resolve import resolve_model

ORACLES = Path(__file__).parent / "oracles"
KINDS = ["awd_lstm", "transformer_xl"]
CPU = torch.device("cpu")


def oracle(kind):
    weights = load_file(ORACLES / f"{kind}.safetensors")
    return json.loads((ORACLES / f"{kind}.json").read_bytes()), weights, weights.pop("states")


def save_checkpoint(kind, folder):
    """Lay the fixture out as the public download is."""
    facts, weights, _ = oracle(kind)
    folder.mkdir(parents=True)
    if kind == "awd_lstm":
        # The public file also has each recurrent matrix as dropout left it, which must not be used.
        raw = {name: weight for name, weight in weights.items() if name.endswith("_raw")}
        stale = {name.replace("weight_hh_l0_raw", "module.weight_hh_l0"): 0 * raw[name] for name in raw}
        torch.save({"model": weights | stale, "opt": {}}, folder / "lstm_fwd.pth")
        (folder / "itos_wt103.pkl").write_bytes(pickle.dumps(facts["vocabulary"]))
    else:
        torch.save(weights, folder / "pytorch_model.bin")
        (folder / "config.json").write_text(json.dumps(facts["config"]))
        ids = {word: index for index, word in enumerate(facts["vocabulary"])}
        (folder / "vocab.json").write_text(json.dumps(ids, sort_keys=True))
    return folder


def document(kind, name="passage"):
    facts = oracle(kind)[0]
    cuts = re.findall(r"([^ |]+)([ |])", f"{facts['passage']} " * facts["repeats"])
    return rp.Document(name, [word for word, _ in cuts], space_after=[gap == " " for _, gap in cuts])


def states(model, *documents, **options):
    return rp.extract(rp.Corpus("trial", list(documents)), model, "all", **{"precision": "float32"} | options)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REFPROBE_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("segment", [1, 7, 128])
@pytest.mark.parametrize("kind", KINDS)
def test_states_equal_the_oracles_wherever_segments_are_cut(kind, segment, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "SEGMENT", segment)
    facts, _, expected = oracle(kind)
    folder, passage = save_checkpoint(kind, tmp_path / "model"), document(kind)
    loaded = resolve_model(folder).load(torch.float32, CPU)
    (text,) = loaded._texts([passage])
    assert text.tokens == loaded.vocabulary.lookup(facts["tokens"])
    assert len(text.tokens) > 128 and loaded.vocabulary.lookup(["regret"])[0] in text.tokens

    spans = [expected[:, first : last + 1] for first, last in zip(text.first, text.last, strict=True)]
    for pooling, take in {
        "first": lambda s: s[:, 0],
        "last": lambda s: s[:, -1],
        "mean": lambda s: s.mean(1),
    }.items():
        found = states(folder, passage, pooling=pooling)["passage"]
        torch.testing.assert_close(found, torch.stack([take(span) for span in spans], 1), atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", KINDS)
def test_each_word_gets_its_own_tokens(kind, tmp_path):
    loaded = resolve_model(save_checkpoint(kind, tmp_path / "model")).load(torch.float32, CPU)
    passage = document(kind)
    (text,) = loaded._texts([passage])
    for word in ("his", "she", "it", "NATO"):
        places = [i for i, found in enumerate(passage.words) if found == word]
        assert {loaded.vocabulary.tokens[text.tokens[text.last[i]]].lower() for i in places} == {word.lower()}


@pytest.mark.parametrize("kind", KINDS)
def test_a_document_is_read_alike_alone_and_among_others(kind, tmp_path):
    folder, words = save_checkpoint(kind, tmp_path / "model"), document(kind).words
    lengths = {"a": 150, "b": 120, "c": 3, "d": 0}
    documents = [rp.Document(name, ["\u200b", "_", *words][:length]) for name, length in lengths.items()]
    together = states(folder, *documents)
    for one in documents[:3]:
        torch.testing.assert_close(together[one.id], states(folder, one)[one.id], atol=1e-4, rtol=0)
    assert [together[name].shape[1] for name in lengths] == list(lengths.values())


@pytest.mark.parametrize("kind", KINDS)
def test_bfloat16_is_close_to_float32(kind, tmp_path):
    folder, passage = save_checkpoint(kind, tmp_path / "model"), document(kind)
    exact, rounded = (states(folder, passage, precision=name)["passage"] for name in ("float32", "bfloat16"))
    assert not torch.equal(exact, rounded)
    assert torch.cosine_similarity(exact, rounded, dim=-1).mean() > 0.99


def test_the_hub_name_loads_its_pinned_commit_from_the_hubs_cache(tmp_path, monkeypatch):
    name = "transfo-xl/transfo-xl-wt103"
    snapshot = tmp_path / "models--transfo-xl--transfo-xl-wt103" / "snapshots" / checkpoints.PINNED[name]
    save_checkpoint("transformer_xl", snapshot)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    passage = document("transformer_xl")
    by_name = states(name, passage)
    assert by_name.provenance["revision"] == checkpoints.PINNED[name]
    assert torch.equal(by_name["passage"], states(snapshot, passage)["passage"])


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.mkdir, (self.path,)


@pytest.mark.parametrize(
    ("kind", "file"),
    [("awd_lstm", "itos_wt103.pkl"), ("awd_lstm", "lstm_fwd.pth"), ("transformer_xl", "pytorch_model.bin")],
)
def test_no_code_runs_from_a_pickle(kind, file, tmp_path):
    folder, trace = save_checkpoint(kind, tmp_path / "model"), tmp_path / "ran"
    with (folder / file).open("wb") as target:
        (pickle.dump if file.endswith(".pkl") else torch.save)([MakesAFolder(trace)], target)
    with pytest.raises(rp.RefprobeError, match=file):
        states(folder, document(kind))
    assert not trace.exists()


def cut_short(path):
    path.write_bytes(path.read_bytes()[:300])


@pytest.mark.parametrize(
    ("kind", "file", "damage", "cause"),
    [
        ("awd_lstm", "itos_wt103.pkl", Path.unlink, "No such file"),
        ("awd_lstm", "lstm_fwd.pth", cut_short, "Download the checkpoint again"),
        (
            "awd_lstm",
            "itos_wt103.pkl",
            lambda path: path.write_bytes(pickle.dumps(["xxunk"])),
            "size mismatch",
        ),
        ("transformer_xl", "vocab.json", Path.unlink, "No such file"),
        ("transformer_xl", "pytorch_model.bin", lambda path: torch.save({}, path), "it lacks"),
        (
            "transformer_xl",
            "config.json",
            lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | {"pre_lnorm": True})),
            "pre_lnorm",
        ),
    ],
)
def test_a_faulty_checkpoint_is_refused_with_its_cause(kind, file, damage, cause, tmp_path):
    folder = save_checkpoint(kind, tmp_path / "model")
    damage(folder / file)
    with pytest.raises(rp.RefprobeError, match=cause):
        states(folder, document(kind))


def test_a_contraction_is_read_as_it_was_written(tmp_path):
    folder = save_checkpoint(KINDS[0], tmp_path / "model")
    parted = rp.Document("parted", ["she", "t", "he", "said"], written={1: "the", 2: ""})
    states = rp.extract(rp.Corpus("c", [parted, rp.Document("whole", ["she", "the", "said"])]), folder)
    torch.testing.assert_close(states["parted"], states["whole"][:, [0, 1, 1, 2]])
