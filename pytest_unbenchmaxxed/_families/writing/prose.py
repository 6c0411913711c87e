"""Sentences under constraints. Some are planted in a nonsense witness, and the others are measured on it."""

import contextlib
import itertools
import json
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pytest_unbenchmaxxed._english import constraints as c
from pytest_unbenchmaxxed._english.text import (
    ACROSTICS,
    ADJECTIVES,
    ADVERBS,
    GENERIC,
    NOUNS,
    PREPOSITIONS,
    VERBS,
    Text,
)
from pytest_unbenchmaxxed._families.kit import Draft
from pytest_unbenchmaxxed._records import DIFFICULTIES, Recipe
from pytest_unbenchmaxxed._replies import fenced

Form = Literal["sentence", "line"]

CONSTRAINTS = 10
_GENRES = ("a very short story", "a diary entry", "a traveller's report", "a legend", "a news item")
_FEATURES = ("opening", "lipogram", "longest", "unique", "neighbours", "letters_each", "alliteration")
_SENTENCES = ((4, 5), (6, 8), (9, 10))
_LIPOGRAMS = (("b", "c", "g", "m", "p"), ("d", "h", "l", "u", "i", "r"), ("e", "a", "o", "t", "ir", "hu"))
_PARTS = {"N": NOUNS, "A": ADJECTIVES, "V": VERBS, "P": PREPOSITIONS, "D": ADVERBS}
_TRIES = 300


class Stuck(Exception):
    """The lexicon cannot meet the plan."""


@dataclass(repr=False)
class WitnessPlan:
    lengths: list[int]
    """The number of words in each sentence."""
    acrostic: str = ""
    chain: str = ""
    without: str = ""
    longest: int = 99
    unique: bool = False
    neighbours: c.Neighbours | None = None
    letters_each: int = 0
    alliterations: dict[int, int] = field(default_factory=dict)
    """By sentence, how many of its opening words share their first letter."""


def compose(
    rng: random.Random, recipe: Recipe, unit: Form = "sentence", genres: Sequence[str] = _GENRES
) -> Draft:
    while True:
        with contextlib.suppress(Stuck):
            witness, constraints = _draw(rng, DIFFICULTIES.index(recipe.difficulty), unit)
            break
    listed = ",\n".join(f"  {json.dumps(each.model_dump())}" for each in constraints)
    genre = rng.choice(genres)
    sections = {
        "Spec": f"Write {genre} about {recipe.domain or rng.choice(NOUNS)}.",
        "Constraints": fenced(f"[\n{listed}\n]", "json"),
        "Witness": fenced(witness, "text"),
    }
    return Draft(genre.capitalize(), sections)


def _draw(rng: random.Random, level: int, unit: Form) -> tuple[str, list[c.Constraint]]:
    plan = WitnessPlan([rng.randint(6, 10 + level) for _ in range(rng.randint(*_SENTENCES[level]))])
    features = rng.sample(_FEATURES, (2, 3, 5)[level])
    planted = [
        each
        for feature in _FEATURES
        if feature in features
        for each in _plant(feature, plan, rng, level, unit)
    ]
    sentences = _write(plan, rng)
    witness = _lay_out(sentences, unit, rng)
    text = Text(witness)
    planted += [
        c.Alliteration(unit=unit, number=number + 1, letter=sentences[number][0][0], run=run)
        for number, run in plan.alliterations.items()
    ]
    local, total = list(_local(text, unit, rng, level)), list(_totals(text, rng, level))
    rng.shuffle(local)
    rng.shuffle(total)
    # Counts over the whole text interact with everything else: any repair moves them.
    totals = (1, 3, 4)[level]
    offered = [_frame(text, unit, rng, level), *planted, *total[:totals], *local, *total[totals:]]
    chosen = [each for each in offered if not any(each.judge(Text(plain))[0] for plain in GENERIC)]
    if len(chosen) < CONSTRAINTS:
        raise Stuck
    return witness, chosen[:CONSTRAINTS]


def _plant(
    feature: str, plan: WitnessPlan, rng: random.Random, level: int, unit: Form
) -> Iterator[c.Constraint]:
    """Adds a feature to the plan, in the order of `_FEATURES`, so that each can respect the earlier ones."""
    count = len(plan.lengths)
    if feature == "opening" and rng.random() < 0.6:
        plan.acrostic = rng.choice([word for word in ACROSTICS if len(word) == count])
        yield c.Acrostic(unit=unit, end="first", letters=plan.acrostic)
    elif feature == "opening":
        chain = c.Chain(unit=unit, by="word" if rng.random() < 0.6 else "letter")
        plan.chain = chain.by
        yield chain
    elif feature == "lipogram":
        plan.without = rng.choice(_LIPOGRAMS[level])
        yield c.Lipogram(letters=plan.without)
    elif feature == "longest":
        plan.longest = rng.randint(6, 7)
        yield c.Longest(length=plan.longest)
    elif feature == "unique" and plan.chain != "word":
        plan.unique = True
        yield c.NoRepeats(length=(3, 1, 1)[level])
    elif feature == "neighbours":
        plan.neighbours = c.Neighbours(differ="length" if rng.random() < 0.3 * level else "initial")
        yield plan.neighbours
    elif feature == "letters_each" and level:
        words = rng.randint(7, 10)
        plan.lengths = [words + rng.randint(-1, 1) for _ in plan.lengths]
        plan.letters_each = words * 5 + rng.randint(-2, 2)
        yield c.Each(unit=unit, counted="letter", low=plan.letters_each, high=plan.letters_each)
    elif feature == "alliteration" and not (plan.neighbours and plan.neighbours.differ == "initial"):
        plan.alliterations[rng.randrange(count)] = 3 + level


def _write(plan: WitnessPlan, rng: random.Random) -> list[list[str]]:
    """Grammatical nonsense that has the features of the plan."""
    parts = {
        part: [word for word in words if len(word) <= plan.longest and not set(word) & set(plan.without)]
        for part, words in _PARTS.items()
    }
    sentences: list[list[str]] = []
    for _ in plan.lengths:
        tries = (_sentence(plan, parts, sentences, rng) for _ in range(_TRIES))
        sentence = next(filter(None, tries), None)
        if sentence is None:
            raise Stuck
        sentences.append(sentence)
    return sentences


def _pattern(length: int, rng: random.Random) -> str:
    while True:
        phrases = ["A" * rng.choice((0, 1, 1, 2)) + "N" for _ in range(rng.randint(2, 2 + length // 4))]
        pattern = phrases[0] + rng.choice(("V", "DV")) + "P".join(phrases[1:])
        if len(pattern) == length:
            return pattern


def _sentence(
    plan: WitnessPlan, parts: dict[str, list[str]], before: list[list[str]], rng: random.Random
) -> list[str] | None:
    number, earlier = len(before), list(itertools.chain.from_iterable(before))
    used = set(earlier)
    pattern = _pattern(plan.lengths[number], rng)
    words: list[str] = []
    for place, part in enumerate(pattern):
        previous = (words or earlier or [""])[-1]
        pool = [word for word in parts[part] if word not in words and not (plan.unique and word in used)]
        if place == 0 and plan.acrostic:
            pool = [word for word in pool if word[0] == plan.acrostic[number]]
        if place == 0 and plan.chain and previous:
            pool = [x for x in pool if (x == previous if plan.chain == "word" else x[0] == previous[-1])]
        if 0 < place < plan.alliterations.get(number, 0):
            pool = [word for word in pool if word[0] == previous[0]]
        if plan.neighbours and previous:
            pool = [word for word in pool if not plan.neighbours.alike(previous, word)]
        if place == len(pattern) - 1 and plan.letters_each:
            pool = [word for word in pool if len("".join([*words, word])) == plan.letters_each]
        if not pool:
            return None
        words.append(rng.choice([word for word in pool if word not in used] or pool))
    return words


def _lay_out(sentences: list[list[str]], unit: Form, rng: random.Random) -> str:
    breaks = set(rng.sample(range(1, len(sentences) - 1), len(sentences) // 4))
    text = ""
    for number, words in enumerate(sentences):
        comma = rng.randrange(2 * len(words))
        text += " ".join(
            word + "," * (place == comma < len(words) - 1) for place, word in enumerate(words)
        ).capitalize()
        text += rng.choice("....!?") + ("\n\n" if number in breaks else "\n" if unit == "line" else " ")
    return text.strip()


def _frame(text: Text, unit: Form, rng: random.Random, level: int) -> c.Constraint:
    if level and rng.random() < 0.5:
        return c.Lengths(unit=unit, counts=list(map(len, text.split(unit))))
    return c.Paragraphs(unit=unit, counts=[len(each.split(unit)) for each in text.paragraphs()])


def _local(text: Text, unit: Form, rng: random.Random, level: int) -> Iterator[c.Constraint]:
    units = text.split(unit)
    first, second, third = rng.sample(range(len(units)), 3)
    for number in (first, second):
        place = rng.randrange(1, len(units[number]))
        yield c.WordAt(unit=unit, number=number + 1, position=place + 1, word=units[number][place])
    yield c.WordLengths(unit=unit, number=third + 1, lengths=list(map(len, units[third])))
    once = [word for word in text.words if text.words.count(word) == 1]
    yield c.WordOrder(words=sorted(rng.sample(once, 3 + level), key=once.index))
    if level:
        yield c.Acrostic(unit=unit, end="last", letters="".join(words[-1][-1] for words in units))
    if level < 2:
        yield c.Marks(marks="".join(mark for mark in text.plain if mark in ".!?"))
        yield c.Commas(times=text.plain.count(","))
        yield c.Banned(words=["the", *rng.sample(("a", "and", "of", "to", "was", "it"), 1 + 2 * level)])
        yield c.Each(unit=unit, counted="word", low=min(map(len, units)), high=max(map(len, units)))


def _totals(text: Text, rng: random.Random, level: int) -> Iterator[c.Constraint]:
    slack = (3, 0, 0)[level]
    yield c.Count(unit="word", low=len(text.words) - slack, high=len(text.words) + slack)
    letter, times = rng.choice(Counter(word[0] for word in text.words).most_common(6))
    yield c.InitialCount(letter=letter, times=times)
    ranked = Counter(text.letters).most_common()
    pool = ranked[(14, 8, 0)[level] :][:6] or ranked
    for letter, times in itertools.islice(rng.sample(pool, len(pool)), 1 + level // 2):
        yield c.LetterCount(letter=letter, times=times)
    if level:
        length, times = rng.choice(Counter(map(len, text.words)).most_common(4))
        yield c.LengthCount(length=length, times=times)
    if level == 2:
        yield c.Count(unit="letter", low=len(text.letters), high=len(text.letters))
