"""The parts of a text, as `DEFINITIONS` tells them to the contestant, and the words known to be English."""

import re
import unicodedata
from functools import cached_property
from typing import Literal

from pytest_unbenchmaxxed._replies import clean_text

Unit = Literal["sentence", "line", "paragraph"]

DEFINITIONS = """\
- A word is a run of letters. An apostrophe or a single hyphen between two letters does not end it, so \
"don't" and "well-worn" are one word each. Everything else, digits too, separates words.
- Letter case and accents never matter. The length of a word is its number of letters. A word matches only \
that whole word: "cats" and "cat's" are not "cat".
- A sentence ends at every ".", "!" or "?", also in an abbreviation, and at the end of a paragraph.
- A line ends at a line break. A paragraph ends at an empty line.
- A sentence, line or paragraph without a word is not counted. Counting starts at 1."""

WORD = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")
_SEPARATORS = {"sentence": r"[.!?]|\n\s*\n", "line": r"\n", "paragraph": r"\n\s*\n"}
_LOOKALIKES = str.maketrans({"\u2019": "'", "\u02bc": "'", "\u2010": "-", "*": None, "_": None})


def letters(word: str) -> str:
    return word.replace("'", "").replace("-", "")


class Text:
    def __init__(self, raw: str) -> None:
        decomposed = unicodedata.normalize("NFKD", clean_text(raw)).casefold().translate(_LOOKALIKES)
        self.plain = "".join(each for each in decomposed if unicodedata.category(each) not in ("Mn", "Cf"))
        self.words: list[str] = WORD.findall(self.plain)

    @cached_property
    def letters(self) -> str:
        return letters("".join(self.words))

    def split(self, unit: Unit) -> list[list[str]]:
        """The words of each sentence, line or paragraph."""
        return list(filter(None, map(WORD.findall, re.split(_SEPARATORS[unit], self.plain))))

    def paragraphs(self) -> list["Text"]:
        return [each for each in map(Text, re.split(_SEPARATORS["paragraph"], self.plain)) if each.words]


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Nouns are plural and verbs are in the past, so that any choice of them agrees.
NOUNS = _words("""
    actors ants apples arrows artists aunts bakers barns bells birds boats books boys camels captains cats
    children clouds cooks cousins crows dancers doctors dogs donkeys ducks eagles echoes elders engines elves
    farmers fields flags folk foxes friends frogs gardens geese ghosts giants girls goats guards guests hawks
    hens hills horses hounds hunters icons idols insects inns islands kings kites knights knots lambs lamps
    lanterns letters lions lords maps masons men mice miners monks moths mules nets neighbours nomads nuns
    nurses oaks orchards orphans otters owls oxen painters people pilgrims pilots poets ponies rabbits ravens
    rivers roads rocks ropes sailors scouts shadows sheep ships sisters songs stars storms swans tailors
    thieves tigers towers towns trains twins uncles unicorns urchins urns vans villagers violins visitors
    voices wagons walls widows winds wolves women workers yachts yaks yards youths cattle deer fish
""")
ADJECTIVES = _words("""
    able ancient angry anxious bitter black bold brave bright busy calm careful clever cold curious damp dark
    distant dull dusty eager early elegant empty endless faint famous fierce fond foolish gentle giant glad
    golden grim happy heavy hollow humble hungry icy idle ill indigo keen kind kindly lazy little lonely lost
    loud loyal merry mighty mild misty modest narrow new nimble noble noisy odd old orange ordinary pale
    patient plain poor proud quick quiet rare red restless rich rough round sad shy silent slow small strong
    tall thin tiny tired tough ugly uneasy unhappy unlucky useful vain vast vivid warm weary wet wild wise
    yellow young youthful
""")
VERBS = _words("""
    admired amused avoided blamed bought brought built called carried caught chased chose counted crossed
    doubted drew dropped entered envied faced feared fed followed forgot fought found greeted guarded guided
    heard held helped hid hit ignored invited joined kept knew led left lifted liked lost loved met missed
    mocked moved named needed noticed obeyed outran painted passed praised pulled pushed raised ran reached
    saved saw shook sold sought struck taught thanked told took touched trusted upset used visited wanted
    warned watched woke won
""")
PREPOSITIONS = _words("""
    about above across against along amid among around at behind below beside between beyond by for from in
    inside like near on outside over past through towards under upon with within without
""")
ADVERBS = _words("""
    again always boldly calmly daily early gladly happily hardly kindly later loudly never now often once
    proudly quickly quietly rarely sadly seldom slowly softly soon still today too twice wildly wisely
""")
ACROSTICS = _words("""
    bird gold lamp moth wind farm song dusk harp wolf storm cloud night brook plant frost charm grain
    forest garden planet branch silver castle bright island harvest lantern morning dolphin compass thunder
    kingdom mountain daughter festival hospital platform standard triangle waterfall afternoon landscape
    moonlight trombones blacksmith background lighthouse formations
""")

_EVERYDAY = _words("""
    a after ago air all also am an and any are arm as ask away back bad be because bed been before began big
    bit blue body both bread but buy came can cannot city come could cut dawn day did do does done door down
    dream drift drink dry dusk each earth eat end even ever every eye face fall far fast father feel feet fell
    felt few fill find fire first five floor fly fog food foot four fresh full gave get give glass glow go
    gold gone good got grass gray great green grew grey ground grow had half hand hard has have he head hear
    heart her here high him his hold home hope hot hour house how hum i ice if into is it its just keep know
    land last late laugh lay leave less let lie life lift light line live long look love low made make man
    many market may me might mind mist moon more morning most mother move much must my name need next night no
    none nor not nothing of off oh one only open or other our out own path place play pull put rain read rest
    right rise roll roof room rose run said salt same sand sang sat say sea see seem set she shall shine shore
    should side sing sit six sky sleep smile snow so soft some sound speak stand start stay step stone stood
    stop story street such sun sweet take talk tell ten than that the their them then there these they thing
    think this those though thought three tide till time to tree true try turn two until up us use very wait
    walk want was watch water wave way we well went were what when where which while white who why wide will
    window winter woman wood word work world would write year yes yet you your
""")
KNOWN = frozenset((*_EVERYDAY, *NOUNS, *ADJECTIVES, *VERBS, *PREPOSITIONS, *ADVERBS, *ACROSTICS)) | frozenset(
    noun[:-1] for noun in NOUNS if noun.endswith("s")
)

GENERIC = (
    "The morning came slowly over the town, and the streets were quiet for a while. A baker opened her "
    "shutters, looked at the sky, and decided that it would probably rain before noon. She was usually right "
    "about such things.\n\nBy midday the square was full of people who had something to sell or somewhere to "
    "be. Nobody noticed the stranger at the fountain, though he stood there for an hour with a parcel under "
    "his arm. When the rain finally arrived, he smiled to himself and walked away towards the harbour.",
    "It was late in the year when we set out, and the road was already hard with frost. We carried bread, "
    "blankets and a map that turned out to be wrong. On the third evening we saw lights in the valley below "
    "us. An old woman gave us soup and asked no questions, which was just as well, because none of us could "
    "have explained why we had come so far to see a place that we had only heard about in stories.",
    "The river keeps its secrets well,\nand carries them away to sea.\nThe evening rings a distant bell\nfor "
    "all that was and is to be.\n\nThe swallows gather on the wire,\nthe orchard lets its apples fall,\nand "
    "someone, sitting by a fire,\nremembers little, loves it all.\nTomorrow brings another day,\nwith work "
    "enough for every hand.",
)
"""Prose that ignores every constraint: what a task must not reward."""
