"""Where the book's files are."""

import filecmp
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from refprobe_lib import cache
from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import notebooks, parameters, paths, settings

CHAPTERS = "book/chapters/"
BOOK_FILES = ("notebooks/*.ipynb", "book/**/*", "_config.yml", "_toc.yml", "conftest.py")


@dataclass(frozen=True)
class Project:
    root: Path

    @staticmethod
    def find(here: bool = True) -> Project:
        """The book that holds the working directory, if `here`, or else the package's own."""
        return Project((here and paths.book_around(Path.cwd())) or paths.own_book())

    @property
    def is_shipped(self) -> bool:
        """Whether this is the copy among the installed packages, which is never written to."""
        return self.root == paths.SHIPPED

    def copy_to(self, folder: Path) -> tuple[list[Path], list[Path]]:
        """Add the files that `folder` lacks. Gives those added, and those that differ and were kept."""
        added, kept = [], []
        for pattern in BOOK_FILES:
            for source in sorted(self.root.glob(pattern)):
                name = source.relative_to(self.root)
                if not source.is_file() or any(part.startswith(".") for part in name.parts):
                    continue
                target = notebooks.make_folder((folder / name).parent) / name.name
                if not os.path.lexists(target):
                    with cache.atomic(target) as partial:
                        shutil.copyfile(source, partial)
                    added.append(name)
                elif not (target.is_file() and filecmp.cmp(source, target, shallow=False)):
                    kept.append(name)
        return added, kept

    def chapters(self) -> list[str]:
        """The chapters that _toc.yml lists, in its order."""
        toc = settings.read(self.root / "_toc.yml")
        files = [entry.get("file", "") for part in toc.get("parts", [toc]) for entry in part["chapters"]]
        return [Path(file).stem for file in files if file.startswith(CHAPTERS)]

    def source(self, chapter: str) -> Path:
        known = {path.stem: path for path in sorted(self.root.glob("notebooks/*.ipynb"))}
        for name in (chapter, chapter.lower().replace("-", "_")):
            if name in known:
                return known[name]
        raise RefprobeError(parameters.unknown("chapter", chapter, list(known)))

    def published(self, chapter: str) -> Path:
        return self.root / CHAPTERS / f"{chapter}.ipynb"

    def values(self, edition: str, chapter: str) -> dict[str, Any]:
        """The parameters that book/editions.yml gives a chapter."""
        editions = settings.read(self.root / "book/editions.yml")
        chapters = settings.mapping(editions.get(edition), f"`{edition}` in book/editions.yml")
        return settings.mapping(chapters.get(chapter), f"`{chapter}` in book/editions.yml")


def find_notebook(name: str) -> Path:
    """A notebook's path, or a chapter's name."""
    path = Path(name).expanduser()
    if path.suffix.lower() != ".ipynb":
        return Project.find().source(name)
    if not path.is_file():
        raise RefprobeError(
            f"There is no notebook {path}. Give its path, or a chapter's name with no suffix."
        )
    return path
