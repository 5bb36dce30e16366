"""A file, or a folder of files, to a corpus."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from refprobe_lib.corpora.document import Corpus, Document
from refprobe_lib.corpora.formats import FORMATS, Format, format_of
from refprobe_lib.corpora.reading import ontonotes, pronoun_table
from refprobe_lib.corpora.splits import part_in_path
from refprobe_lib.errors import RefprobeError
from refprobe_lib.progress import progress

MAX_FILES = 200_000
MAX_BYTES = 2 * 10**9  # of all its files, which is some 30 million words of CoNLL
_BLANKED_SHARE = 0.9


def read_path(path: Path, name: str | None = None) -> Corpus:
    """Every document at `path`, with the split that the names of its files and folders give."""
    try:
        return _read_path(path, name or (path.resolve().name if path.is_dir() else path.stem))
    except OSError as error:
        raise RefprobeError(f"Cannot read {error.filename or path}: {error.strerror or error}.") from error


def _read_path(path: Path, name: str) -> Corpus:
    in_folder = path.is_dir()
    if not in_folder and not path.is_file():
        raise RefprobeError(f"{path} is neither a file nor a folder. Save the corpus as a file first.")
    root = path if in_folder else path.parent
    found = sorted(
        file.relative_to(root) for file in (islice(_walk(path), MAX_FILES + 1) if in_folder else [path])
    )
    if len(found) > MAX_FILES:
        raise RefprobeError(f"{path} holds more than {MAX_FILES:,} files. Name the corpus's own folder.")
    found = [file for file in found if not (in_folder and str(file).lower() in pronoun_table.FILE_NAMES)]
    files = _formats(root, ontonotes.english_gold_files(found), in_folder)
    if (size := sum((root / file).stat().st_size for file in files)) > MAX_BYTES:
        raise RefprobeError(
            f"{path} holds {size / 1e9:.1f} GB of corpus, and the limit is {MAX_BYTES / 1e9:g} GB. "
            "Give a part of it."
        )
    documents: list[Document] = []
    homes: dict[str, Path] = {}
    blanked = empty = 0
    with progress(f"Reading {name}", len(files), "files") as bar:
        for relative, format in files.items():
            file, part = root / relative, part_in_path(relative)
            bar.update()
            for document in format.read(file):
                if document.id in homes:
                    where = (
                        f"twice in {file}"
                        if homes[document.id] == file
                        else f"in {homes[document.id]} and {file}"
                    )
                    raise RefprobeError(
                        f"The document id {document.id!r} occurs {where}. Remove the copy, or rename one."
                    )
                homes[document.id] = file
                if not document.words:
                    empty += 1
                elif _is_blanked(document):
                    blanked += 1
                else:
                    genre = document.genre or ontonotes.genre_of(document.id)
                    documents.append(replace(document, split=document.split or part, genre=genre))
    if not documents:
        raise _no_documents(path, blanked)
    counts = {
        "Documents left out because their text is blanked with underscores": blanked,
        "Documents left out because they have no words": empty,
        "Other files in the folder, which were not read": len(found) - len(files),
        "Documents in which nothing is marked": sum(not d.mentions and not d.events for d in documents),
        "Documents that repeat another's text, and so may put it in both train and test": (
            len(documents) - len({hash(tuple(d.words)) for d in documents})
        ),
    }
    return Corpus(name, documents, notes=tuple(f"{what}: {n}." for what, n in counts.items() if n))


def _formats(root: Path, files: list[Path], in_folder: bool) -> dict[Path, Format]:
    """The format of each file that has one."""
    formats = {}
    for file in files:
        if format := format_of(root / file):
            formats[file] = format
        elif not in_folder or any(file.name.lower().endswith(each.endings) for each in FORMATS):
            raise _unrecognised(root / file)
    return formats


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    seen = {folder.resolve()}
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        for name in sorted(folders):
            target = Path(parent, name).resolve()
            if name.startswith(".") or name == "__MACOSX" or target in seen:
                folders.remove(name)
            else:
                seen.add(target)
        for name in names:
            file = Path(parent, name)
            # Hidden files, and the backups and locks of editors, are no part of a corpus.
            hidden = name.startswith((".", "~$")) or name.endswith(("~", ".bak"))
            if not hidden and (file.is_file() or not file.exists()):
                yield file


def _is_blanked(document: Document) -> bool:
    return sum(not word.strip("_") for word in document.words) >= _BLANKED_SHARE * len(document.words)


def _known_formats() -> str:
    return f"The formats are {', '.join(each.name for each in FORMATS)}. Text is uncompressed UTF-8."


def _unrecognised(file: Path) -> RefprobeError:
    if not file.stat().st_size:
        return RefprobeError(f"{file} is empty. Save or download it again, or remove it.")
    return RefprobeError(f"{file} is in no format that refprobe reads. {_known_formats()}")


def _no_documents(path: Path, blanked: int) -> RefprobeError:
    if blanked:
        return RefprobeError(
            f"The text of every document in {path} ({blanked}) is blanked with underscores. "
            "Restore the words as the corpus's makers describe."
        )
    return RefprobeError(f"{path} holds no document with words. {_known_formats()}")
