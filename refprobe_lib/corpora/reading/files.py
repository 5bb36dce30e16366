"""A file, or a folder of files, to a corpus."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from refprobe_lib.corpora.challenges.items import Item
from refprobe_lib.corpora.document import Corpus, Document, with_copies_grouped
from refprobe_lib.corpora.formats import FORMATS, PASSAGES, Format, format_of
from refprobe_lib.corpora.lines import OtherFile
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
    files = _corpus_files(path) if in_folder else [Path(path.name)]
    _check_size(path, [root / file for file in files])
    read, others = _read_files(root, files, name)
    if others and not in_folder:
        raise others[files[0]]
    sets = [file for file in read if _is_challenge_set(read[file])]
    if sets and len(sets) == len(read):
        return Corpus(name, [replace(item, id=f"{file}, {item.id}") for file in sets for item in read[file]])
    for file in sets:
        others[file] = OtherFile(f"{root / file} is a challenge set. Give it alone.")
        del read[file]
    found = [(file, _placed(document, file)) for file in read for document in read[file]]
    worded = [(file, document) for file, document in found if document.words]
    kept = [(file, document) for file, document in worded if not _is_blanked(document)]
    _refuse_lost_parts(others, list(read), kept)
    if not kept:
        raise _no_documents(path, len(worded), others)
    documents = _named_apart(kept, root)
    counts = {
        "Documents left out because their text is blanked with underscores": len(worded) - len(kept),
        "Documents left out because they have no words": len(found) - len(worded),
        "Other files in the folder, which were not read": _some_names(list(others)),
        "Documents in which nothing is marked": sum(not d.mentions and not d.events for d in documents),
        "Documents that repeat another's text, exactly or nearly, and are split and resampled with it": sum(
            new.group != old.group or new.id != old.id for new, (_, old) in zip(documents, kept, strict=True)
        ),
    }
    return Corpus(name, documents, notes=tuple(f"{what}: {n}." for what, n in counts.items() if n))


def _read_files(
    root: Path, files: list[Path], name: str
) -> tuple[dict[Path, list[Document]], dict[Path, OtherFile]]:
    """The documents of each file that was read, and why each other file was not."""
    read: dict[Path, list[Document]] = {}
    others: dict[Path, OtherFile] = {}
    marked = []
    with progress(f"Reading {name}", len(files), "files") as bar:
        for file in files:
            try:
                if (format := _format(root / file)) is PASSAGES:
                    marked.append(file)
                else:
                    read[file] = list(format.read(root / file))
            except OtherFile as error:
                others[file] = error
            bar.update()
    # Beside a corpus in another format, a text with a [mark|1] is somebody's notes.
    if all(map(_is_challenge_set, read.values())):
        return read | {file: list(PASSAGES.read(root / file)) for file in marked}, others
    why = "has passages, and other files have another format. Give it a folder of its own."
    return read, others | {file: OtherFile(f"{root / file} {why}") for file in marked}


def _is_challenge_set(documents: list[Document]) -> bool:
    return any(isinstance(document, Item) for document in documents[:1])


def _corpus_files(folder: Path) -> list[Path]:
    files = sorted(file.relative_to(folder) for file in islice(_walk(folder), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise RefprobeError(f"{folder} holds more than {MAX_FILES:,} files. Name the corpus's own folder.")
    return ontonotes.english_gold_files([f for f in files if str(f).lower() not in pronoun_table.FILE_NAMES])


def _check_size(path: Path, files: list[Path]) -> None:
    if (size := sum(file.stat().st_size for file in files if file.exists() and format_of(file))) > MAX_BYTES:
        raise RefprobeError(
            f"{path} holds {size / 1e9:.1f} GB of corpus, and the limit is {MAX_BYTES / 1e9:g} GB. "
            "Give a part of it."
        )


def _format(file: Path) -> Format:
    if not file.exists():
        raise OtherFile(f"{file} is a link to nothing. Mend or remove it.")
    if format := format_of(file):
        return format
    error = RefprobeError if any(file.name.lower().endswith(each.endings) for each in FORMATS) else OtherFile
    if not file.stat().st_size:
        raise error(f"{file} is empty. Save or download it again, or remove it.")
    raise error(f"{file} is in no format that refprobe reads. {_known_formats()}")


def _placed(document: Document, file: Path) -> Document:
    return replace(
        document,
        split=document.split or part_in_path(file),
        genre=document.genre or ontonotes.genre_of(document.id),
        group=ontonotes.text_of(document.id) or document.group,
    )


def _refuse_lost_parts(
    others: dict[Path, OtherFile], read: list[Path], kept: list[tuple[Path, Document]]
) -> None:
    """A file that gave nothing must not be one that the split needs, as test.tsv beside train.tsv is."""
    parts, useful = {document.split for _, document in kept}, {file for file, _ in kept}
    endings = {file.suffix.lower() for file in read}
    for file in [*others, *(file for file in read if file not in useful)]:
        missing = any(parts) and part_in_path(file) not in {None, *parts}
        sibling = file in others and file.suffix.lower() in endings and part_in_path(Path(file.name))
        if missing or sibling:
            cause = others.get(file, f"{file} holds no words, or only blanked ones. Restore or remove it.")
            raise RefprobeError(
                f"{cause} Its name puts it in the {part_in_path(file)} part, so it cannot be passed over."
            )


def _named_apart(found: list[tuple[Path, Document]], root: Path) -> list[Document]:
    """The documents with their copies grouped. A copy that kept the id gets its file's name added."""
    documents = []
    homes: dict[str, tuple[Path, Document]] = {}
    for file, document in found:
        home, first = homes.setdefault(document.id, (file, document))
        if first is not document:
            renamed = replace(document, id=f"{document.id} ({file.as_posix()})", group="")
            one, other = with_copies_grouped([first, renamed])
            if home == file or one.group != other.group:
                where = f"twice in {root / file}" if home == file else f"in {root / home} and {root / file}"
                raise RefprobeError(f"The document id {document.id!r} occurs {where}. Remove or rename one.")
            document = replace(renamed, group=str(first.group))
        documents.append(document)
    return with_copies_grouped(documents)


def _some_names(files: list[Path], most: int = 10) -> str:
    more = f" and {len(files) - most:,} more" if len(files) > most else ""
    return ", ".join(file.as_posix() for file in files[:most]) + more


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
    names = ", ".join(each.name for each in (*FORMATS, PASSAGES))
    return f"The formats are {names}. Text is uncompressed UTF-8."


def _no_documents(path: Path, blanked: int, others: dict[Path, OtherFile]) -> RefprobeError:
    if blanked:
        return RefprobeError(
            f"The text of every document in {path} ({blanked}) is blanked with underscores. "
            "Restore the words as the corpus's makers describe."
        )
    # A table with a faulty header is the likeliest to have been meant.
    meant = (error for file, error in others.items() if file.suffix.lower() in (".csv", ".tsv", ".xlsx"))
    return RefprobeError(f"{path} holds no document with words. {next(meant, _known_formats())}")
