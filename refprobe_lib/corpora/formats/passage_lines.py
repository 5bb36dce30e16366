"""A text file with a passage on each line, in which `[words|chain]` marks a mention."""

import re
from collections.abc import Iterator
from pathlib import Path

from refprobe_lib.corpora.document import Document
from refprobe_lib.corpora.lines import fault, numbered_lines
from refprobe_lib.corpora.passages import passage
from refprobe_lib.errors import RefprobeError

_MENTION = re.compile(r"\[[^\[\]|\n]+\|\s*[^\s\[\]|]+\s*\]")


def recognises(path: Path, head: str) -> bool:
    # A README or a script may show the notation, so the name counts too.
    plain = path.suffix.lower() in (".txt", "") and path.stem.lower() != "readme"
    return plain and bool(_MENTION.search(head))


def read(path: Path) -> Iterator[Document]:
    for number, line in numbered_lines(path):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                yield passage(line, f"{path.stem}-{number}")
            except RefprobeError as error:
                raise fault(path, number, f"{error} Keep each passage on one line.") from None
