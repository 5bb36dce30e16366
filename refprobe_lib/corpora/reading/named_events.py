"""The event corpora of the catalogue, each with what a reader should know of it."""

from pathlib import Path

from refprobe_lib.corpora.document import Corpus
from refprobe_lib.corpora.reading import ecb, meantime
from refprobe_lib.corpora.reading.sentivent import read_sentivent


def ecbplus(root: Path) -> Corpus:
    note = "Its events are those of the sentences whose coreference was validated."
    return Corpus("ecbplus", ecb.read_ecbplus(root), notes=(note,))


def eventstoryline(root: Path) -> Corpus:
    note = "Its documents are also in ECB+. A main event is one in the chain of a climax."
    return Corpus("eventstoryline", ecb.read_eventstoryline(root), notes=(note,))


def meantime_en(root: Path) -> Corpus:
    return Corpus("meantime-en", meantime.read_meantime_en(root))


def meantime_nl(root: Path) -> Corpus:
    note = "Only the documents of the shared task's dev set have chains."
    return Corpus("meantime-nl", meantime.read_meantime_nl(root), notes=(note,))


def sentivent(root: Path) -> Corpus:
    note = "Its spans are polar expressions. A repeated one counts once, and is blank if its labels differ."
    return Corpus("sentivent", read_sentivent(root), notes=(note,))
