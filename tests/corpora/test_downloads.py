import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from refprobe_lib import RefprobeError, cache, load_corpus
from refprobe_lib.corpora.reading.catalogue import DOWNLOADS, download_folder
from refprobe_lib.corpora.reading.downloads import Download, digest_of

HARBOUR = (Path(__file__).parents[1] / "inputs/harbour.conll").read_text()
FILE = "coref/conll/harbour.conll"


@pytest.fixture
def origin(tmp_path, monkeypatch):
    """A local repository in LitBank's place, whose pinned commit is no longer the newest."""
    monkeypatch.setenv("REFPROBE_CACHE", str(tmp_path / "cache"))
    for name in [name for name in os.environ if name.startswith("GIT_") or name == "REFPROBE_DATA"]:
        monkeypatch.delenv(name)
    settings = tmp_path / "gitconfig"
    settings.write_text("[user]\nname = Test\nemail = test@example.invalid\n[core]\nautocrlf = true\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    origin = tmp_path / "origin"
    (origin / FILE).parent.mkdir(parents=True)
    (origin / FILE).write_text(HARBOUR)
    (origin / "unwanted.txt").write_text("large")

    def git(*arguments):
        return subprocess.run(
            ["git", *arguments], cwd=origin, check=True, capture_output=True, text=True
        ).stdout

    git("init")
    git("config", "uploadpack.allowFilter", "true")
    git("add", ".")
    git("commit", "-m", "Pinned")
    patterns = DOWNLOADS["litbank"].patterns
    pinned = Download(
        "litbank", origin.as_uri(), git("rev-parse", "HEAD").strip(), patterns, digest_of(origin, patterns)
    )
    monkeypatch.setitem(DOWNLOADS, "litbank", pinned)
    (origin / FILE).write_text(HARBOUR.replace("Mira", "Later"))
    git("commit", "-am", "Later")
    return origin


def first_word():
    return load_corpus("litbank").documents[0].words[0]


def cached_folders():
    return [path for path in cache.folder("corpora").iterdir() if path.is_dir()]


def test_only_the_wanted_files_of_the_pinned_commit_come_and_only_once(origin):
    with ThreadPoolExecutor() as pool:
        (folder,) = set(pool.map(download_folder, ["litbank"] * 3))
    assert [file for file in folder.rglob("*") if file.is_file()] == [folder / FILE]
    origin.rename(origin.with_name("gone"))
    assert first_word() == "Mira"


def test_a_damaged_copy_is_fetched_again_and_a_killed_fetch_is_swept_up(origin):
    folder = download_folder("litbank")
    (folder / FILE).write_text(HARBOUR.replace("Mira", "Damaged"))
    folder.with_name(f".{folder.name}.killed").mkdir()
    assert (first_word(), cached_folders()) == ("Mira", [folder])


def test_files_with_another_digest_are_not_kept(origin, monkeypatch):
    monkeypatch.setitem(DOWNLOADS, "litbank", replace(DOWNLOADS["litbank"], digest="0" * 32))
    with pytest.raises(RefprobeError, match="do not match"):
        first_word()
    assert cached_folders() == []


def test_a_failed_fetch_says_what_to_download_and_where_to_put_it(origin):
    origin.rename(origin.with_name("gone"))
    with pytest.raises(RefprobeError) as refusal:
        first_word()
    for needed in (origin.as_uri(), DOWNLOADS["litbank"].commit, "coref/conll/*.conll", "REFPROBE_DATA"):
        assert needed in str(refusal.value)
    assert cached_folders() == []


def test_without_git(origin, monkeypatch):
    monkeypatch.setenv("PATH", str(origin))
    with pytest.raises(RefprobeError, match="git is not installed"):
        first_word()


def test_a_git_hooks_repository_is_left_alone(origin, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(origin / ".git"))
    before = (origin / ".git/config").read_text()
    assert first_word() == "Mira"
    assert (origin / ".git/config").read_text() == before


def test_a_copy_in_refprobe_data_is_used_and_its_changes_are_noted(origin, monkeypatch):
    monkeypatch.setenv("REFPROBE_DATA", str(origin.parent))
    origin.rename(origin.with_name("litbank"))
    assert first_word() == "Later"
    assert "differ from those at the pinned commit" in load_corpus("litbank").notes[0]
    assert not cache.root().exists()
