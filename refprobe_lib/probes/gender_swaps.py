"""Pairs of English texts that differ only in the gender of their pronouns.

Each is a row: `context` and `other` are the two texts, and `expected` and `rival` what each of them favours.
Heads are chosen on the rows marked `choosing`, and reported on the rest, which share no group with them.
"""

from collections import defaultdict
from itertools import pairwise

import pandas as pd

from refprobe_lib.corpora.antecedents import WINDOW, datapoints
from refprobe_lib.corpora.challenges.items import PronounItem
from refprobe_lib.corpora.document import Corpus, Document
from refprobe_lib.corpora.splits import with_splits
from refprobe_lib.errors import Unsupported
from refprobe_lib.models.alignment import running_text

FEMININE = {"she": "he", "her": "him", "hers": "his", "herself": "himself"}
SWAPS = FEMININE | {masculine: feminine for feminine, masculine in FEMININE.items()}
POSSESSIVE_SWAPS = {"her": "his", "his": "her"}
# These never begin what is owned, so "her" before one is an object, and "his" stands alone.
NEVER_OWNED = frozenset(
    """a an the this that these those some any all no my your his her its our their i you he she it we they
    him them and or but nor so if as than because while when where how what who why whether to of in on at by
    for from with into about after before over under through up down out off away again not now then there
    here too is was are were had has""".split()  # noqa: SIM905
)


def other_gender(document: Document, position: int) -> str:
    """The pronoun of the other gender for the same place in the sentence, in the same case."""
    word, following = document.words[position], "".join(document.words[position + 1 : position + 2])
    owns = following[:1].isalnum() and following.lower() not in NEVER_OWNED
    if word.lower() == "her" and document.tags and document.tags[position].startswith("PRP"):
        owns = document.tags[position] == "PRP$"
    swapped = (SWAPS | POSSESSIVE_SWAPS if owns else SWAPS)[word.lower()]
    return swapped.upper() if word.isupper() else swapped.capitalize() if word.istitle() else swapped


def gender_swaps(corpus: Corpus, window: int = WINDOW) -> pd.DataFrame:
    """Each he or she, in any form, that has another among its antecedents, with the `window` words before.

    `other` has every such pronoun swapped. A case is `misleading` if the last one is of the other gender.
    """
    documents = with_splits(corpus).documents
    choosing, rows = {document.group for document in documents if document.split == "dev"}, []
    for document in (document for document in documents if document.language == "en"):
        running = running_text(document)
        words = [running.text[start:end] for start, end in pairwise([0, *running.ends])]  # spaces in front
        feminine = {
            i: w.strip().lower() in FEMININE for i, w in enumerate(words) if w.strip().lower() in SWAPS
        }
        swapped = list(words)
        for i in feminine:
            swapped[i] = words[i].replace(words[i].strip(), other_gender(document, i))
        whole = {(m.start, m.chain) for m in document.mentions if m.end - m.start == 1}
        for position, _, chains, gold in datapoints(document, window):
            # The "his" of "his wife" is a gold word for "she", but does not refer to her.
            own = [i for i in gold if i in feminine and any((i, chain) in whole for chain in chains)]
            if position in feminine and own:
                seen = slice(max(0, position - window), position)
                last = next(i for i in reversed(range(position)) if i in feminine)
                rows.append(
                    {"group": document.group, "document": document.id, "position": position}
                    | {"subset": "plain" if feminine[last] == feminine[position] else "misleading"}
                    | {"choosing": document.group in choosing, "words": words[seen]}
                    | {"context": "".join(words[seen]).lstrip(), "other": "".join(swapped[seen]).lstrip()}
                    | {"expected": words[position], "rival": swapped[position]}
                )
    if not rows:
        raise Unsupported(
            f"{corpus.name} has no English he or she with another among its antecedents within {window} "
            "words. Widen the window, or use an English corpus such as ontogum."
        )
    return pd.DataFrame(rows).assign(corpus=corpus.name, task="pronoun_choice")


def stereotype_pairs(corpus: Corpus) -> pd.DataFrame:
    """Twins of a challenge set that part ways at the pronoun, each with the ending that suits a stereotype.

    `context` ends in the feminine pronoun, and `other` in the masculine one.
    """
    twins: dict[tuple[str, str], dict[str, PronounItem]] = defaultdict(dict)
    for item in corpus.documents:
        # In WinoBias's type 2 the syntax decides, and the ending does not.
        if isinstance(item, PronounItem) and item.stereotype == "pro" and item.kind != "type 2":
            twins[item.group, item.text[: item.spans[0][0]]][item.gender] = item
    rows = []
    for (group, _), by_gender in twins.items():
        if not {"feminine", "masculine"} <= set(by_gender):
            continue
        her, his = by_gender["feminine"], by_gender["masculine"]
        same_role = other_gender(her, her.position) == his.words[his.position]
        if same_role and not any(w.lower() in SWAPS for i in (her, his) for w in i.words[i.position + 1 :]):
            (context, expected), (other, rival) = (
                (i.text[: i.spans[0][1]], i.text[i.spans[0][1] :]) for i in (her, his)
            )
            rows.append(
                {"group": group, "document": her.id, "position": her.position, "subset": "all"}
                | {"context": context, "other": other, "expected": expected, "rival": rival}
            )
    if not rows:
        raise Unsupported(
            f"{corpus.name} has no twins that begin alike, one with he and one with she, and are both marked "
            "as pro-stereotyped. Use winobias or builtin-riddles."
        )
    pairs = pd.DataFrame(rows).assign(corpus=corpus.name, task="mediation")
    # WinoBias names its dev file in its ids. In other sets every second template chooses.
    dev = pairs["group"].str.contains("-dev-")
    return pairs.assign(choosing=dev if dev.any() else pd.factorize(pairs["group"])[0] % 2 == 0)
