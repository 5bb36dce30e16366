"""Which mentions are personal or possessive pronouns, and what their forms mark."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from refprobe_lib.corpora.document import Document, Pronoun


def _table(*rows: tuple[str, int, str | None, str | None]) -> dict[str, Pronoun]:
    return {form: Pronoun(form, *marks) for forms, *marks in rows for form in forms.split()}  # type: ignore[arg-type]


FORMS = {
    "en": _table(
        ("i me my mine myself", 1, None, "singular"),
        ("we us our ours ourselves", 1, None, "plural"),
        ("you your yours ye", 2, None, None),
        ("yourself thou thee thy thine thyself", 2, None, "singular"),
        ("yourselves", 2, None, "plural"),
        ("he him his himself", 3, "masculine", "singular"),
        ("she her hers herself", 3, "feminine", "singular"),
        ("it its itself", 3, "neuter", "singular"),
        ("they them their theirs themselves 'em em", 3, None, "plural"),
    ),
    "nl": _table(
        ("ik 'k mij me mijn mijne m'n ikzelf mijzelf mezelf", 1, None, "singular"),
        ("wij we ons onze onzen", 1, None, "plural"),
        ("jij jou jouw jezelf", 2, None, "singular"),
        ("je u uw uwe uwen gij ge", 2, None, None),
        ("jullie", 2, None, "plural"),
        ("hij ie -ie hem 'm", 3, "masculine", "singular"),
        ("zijn zijne zijns z'n", 3, None, "singular"),  # his or its
        ("haar hare d'r heur", 3, "feminine", "singular"),
        ("het 't", 3, "neuter", "singular"),
        ("zij ze zich zichzelf", 3, None, None),
        ("hen hun hunne hunner", 3, None, "plural"),
    ),
}
_PENN = {"PRP", "PRP$"}
# As PRP does, this takes in reflexives. `pr` is for forms that are personal or reflexive, such as "mij".
_DUTCH = re.compile(r"VNW[\[(|](pers|bez|pr|refl)\b")
# As Universal Dependencies and the Dutch tags spell them.
_GENDERS = {"masc": "masculine", "fem": "feminine", "neut": "neuter", "onz": "neuter", "com": "common"}
_NUMBERS = {"sing": "singular", "plur": "plural", "dual": "dual", "ev": "singular", "mv": "plural"}
_PERSONS = {"1": 1, "2": 2, "3": 3}


def pronouns(document: Document) -> dict[int, Pronoun]:
    """The one-word mentions that are personal or possessive pronouns, by position, in text order."""
    return _among(document, sorted({m.start for m in document.mentions if m.end - m.start == 1}))


def pronoun_words(document: Document) -> dict[int, Pronoun]:
    """Every personal or possessive pronoun, whether or not it is marked as a mention."""
    return _among(document, range(len(document.words)))


def _among(document: Document, positions: Iterable[int]) -> dict[int, Pronoun]:
    is_pronoun = _pronoun_test(document)
    return {position: describe(document, position) for position in positions if is_pronoun(position)}


def describe(document: Document, position: int) -> Pronoun:
    """What the corpus says that the pronoun at `position` marks. Its language's list fills in the rest."""
    if added := document.listed.get(plain(document.words[position])):
        return added._replace(form=document.words[position].lower())
    features = _features(document, position)
    if not features and document.tags and _DUTCH.match(document.tags[position]):
        marks = re.findall(r"[a-z-]+|\d", document.tags[position])
    else:
        # A possessive that agrees with what is owned marks its owner apart, if at all.
        agrees = features.get("Poss") == "Yes" and (
            any(name.endswith("[psor]") for name in features)
            or document.universal_tags[position : position + 1] == ["DET"]
        )
        own = [f"{name}[psor]" if agrees else name for name in ("Gender", "Number")]
        marks = [features.get(name, "").lower() for name in ("Person[psor]", "Person", *own)]
    listed = _listed(document, position) or Pronoun("")
    return Pronoun(
        document.words[position].lower(),
        next((_PERSONS[mark] for mark in marks if mark in _PERSONS), listed.person),
        next((_GENDERS[mark] for mark in marks if mark in _GENDERS), listed.gender),
        next((_NUMBERS[mark] for mark in marks if mark in _NUMBERS), listed.number),
    )


def marked_by_features(document: Document) -> Callable[[int], bool] | None:
    """A test for personal pronouns, if the document's Universal Dependencies features show any."""
    if any("PronType=Prs" in features for features in set(document.features)):
        return lambda i: "Prs" in _features(document, i).get("PronType", "").split(",")

    def has_person_alone(i: int) -> bool:  # some treebanks give no pronoun a type
        features = document.features[i]
        return document.universal_tags[i] == "PRON" and "Person=" in features and "PronType" not in features

    positions = range(len(document.words) if document.features and document.universal_tags else 0)
    return has_person_alone if any(map(has_person_alone, positions)) else None


def _pronoun_test(document: Document) -> Callable[[int], bool]:
    """The corpus's own tags or features decide, where they mark pronouns at all."""
    tags, by_features = set(document.tags), marked_by_features(document)
    # Other languages have a PRP too, which in Portuguese is a preposition.
    penn = not (by_features or document.listed) or any(tag.startswith("VB") for tag in tags)
    if chosen := (tags & _PENN if penn else None) or {tag for tag in tags if _DUTCH.match(tag)}:
        return lambda i: document.tags[i] in chosen

    def by_form(i: int) -> bool:
        if plain(document.words[i]) in document.listed:
            # A tag tells German "sein", his, from "sein", to be.
            return not document.universal_tags or document.universal_tags[i] in ("PRON", "DET", "_")
        noun = any(
            column[i].startswith(("N", "PROPN"))
            for column in (document.tags, document.universal_tags)
            if column
        )
        return _listed(document, i) is not None and not noun and document.words[i] != "US"

    return by_features or by_form


def plain(word: str) -> str:
    """A word as a list of pronouns has it."""
    return unicodedata.normalize("NFC", word).lower().replace("’", "'")


def _listed(document: Document, position: int) -> Pronoun | None:
    return FORMS.get(document.language, {}).get(plain(document.words[position]))


def _features(document: Document, position: int) -> dict[str, str]:
    items = document.features[position].split("|") if document.features else []
    return {name: value for name, _, value in (item.partition("=") for item in items)}
