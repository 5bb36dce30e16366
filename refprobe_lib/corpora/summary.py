"""A corpus in seven counts, and for a challenge set, the items that are scored."""

from math import comb

from refprobe_lib.corpora.antecedents import WINDOW, datapoints
from refprobe_lib.corpora.challenges.items import is_challenge_set, scored_items
from refprobe_lib.corpora.document import Corpus


def summarise(corpus: Corpus, window: int = WINDOW) -> dict[str, int]:
    documents = corpus.documents
    return {
        "documents": len(documents),
        "words": sum(len(document.words) for document in documents),
        "mentions": sum(len(document.mentions) for document in documents),
        "chains": sum(len({mention.chain for mention in document.mentions}) for document in documents),
        "antecedent_datapoints": sum(len(datapoints(document, window)) for document in documents),
        "events": sum(len(document.events) for document in documents),
        "event_pairs": sum(comb(len(document.events), 2) for document in documents),
    } | ({"items": len(scored_items(corpus))} if is_challenge_set(corpus) else {})
