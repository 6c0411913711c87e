"""Who lives where and owns what, deduced from statements of which some are lies.

Every name, pet, drink and so on is an item, and a solution gives each item its house.
"""

import itertools
import random
from collections.abc import Iterator
from typing import Any

Data = dict[str, Any]
Domains = dict[str, list[int]]

TOPICS = {
    "pet": ("the {} keeper", "heron otter gecko ferret moth newt raven"),
    "drink": ("the {} drinker", "cider tea broth mead cocoa milk wine"),
    "instrument": ("the {} player", "harp drum flute lute horn gong fiddle"),
    "crop": ("the {} grower", "barley flax hops millet rye saffron squash"),
    "gem": ("the {} wearer", "opal jade amber garnet pearl topaz onyx"),
}
RELATIONS = {
    "same": "{0} is {1}",
    "next": "{0} lives next to {1}",
    "below": "{0} has a lower house number than {1}",
    "after": "{0} has a house number exactly 1 higher than {1}",
    "two": "the house numbers of {0} and {1} differ by exactly 2",
    "parity": "the house numbers of {0} and {1} add up to an even number",
    "between": "the house number of {0} is strictly between those of {1} and {2}, in either order",
    "sum": "the house number of {0} is the sum of those of {1} and {2}",
    "nearer": "{0} lives strictly nearer to {1} than to {2}",
}
TERNARY = ("between", "sum", "nearer")
LIARS = {
    "even": "who live in an even-numbered house",
    "odd": "who live in an odd-numbered house",
    "low": "who live in house 1, 2 or 3",
    "ends": "who live in the first or the last house",
}


def draw_rules(rng: random.Random, level: int, names: list[str]) -> Data:
    size = (5, 6, 7)[level]
    topics = rng.sample(sorted(TOPICS), (2, 2, 3)[level])
    items = {"name": names[:size]} | {topic: rng.sample(TOPICS[topic][1].split(), size) for topic in topics}
    loose = ["next", "below", "two", "parity", *(TERNARY if level else ())]
    return {
        "size": size,
        "items": items,
        "relations": ["same", "after", *rng.sample(loose, (2, 3, 4)[level])],
        "liars": rng.choice(sorted(LIARS)) if level else None,
        "spoken": (0.0, 0.35, 0.5)[level],
    }


def describe(rules: Data) -> str:
    size, topics = rules["size"], list(rules["items"])[1:]
    lists = "\n".join(f"- {topic}: {', '.join(sorted(items))}" for topic, items in rules["items"].items())
    lies = (
        f" Residents {LIARS[rules['liars']]} always lie: what they say is false. All others tell the truth. "
        "A fact that quotes nobody is true."
        if rules["liars"]
        else ""
    )
    return (
        f"The only street of {rules['land']} has {size} evenly spaced houses in a straight row, numbered 1 "
        f"to {size}. Each has one resident. Each resident has exactly one name, {', '.join(topics[:-1])} and "
        f"{topics[-1]}, and no two share any:\n\n{lists}\n\n"
        "Two descriptions in one fact may mean the same resident. To live next to someone is to have a house "
        f"number that differs from theirs by exactly 1.{lies} Exactly one arrangement fits the facts."
    )


def is_true(relation: str, a: int, b: int, c: int = 0) -> bool:
    if relation == "between":
        return b < a < c or c < a < b
    if relation in TERNARY:
        return a == b + c if relation == "sum" else abs(a - b) < abs(a - c)
    if relation in ("next", "two"):
        return abs(a - b) == (1 if relation == "next" else 2)
    return {"same": a == b, "below": a < b, "after": a == b + 1, "parity": (a + b) % 2 == 0}[relation]


def lies(rules: Data, house: int) -> bool:
    liars = {
        "even": house % 2 == 0,
        "odd": house % 2 == 1,
        "low": house <= 3,
        "ends": house in (1, rules["size"]),
    }
    return bool(liars[rules["liars"]])


def tabulate(rules: Data, clue: Data) -> tuple[list[str], list[tuple[int, ...]]]:
    """A clue's items, and every choice of houses for them that it allows."""
    if clue["relation"] == "house":
        return clue["items"], [(clue["house"],)]
    count, speaker = len(clue["items"]), clue["speaker"]
    items = clue["items"] + ([speaker] if speaker else [])
    rows = itertools.product(range(1, rules["size"] + 1), repeat=len(items))
    return items, [
        row
        for row in rows
        if is_true(clue["relation"], *row[:count]) != bool(speaker and lies(rules, row[-1]))
    ]


class Search:
    """Backtracking, which between guesses strikes out every house that some clue rules out."""

    def __init__(self, rules: Data, tables: list[tuple[list[str], list[tuple[int, ...]]]]) -> None:
        self.groups: list[list[str]] = list(rules["items"].values())
        self.houses = list(range(1, rules["size"] + 1))
        self.tables = tables

    def solutions(self) -> Iterator[dict[str, int]]:
        return self.extend({item: self.houses for group in self.groups for item in group}, self.tables)

    def extend(
        self, domains: Domains, tables: list[tuple[list[str], list[tuple[int, ...]]]]
    ) -> Iterator[dict[str, int]]:
        tables, seen = list(tables), dict[str, list[int]]()
        while seen != domains:
            changed = {item for item in domains if domains[item] != seen.get(item)}
            seen = dict(domains)
            for number, (items, rows) in enumerate(tables):
                if changed.isdisjoint(items):
                    continue
                for column, item in enumerate(items):
                    rows = [row for row in rows if row[column] in domains[item]]
                if not rows:
                    return
                tables[number] = items, rows
                domains.update(
                    zip(items, (sorted(set(column)) for column in zip(*rows, strict=True)), strict=True)
                )
            if not all(self.spread(domains, group) for group in self.groups):
                return
        undecided = [item for item in domains if len(domains[item]) > 1]
        if not undecided:
            yield {item: houses[0] for item, houses in domains.items()}
            return
        item = min(undecided, key=lambda each: len(domains[each]) / (0.1 + sum(each in t[0] for t in tables)))
        for house in domains[item]:
            yield from self.extend(domains | {item: [house]}, tables)

    def spread(self, domains: Domains, group: list[str]) -> bool:
        """Each house has exactly one item of a group."""
        for house in self.houses:
            possible = [item for item in group if house in domains[item]]
            certain = [item for item in possible if len(domains[item]) == 1] or possible
            if not possible or (len(certain) > 1 and len(domains[certain[0]]) == 1):
                return False
            if len(certain) == 1:
                for item in possible:
                    domains[item] = [each for each in domains[item] if (each == house) == (item in certain)]
        return True


SOLVED: dict[str, dict[str, int]] = {}


def answer(rules: Data, world: Data, query: Data) -> Any:
    key = repr(world)
    if key not in SOLVED:
        [SOLVED[key]] = Search(rules, [tabulate(rules, clue) for clue in world["clues"]]).solutions()
    houses = SOLVED[key]
    house = houses[query["item"]]
    if query["topic"] == "house":
        return house
    return next(item for item in rules["items"][query["topic"]] if houses[item] == house)


def draw_clue(rules: Data, houses: dict[str, int], rng: random.Random) -> Data:
    relation = rng.choice(rules["relations"])
    speaker = rng.choice(rules["items"]["name"]) if rng.random() < rules["spoken"] else None
    false = bool(speaker and lies(rules, houses[speaker]))
    while True:
        items = rng.sample([item for item in houses if item != speaker], 3 if relation in TERNARY else 2)
        one_topic = any(set(items) <= set(group) for group in rules["items"].values())
        if is_true(relation, *(houses[item] for item in items)) != false and not (
            one_topic and relation == "same"
        ):
            return {"relation": relation, "items": items, "speaker": speaker}


def draw_clues(rules: Data, houses: dict[str, int], rng: random.Random) -> list[Data]:
    """Clues that leave one arrangement, less most of those that it does not need."""
    anchor = rng.choice(list(houses))
    clues = [{"relation": "house", "items": [anchor], "house": houses[anchor], "speaker": None}]
    clues += [draw_clue(rules, houses, rng) for _ in range(len(houses) * 3 // 2)]
    tables = [tabulate(rules, clue) for clue in clues]

    def rival(kept: list[int]) -> dict[str, int] | None:
        found = Search(rules, [tables[number] for number in kept]).solutions()
        return next((each for each in found if each != houses), None)

    while other := rival(list(range(len(clues)))):
        while True:
            clue = draw_clue(rules, houses, rng)
            items, rows = tabulate(rules, clue)
            if tuple(other[item] for item in items) not in rows:
                break
        clues.append(clue)
        tables.append((items, rows))
    kept = list(range(len(clues)))
    for number in rng.sample(kept[1:], min(len(kept) - 1, 16)):
        fewer = [each for each in kept if each != number]
        kept = kept if rival(fewer) else fewer
    return [clues[number] for number in kept]


def called(rules: Data, item: str) -> str:
    topic = next(topic for topic, items in rules["items"].items() if item in items)
    return item if topic == "name" else TOPICS[topic][0].format(item)


def tell(rules: Data, clue: Data) -> str:
    wording = RELATIONS.get(clue["relation"]) or f"{{0}} lives in house {clue['house']}"
    text = wording.format(*(called(rules, item) for item in clue["items"]))
    text = f"{text[0].upper()}{text[1:]}."
    return f'{clue["speaker"]} says: "{text}"' if clue["speaker"] else text


def generate(rules: Data, rng: random.Random) -> Data:
    numbers = list(range(1, rules["size"] + 1))
    houses: dict[str, int] = {}
    for group in rules["items"].values():
        houses.update(zip(group, rng.sample(numbers, len(numbers)), strict=True))
    clues = draw_clues(rules, houses, rng)
    facts = [tell(rules, clue) for clue in clues]
    for habit in rng.sample(("rises early", "hums at work", "fears geese", "collects shells"), 2):
        facts.append(f"It is well known that {called(rules, rng.choice(list(houses)))} {habit}.")
    rng.shuffle(facts)
    return {"world": {"clues": clues}, "facts": facts, "questions": ask(rules, houses, clues, rng)}


def ask(rules: Data, houses: dict[str, int], clues: list[Data], rng: random.Random) -> list[Data]:
    """Leaves out what one fact, or another question's wording, would give away."""
    stated = [set(clue["items"]) for clue in clues if clue["relation"] in ("same", "house")]
    questions = []
    for item in houses:
        if {item} not in stated:
            text = f"What is the house number of {called(rules, item)}?"
            options = list(range(1, rules["size"] + 1))
            questions.append({"text": text, "query": {"item": item, "topic": "house"}, "options": options})
    for pair in itertools.combinations(rules["items"], 2):
        for house in range(1, rules["size"] + 1):
            known, topic = rng.sample(pair, 2)
            item, other = (
                next(x for x in rules["items"][each] if houses[x] == house) for each in (known, topic)
            )
            if {item, other} not in stated:
                text = f"What is the {topic} of {called(rules, item)}?"
                query = {"item": item, "topic": topic}
                questions.append({"text": text, "query": query, "options": rules["items"][topic]})
    rng.shuffle(questions)
    return questions
