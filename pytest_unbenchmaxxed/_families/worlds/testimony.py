"""Who lives where and owns what, deduced from statements of which some are lies.

Every name, pet, drink and so on is an item, and an arrangement gives each item its house.
"""

import functools
import itertools
import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pytest_unbenchmaxxed._families.kit import Draft, Pool, Rule, bullets, invent_names, paragraphs
from pytest_unbenchmaxxed._families.worlds import Data, world_task
from pytest_unbenchmaxxed._records import DIFFICULTIES, Recipe

Arrangement = dict[str, int]
Candidates = dict[str, list[int]]
"""For each item, the houses that it may still be in."""
Table = tuple[tuple[str, ...], list[tuple[int, ...]]]
"""A clue's items, and every choice of houses for them that it allows."""

TOPICS = {
    "crop": ("the {} grower", "barley flax hops millet rye saffron squash"),
    "drink": ("the {} drinker", "cider tea broth mead cocoa milk wine"),
    "gem": ("the {} wearer", "opal jade amber garnet pearl topaz onyx"),
    "instrument": ("the {} player", "harp drum flute lute horn gong fiddle"),
    "pet": ("the {} keeper", "heron otter gecko ferret moth newt raven"),
}
SAME = "{} is {}"


class Street(NamedTuple):
    houses: range
    items: dict[str, list[str]]
    """By topic."""
    called: dict[str, str]
    """How a fact speaks of each item's resident."""
    relations: list[tuple[str, Callable[..., bool]]]
    lies: Callable[[int, int], bool]
    spoken: float
    """The share of clues that quote a resident."""


class Clue(NamedTuple):
    wording: str
    holds: Callable[..., bool]
    items: tuple[str, ...]
    speaker: str = ""


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    level = DIFFICULTIES.index(recipe.difficulty)
    land, *names = invent_names(rng, 64)
    size = (5, 6, 7)[level]
    topics = rng.sample(list(TOPICS), (2, 2, 3)[level])
    items = {"name": names[:size]} | {topic: rng.sample(TOPICS[topic][1].split(), size) for topic in topics}
    same, after, *loose = relations()
    drawn = [same, after, *rng.sample(loose if level else loose[:4], (2, 3, 4)[level])]
    liar = rng.choice(liars()) if level else None
    called = {item: TOPICS[topic][0].format(item) for topic in topics for item in items[topic]}
    street = Street(
        houses=range(1, size + 1),
        items=items,
        called=called | {name: name for name in items["name"]},
        relations=[(rule.sentence, rule.code) for rule in drawn],
        lies=liar.code if liar else lambda house, last: False,
        spoken=(0.0, 0.35, 0.5)[level],
    )

    @functools.cache
    def deduce(clues: tuple[Clue, ...]) -> Arrangement:
        [only] = arrangements(street, [tabulate(street, clue) for clue in clues])
        return only

    def solve(clues: tuple[Clue, ...], query: tuple[str, str]) -> int | str:
        houses, (item, topic) = deduce(clues), query
        return houses[item] if topic == "house" else housed(items[topic], houses, houses[item])

    spec = paragraphs(
        f"The only street of {land} has {size} evenly spaced houses in a straight row, numbered 1 "
        f"to {size}. Each has one resident. Each resident has exactly one name, {', '.join(topics[:-1])} and "
        f"{topics[-1]}, and no two share any:",
        bullets(f"{topic}: {', '.join(sorted(group))}" for topic, group in items.items()),
        "Two descriptions in one fact may mean the same resident. To live next to someone is to have a house "
        "number that differs from theirs by exactly 1. "
        + (
            f"Residents {liar.sentence} always lie: what they say is false. All others tell the truth. "
            "A fact that quotes nobody is true. "
            if liar
            else ""
        )
        + "Exactly one arrangement fits the facts.",
    )
    return world_task(f"The testimony of {land}", spec, lambda rng: draw_world(street, rng), solve)


def housed(group: list[str], houses: Arrangement, house: int) -> str:
    return next(item for item in group if houses[item] == house)


def tabulate(street: Street, clue: Clue) -> Table:
    items = (*clue.items, clue.speaker) if clue.speaker else clue.items
    count, last = len(clue.items), len(street.houses)
    rows = itertools.product(street.houses, repeat=len(items))
    return items, [
        row for row in rows if clue.holds(*row[:count]) != bool(clue.speaker and street.lies(row[-1], last))
    ]


def arrangements(
    street: Street, tables: list[Table], left: Candidates | None = None
) -> Iterator[Arrangement]:
    """Backtracking, which between guesses strikes out every house that some clue rules out."""
    left = left or {item: list(street.houses) for group in street.items.values() for item in group}
    tables = list(tables)
    seen: Candidates = {}
    while seen != left:
        changed = {item for item in left if left[item] != seen.get(item)}
        seen = dict(left)
        for number, (items, rows) in enumerate(tables):
            if changed.isdisjoint(items):
                continue
            for column, item in enumerate(items):
                rows = [row for row in rows if row[column] in left[item]]
            if not rows:
                return
            tables[number] = items, rows
            left.update(zip(items, (sorted(set(column)) for column in zip(*rows))))
        if not all(spread(group, street.houses, left) for group in street.items.values()):
            return
    undecided = [item for item in left if len(left[item]) > 1]
    if not undecided:
        yield {item: houses[0] for item, houses in left.items()}
        return
    item = min(
        undecided, key=lambda each: len(left[each]) / (0.1 + sum(each in items for items, _ in tables))
    )
    for house in left[item]:
        yield from arrangements(street, tables, left | {item: [house]})


def spread(group: list[str], houses: range, left: Candidates) -> bool:
    """Narrows `left` so that each house has exactly one item of the group. False if that cannot be."""
    for house in houses:
        possible = [item for item in group if house in left[item]]
        certain = [item for item in possible if len(left[item]) == 1] or possible
        if not possible or (len(certain) > 1 and len(left[certain[0]]) == 1):
            return False
        if len(certain) == 1:
            for item in possible:
                left[item] = [each for each in left[item] if (each == house) == (item in certain)]
    return True


def draw_world(street: Street, rng: random.Random) -> Data:
    houses: Arrangement = {}
    for group in street.items.values():
        houses.update(zip(group, rng.sample(street.houses, len(group))))
    clues, facts = draw_clues(street, houses, rng), []
    for clue in clues:
        text = clue.wording.format(*(street.called[item] for item in clue.items))
        text = f"{text[0].upper()}{text[1:]}."
        facts.append(f'{clue.speaker} says: "{text}"' if clue.speaker else text)
    for habit in rng.sample(("rises early", "hums at work", "fears geese", "collects shells"), 2):
        facts.append(f"It is well known that {street.called[rng.choice(list(houses))]} {habit}.")
    rng.shuffle(facts)
    return {"world": tuple(clues), "facts": facts, "questions": ask(street, houses, clues, rng)}


def draw_clue(street: Street, houses: Arrangement, rng: random.Random) -> Clue:
    wording, holds = rng.choice(street.relations)
    speaker = rng.choice(street.items["name"]) if rng.random() < street.spoken else ""
    false = bool(speaker and street.lies(houses[speaker], len(street.houses)))
    while True:
        items = rng.sample([item for item in houses if item != speaker], wording.count("{}"))
        obvious = wording == SAME and any(set(items) <= set(group) for group in street.items.values())
        if holds(*(houses[item] for item in items)) != false and not obvious:
            return Clue(wording, holds, tuple(items), speaker)


def draw_clues(street: Street, houses: Arrangement, rng: random.Random) -> list[Clue]:
    """Clues that leave one arrangement, less most of those that it does not need."""
    anchor = rng.choice(list(houses))
    clues = [
        Clue("{} lives in house " + str(houses[anchor]), lambda house: house == houses[anchor], (anchor,))
    ]
    clues += [draw_clue(street, houses, rng) for _ in range(len(houses) * 3 // 2)]
    tables = [tabulate(street, clue) for clue in clues]

    def rival(tables: list[Table]) -> Arrangement | None:
        return next((each for each in arrangements(street, tables) if each != houses), None)

    while other := rival(tables):
        while True:
            clue = draw_clue(street, houses, rng)
            items, rows = tabulate(street, clue)
            if tuple(other[item] for item in items) not in rows:
                break
        clues.append(clue)
        tables.append((items, rows))
    kept = list(range(len(clues)))
    for number in rng.sample(kept[1:], min(len(kept) - 1, 16)):
        fewer = [each for each in kept if each != number]
        kept = kept if rival([tables[each] for each in fewer]) else fewer
    return [clues[number] for number in kept]


def ask(street: Street, houses: Arrangement, clues: list[Clue], rng: random.Random) -> list[Data]:
    """Leaves out what one fact, or another question's wording, would give away."""
    stated = [set(clue.items) for clue in clues if clue.wording == SAME or len(clue.items) == 1]
    questions: list[Data] = []
    for item in houses:
        if {item} not in stated:
            text = f"What is the house number of {street.called[item]}?"
            questions.append({"text": text, "query": (item, "house"), "options": list(street.houses)})
    for pair in itertools.combinations(street.items, 2):
        for house in street.houses:
            known, topic = rng.sample(pair, 2)
            item, other = (housed(street.items[each], houses, house) for each in (known, topic))
            if {item, other} not in stated:
                text = f"What is the {topic} of {street.called[item]}?"
                questions.append({"text": text, "query": (item, topic), "options": street.items[topic]})
    rng.shuffle(questions)
    return questions


def fitting(holds: Callable[..., bool], *others: int) -> list[int]:
    """For the examples: those of houses 1 to 6 that can come first."""
    return [house for house in range(1, 7) if holds(house, *others)]


@Pool
def relations() -> Iterator[Rule[Callable[..., bool]]]:
    """Each takes a house for each gap in its sentence. Easy tasks have none with three."""
    yield Rule(SAME, lambda a, b: a == b, lambda holds: fitting(holds, 3) == [3])
    yield Rule(
        "{} has a house number exactly 1 higher than {}",
        lambda a, b: a == b + 1,
        lambda holds: fitting(holds, 3) == [4],
    )
    yield Rule("{} lives next to {}", lambda a, b: abs(a - b) == 1, lambda holds: fitting(holds, 3) == [2, 4])
    yield Rule(
        "{} has a lower house number than {}", lambda a, b: a < b, lambda holds: fitting(holds, 3) == [1, 2]
    )
    yield Rule(
        "the house numbers of {} and {} differ by exactly 2",
        lambda a, b: abs(a - b) == 2,
        lambda holds: fitting(holds, 3) == [1, 5],
    )
    yield Rule(
        "the house numbers of {} and {} add up to an even number",
        lambda a, b: (a + b) % 2 == 0,
        lambda holds: fitting(holds, 3) == [1, 3, 5],
    )
    yield Rule(
        "the house number of {} is strictly between those of {} and {}, in either order",
        lambda a, b, c: b < a < c or c < a < b,
        lambda holds: fitting(holds, 2, 5) == fitting(holds, 5, 2) == [3, 4],
    )
    yield Rule(
        "the house number of {} is the sum of those of {} and {}",
        lambda a, b, c: a == b + c,
        lambda holds: fitting(holds, 2, 3) == [5],
    )
    yield Rule(
        "{} lives strictly nearer to {} than to {}",
        lambda a, b, c: abs(a - b) < abs(a - c),
        lambda holds: fitting(holds, 2, 6) == [1, 2, 3],
    )


@Pool
def liars() -> Iterator[Rule[Callable[[int, int], bool]]]:
    yield Rule(
        "who live in the first or the last house",
        lambda house, last: house in (1, last),
        lambda lies: fitting(lies, 6) == [1, 6],
    )
    yield Rule(
        "who live in an even-numbered house",
        lambda house, last: house % 2 == 0,
        lambda lies: fitting(lies, 6) == [2, 4, 6],
    )
    yield Rule(
        "who live in house 1, 2 or 3",
        lambda house, last: house <= 3,
        lambda lies: fitting(lies, 6) == [1, 2, 3],
    )
    yield Rule(
        "who live in an odd-numbered house",
        lambda house, last: house % 2 == 1,
        lambda lies: fitting(lies, 6) == [1, 3, 5],
    )
