"""The files of a public corpus: from REFPROBE_DATA, or fetched at a pinned commit, checked and cached."""

import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError
from refprobe_lib.progress import progress

_PATIENCE = 3600  # seconds for one git command


@dataclass(frozen=True)
class Download:
    name: str  # of the folder under REFPROBE_DATA
    url: str
    commit: str
    patterns: tuple[str, ...]  # paths in the repository, in which * stands for any part of one name
    digest: str  # what `digest_of` gives for the right files

    def folder(self) -> Path:
        """A folder laid out like the repository, with at least the files of `patterns`."""
        data = os.environ.get("REFPROBE_DATA")
        if data and self._has_files(own := Path(data).expanduser() / self.name):
            return own
        cached = cache.folder("corpora") / f"{self.name}-{self.digest[:16]}"
        if not self.is_intact(cached):
            with cache.locked(cached):
                if not self.is_intact(cached):
                    self._fetch(cached)
        return cached

    def is_intact(self, folder: Path) -> bool:
        try:
            return digest_of(folder, self.patterns) == self.digest
        except OSError:
            return False

    def is_altered(self, folder: Path) -> bool:
        """Whether this copy would be used, and give other results than a download."""
        return self._has_files(folder) and not self.is_intact(folder)

    def _has_files(self, folder: Path) -> bool:
        return all(any(folder.glob(pattern)) for pattern in self.patterns)

    def _fetch(self, target: Path) -> None:
        # The lock is held, so any such folder was left by a process that was killed.
        for stale in target.parent.glob(f".{target.name}.*"):
            shutil.rmtree(stale, ignore_errors=True)
        with TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as scratch:
            tree = Path(scratch, "tree")
            tree.mkdir()
            self._check_out(tree)
            if not self.is_intact(tree):
                raise self._failure("the files that came do not match the recorded digest")
            (tree / ".git").rename(Path(scratch, "history"))
            if target.exists():
                target.rename(Path(scratch, "damaged"))
            tree.rename(target)

    def _check_out(self, tree: Path) -> None:
        steps = [
            ["init", "--quiet", "--template="],
            ["remote", "add", "origin", self.url],
            ["sparse-checkout", "set", "--no-cone", *(f"/{pattern}" for pattern in self.patterns)],
            ["fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", self.commit],
            ["checkout", "--quiet", "--detach", self.commit],
        ]
        with progress(f"Fetching {self.name}", len(steps), "steps") as bar:
            for step in steps:
                try:
                    git = _git(step, tree)
                except FileNotFoundError as error:
                    raise self._failure("git is not installed") from error
                except subprocess.TimeoutExpired as error:
                    raise self._failure("it took more than an hour") from error
                if git.returncode:
                    raise self._failure(f"git said: {(git.stderr.strip() or 'nothing').splitlines()[0]}")
                bar.update()

    def _failure(self, cause: str) -> RefprobeError:
        data = os.environ.get("REFPROBE_DATA")
        where = (
            f"{Path(data, self.name)}, where REFPROBE_DATA points and they are missing"
            if data
            else f"a folder DATA/{self.name}, and set REFPROBE_DATA to DATA"
        )
        return RefprobeError(
            f"Could not fetch {self.name} ({cause}).\n"
            f"To get it by hand, download {self.url} at commit {self.commit}. "
            f"Put {' and '.join(self.patterns)}, under those paths, in {where}."
        )


def digest_of(folder: Path, patterns: tuple[str, ...]) -> str:
    """A digest of the names and bytes of the files that match."""
    files = {file for pattern in patterns for file in folder.glob(pattern) if file.is_file()}
    return cache.key(
        {file.relative_to(folder).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
    )


def _git(arguments: list[str], tree: Path) -> subprocess.CompletedProcess[str]:
    # Inside a git hook, these would turn the commands on the user's own repository.
    elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in elsewhere}
    # The files must come byte for byte, and a stalled connection must end.
    settings = ("core.autocrlf=false", "core.eol=lf", "http.lowSpeedLimit=1", "http.lowSpeedTime=60")
    return subprocess.run(
        ["git", *(word for setting in settings for word in ("-c", setting)), *arguments],
        cwd=tree,
        env={**environment, "GIT_TERMINAL_PROMPT": "0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_PATIENCE,
        check=False,
        text=True,
        errors="replace",
    )
