"""The names, nouns and kinds of event that stories are cast from. People and places are invented."""

from typing import NamedTuple


def _list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


WOMEN = _list(
    """Nora, Alice, Maria, Helen, Clara, Ruth, Sofia, Emma, Julia, Irene, Laura, Grace, Fatima, Priya, Olga,
    Diana, Rosa, Hannah, Lucy, Amina, Martha, Elena, Sarah, Nina, Leila, Anna, Carmen, Judith, Paula, Mei,
    Teresa, Ingrid, Naomi, Susan, Aisha, Vera, Monica, Edith, Lydia, Yasmin"""
)
MEN = _list(
    """Peter, Omar, Daniel, Victor, Thomas, Hugo, Samuel, Ivan, George, Carlos, Martin, Ahmed, Simon, Felix,
    Henry, Ravi, Oscar, David, Marco, Paul, Kenji, Arthur, Jacob, Luis, Edward, Yusuf, Adam, Bruno, Philip,
    Anton, Joseph, Hassan, Frank, Diego, Walter, Isaac, Stefan, Robert, Tariq, Colin"""
)
SURNAMES = _list(
    """Vance, Okafor, Lindqvist, Moreno, Hale, Novak, Brandt, Osei, Whitlock, Tanaka, Ferris, Dunmore, Rahman,
    Keane, Petrov, Ashby, Costa, Mercer, Haddad, Sloane, Varga, Pryce, Nakamura, Dalton, Mensah, Rourke,
    Becker, Iyer, Thorne, Silva, Garner, Kowalski, Ellery, Aziz, Marsh, Duarte, Holt, Chandra, Weller, Quinn,
    Larsen, Abbott, Farouk, Crane, Romano, Tate, Jansen, Adeyemi, Sutton, Baptiste"""
)
TOWNS = _list(
    """Alderwick, Brackmouth, Coldmere, Dunhollow, Eastmarsh, Fernwick, Greyhaven, Hollowford, Kelmouth,
    Larkmere, Marlwick, Northfen, Oakhollow, Pellbridge, Redfen, Saltmere, Thornmouth, Westerfen, Wickmoor,
    Yarrowford, Ashmere, Birchfen, Cravenport, Elmwick, Foxmere"""
)
JOBS = _list(
    """engineer, teacher, baker, lawyer, architect, nurse, farmer, historian, accountant, electrician, doctor,
    carpenter, journalist, shopkeeper, painter, pharmacist, plumber, photographer, librarian, mechanic"""
)
# A first mention, and the noun that later ones use.
UNNAMED_WOMEN = _list("an elderly woman, a young waitress, a local businesswoman, a schoolgirl, a widow")
UNNAMED_MEN = _list("an elderly man, a young waiter, a local businessman, a schoolboy, a fisherman")
CROWDS = _list(
    """residents, volunteers, students, workers, traders, pensioners, visitors, builders, musicians, parents,
    campaigners, drivers"""
)
# Singular nouns, which one story takes up with "they" and another with "it".
BODIES = _list("committee, council, team, crew, board, choir, union, club, charity, company")
SITES = _list(
    """library, museum, bakery, theatre, school, hotel, clinic, cinema, mill, market, gallery, brewery,
    bookshop, factory, pharmacy, workshop"""
)
PAPERS = _list("letter, report, contract, petition, notice, article, estimate, leaflet, proposal, statement")
OBJECTS = _list("clock, lamp, painting, camera, radio, vase, statue, mirror, violin, telescope, typewriter")
CONTAINERS = _list("box, crate, trunk, cupboard, suitcase, basket, cabinet")
DAYS = _list("Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday")
MONTHS = _list("January, February, March, April, June, July, September, October, November, December")


class EventKind(NamedTuple):
    sentiment: str
    participles: list[str]
    nouns: list[str]


EVENT_KINDS = [
    EventKind(sentiment, _list(participles), _list(nouns))
    for sentiment, participles, nouns in [
        ("negative", "flooded, swamped", "flood, flooding, deluge"),
        ("negative", "robbed, burgled", "robbery, burglary, theft"),
        ("negative", "closed, shut", "closure, shutdown"),
        ("negative", "attacked, vandalised", "attack, raid"),
        ("negative", "burned, scorched", "fire, blaze"),
        ("positive", "restored, renovated", "restoration, renovation, makeover"),
        ("positive", "reopened, relaunched", "reopening, relaunch"),
        ("positive", "rescued, saved", "rescue, bailout"),
        ("positive", "expanded, enlarged", "expansion, enlargement"),
        ("positive", "honoured, commended", "award, commendation"),
        ("neutral", "inspected, examined", "inspection, examination"),
        ("neutral", "sold, bought", "sale, purchase, deal"),
        ("neutral", "renamed, rebranded", "renaming, rebranding"),
        ("neutral", "surveyed, assessed", "survey, assessment"),
        ("neutral", "moved, relocated", "move, relocation"),
    ]
]
# The words that cue an event's sentiment, by the slot that they fill.
TONES = {
    "negative": {
        "affected": _list("shocked, saddened, worried, angered"),
        "news": _list("a disaster, a heavy blow, terrible news"),
    },
    "positive": {
        "affected": _list("delighted, cheered, pleased, encouraged"),
        "news": _list("a triumph, a great relief, wonderful news"),
    },
    "neutral": {
        "affected": _list("not surprised, hardly affected, not troubled"),
        "news": _list("a formality, a routine matter, ordinary business"),
    },
}
# And those that cue its realis.
HEDGES = {
    "certain": {"was": ["was"], "hedge": [""]},
    "uncertain": {
        "was": _list(
            "may have been, was reportedly, was supposedly, is rumoured to have been, might have been"
        ),
        "hedge": _list("rumoured, supposed, possible, suspected"),
    },
}
