"""The templates of a story.

(a / b) is a choice. {A} and {B} are people, {G} and {H} groups, {S} the building that the story is about,
{D} and {E} papers, {O} an object and {C} a container. {A} gives a name or a description,
and {A.they}, {A.my} and the like a pronoun. [words|#] is a mention whose chain stays within the template.
Lower-case slots are plain words, and {verb} and {noun} are an event's trigger.

Where a choice decides who a pronoun refers to, its options refer to different people.
"""

LEADS = [
    "{S} {was} {verb} on {day} ( / morning / evening / night).",
    "{S} {was} {verb} (this week / early on {day} / late on {day} / over the weekend).",
    "(On {day} / This week / Early this morning), {S} {was} {verb}.",
    "{S}, which opened in {year}, {was} {verb} on {day}.",
    "{S} {was} {verb} on {day}, {age} years after {S.they} (first opened / was built).",
    "{S} {was} {verb} on {day}, (said / according to) {A}, who (lives / works) (beside / opposite) {S.them}.",
]
MAIN_EVENT = [
    "{A} said that (the {hedge} {noun} at {S} / this week's {hedge} {noun}) had {affected} {A.them} "
    "( / and {A.their} family).",
    "{A} (called / considered) ({day}'s / this week's) {hedge} {noun} {news}, and {A.they} told {B} so.",
    '"The {hedge} {noun} at {S} is {news} for {A.me}," {A} told {B} (outside / near) {A.their} '
    "(home / office).",
    "News of the {hedge} {noun} at {S} reached {G} while {G.they} (ate lunch / waited for a bus / "
    "held a meeting).",
    "{A} was (at home / on a train / abroad) when {S} {was} {verb}, so {B} (phoned / wrote to) {A.them}.",
    "{G} heard on {day} that {S} {was} {verb}, and {G.they} called that {news}.",
    "The {hedge} {noun} at {S} has {affected} {G}, and {G.they} will meet to discuss {G.their} plans.",
    "{A} learned of {day}'s {hedge} {noun} from {B}, who had (stopped / called) {A.them} in the street.",
    '"{G.we} have discussed the {hedge} {noun} at {S} all day," {G} said in {G.their} newsletter.',
    "{A} asked {B} what {B.they} knew about (the {hedge} {noun} at {S} / this week's {hedge} {noun}).",
    "Many people in {town} regard {day}'s {hedge} {noun} as {news}.",
]
BACKGROUND_EVENT = [
    "(In {year} / Last {month} / Several years ago), {other_site} in {other_town} {was} {verb}.",
    "(Elsewhere / Separately), {other_site} in {other_town} {was} {verb} (last {month} / last year).",
    "{A} (recalled / mentioned) the {hedge} {noun} at {other_site} in {other_town}, where {A.they} grew up.",
    "{A} once worked at {other_site} in {other_town} that {was} {verb} soon after {A.they} left.",
    "The {hedge} {noun} at {other_site} in {other_town} last {month} had {affected} {G} and "
    "{G.their} friends.",
    "Back in {year}, the {hedge} {noun} at {other_site} in {other_town} was seen as {news}.",
    "{A} reminded {B} that {other_site} near {B.their} old home in {other_town} {was} {verb} in {year}.",
]
BACKGROUND_AGAIN = [
    "That {hedge} {noun} had {affected} {A} (at the time / back then), {A.they} said.",
    "People in {other_town} still (talk / argue) about that {hedge} {noun}.",
    "{A} called the {hedge} {noun} in {other_town} {news}, but {B} did not (believe / agree with) {A.them}.",
    "{G} kept a file on that {hedge} {noun} in {G.their} office.",
]

# The verb, or the reason given, says which of two people is meant.
PEOPLE = [
    "{A} (thanked / praised) {B} because ({B.they} had (helped / warned) {A.them}"
    " / {A.they} was grateful for {B.their} (help / advice)).",
    "{A} apologised to {B} because ({A.they} had (lost / broken) {B.their} (keys / glasses)"
    " / {B.they} had waited an hour for {A.them}).",
    "{A} (phoned / visited) {B} (because {A.they} needed {B.their} (advice / signature)"
    " / and found {B.them} asleep in {B.their} (chair / garden)).",
    "{A} lent {B} {A.their} (van / ladder / bicycle), and ({B.they} promised to repay {A.them}"
    " / {A.they} never asked {B.them} for money).",
    "{A} (blamed / criticised) {B} for the delay. ({B.they} denied that {B.they} had been late"
    " / {A.they} later admitted that {A.they} had been unfair to {B.them}).",
    "{A} asked {B} (for directions / about the schedule), but ({B.they} could not tell {A.them} anything"
    " / {A.they} did not understand {B.their} answer).",
    "{A} (hired / trained) {B} in {year}. ({B.they} still calls {A.them} {B.their} best boss"
    " / {A.they} still calls {B.them} {A.their} best apprentice).",
    "{A} drove {B} home, since ({B.they} had missed {B.their} (bus / train)"
    " / {A.they} had room in {A.their} (car / van)).",
    "{A} offered {B} a job, (but {B.they} turned {A.them} down / because {A.they} admired {B.their} work).",
    "When {A} (arrived / walked in), {B} was already at {B.their} desk. ({B.they} looked up and greeted "
    "{A.them} / {A.they} took off {A.their} coat and greeted {B.them}).",
    "{A}, who has known {B} (since {year} / for {age} years), said that {A.they} (trusted / respected) "
    "{B.them} ( / and {B.their} judgement).",
    "{A} beat {B} in the last local election, and ({B.they} has never forgiven {A.them}"
    " / {A.they} often reminds {B.them} of {A.their} victory).",
    "{A} (introduced {A.self} / poured {A.self} some tea), while {B} searched {B.their} pockets for a pen.",
    "{A} brought [{A.their} (sister / daughter / niece / mother)|#] along, because ([she|#] had asked "
    "{A.them} for a lift / {A.they} did not want to leave [her|#] alone).",
    "{A} came with [{A.their} (brother / son / nephew / father)|#], who had hurt [his|#] (knee / ankle). "
    "({A.they} found [him|#] a chair / [He|#] leaned on {A.their} arm).",
    "[{A} and {B}|#] (met / argued) on {day}. [They|#] (compared [their|#] notes / agreed to share "
    "[their|#] costs) before {A} went back to {A.their} (office / family).",
    "{A} waited (outside / by the gate) with {G}, who had brought (sandwiches / chairs) and a flask of tea "
    "for the long afternoon. {A.they} (thanked {G.them} / told {G.them} about {A.their} childhood).",
]
SPEECH = [
    '"{A.I} (warned / told) {B.you} about this," {A} said to {B}. "{B.you} never (listen to / '
    'believe) {A.me}."',
    '{A} turned to {B}. "Can {B.you} (help / drive) {A.me} tomorrow?" {B.they} replied, "{B.I} will do '
    '{B.my} best."',
    '{A} told {B}, "({A.I} have kept {B.your} seat / {B.you} can borrow {A.my} keys / {A.I} need '
    '{B.your} help)."',
    '{A} was (calm / cheerful / cautious). "{A.I} have lived here all {A.my} life," {A.they} said. '
    '"{A.my} (friends / children) tell {A.me} not to worry."',
    '{G} (wrote to / called on) {A}. "{G.we} (need / value) {A.your} support," {G.they} said. '
    '"Please (join / visit) {G.us} soon."',
    '{A} (addressed / welcomed) {G} on {day}. "{A.I} am proud of {G.you} and of {G.your} work," {A.they} '
    "told {G.them}.",
    '{G} remained (hopeful / firm). "{G.we} know what {G.we} want, and {G.our} plans have not changed," '
    "{G.they} told {A}.",
    '{A} spoke (warmly / briefly) of {B}. "{B.they} taught {A.me} {A.my} trade, and {A.I} owe '
    '{B.them} a lot," '
    "{A.they} said.",
]
GROUPS = [
    "{G} refused {H} a permit because ({G.they} feared (trouble / complaints) / {H.they} had not paid "
    "{H.their} fees).",
    "{G} invited {H} to {G.their} (meeting / dinner), (but {H.they} sent {H.their} apologies"
    " / because {G.they} wanted to thank {H.them}).",
    "{G} (paid / thanked) {H} after ({H.they} finished {H.their} work / {G.they} received {G.their} grant).",
    "{G} met {A} on {day}, and ({G.they} gave {A.them} a list of {G.their} questions"
    " / {A.they} answered all of {G.their} questions).",
    "{G} (elected / chose) {A} as {G.their} (treasurer / secretary) in {year}. {A.they} has "
    "(advised / served) "
    "{G.them} ever since.",
    "{A} accused {G} of ignoring {A.them}. {G.they} (replied / insisted) that {G.they} had never received "
    "{A.their} messages.",
    "{G} (collected / ordered) [(new chairs / old photographs / spare blankets)|#] for {A}, and ({G.they} "
    "delivered [them|#] on {day} / [they|#] now fill {A.their} (hall / garage)).",
]
THINGS = [
    "{A} tried to put {O} into {C}, but ({O.they} was too (big / tall) / {C.they} was too (small / full)).",
    "{A} took {O} out of {C} and (polished {O.them} / locked {C.them} again / held {O.them} up to "
    "the light).",
    "{A} gave {B} {O} that had belonged to {A.their} family. {B.they} keeps {O.them} in {B.their} "
    "(kitchen / hall).",
    "{A} found {O} in {S}. ({O.they} was dusty, so {A.they} wiped {O.them} with {A.their} sleeve"
    " / {A.they} had been walking through {S.their} (cellar / attic) at the time).",
    "{A} sent {D} to {B}, who (read {D.them} twice / put {D.them} in {B.their} drawer / returned {D.them} to "
    "{A.them} unread).",
    "{D} replaced {E} because ({E.they} was out of date / {D.they} was (clearer / shorter)). {A} "
    "(signed / filed) "
    "{D} with {A.their} own hands.",
    "{G} published {D} about {S}. ({D.their} last page lists {G.their} demands"
    " / {G.they} would like {S.their} (roof / entrance) repainted).",
    "{S} is known for {S.their} (green doors / tall windows / narrow stairs). {A} has (visited / "
    "passed) {S.them} "
    "every week since {A.they} was a child.",
    "{A} wrote {D} for {G}, but ({G.they} rejected {D.them} / {A.they} forgot to (sign / post) {D.them}).",
]
# As in OntoNotes, the verb alone stands for what happened.
VERBAL = [
    "{A} [(resigned / retired)|#] from {A.their} post (in {month} / last year), and [it|#] "
    "(surprised / upset) {B}.",
    "{G} [(marched / protested)|#] outside {S} on {day}. [It|#] lasted (two / three) hours, {G.they} said.",
    "{A} [(shouted / laughed)|#] at {B} during a meeting, and {A.they} (regretted / apologised for) "
    "[it|#] later.",
    "{A} [(slipped / fell)|#] while carrying {O}. ([It|#] happened so fast that nobody could catch {A.them}"
    " / {B} saw [it|#] happen and ran to help {A.them}).",
    "Rents [(rose / doubled)|#] (last year / in {month}), and {A} says that [it|#] has (hurt / changed) "
    "{A.their} business.",
]
SCENES = PEOPLE + SPEECH + GROUPS + THINGS + VERBAL

# "It" refers to nothing here, and these put distance between a pronoun and its antecedent.
ASIDES = [
    "It (rained / snowed) (all afternoon / for most of the day / until dusk).",
    "It was (nearly midnight / already dark / almost noon) by then.",
    "It is (hard / too early) to say what will happen next.",
    "It (seems / appears) that nobody kept a record.",
    "It takes (ten / twenty) minutes to walk there from the station.",
    "Traffic was (light / slow), and the streets were (quiet / wet).",
]
# For someone who was the only man, or the only woman, in the scene before.
AFTERTHOUGHTS = [
    "{A.they} has lived in {town} (for {age} years / since {year}).",
    "{A.they} (declined to say more / promised to return on {day}).",
    "{A.their} (phone / doorbell) has not stopped ringing since.",
    "Friends describe {A.them} as (patient / stubborn / generous).",
    "Later {A.they} walked home (alone / with {A.their} dog).",
]
