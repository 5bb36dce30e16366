"""CoNLL-2012: the word in column 4, its tag in column 5, and coreference brackets in the last."""

import re
from collections.abc import Iterator
from pathlib import Path

from refprobe_lib.corpora.document import Document
from refprobe_lib.corpora.formats.draft import BLANK, Draft
from refprobe_lib.corpora.lines import fault, numbered_lines

_BEGIN = re.compile(r"^[ \t]*#[ \t]*begin[ \t]+document\b(.*)", re.M | re.I)
_END = re.compile(r"#\s*end\s+document\b", re.I)
_PART = re.compile(r"\bpart\s+(\d{1,9})$", re.I)
_BRACKET = re.compile(r"\|?(?:\(([\w.:-]+)(\))?|([\w.:-]+)\))")
_NUMBERED_BRACKETS = re.compile(r"[\d()|]*[()][\d()|]*")
_GAP = re.compile(r"[ \t]+")


def recognises(path: Path, head: str) -> bool:
    return bool(_BEGIN.search(head))


def read(path: Path) -> Iterator[Document]:
    draft: Draft | None = None
    began = 0
    for number, raw in numbered_lines(path):
        line = raw.strip(" \t")
        if not line:
            if draft:
                draft.end_sentence()
        elif line[0] == "#":
            begin = _BEGIN.match(line)
            if draft and (begin or _END.match(line)):
                yield draft.finish()
                draft = None
            if begin:
                draft, began = _begin(begin[1].strip(), path), number
        elif draft:
            _read_word(draft, line, raw.endswith("\t"), number)
        else:
            raise fault(
                path, number, "this line is in no document. Put `#begin document (name); part 0` above."
            )
    if draft:
        draft.finish()  # An unclosed bracket is the more exact complaint.
        raise fault(
            path, began, "this document has no `#end document`. Add it, unless the file was cut short."
        )


def _begin(heading: str, path: Path) -> Draft:
    """Each part of a text is a document, and the text is their group."""
    part = _PART.search(heading)
    name = (heading[: part.start()] if part else heading).rstrip("; \t")
    name = name.removeprefix("(").removesuffix(")") or path.stem
    return Draft(f"{name}_part{int(part[1])}", path, name) if part and int(part[1]) else Draft(name, path)


def _read_word(draft: Draft, line: str, ends_in_tab: bool, number: int) -> None:
    columns = line.split("\t")
    if len(columns) < 5 or " " in columns[0] or " " in columns[-1]:
        columns = _GAP.split(line)
    # A closing tab is a stray one after brackets, or else marks an empty last column, as in LitBank.
    if ends_in_tab and not (len(columns) > 4 and _NUMBERED_BRACKETS.fullmatch(columns[-1])):
        columns.append("-")
    if len(columns) < 5 or not columns[2].strip().isdecimal():
        problem = "no word here. Give the columns document, part, word number, word and, last, coreference."
        problem += " A scorer's key holds no words, so a model has nothing to read." * (len(columns) == 2)
        raise fault(draft.path, number, problem)
    start = len(draft.words)
    draft.add(columns[3].strip(" "), columns[4].strip() if len(columns) > 5 else "_")
    brackets = columns[-1]
    at = 0
    while brackets not in BLANK and at < len(brackets):
        if not (bracket := _BRACKET.match(brackets, at)):
            problem = f"the last column is {brackets[:40]!r}. It should hold coreference: (1, 1), (1) or -."
            raise fault(draft.path, number, problem)
        at = bracket.end()
        if bracket[1]:
            draft.open(bracket[1], start, number)
        if bracket[2] or bracket[3]:
            draft.close(bracket[1] or bracket[3], number)
