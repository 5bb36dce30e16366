"""Which mentions are personal or possessive pronouns, and what their forms mark."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from refprobe_lib.corpora.document import Document


class Pronoun(NamedTuple):
    """None is unmarked: "they" has no gender, and "you" no number."""

    form: str
    person: int | None = None
    gender: str | None = None  # masculine, feminine or neuter
    number: str | None = None  # singular or plural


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
# She or they: only a tag can tell.
_AMBIGUOUS = {"zij", "ze"}
_PENN = {"PRP", "PRP$"}
# As PRP does, this takes in reflexives. `pr` is for forms that are personal or reflexive, such as "mij".
_DUTCH = re.compile(r"VNW[\[(|](pers|bez|pr|refl)\b")
_GENDERS = {"masc": "masculine", "fem": "feminine", "neut": "neuter", "onz": "neuter"}
_NUMBERS = {"sing": "singular", "plur": "plural", "ev": "singular", "mv": "plural"}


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
    """What the pronoun at `position` marks: from the table of its language, or else from the corpus."""
    form = document.words[position].lower()
    listed = _listed(document, position)
    if listed and form not in _AMBIGUOUS:
        return listed._replace(form=form)
    if document.tags and document.tags[position].startswith("VNW"):
        marks = re.findall(r"[a-z]+|\d", document.tags[position])
    else:
        features = _features(document, position)
        # A possessive agrees with what is owned, and marks its owner apart.
        owned = features.get("Poss") == "Yes" and any(name.endswith("[psor]") for name in features)
        names = ("Person", "Gender[psor]", "Number[psor]") if owned else ("Person", "Gender", "Number")
        marks = [features.get(name, "").lower() for name in names]
    return Pronoun(
        form,
        next((int(mark) for mark in marks if mark in ("1", "2", "3")), listed.person if listed else None),
        next((_GENDERS[mark] for mark in marks if mark in _GENDERS), None),
        next((_NUMBERS[mark] for mark in marks if mark in _NUMBERS), None),
    )


def _pronoun_test(document: Document) -> Callable[[int], bool]:
    """The corpus's own tags decide, where they mark pronouns at all."""
    tags = set(document.tags)
    if chosen := tags & _PENN or {tag for tag in tags if _DUTCH.match(tag)}:
        return lambda i: document.tags[i] in chosen
    if any("PronType=Prs" in features for features in set(document.features)):
        return lambda i: "Prs" in _features(document, i).get("PronType", "").split(",")

    def by_form(i: int) -> bool:
        noun = any(
            column[i].startswith(("N", "PROPN"))
            for column in (document.tags, document.universal_tags)
            if column
        )
        return _listed(document, i) is not None and not noun and document.words[i] != "US"

    return by_form


def _listed(document: Document, position: int) -> Pronoun | None:
    return FORMS.get(document.language, {}).get(document.words[position].lower().replace("’", "'"))


def _features(document: Document, position: int) -> dict[str, str]:
    items = document.features[position].split("|") if document.features else []
    return {name: value for name, _, value in (item.partition("=") for item in items)}
