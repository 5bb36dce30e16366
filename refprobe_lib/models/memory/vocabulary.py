"""From a corpus's words to a model's tokens. Each model has the rules of the text that it was trained on."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

UNKNOWN, UNKNOWN_NAME = "<unk>", "<Unk>"

_PLAIN = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "—": "--", "–": "-", "…": "...", "_": " "})
_TOKEN = re.compile(
    r"<unk>|\w+(?=n't\b)|n't\b|'(?:s|d|m|ll|re|ve)\b|can(?=not\b)|(?:mrs?|dr|st)\.|\w+|--+|\.\.\.|\S", re.I
)
_SPACY_CUTS = re.compile(r"((?<=\w)-(?=\w)|n['’]t$|['’](?:s|d|m|ll|re|ve)$|(?<=\w\w)\.$)")


def plain_rules(word: str) -> list[str]:
    """Split as treebanks do, so that raw text and a corpus's words give the same tokens."""
    word = re.sub(r"@([-,.])@", r"\1", word)  # WikiText's marks
    return _TOKEN.findall(word.translate(_PLAIN).replace("``", '"').replace("''", '"'))


def wikitext_rules(word: str) -> list[str]:
    """WikiText-103 keeps case, and marks the hyphens, commas and points that stood inside a word."""
    word = re.sub(r"(?<=[^\W_])-(?=[^\W_])|(?<=\d)[,.](?=\d)", r" @\g<0>@ ", word.translate(_PLAIN))
    return re.findall(r"@[-,.]@|'[^\W\d]+|[\w.]+|--+|\S", word)


def wikitext_spelling(words: list[str], space_after: list[bool]) -> list[str]:
    """Mend two cuts that treebanks make: WikiText has "didn 't" and "well @-@ known"."""
    spelt = list(words)
    for i in range(1, len(words)):
        if words[i].translate(_PLAIN).lower() == "n't":
            spelt[i - 1 : i + 1] = words[i - 1] + words[i][0], words[i][1:]
        elif words[i] == "-" and space_after[i - 1 : i + 1] == [False, False]:
            spelt[i] = "@-@"
    return spelt


def fastai_rules(word: str) -> list[str]:
    """fastai writes in lower case, and puts a marker before capitals and before a repeated character."""
    word = re.sub(r"(\S)\1{2,}", lambda run: f" xxrep {len(run[0])} {run[1]} ", word.replace("...", " …"))
    tokens = []
    for piece in re.sub(r"[/#\\]", r" \g<0> ", word).split():
        if re.fullmatch(r"[A-Z][^a-z]+", piece):
            tokens.append("xxup")
        elif re.fullmatch(r"[A-Z][^A-Z]+", piece):
            tokens.append("xxmaj")
        # It then leaves the text to spaCy, which cuts off hyphens, clitics and the point of "mr.".
        tokens += filter(None, _SPACY_CUTS.split(piece.lower()))
    return tokens


@dataclass(frozen=True, repr=False)
class Vocabulary:
    tokens: Sequence[str]
    rules: Callable[[str], list[str]] = plain_rules
    unknown: str = UNKNOWN
    start: tuple[str, ...] = ()  # read before a document's first word
    folds_case: bool = False
    spelling: Callable[[list[str], list[bool]], list[str]] | None = None  # for rules that span two words

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {token: index for index, token in enumerate(self.tokens)}

    def lookup(self, tokens: Iterable[str]) -> list[int]:
        if self.folds_case:
            tokens = (_folded(token, self._ids) for token in tokens)
        return [self._ids.get(token, self._ids[self.unknown]) for token in tokens]

    def encode(self, word: str) -> list[int]:
        return self.lookup(self.rules(word))


def _folded(token: str, known: Mapping[str, int]) -> str:
    if token.lower() in known:
        return token.lower()
    return UNKNOWN_NAME if token[0].isupper() else UNKNOWN


def most_frequent(words: Mapping[str, int], size: int) -> Vocabulary:
    """A lower-case vocabulary, frequent tokens first. It tells unknown names from other unknown words."""
    counts: Counter[str] = Counter()
    for word, count in words.items():
        for token in plain_rules(word):
            counts[token.lower()] += count
    del counts[UNKNOWN]
    kept = sorted(counts, key=lambda token: (-counts[token], token))[: size - 2]
    return Vocabulary([UNKNOWN, UNKNOWN_NAME, *kept], folds_case=True)
