"""Penn tags for the grammar's own words, by list and by ending. This is no tagger for other text."""

from refprobe_lib.corpora.builtin import vocabulary

_LISTS = {
    "DT": "a an the this all every some",
    "IN": """about after as at because before beside by during for from in into near of on opposite out
        outside over since through until when while with that""",
    "CC": "and but",
    "TO": "to",
    "MD": "can could may might will would",
    "PRP": "i me we us you he him she it they them himself herself",
    "PRP$": "my our your his her its their",
    "WP": "who what",
    "WDT": "which",
    "WRB": "when where",
    "POS": "'s",
    "RP": "up down off",
    "CD": "two three ten twenty",
    "UH": "please",
    "RB": """not never so too still later already soon once ago back elsewhere again along alone abroad
        here there then now ever often twice well almost fast first next early""",
    "JJ": """elderly young local heavy terrible great wonderful routine ordinary possible rumoured
        supposed many several last old new late grateful asleep unfair long calm cheerful cautious proud
        hopeful firm spare big tall small full dusty unread own green narrow dark hard slow quiet wet
        patient stubborn generous suspected""",
    "JJR": "clearer shorter more",
    "JJS": "best most",
    "VB": "happen join visit meet like",
    "VBP": "have am need value know want owe tell listen believe talk argue regard describe fill",
    "VBZ": "is has lives works calls reminds keeps lists says seems appears takes",
    "VBD": """was were had did said told ate held wrote heard knew grew left met kept found lent drove
        took beat brought came went spoke taught paid sent gave chose read put fell saw ran rose upset
        forgot""",
    "VBN": "been built seen known lost broken forgiven shut sold bought hurt repainted",
    "VBG": "according ignoring walking carrying ringing",
    "NN": "family news business bus boss waitress",
    "NNS": "people children",
    ",": ",",
    ".": ". ?",
}
_TAGS = {word: tag for tag, words in _LISTS.items() for word in words.split()}
_NAMES = {"Ms", "Mr"}.union(
    vocabulary.WOMEN,
    vocabulary.MEN,
    vocabulary.SURNAMES,
    vocabulary.TOWNS,
    vocabulary.DAYS,
    vocabulary.MONTHS,
)
_AUXILIARIES = {"was", "is", "has", "have", "had", "been"}
# Nouns elsewhere, or nothing at all, but verbs after "to" or a modal.
_INFINITIVES = """discuss repay tell understand leave share help drive do borrow worry thank put sign
    post catch say walk return believe agree have"""


def penn_tags(words: list[str]) -> list[str]:
    tags: list[str] = []
    quoting = False
    for i, word in enumerate(words):
        form = word.lower()
        # The word that governs this one, past any adverb or subject pronoun of a question.
        before = next((j for j in reversed(range(i)) if tags[j] != "RB" and words[j] != "you"), None)
        governor, governor_tag = ("", "") if before is None else (words[before].lower(), tags[before])
        following = words[i + 1] if i + 1 < len(words) else "."
        tag = _tag_alone(word)
        if word == '"':
            tag, quoting = "''" if quoting else "``", not quoting
        elif form == "her" and _tag_alone(following) not in ("NN", "NNS", "JJ", "JJS"):
            tag = "PRP"
        elif form in _INFINITIVES.split() and (governor_tag in ("TO", "MD") or governor == "did"):
            tag = "VB"
        elif (tag == "VBD" and governor in _AUXILIARIES) or (form == "rumoured" and governor == "is"):
            tag = "VBN"
        elif form == "that" and i and words[i - 1] in (".", '"', "on", "about", "called"):
            tag = "DT"
        elif form == "that" and following in ("was", "had", "may", "might", "is"):
            tag = "WDT"
        elif form == "light" and governor == "was":
            tag = "JJ"
        tags.append(tag)
    return tags


def _tag_alone(word: str) -> str:
    if word in _NAMES:
        return "NNP"
    if word.isdecimal():
        return "CD"
    endings = {"ed": "VBD", "ly": "RB", "s": "NNS"}
    return _TAGS.get(word.lower()) or next((tag for end, tag in endings.items() if word.endswith(end)), "NN")
