"""Where the book's files are."""

import json
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from refprobe_lib.errors import RefprobeError
from refprobe_lib.publishing import parameters, settings

CHAPTERS = "book/chapters/"


@dataclass(frozen=True)
class Project:
    root: Path

    @staticmethod
    def find() -> "Project":
        """The book that holds the working directory, or else the one that this package was installed from."""
        origin = json.loads(metadata.distribution("refprobe").read_text("direct_url.json") or "{}")
        installed_from = Path(url2pathname(urlparse(origin.get("url", "")).path))
        for root in (Path.cwd(), *Path.cwd().parents, Path(__file__).parents[2], installed_from):
            if (root / "book/editions.yml").is_file():
                return Project(root)
        raise RefprobeError("The book's files were not found. Run this command inside a clone of refprobe.")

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
