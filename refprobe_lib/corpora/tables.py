"""Tables as people save them: CSV, TSV or xlsx, with a header somewhere near the top."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

lazy from openpyxl import load_workbook

from refprobe_lib.corpora.lines import OtherFile, fault, numbered_lines
from refprobe_lib.errors import RefprobeError

BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "_", "-", "–", "—"}
SEPARATORS = ",\t;|"
HEADER_LINES = 100  # the header is among these
LARGEST_UNPACKED = 500 * 10**6  # bytes of a workbook

Rows = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Layout:
    """One kind of table. Its columns may come in any order and letter case, among others."""

    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.required, *self.optional)

    def recognises(self, path: Path, head: str) -> bool:
        # A table that names some of the columns is taken too, so that it can be told what it lacks.
        lines = head.split("\n")
        named = {cell.strip('" ').casefold() for cell in re.split(f"[{SEPARATORS}]", lines[0])}
        partly = len(named.intersection(self.columns)) > 1
        return path.suffix.lower() == ".xlsx" or partly or self._separator(lines) is not None

    def is_in(self, path: Path, head: str) -> bool:
        """Whether the file has a header with all the required columns. A workbook is opened to see."""
        if path.suffix.lower() != ".xlsx":
            return self._separator(head.split("\n")) is not None
        try:
            return bool(self._workbook_rows(path))
        except OtherFile:
            return False

    def records(self, path: Path) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line and its cells by column. An absent column is blank."""
        rows = self._workbook_rows(path) if path.suffix.lower() == ".xlsx" else self._text_rows(path)
        start, header = next(((line, cells) for line, cells in rows if self._is_header(cells)), (1, []))
        if not header:
            raise self._headless(path)
        names = [cell.casefold() for cell in header]
        for name in names:
            if name in self.columns and names.count(name) > 1:
                raise fault(path, start, f"the column {name} occurs twice. Remove one.")
            absent = [column for column in self.columns if column not in names]
            for meant in get_close_matches(name, absent, 1, 0.75):
                problem = f"the column {name!r} looks like {meant}. Call it that, or something else."
                raise fault(path, start, problem)
        empty = True
        for line, cells in rows:
            if not any(cells) or self._is_header(cells):
                continue
            if any(cells[len(names) :]):
                problem = "the row has more cells than the header. Put its text in double quotes."
                raise fault(path, line, problem)
            record = dict.fromkeys(self.columns, "") | dict(zip(names, cells, strict=False))
            if blank := next((name for name in self.required if not record[name]), None):
                raise fault(path, line, f"the {blank} is blank. Fill it in, or remove the row.")
            empty = False
            yield line, record
        if empty:
            raise fault(path, start, "there are no rows under this header. Add them, or remove the file.")

    def _headless(self, path: Path) -> RefprobeError:
        *first, last = self.required
        wanted = f"columns {', '.join(first)} and {last}" if first else f"column {last}"
        return OtherFile(f"{path}: {self.name} needs a header row with the {wanted}.")

    def _is_header(self, cells: Iterable[str]) -> bool:
        # The mark that opens UTF-16 must not hide the header, or the encoding would never be blamed.
        return set(self.required) <= {_tidy(cell).lstrip("\ufffd").casefold() for cell in cells}

    def _separator(self, lines: list[str]) -> str | None:
        for line in lines[:HEADER_LINES]:
            for separator in SEPARATORS:
                if self._is_header(line.replace('"', "").split(separator)):
                    return separator
        return None

    def _text_rows(self, path: Path) -> Rows:
        # The header first, so that another table is not blamed for its encoding.
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            separator = self._separator(list(islice(file, HEADER_LINES)))
        if separator is None:
            raise self._headless(path)
        lines = [line for _, line in numbered_lines(path)]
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
                    raise fault(
                        path, start, "a quote opens here and runs over other rows. Close or double it."
                    )
                yield start, [_tidy(cell) for cell in cells]
                start = reader.line_num + 1
        except csv.Error as error:
            raise fault(path, start, f"{error}. Check the quotes in this row.") from error

    def _workbook_rows(self, path: Path) -> Rows:
        try:
            with ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > LARGEST_UNPACKED:
                    raise RefprobeError(
                        f"{path} unpacks to over {LARGEST_UNPACKED // 10**6} MB. Save it as CSV."
                    )
            with path.open("rb") as file:
                tables = {}
                for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                    sheet.reset_dimensions()  # some programs record a wrong size
                    rows = [[_tidy(cell) for cell in row] for row in sheet.iter_rows(values_only=True)]
                    if any(map(self._is_header, rows[:HEADER_LINES])):
                        tables[sheet.title] = rows
        except RefprobeError, FileNotFoundError, PermissionError:
            raise
        except Exception as error:  # those of zip, zlib, XML and openpyxl share no base class
            raise OtherFile(f"{path} is not a whole xlsx workbook. Save it again, or as CSV.") from error
        if len(tables) > 1:
            raise RefprobeError(
                f"{path} has this table on several sheets ({', '.join(tables)}). Keep it on one."
            )
        if not tables:
            raise self._headless(path)
        return enumerate(tables.popitem()[1], 1)


def _tidy(cell: Any) -> str:
    return "" if cell is None else " ".join(unicodedata.normalize("NFC", str(cell).replace("\0", "")).split())


def whole(cell: str) -> str:
    """1 for the 1.0 or 1E+00 that a spreadsheet makes of it."""
    if re.fullmatch(r"\d([.,]\d+)?[eE]\+0\d", cell):
        cell = f"{float(cell.replace(',', '.')):.15g}"
    return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", cell)
