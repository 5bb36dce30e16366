"""e2e-coref's JSON lines: a document a line, with `sentences` of words and `clusters` of inclusive spans."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from sys import intern
from typing import Any

from refprobe_lib.corpora.document import Document, Mention
from refprobe_lib.corpora.languages import guess_language
from refprobe_lib.corpora.lines import fault, numbered_lines
from refprobe_lib.corpora.splits import PART_NAMES
from refprobe_lib.errors import RefprobeError

_REMARKS = ("#", "//")
_VISIBLE = re.compile(r"\S")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# Some exports write 3 as 3.0 or "3".
_WHOLE_NUMBER = re.compile(r"(\d{1,12})(\.0)?")


def recognises(path: Path, head: str) -> bool:
    lines = (line.strip() for line in head.splitlines())
    first = next((line for line in lines if line and not line.startswith(_REMARKS)), "")
    return first.startswith(("{", "[")) and any(key in head for key in ('"sentences"', '"clusters"'))


def read(path: Path) -> Iterator[Document]:
    for count, (number, record) in enumerate(_records(path), 1):
        try:
            yield _document(record, f"{path.stem}-{count}")
        except RefprobeError as error:
            raise fault(path, number, str(error)) from None


def _records(path: Path) -> Iterator[tuple[int, Any]]:
    """Each JSON value with the line that it starts on. It may be indented, and a list gives its items."""
    text = "\n".join("" if line.lstrip().startswith(_REMARKS) else line for _, line in numbered_lines(path))
    decoder, number, start, end = json.JSONDecoder(), 1, 0, 0
    while following := _VISIBLE.search(text, end):
        number += text.count("\n", start, following.start())
        start = following.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            problem = f"this is not JSON ({getattr(error, 'msg', error)}). Mend it, or export the file again."
            raise fault(path, number, problem) from error
        for record in value if isinstance(value, list) else [value]:
            yield number, record


def _document(record: Any, default_id: str) -> Document:
    if not isinstance(record, dict) or not {"sentences", "clusters"} <= record.keys():
        raise RefprobeError('a document is an object with "sentences" and "clusters". Add what is missing.')
    if "subtoken_map" in record:
        raise RefprobeError("these sentences hold one model's subwords. Use the file that holds words.")
    sentences, clusters = record["sentences"], record["clusters"]
    if not _is_nested(sentences, str):
        raise RefprobeError('"sentences" should be lists of words, such as [["It", "rained", "."]].')
    if not _is_nested(clusters, list):
        raise RefprobeError('"clusters" should be lists of spans, such as [[[0, 1], [4, 4]]].')
    words = [intern(word.strip(" ") or word) for sentence in sentences for word in sentence]
    name = record.get("doc_key")
    if _SURROGATE.search("".join([*words, str(name)])):
        raise RefprobeError("an escape such as \\ud83d gives half of a character. Mend or remove it.")
    mentions = {_mention(span, str(i), len(words)) for i, cluster in enumerate(clusters) for span in cluster}
    split = str(record.get("split") or "").strip().lower()
    if split and split not in PART_NAMES:
        raise RefprobeError(f'"split" is {split[:20]!r}. Write train, dev or test.')
    return Document(
        default_id if name in (None, "") else str(name),
        words,
        sorted(mentions),
        split=PART_NAMES.get(split),
        sentence_starts=[0, *accumulate(len(sentence) for sentence in sentences if sentence)][:-1],
        language=guess_language(words),
    )


def _is_nested(value: Any, kind: type) -> bool:
    return isinstance(value, list) and all(
        isinstance(row, list) and all(isinstance(item, kind) for item in row) for row in value
    )


def _mention(span: list[Any], chain: str, length: int) -> Mention:
    ends = [int(number[1]) for end in span if (number := _WHOLE_NUMBER.fullmatch(str(end)))]
    if not len(span) == len(ends) == 2 or ends[0] > ends[1]:
        raise RefprobeError(f"the span {span!s:.40} should be [first word, last word], counted from 0.")
    if ends[1] >= length:
        raise RefprobeError(
            f"the span {span} runs past the end of the document, which has {length} words. "
            "Count words from 0 through the whole document; a span includes its last word."
        )
    return Mention(ends[0], ends[1] + 1, intern(chain))
