"""e2e-coref's JSON lines: a document a line, with `sentences` of words and `clusters` of inclusive spans."""

import json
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


def recognises(path: Path, head: str) -> bool:
    return head.lstrip().startswith(("{", "[")) and any(key in head for key in ('"sentences"', '"clusters"'))


def read(path: Path) -> Iterator[Document]:
    for number, line in numbered_lines(path):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            problem = f"not JSON ({getattr(error, 'msg', error)}). Write each document whole on one line."
            raise fault(path, number, problem) from error
        try:
            for place, each in enumerate(record if isinstance(record, list) else [record]):
                yield _document(each, f"{path.stem}-{number + place}")
        except RefprobeError as error:
            raise fault(path, number, str(error)) from None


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
    words = [intern(word) for sentence in sentences for word in sentence]
    mentions = {_mention(span, str(i), len(words)) for i, cluster in enumerate(clusters) for span in cluster}
    split = str(record.get("split") or "").strip().lower()
    if split and split not in PART_NAMES:
        raise RefprobeError(f'"split" is {split[:20]!r}. Write train, dev or test.')
    name = record.get("doc_key")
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
    if len(span) != 2 or not all(type(end) is int for end in span) or not 0 <= span[0] <= span[1]:
        raise RefprobeError(f"the span {span!s:.40} should be [first word, last word], counted from 0.")
    if span[1] >= length:
        raise RefprobeError(
            f"the span {span} runs past the end of the document, which has {length} words. "
            "Count words from 0 through the whole document; a span includes its last word."
        )
    return Mention(span[0], span[1] + 1, intern(chain))
