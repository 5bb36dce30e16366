"""CoNLL-U with CorefUD's `Entity=` brackets."""

import re
from collections.abc import Iterator
from pathlib import Path

from refprobe_lib.corpora.document import Document
from refprobe_lib.corpora.formats.draft import Draft
from refprobe_lib.corpora.lines import fault, numbered_lines

_SIGN = re.compile(r"^(#\s*(newdoc|sent_id|global\.Entity)\b|1(\t[^\t\n]*){8}\t(_|\S*=.*)\s*$)", re.M | re.I)
# Not "# newdoc title = ...", which says more of the same document.
_NEW_DOCUMENT = re.compile(r"#\s*newdoc(?![\s_]*(?!id\b)\w+\s*=)(?:[\s_]*id\b|\b)\s*=?\s*(.*)", re.I)
_ENTITY_FIELDS = re.compile(r"#\s*global\.Entity\s*=\s*(.*)", re.I)
_NOT_A_WORD = re.compile(r"\d+([-.])(\d+)")
_BRACKET = re.compile(r"\(([^()]+)(\))?|([^()]+)\)")
_TYPES = ("person", "place", "organization", "object")


def recognises(path: Path, head: str) -> bool:
    return bool(_SIGN.search(head))


def read(path: Path) -> Iterator[Document]:
    draft = Draft(path.stem, path)
    documents = 0
    fields: list[str] = []
    multiword: _Multiword | None = None
    for number, line in numbered_lines(path):
        line = line.strip(" \t")
        if not line:
            draft.end_sentence()
        elif line[0] == "#":
            if new := _NEW_DOCUMENT.match(line):
                if draft.words:
                    yield draft.finish()
                documents += 1
                draft, multiword = Draft(new[1].strip() or f"{path.stem}-{documents}", path), None
            elif declared := _ENTITY_FIELDS.match(line):
                fields = declared[1].lower().split("-")
        else:
            columns = line.split("\t")
            if len(columns) != 10 and len(columns := line.split()) != 10:
                raise fault(
                    path, number, "a CoNLL-U word has 10 columns with tabs between. Write _ in empty ones."
                )
            index, word, _, universal, tag, features, _, _, _, misc = columns
            start = len(draft.words)
            if "ClusterId=" in misc:
                raise fault(path, number, "this is CorefUD 0.x. Use release 1.0 or later, which has Entity=.")
            space, entity = _read_misc(misc)
            if index.isdecimal():
                if index == "1":
                    draft.end_sentence()
                draft.add(word, tag, universal, features, space)
                if multiword and multiword.last == index:
                    multiword.respell(draft)
                    multiword = None
            elif not (other := _NOT_A_WORD.fullmatch(index)):
                raise fault(
                    path, number, f"{index[:20]!r} is no word number. Write one such as 3, 3-4 or 3.1."
                )
            elif other[1] == "-":
                multiword = _Multiword(word, start, other[2], space)
                if entity:
                    raise fault(path, number, "a multiword token has Entity=. Move it to the token's words.")
            if entity:
                _read_brackets(draft, entity, fields, start, number)
    if draft.words:
        yield draft.finish()


class _Multiword:
    """A token such as "don't", which the file follows with its words."""

    def __init__(self, text: str, start: int, last: str, space: bool) -> None:
        self.text, self.start, self.last, self.space = text, start, last, space

    def respell(self, draft: Draft) -> None:
        """Share the token's letters among its words, from the right: "del" is "d" for "de", and "el"."""
        positions = range(self.start, len(draft.words))
        end = len(self.text)
        for before, i in reversed(list(enumerate(positions))):
            start = min(max(end - len(draft.words[i]), before), end) if before else 0
            if self.text[start:end] != draft.words[i]:
                draft.written[i] = self.text[start:end]
            draft.space_after[i] = self.space and i == positions[-1]
            end = start


def _read_misc(misc: str) -> tuple[bool, str]:
    space, entity = True, ""
    if misc != "_":
        for item in misc.split("|"):
            name, _, value = item.partition("=")
            name = name.strip().lower()
            if name == "entity":
                entity += value.strip()
            elif name == "spaceafter":
                space = value.strip().lower() != "no"
    return space, entity


def _read_brackets(draft: Draft, entity: str, header: list[str], start: int, line: int) -> None:
    id_field = next((i for i, name in enumerate(header) if name in ("eid", "grp", "id")), None)
    at = 0
    while at < len(entity):
        if not (bracket := _BRACKET.match(entity, at)):
            raise fault(draft.path, line, f"cannot read Entity={entity[:40]}. Write (e1, e1) or (e1).")
        at = bracket.end()
        fields = (bracket[1] or bracket[3]).split("-")
        label = fields[id_field if id_field and id_field < len(fields) else 0]
        # Taken for an id, a type would make one chain of all the people.
        if (
            id_field is None
            and not re.search(r"\d", label)
            and (header or fields[1:] or label.lower() in _TYPES)
        ):
            problem = (
                f"nothing says which field of Entity={entity[:40]} is the chain's id. Call it eid in a "
                "header, such as `# global.Entity = etype-eid` for (person-1)."
            )
            raise fault(draft.path, line, problem)
        if bracket[1]:
            draft.open(label, start, line)
        if bracket[2] or bracket[3]:
            draft.close(label, line)
