"""Templates and a cast to documents."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import get_args

from refprobe_lib.corpora.builtin import cast, grammar, vocabulary
from refprobe_lib.corpora.builtin.cast import Dice, Referent
from refprobe_lib.corpora.builtin.tagging import penn_tags
from refprobe_lib.corpora.document import Corpus, Document, Event, Part
from refprobe_lib.corpora.passages import passage
from refprobe_lib.corpora.pronouns import FORMS

SIZES = (75, 25, 25)
EASY_SHARE = 0.3
LEAST_WORDS = 160

_CHOICE = re.compile(r"\(([^()]*)\)")
_SLOT = re.compile(r"\{(\w+)(?:\.(\w+))?\}")
_ONE_WORD_MENTION = re.compile(r"\[(\w+)\|([^\]]+)\]")
_OPENING = re.compile(r'(^|[.?]"? |, (?="\[?\w))(["\[]*)([a-z])')
_TRIGGER = "event:"


def builtin() -> Corpus:
    parts = zip(get_args(Part), SIZES, strict=True)
    documents = [document for part, size in parts for document in generate(0, size, part)]
    return Corpus("builtin", documents, synthetic=True)


def generate(seed: int, documents: int, part: Part = "train") -> list[Document]:
    """Stories with the names of one part. Seed 0 gives those of the built-in corpus."""
    ids = (f"{part}-{i:03}" + (f"-seed{seed}" if seed else "") for i in range(documents))
    return [_Story(id, part).write() for id in ids]


@dataclass(frozen=True)
class _Happening:
    """What one chain of events refers to."""

    chain: str
    kind: vocabulary.EventKind
    realis: str
    site: str = ""
    town: str = ""
    # A look-alike borrows the main event's very words.
    imitates: bool = False


class _Story:
    def __init__(self, id: str, part: Part) -> None:
        self.id, self.part = id, part
        self.dice = dice = Dice(id)
        # In an easy story no two chains share a pronoun.
        self.easy = dice.chance(EASY_SHARE)
        self.town, *self.other_towns = dice.shuffled(cast.names_for(part, vocabulary.TOWNS))
        site, *self.other_sites = dice.shuffled(vocabulary.SITES)
        one, other = dice.shuffled(["she", "he"])
        introduction = dice.pick([f"the {self.town} {site}", f"the old {site} in {self.town}"])
        self.roles = {
            "AB": cast.people(dice, part, [one, other] if self.easy else [one, one, other]),
            "GH": cast.groups(dice, self.town),
            "S": [Referent("site", "it", introduction, (f"the {site}",))],
            "DE": cast.things(dice, vocabulary.PAPERS, 2),
            "O": cast.things(dice, vocabulary.OBJECTS, 1),
            "C": cast.things(dice, vocabulary.CONTAINERS, 1),
        }
        self.day = dice.pick(vocabulary.DAYS)
        self.texts: list[str] = []
        self.used: set[str] = set()
        self.happenings: dict[str, _Happening] = {}

    def write(self) -> Document:
        dice = self.dice
        main, steps = self._plan_events()
        self._tell(grammar.LEADS, main)
        for i, step in enumerate(steps):
            for templates, happening in step:
                self._tell(templates, happening)
            if i < 2 or dice.chance(0.2):
                self._scene()
        while len(" ".join(self.texts).split()) < LEAST_WORDS:
            self._scene()
        return self._document()

    def _plan_events(self) -> tuple[_Happening, list[list[tuple[list[str], _Happening]]]]:
        """The main event, and 4 to 7 later mentions of it and of others."""
        dice = self.dice

        def realis() -> str:
            return "uncertain" if dice.chance(0.3) else "certain"

        kind, *other_kinds = dice.shuffled(vocabulary.EVENT_KINDS)
        main = _Happening("main", kind, realis())
        steps = [[(grammar.MAIN_EVENT, main)] for _ in range(dice.pick([1, 2, 2, 3]))]
        left = max(2, dice.pick([4, 5, 6, 7]) - len(steps))
        for i, town in enumerate(self.other_towns):
            if left:
                imitates = i == 0 and dice.chance(0.6)
                site = cast.indefinite(self.other_sites[i])
                other = _Happening(
                    f"other{i}", kind if imitates else other_kinds[i], realis(), site, town, imitates
                )
                steps.append([(grammar.BACKGROUND_EVENT, other)])
                if left > 1 and (i == 2 or dice.chance(0.45)):
                    steps[-1].append((grammar.BACKGROUND_AGAIN, other))
                left -= len(steps[-1])
        return main, dice.shuffled(steps)

    def _scene(self) -> None:
        self._tell(grammar.SCENES)
        scene = self.texts[-1]
        if self.dice.chance(0.2):
            self._tell(grammar.ASIDES)
        present = [person for person in self.roles["AB"] if f"|{person.chain}]" in scene]
        alone = [p for p in present if sum(p.pronoun == other.pronoun for other in present) == 1]
        if alone and "|local" not in scene and self.dice.chance(0.7):
            self._tell(grammar.AFTERTHOUGHTS, about=self.dice.pick(alone))

    def _tell(
        self, templates: list[str], event: _Happening | None = None, about: Referent | None = None
    ) -> None:
        """Add a template that suits the story, unused if possible. One with no pronoun always suits."""
        for template in sorted(self.dice.shuffled(templates), key=self.used.__contains__):
            text = self._fill(template, event, about)
            if not (self.easy and _chains_share_a_pronoun(" ".join([*self.texts, text]))):
                self.used.add(template)
                self.texts.append(text)
                if event:
                    self.happenings[event.chain] = event
                return

    def _fill(self, template: str, event: _Happening | None, about: Referent | None) -> str:
        dice = self.dice
        roles = {
            letter: referent
            for letters, referents in self.roles.items()
            for letter, referent in zip(letters, dice.shuffled(referents), strict=False)
        } | ({"A": about} if about else {})
        words = self._plain_words(event)
        so_far = " ".join(self.texts)
        introduced = {referent for referent in roles.values() if f"|{referent.chain}]" in so_far}

        def fill_slot(slot: re.Match[str]) -> str:
            if slot[1] not in roles:
                return dice.pick(words[slot[1]])
            referent = roles[slot[1]]
            if slot[2]:
                return f"[{referent.pronoun_for(slot[2])}|{referent.chain}]"
            name = dice.pick(referent.later) if referent in introduced else referent.first
            introduced.add(referent)
            return f"[{name}|{referent.chain}]"

        text = template.replace("|#]", f"|local{len(self.texts)}]")
        while _CHOICE.search(text):
            text = _CHOICE.sub(lambda choice: dice.pick(choice[1].split(" / ")), text)
        text = " ".join(_SLOT.sub(fill_slot, text).split()).replace(" .", ".")
        return _OPENING.sub(lambda start: start[1] + start[2] + start[3].upper(), text)

    def _plain_words(self, event: _Happening | None) -> dict[str, list[str]]:
        words = {
            "day": [self.day] if event else vocabulary.DAYS,
            "month": vocabulary.MONTHS,
            "year": [str(year) for year in range(1985, 2016)],
            "age": [str(years) for years in range(12, 40)],
            "town": [self.town],
        }
        if not event:
            return words
        for slot, triggers in (("verb", event.kind.participles), ("noun", event.kind.nouns)):
            seen = [word for word in triggers if f"[{word}|{_TRIGGER}" in " ".join(self.texts)]
            words[slot] = [
                f"[{word}|{_TRIGGER}{event.chain}]" for word in (event.imitates and seen) or triggers
            ]
        words |= {"other_site": [event.site], "other_town": [event.town]}
        return words | vocabulary.TONES[event.kind.sentiment] | vocabulary.HEDGES[event.realis]

    def _document(self) -> Document:
        document = passage(" ".join(self.texts), self.id, "en")
        events = []
        for mention in document.mentions:
            if happening := self.happenings.get(mention.chain.removeprefix(_TRIGGER)):
                sentence = sum(start <= mention.start for start in document.sentence_starts) - 1
                prominence = "main" if happening.chain == "main" else "background"
                labels = (happening.chain, prominence, happening.realis, happening.kind.sentiment)
                events.append(Event(mention.start, mention.end, sentence, *labels))
        # As in OntoNotes, what is mentioned once is not marked.
        sizes = Counter(mention.chain for mention in document.mentions)
        mentions = [m for m in document.mentions if sizes[m.chain] > 1 and not m.chain.startswith(_TRIGGER)]
        return replace(
            document,
            mentions=mentions,
            events=events,
            tags=penn_tags(document.words),
            split=self.part,
            genre="news",
        )


def _chains_share_a_pronoun(text: str) -> bool:
    mentions = _ONE_WORD_MENTION.findall(text)
    uses = {(FORMS["en"][word.lower()][1:], chain) for word, chain in mentions if word.lower() in FORMS["en"]}
    return len(uses) > len({marks for marks, _ in uses})
