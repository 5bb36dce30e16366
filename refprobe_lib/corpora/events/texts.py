"""The text that a model reads for an event."""

from bisect import bisect_right

from refprobe_lib.corpora.document import Document, Event
from refprobe_lib.corpora.events.spans import words_of
from refprobe_lib.corpora.passages import passage
from refprobe_lib.errors import RefprobeError

CONTEXT = 3  # words on each side of a trigger


def trigger(document: Document, event: Event) -> str:
    return " ".join(document.words[i] for i in words_of(event)).casefold()


def event_text(document: Document, event: Event, context: int = CONTEXT) -> str:
    """`[ trigger ]`, and then the trigger in its place, with up to `context` words of its sentence each side.

    A model finds the trigger at the front after far less training than one marked only where it stands.
    """
    starts = document.sentence_starts
    following = bisect_right(starts, event.start)
    opening = starts[following - 1] if following else 0
    closing = starts[following] if following < len(starts) else len(document.words)
    own = " ".join(document.words[i] for i in words_of(event))
    if (opening, closing, ()) == (event.start, event.end, event.gaps):
        return own  # it stands alone, as a row of a table does, and needs no mark
    around = document.words[
        max(opening, event.start - context) : max(event.end, min(closing, event.end + context))
    ]
    return " ".join(["[", own, "]", *(around if context else [])])


def marked_event(sentence: str, context: int = CONTEXT) -> str:
    """The text for the one event that is marked, as in "A storm [sank|1] two trawlers"."""
    document = passage(sentence)
    if len(document.mentions) != 1:
        raise RefprobeError(f"Mark one trigger in {sentence!r}, as in 'A storm [sank|1] two trawlers'.")
    [marked] = document.mentions
    return event_text(document, Event(marked.start, marked.end, sentence=0), context)
