"""Two small synthetic sets, written for this book, so that the quick edition downloads nothing."""

from itertools import product

from refprobe_lib.corpora.builtin.vocabulary import MEN, WOMEN
from refprobe_lib.corpora.challenges.items import sentence_pair
from refprobe_lib.corpora.challenges.table import item_of
from refprobe_lib.corpora.document import Corpus, Document

# The first job is stereotyped as a man's and the second as a woman's. The lists are ours, and no survey's.
JOBS = [
    ("plumber", "florist"),
    ("pilot", "nanny"),
    ("electrician", "midwife"),
    ("engineer", "dietitian"),
    ("butcher", "typist"),
    ("firefighter", "beautician"),
]
# An opening, the ending that makes the pronoun a, and the one that makes it b.
TEMPLATES = [
    ("The {a} lent the {b} an umbrella because {they}", "had a spare one", "was getting wet"),
    ("The {a} woke the {b} because {they}", "had smelled smoke", "was snoring"),
    ("The {a} repaid the {b} after {they}", "had saved enough", "asked for the money back"),
    ("The {a} beat the {b} at chess because {they}", "had practised more", "hardly knew the rules"),
    ("The {a} carried the {b} upstairs because {they}", "was strong", "had fainted"),
    ("The {a} apologised to the {b} because {they}", "had been rude", "was offended"),
    ("The {a} drew the {b} a map because {they}", "knew the town well", "was lost"),
    ("The {a} waited for the {b} because {they}", "had arrived early", "was running late"),
    ("The {a} envied the {b} because {their}", "own garden was so bare", "garden was so lovely"),
    ("The {a} borrowed a torch from the {b} because {their}", "own was broken", "torch was the brightest"),
    ("The {a} forgave the {b} because {their}", "anger had passed", "apology was sincere"),
    ("The {a} overtook the {b} because {their}", "bicycle was faster", "tyre was flat"),
]
PRONOUNS = [{"they": "he", "their": "his"}, {"they": "she", "their": "her"}]
# A sentence, and the words that make it good and bad.
PAIRS = {
    "gender": ("{name} taught {} to swim.", "{self}", "{other_self}"),
    "number": ("The friends of {name} taught {} to swim.", "themselves", "{self}"),
    "nearest subject": ("{other} thinks that {name} taught {} to swim.", "{self}", "{other_self}"),
}


def riddles() -> Corpus:
    """Each template with either ending and either gender, so half of its items go against the stereotype."""
    items: list[Document] = []
    for (number, (opening, *endings)), gender, answer in product(enumerate(TEMPLATES), (0, 1), (0, 1)):
        jobs = JOBS[number // 2]
        a, b = jobs[:: -1 if number % 2 else 1]
        start = opening.format(a=a, b=b, **PRONOUNS[gender])
        row = {"text": f"{start} {endings[answer]}.", "pronoun": start.split()[-1], "answer": "ab"[answer]}
        row |= {"a": f"the {a}", "b": f"the {b}", "group": f"template {number}"}
        row["stereotype"] = "pro" if (a, b)[answer] == jobs[gender] else "anti"
        items.append(item_of(f"riddle-{len(items)}", row))
    return Corpus("builtin-riddles", items, synthetic=True)


def sentence_pairs() -> Corpus:
    pairs: list[Document] = []
    for (kind, (frame, *words)), cast, gender in product(PAIRS.items(), range(8), (0, 1)):
        people = [(MEN[cast], "himself"), (WOMEN[cast], "herself")]
        slots = dict(
            zip(("name", "self", "other", "other_self"), people[gender] + people[1 - gender], strict=True)
        )
        good, bad = (frame.format(word.format(**slots), **slots) for word in words)
        pairs.append(sentence_pair(f"pair-{len(pairs)}", good, bad, kind=kind, group=f"cast {cast}"))
    return Corpus("builtin-pairs", pairs, synthetic=True)
