"""The language of a text whose file does not state it. It picks the table of pronouns."""

UNKNOWN = "und"

_COMMON_WORDS = {
    "en": frozenset(["the", "and", "you", "that", "with", "she", "his", "they", "it", "this", "from", "are"]),
    "nl": frozenset(["het", "een", "van", "ik", "niet", "zijn", "hij", "zij", "dat", "voor", "haar", "naar"]),
}
# These words make up a tenth or more of running text in their language, and next to none in another.
_LEAST_SHARE = 0.02
_TOO_SHORT_TO_TELL = 100
_SAMPLE = 5000


def guess_language(words: list[str], unsure: str = "en") -> str:
    """English, Dutch or unknown. A few words with no sign of either count as `unsure`."""
    sample = [word.lower() for word in words[:_SAMPLE]]
    hits = {language: sum(word in common for word in sample) for language, common in _COMMON_WORDS.items()}
    best = max(hits, key=hits.__getitem__)
    if len(sample) < _TOO_SHORT_TO_TELL:
        return best if hits[best] else unsure
    return best if hits[best] >= _LEAST_SHARE * len(sample) else UNKNOWN
