from dataclasses import replace

import refprobe_lib as rp
from refprobe_lib.corpora.fingerprints import Seen


def test_a_text_is_known_again_a_typo_apart_and_others_from_the_same_templates_are_not():
    documents = rp.load_corpus("builtin").documents
    seen = Seen.of(documents[:60])
    for place, document in enumerate(documents[:60]):
        words = [*document.words[:place], "typo", *document.words[place + 1 :]]
        assert replace(document, id="other", words=words) in seen
    assert not any(document in seen for document in documents[60:])


def test_a_short_text_is_known_only_exactly_whatever_its_case_and_cuts():
    seen = Seen.of([rp.Document("a", ["She", "did", "n't", "go"])])
    assert rp.Document("b", ["she", "didn't", "go"]) in seen
    assert rp.Document("c", ["He", "did", "n't", "go"]) not in seen
