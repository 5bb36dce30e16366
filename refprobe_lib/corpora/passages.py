"""A passage typed by hand, such as "[Mira|a] met [[her|a] brother|b].", to a document."""

import re
import unicodedata
from collections.abc import Iterator

from refprobe_lib.corpora.document import Document, Mention
from refprobe_lib.corpora.languages import guess_language
from refprobe_lib.errors import RefprobeError

_LETTER = r"[\w\u0300-\u036f]"
_CLITIC = r"(?:n['’]t|['’](?:s|m|d|re|ve|ll))\b"
_TOKEN = re.compile(
    rf"""(?P<space>\s+) | (?P<open>\[) | \|\s*(?P<chain>[^\s\[\]|]+)\s*\] | (?P<stray>\])
    | \\(?P<escaped>[\[\]|])
    | (?P<word>
        (?:Mrs?|Ms|Dr|Prof|St)\. | (?:[^\W\d_]\.){{2,}} | \d+(?:[.,:]\d+)+ | \.{{2,}} | -{{2,}}
        | [zm]['’]n\b | (?<![\w\]])['’](?:t|k|em)\b | {_CLITIC}
        | {_LETTER}(?:(?!{_CLITIC})(?:{_LETTER}|[-'’](?=\w)))*
        | \S
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_STOPS = frozenset(".!?")
_CLOSERS = frozenset("\"'”’)")
_HELP = r"Mark a mention as [words|chain], and write \[ and \] for brackets that are text."


def passage(text: str, id: str = "passage", language: str | None = None) -> Document:
    """The document of a text in which `[words|chain]` marks a mention. Mentions nest, and may be absent.

    Punctuation and clitics such as 's become words of their own, and the spacing stays as typed.
    """
    if not isinstance(text, str):
        raise RefprobeError(f"A passage is a string, and this is a {type(text).__name__}. Put it in quotes.")
    words: list[str] = []
    space_after: list[bool] = []
    mentions: set[Mention] = set()
    opened: list[tuple[int, re.Match[str]]] = []
    for token in _TOKEN.finditer(unicodedata.normalize("NFC", text)):
        if token["space"]:
            space_after[-1:] = [True] * bool(words)
        elif token["open"]:
            opened.append((len(words), token))
        elif word := token["word"] or token["escaped"]:
            words.append(word)
            space_after.append(False)
        elif token["chain"] and opened and opened[-1][0] < len(words):
            mentions.add(Mention(opened.pop()[0], len(words), token["chain"]))
        else:
            raise _fault(token, "closes no mention with words and a chain")
    if opened:
        raise _fault(opened[-1][1], "is never closed")
    if not words:
        raise RefprobeError("The passage is empty. Give it some words.")
    space_after[-1] = True
    return Document(
        id,
        words,
        sorted(mentions),
        sentence_starts=list(_sentence_starts(words, space_after)),
        space_after=space_after,
        language=language or guess_language(words),
    )


def _sentence_starts(words: list[str], space_after: list[bool]) -> Iterator[int]:
    yield 0
    stopped = False
    for i, word in enumerate(words):
        if word in _STOPS:
            stopped = True
        elif stopped and not (word in _CLOSERS and not space_after[i - 1]):
            stopped = False
            if not word[0].islower():
                yield i


def _fault(token: re.Match[str], problem: str) -> RefprobeError:
    near = token.string[max(0, token.start() - 20) : token.end() + 20]
    return RefprobeError(f"The bracket at character {token.start() + 1} ({near!r}) {problem}. {_HELP}")
