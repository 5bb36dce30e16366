"""The cache survives kills, rivals, damage and a full disk, and never serves old states."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

import refprobe_lib as rp
from refprobe_lib import cache, hardware
from refprobe_lib.models import extraction, shards
from refprobe_lib.models.transformer import TransformerReader

# Each document fills a shard. The script stops in the middle of its nth shard if it is given an n.
SCRIPT = """
import os, signal, sys
import refprobe_lib as rp
from refprobe_lib.models import shards
from refprobe_lib.models.transformer import TransformerReader

shards.SHARD_WORDS, read, calls = 10, TransformerReader.read, []
def counted(self, documents, *rest):
    if documents[0].id != "trial":
        calls.append(documents[0].id)
        if sys.argv[2:] == [str(len(calls))]:
            os.kill(os.getpid(), signal.SIGKILL)
    return read(self, documents, *rest)
TransformerReader.read = counted
corpus = rp.Corpus("c", [rp.Document(str(i), f"he saw {i} cats and".split() * 4) for i in range(6)])
states = rp.extract(corpus, sys.argv[1], "all", precision="float32")
print(len(calls), sum(states[name].double().abs().sum().item() for name in states))
"""
CORPUS = rp.Corpus("c", [rp.Document(str(i), f"he saw {i} cats and".split() * 4) for i in range(6)])


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REFPROBE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(shards, "SHARD_WORDS", 10)


@pytest.fixture
def read(monkeypatch):
    """The ids of the documents that a model has read."""
    seen, original = [], TransformerReader.read

    def counted(self, documents, *rest):
        seen.extend(document.id for document in documents if document.id != "trial")
        return original(self, documents, *rest)

    monkeypatch.setattr(TransformerReader, "read", counted)
    return seen


def extract(model, corpus=CORPUS, **options):
    states = rp.extract(corpus, model, **{"layers": "all", "precision": "float32", **options})
    return torch.cat(list(states.values()), dim=1)


def start(*arguments):
    command = [sys.executable, "-c", SCRIPT, *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )


@pytest.mark.slow
def test_a_killed_extraction_resumes(tiny_bert, read):
    with start(tiny_bert, 4) as process:
        assert process.wait() == -signal.SIGKILL
    resumed = extract(tiny_bert)
    assert read == ["3", "4", "5"]
    cache.clear()
    torch.testing.assert_close(resumed, extract(tiny_bert))


@pytest.mark.slow
def test_two_processes_share_the_work_and_both_get_it_whole(tiny_bert):
    outputs = [process.communicate()[0].split() for process in [start(tiny_bert), start(tiny_bert)]]
    assert sum(int(calls) for calls, _ in outputs) == len(CORPUS.documents)
    cache.clear()
    expected = extract(tiny_bert).double().abs().sum().item()
    assert [float(total) for _, total in outputs] == pytest.approx([expected] * 2, rel=1e-6)


DAMAGE = {
    "truncated": lambda content: content[:-20],
    "empty": lambda content: b"",
    "altered": lambda content: content[: len(content) // 2] + b"\1" * 8 + content[len(content) // 2 + 8 :],
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_entry_is_computed_again(tiny_bert, read, damage):
    expected = extract(tiny_bert)
    victim = next(cache.folder("states").rglob("*-2.safetensors"))
    victim.write_bytes(damage(victim.read_bytes()))
    read.clear()
    torch.testing.assert_close(extract(tiny_bert), expected)
    assert len(read) == 1


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damaged_records_and_tensors_are_computed_again(damage):
    def entries():
        return cache.record("probes", "a", lambda: list(range(99))), cache.tensors(
            "probes", "b", lambda: {"x": torch.arange(999)}
        )["x"].tolist()

    expected = entries()
    for path in cache.folder("probes").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert entries() == expected == (list(range(99)), list(range(999)))


def test_a_warm_run_reads_nothing_and_a_further_layer_only_that(tiny_bert, read):
    first = extract(tiny_bert, layers=[1, 3])
    read.clear()
    assert torch.equal(extract(tiny_bert, layers="last"), first[1:]) and not read
    written = {path: path.stat().st_mtime_ns for path in cache.folder("states").rglob("*.safetensors")}
    assert torch.equal(extract(tiny_bert)[[1, 3]], first)
    assert written == {path: path.stat().st_mtime_ns for path in written}


def test_an_edited_word_gets_new_states(tiny_bert, read):
    before = extract(tiny_bert)
    read.clear()
    documents = list(CORPUS.documents)
    documents[2] = replace(documents[2], words=["she", *documents[2].words[1:]])
    moved = (extract(tiny_bert, rp.Corpus("c", documents)) != before).any(0).any(1)
    assert read == ["2"] and moved[40:60].all() and moved.sum() == 20


def test_a_model_retrained_in_its_folder_gets_new_states(tiny_model):
    folder = tiny_model()
    before, dates = extract(folder), {path: path.stat() for path in folder.iterdir()}
    tiny_model(folder=folder, seed=1)
    for path, stat in dates.items():
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert not torch.allclose(extract(folder), before, atol=0.1)


@pytest.mark.parametrize("change", [{"pooling": "first"}, {"precision": "bfloat16"}])
def test_other_settings_get_new_states(tiny_bert, change):
    corpus = rp.Corpus("c", [rp.Document("0", ["an", "unflappable", "cat"])])
    assert not torch.equal(extract(tiny_bert, corpus), extract(tiny_bert, corpus, **change))


def test_too_little_disk_is_refused_before_any_work(tiny_bert, read, monkeypatch):
    usage = shutil.disk_usage(tiny_bert)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=1000))
    with pytest.raises(rp.RefprobeError, match="needs .* of disk"):
        extract(tiny_bert)
    assert not read


def test_a_large_extraction_says_what_it_needs(tiny_bert, monkeypatch, capsys):
    monkeypatch.setattr(extraction, "LARGE_EXTRACTION", 1000)
    extract(tiny_bert)
    assert "GB of disk" in capsys.readouterr().err


def test_a_write_that_fails_midway_gives_a_clear_error_and_leaves_nothing(tiny_bert):
    expected = extract(tiny_bert)
    shutil.rmtree(cache.folder("states"))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(rp.RefprobeError, match="Cannot write to .* REFPROBE_CACHE"):
            extract(tiny_bert)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.suffix for path in cache.folder("states").rglob("*") if path.is_file()} <= {".lock"}
    assert torch.equal(extract(tiny_bert), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_called_that(tmp_path):
    with (
        pytest.raises(rp.RefprobeError, match="the disk is full"),
        cache.atomic(tmp_path / "entry") as partial,
    ):
        partial.symlink_to("/dev/full")
        partial.write_bytes(b"states")


def test_states_too_large_for_memory_are_the_same(tiny_bert, monkeypatch):
    expected = extract(tiny_bert)
    cache.clear()
    monkeypatch.setattr(hardware, "LARGEST_IN_MEMORY", 100)
    assert torch.equal(extract(tiny_bert), expected)


def test_clearing_spares_other_files_in_the_folder(tiny_bert):
    extract(tiny_bert)
    (cache.root() / "thesis.tex").write_text("mine")
    cache.clear()
    assert [path.name for path in cache.root().iterdir()] == ["thesis.tex"]
