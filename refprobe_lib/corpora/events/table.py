"""A table with a row per event, as CSV, TSV or xlsx."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from refprobe_lib.corpora.document import Document, Event
from refprobe_lib.corpora.events.spans import with_singletons
from refprobe_lib.corpora.lines import fault, numbered_lines
from refprobe_lib.corpora.splits import PART_NAMES
from refprobe_lib.errors import RefprobeError

REQUIRED = ("document", "sentence", "text")
LABELS = ("chain", "prominence", "realis", "sentiment")
COLUMNS = (*REQUIRED, *LABELS, "split")
BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "_", "-", "–", "—"}
SEPARATORS = ",\t;|"
HEADER_LINES = 100  # the header is among these
LARGEST_UNPACKED = 500 * 10**6  # bytes of a workbook
_NEEDS = "An event table needs a header row with the columns document, sentence and text."

Rows = Iterator[tuple[int, list[str]]]


def recognises(path: Path, head: str) -> bool:
    # A table that names some of the columns is taken too, so that it can be told what it lacks.
    lines = head.split("\n")
    named = {cell.strip('" ').casefold() for cell in re.split(f"[{SEPARATORS}]", lines[0])} & set(COLUMNS)
    return path.suffix.lower() == ".xlsx" or len(named) > 1 or _separator(lines) is not None


def read(path: Path) -> list[Document]:
    rows = _workbook_rows(path) if path.suffix.lower() == ".xlsx" else _text_rows(path)
    documents: dict[str, list[tuple[int, dict[str, str]]]] = {}
    for line, record in _records(path, rows):
        documents.setdefault(record["document"], []).append((line, record))
    # Beside plus signs, a minus sign is a sentiment and no blank.
    signed = any(record["sentiment"] == "+" for records in documents.values() for _, record in records)
    return [_document(path, name, records, signed) for name, records in documents.items()]


def _tidy(cell: Any) -> str:
    return "" if cell is None else " ".join(unicodedata.normalize("NFC", str(cell).replace("\0", "")).split())


def _is_header(cells: Iterable[str]) -> bool:
    return set(REQUIRED) <= {_tidy(cell).casefold() for cell in cells}


def _separator(lines: list[str]) -> str | None:
    for line in lines[:HEADER_LINES]:
        for separator in SEPARATORS:
            if _is_header(line.replace('"', "").split(separator)):
                return separator
    return None


def _text_rows(path: Path) -> Rows:
    lines = [line for _, line in numbered_lines(path)]
    if (separator := _separator(lines)) is None:
        raise RefprobeError(f"{path}: {_NEEDS}")
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            # A quote that is never closed would swallow the rows below it, and nobody would know.
            if any(
                part.count(separator) >= max(2, len(cells) - 1)
                for cell in cells
                for part in cell.split("\n")[1:]
            ):
                raise fault(path, start, "a quote opens here and runs over other rows. Close or double it.")
            yield start, [_tidy(cell) for cell in cells]
            start = reader.line_num + 1
    except csv.Error as error:
        raise fault(path, start, f"{error}. Check the quotes in this row.") from error


def _workbook_rows(path: Path) -> Rows:
    from openpyxl import load_workbook

    try:
        with ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LARGEST_UNPACKED:
                raise RefprobeError(f"{path} unpacks to over {LARGEST_UNPACKED // 10**6} MB. Save it as CSV.")
        with path.open("rb") as file:
            tables = {}
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs record a wrong size
                rows = [[_tidy(cell) for cell in row] for row in sheet.iter_rows(values_only=True)]
                if any(map(_is_header, rows[:HEADER_LINES])):
                    tables[sheet.title] = rows
    except RefprobeError:
        raise
    except (BadZipFile, KeyError, ValueError, ParseError) as error:
        raise RefprobeError(f"{path} is not a whole xlsx workbook. Save it again, or as CSV.") from error
    if len(tables) > 1:
        raise RefprobeError(f"{path} has events on several sheets ({', '.join(tables)}). Keep them on one.")
    if not tables:
        raise RefprobeError(f"{path}: {_NEEDS}")
    return enumerate(tables.popitem()[1], 1)


def _records(path: Path, rows: Rows) -> Iterator[tuple[int, dict[str, str]]]:
    line, header = next(((line, cells) for line, cells in rows if _is_header(cells)), (1, []))
    if not header:
        raise RefprobeError(f"{path}: {_NEEDS}")
    names = [cell.casefold() for cell in header]
    for name in names:
        if name in COLUMNS and names.count(name) > 1:
            raise fault(path, line, f"the column {name} occurs twice. Remove one.")
        for meant in get_close_matches(name, [column for column in COLUMNS if column not in names], 1, 0.75):
            raise fault(
                path, line, f"the column {name!r} looks like {meant}. Call it that, or something else."
            )
    for line, cells in rows:
        if not any(cells) or _is_header(cells):
            continue
        if any(cells[len(names) :]):
            raise fault(path, line, "the row has more cells than the header. Put its text in double quotes.")
        record = dict.fromkeys(COLUMNS, "") | dict(zip(names, cells, strict=False))
        for name in REQUIRED:
            if not record[name]:
                raise fault(
                    path, line, f"the {name} is blank. Fill it in, or remove the row if it is no event."
                )
        yield line, record


def _whole(cell: str) -> str:
    """1 for the 1.0 or 1E+00 that a spreadsheet makes of it."""
    if re.fullmatch(r"\d([.,]\d+)?[eE]\+0\d", cell):
        cell = f"{float(cell.replace(',', '.')):.15g}"
    return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", cell)


def _document(path: Path, name: str, records: list[tuple[int, dict[str, str]]], signed: bool) -> Document:
    """The events' texts in a row, each a passage of its own, since the words between them are unknown."""
    words: list[str] = []
    events: list[Event] = []
    parts = set()
    for line, record in records:
        if not re.fullmatch(r"\d{1,9}", number := _whole(record["sentence"])):
            raise fault(path, line, f"the sentence is {record['sentence']!r}. Give its number, such as 0.")
        if events and int(number) < events[-1].sentence:
            raise fault(path, line, f"sentence {number} follows a later one. Sort the rows in text order.")
        if part := record["split"].casefold():
            parts.add(PART_NAMES.get(part))
            if None in parts or len(parts) > 1:
                raise fault(
                    path, line, f"the split is {part!r}. Put each document in one of train, dev and test."
                )
        labels: dict[str, Any] = {}
        for column in LABELS:
            label = _whole(unicodedata.normalize("NFKC", record[column]).casefold().rstrip("."))
            is_sign = signed and column == "sentiment" and label == "-"
            labels[column] = None if label in BLANKS and not is_sign else label
        text = record["text"].split()
        events.append(Event(len(words), len(words) + len(text), int(number), **labels))
        words += text
    document = Document(name, words, split=parts.pop() if parts else None, events=events)
    if any(event.chain for event in events):
        document = replace(document, events=with_singletons(events))
    return replace(document, sentence_starts=[event.start for event in events])
