"""CAT XML, the format of ECB+, EventStoryLine and English MEANTIME."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError
from zipfile import Path as ZipPath

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring
lazy from scipy.cluster.hierarchy import DisjointSet

from refprobe_lib.corpora.document import Document, Event
from refprobe_lib.corpora.events import spans
from refprobe_lib.errors import RefprobeError

EVENT_TAGS = ("ACTION_", "NEG_ACTION_", "EVENT_MENTION")
CHAIN_TAGS = ("INTRA_DOC_COREF", "CROSS_DOC_COREF", "REFERS_TO")
PROMINENCE = {"TRUE": "main", "FALSE": "background"}


def recognises(path: Path, head: str) -> bool:
    return head.lstrip().startswith("<") and "<Document" in head and "<token" in head


def read_cat(path: Path | ZipPath) -> list[Document]:
    """One file's document. Where the file marks a climax, the events of that chain are the main ones."""
    try:
        return [_document(fromstring(path.read_bytes()), path.name.partition(".xml")[0])]
    except DefusedXmlException as error:
        raise RefprobeError(f"{path} declares XML entities, which are unsafe. Remove its DOCTYPE.") from error
    except ParseError as error:
        raise RefprobeError(
            f"{path} is not well-formed XML: {error}. Mend it, or export it again."
        ) from error
    except (KeyError, ValueError) as error:
        raise RefprobeError(
            f"{path} is not whole CAT XML ({error}). It needs <token> elements with a t_id and a sentence "
            "number, and events that are anchored on those tokens."
        ) from error


def with_main_chains(events: list[Event]) -> list[Event]:
    """Make every event main that shares a chain with a main one."""
    main = {event.chain for event in events if event.prominence == "main"}
    return [replace(event, prominence="main") if event.chain in main else event for event in events]


def _document(root: Element, name: str) -> Document:
    tokens = root.findall("token")
    if not tokens:
        raise ValueError("no tokens")
    position = {token.attrib["t_id"]: i for i, token in enumerate(tokens)}
    sentences = [int(token.attrib["sentence"]) for token in tokens]
    chains = _chains(root)
    markables = [markable for markable in root.iterfind("Markables/*") if markable.tag.startswith(EVENT_TAGS)]
    events = []
    for markable in markables:
        # A markable with no words stands for a chain's referent.
        if anchors := [position[anchor.attrib["t_id"]] for anchor in markable.iterfind("token_anchor")]:
            event = replace(
                spans.event_at(anchors, sentences),
                chain=chains.get(markable.attrib["m_id"]),
                prominence=PROMINENCE.get(markable.get("climaxEvent", "").upper()),
                realis=spans.realis(markable.get("certainty", "")),
            )
            events.append(event)
    return Document(
        name,
        [token.text or "" for token in tokens],
        sentence_starts=spans.sentence_starts(sentences),
        events=with_main_chains(spans.with_singletons(events)),
        language=root.get("lang", "en"),
    )


def _chains(root: Element) -> dict[str, str]:
    """The chain of each linked markable. One that refers to two referents joins their chains."""
    linked = DisjointSet()
    for relation in root.iterfind("Relations/*"):
        if relation.tag in CHAIN_TAGS:
            members = [end.attrib["m_id"] for end in relation]
            if relation.tag == "CROSS_DOC_COREF" and relation.get("note"):
                members.append(spans.SHARED + relation.attrib["note"])
            for member in members:
                linked.add(member)
                linked.merge(members[0], member)
    chains: dict[str, str] = {}
    for members in linked.subsets():
        chains |= dict.fromkeys(members, max(members, key=lambda id: (id.startswith(spans.SHARED), id)))
    return chains
