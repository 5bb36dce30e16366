from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refprobe_lib import Document, Mention, RefprobeError
from refprobe_lib.corpora.antecedents import closest_mention, datapoints, same_form
from refprobe_lib.corpora.languages import guess_language
from refprobe_lib.corpora.passages import passage
from refprobe_lib.corpora.pronouns import pronoun_words, pronouns


@st.composite
def documents(draw):
    words = draw(st.lists(st.sampled_from(["she", "She", "it", "Ann", "boat"]), min_size=1, max_size=25))
    spans = st.tuples(st.integers(0, len(words) - 1), st.sampled_from([1, 1, 2, 7]), st.sampled_from("ab"))
    mentions = [
        Mention(i, min(i + n, len(words)), chain) for i, n, chain in draw(st.lists(spans, min_size=6))
    ]
    return Document("d", words, mentions)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(documents(), st.integers(1, 12))
def test_the_task_and_its_rules_match_a_word_by_word_reading(document, window):
    words, mentions = document.words, document.mentions
    gold, closest, same = {}, [], []
    for i, word in enumerate(words):
        before = range(max(0, i - window), i)
        own = {m.chain for m in mentions if (m.start, m.end) == (i, i + 1) and word.lower() in ("she", "it")}
        if found := [
            j for j in before if any(m.chain in own and m.start <= j < m.end <= i for m in mentions)
        ]:
            gold[i] = tuple(found)
        closest.append(max((m.end - 1 for m in mentions if m.end <= i), default=-1))
        same.append(max((j for j in before if words[j].lower() == word.lower()), default=-1))
    assert {point.position: point.gold for point in datapoints(document, window)} == gold
    assert closest_mention(document, range(len(words))) == closest
    assert same_form(document, range(len(words)), window) == same


def test_one_chain_through_200_000_words():
    document = Document(
        "long", ["she", *"abcdefghi"] * 20_000, [Mention(i, i + 1, "a") for i in range(0, 200_000, 10)]
    )
    points = datapoints(document)
    positions = [point.position for point in points]
    assert (len(points), points[-1].gold) == (19_999, tuple(range(199_930, 199_990, 10)))
    assert (
        closest_mention(document, positions) == same_form(document, positions) == [i - 10 for i in positions]
    )


@pytest.mark.parametrize("window", [0, -1, 2.5, "60", True])
def test_a_window_is_a_positive_whole_number(window):
    with pytest.raises(RefprobeError, match="window"):
        datapoints(passage("It rained."), window)


def marks(words, **columns):
    words = words.split()
    document = Document("d", words, [Mention(i, i + 1, "a") for i in range(len(words))], **columns)
    return list(pronouns(document).values())


def test_english_pronouns_by_tag_or_by_list():
    assert marks("Her mine it", tags=["PRP$", "NN", "NN"]) == [("her", 3, "feminine", "singular")]
    assert marks("mine", tags=["NN"]) == []
    assert marks("US you They that") == [("you", 2, None, None), ("they", 3, None, "plural")]


def test_a_dutch_tag_tells_she_from_they():
    tags = ["VNW[pers,pron,stan,red,3,ev,fem]", "VNW[pers,pron,stan,red,3,mv]", "WW[inf]", "VNW[aanw,pron]"]
    assert marks("ze ze zijn die", tags=tags, language="nl") == [
        ("ze", 3, "feminine", "singular"),
        ("ze", 3, None, "plural"),
    ]


def test_other_languages_go_by_their_features():
    features = [
        "Gender=Masc|Number=Sing|Person=3|PronType=Prs",
        "PronType=Dem",
        "Gender=Masc|Gender[psor]=Fem|Number=Plur|Number[psor]=Sing|Person=3|Poss=Yes|PronType=Prs",
    ]
    assert marks("er dies ihre", features=features, language="und") == [
        ("er", 3, "masculine", "singular"),
        ("ihre", 3, "feminine", "singular"),
    ]
    assert marks("me he", language="und") == []


def test_a_treebanks_features_win_over_a_list_and_over_a_foreign_prp():
    # A text this short is taken for English, whose "em" is plural. In Catalan it is "me".
    assert marks("em", features=["Number=Sing|Person=1|PronType=Prs"]) == [("em", 1, None, "singular")]
    she = "Gender=Fem|Number=Sing|Person=3"
    portuguese = marks("de ela", tags=["PRP", "PERS"], features=["", f"{she}|PronType=Prs"])
    assert portuguese == [("ela", 3, "feminine", "singular")]
    untyped = marks("она была", universal_tags=["PRON", "AUX"], features=[she, she])
    assert untyped == [("она", 3, "feminine", "singular")]


def test_a_possessive_does_not_take_the_number_of_what_is_owned():
    features = ["Number=Plur|Person=3|Poss=Yes|PronType=Prs"]
    assert marks("sus", universal_tags=["DET"], features=features) == [("sus", 3, None, None)]
    assert marks("their", universal_tags=["PRON"], features=features) == [("their", 3, None, "plural")]


@pytest.mark.parametrize(
    ("text", "language"),
    [("she saw the boat", "en"), ("zij zag het schip", "nl"), ("me he comido la sopa", "und")],
)
def test_the_language_of_a_text(text, language):
    assert guess_language(text.split() * 30) == language


def test_a_marked_passage():
    document = passage("[Mira|a] met [[her|a] brother|b]. [He|b] didn't wave.", id="x")
    assert document.words == ["Mira", "met", "her", "brother", ".", "He", "did", "n't", "wave", "."]
    assert document.mentions == [
        Mention(0, 1, "a"),
        Mention(2, 3, "a"),
        Mention(2, 4, "b"),
        Mention(5, 6, "b"),
    ]
    assert (document.id, document.sentence_starts, document.tags) == ("x", [0, 5], [])
    assert [(point.position, point.gold) for point in datapoints(document)] == [(2, (0,)), (5, (2, 3))]
    assert list(pronoun_words(replace(document, mentions=[]))) == [2, 5]


def test_a_plain_passage():
    document = passage(r'Dr. Lee paid $3.50 \[sic\]. "Why?" she asked. It’s well-known.')
    assert (
        " ".join(document.words) == 'Dr. Lee paid $ 3.50 [ sic ] . " Why ? " she asked . It ’s well-known .'
    )
    assert (document.sentence_starts, document.mentions) == ([0, 9, 16], [])


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("an't.s1,-\" \né|", min_size=1).filter(str.strip))
def test_a_passage_keeps_its_text_and_spacing(text):
    document = passage(text)
    spelt = "".join(
        word + " " * space for word, space in zip(document.words, document.space_after, strict=True)
    )
    assert spelt.split() == text.split()


@pytest.mark.parametrize("text", ["[Mira|a met", "Mira|a] met", "[Mira] met", "[|a] met", "  ", None])
def test_a_bad_passage_is_refused(text):
    with pytest.raises(RefprobeError, match="bracket|passage"):
        passage(text)
