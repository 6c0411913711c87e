"""People and towns, and invented terms that are defined in layers, each through earlier ones.

A term is a link (it names a person), a trait (a person has it or not) or a measure (a number).
"""

import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pytest_unbenchmaxxed._families.kit import Draft, Pool, Rule, bullets, invent_names, paragraphs
from pytest_unbenchmaxxed._families.worlds import Data, world_task
from pytest_unbenchmaxxed._records import DIFFICULTIES, Recipe

Term = Callable[["Realm", str], Any]

GUILDS = ("weaver", "miner", "scribe", "potter", "sailor", "baker", "mason", "herder")
TIES = ("mentor", "creditor", "rival", "patron", "courier", "landlord")


class Realm:
    def __init__(self, terms: dict[str, Term], people: dict[str, Data], river: list[str]) -> None:
        self.terms, self.river = terms, river
        self.people = {name: dict(facts) for name, facts in people.items()}

    def get(self, person: str, *path: str) -> Any:
        """`get("Ann", "mentor", "age")` is Ann's mentor's age."""
        for term in path:
            known = self.people[person]
            if term not in known:
                known[term] = self.terms[term](self, person)
            person = known[term]
        return person

    def inhabitants(self, town: str) -> list[str]:
        return [name for name, facts in self.people.items() if facts["town"] == town]


class Vocabulary(NamedTuple):
    """A new term's name, and the earlier terms that its definition may use."""

    name: str
    link: str
    trait: str
    measure: str
    other_link: str
    tie: str


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    level = DIFFICULTIES.index(recipe.difficulty)
    land, *names = invent_names(rng, 64)
    ties = rng.sample(TIES, (2, 2, 3)[level])
    known = {"link": list(ties), "trait": ["left-handed"], "measure": ["age", "fortune"]}
    unused = {sort: rng.sample(range(4), 4) for sort in known}
    guilds = rng.sample(GUILDS, 3)
    rules: dict[str, Rule[Term]] = {}
    for sort in ["trait", "link", "measure"] * (level + 1) + ["link"] * (level == 2):
        # The latest terms are preferred, which is what makes the layers deep.
        link, trait, measure = (rng.choice(found[-2:] + found[-1:] * level) for found in known.values())
        other_link, tie = (rng.choice([x for x in found if x != link]) for found in (known["link"], ties))
        name = names.pop().lower() + ("ish" if sort == "trait" else "")
        words = Vocabulary(name, link, trait, measure, other_link, tie)
        pools = {
            "trait": traits(words, rng.choice(guilds)),
            "link": links(words, rng.choice(("highest", "lowest")), rng.randint(3, 4)),
            "measure": measures(words, rng.randint(2, 9)),
        }
        rules[name] = pools[sort][unused[sort].pop()]
        known[sort].append(name)
    towns = [f"{names.pop()}by" for _ in range((4, 5, 8)[level])]
    everyone = names[: (12, 18, 32)[level]]
    terms = {name: rule.code for name, rule in rules.items()}

    def solve(world: Data, query: Data) -> Any:
        realm = Realm(terms, world["people"], world["river"])
        if query["supposed"]:
            person, tie, target = query["supposed"]
            realm.people[person][tie] = target
        return realm.get(query["person"], *query["path"])

    def suppose(world: Data, query: Data, rng: random.Random) -> list[str] | None:
        """A change to one tie that changes the answer."""
        before = solve(world, query)
        for _ in range(20):
            person, target = rng.sample(everyone, 2)
            supposed = [person, rng.choice(ties), target]
            if solve(world, query | {"supposed": supposed}) != before:
                return supposed
        return None

    def ask(world: Data, rng: random.Random, numeric: bool) -> Data:
        person = rng.choice(everyone)
        path = [rng.choice(known["link"]) for _ in range(level + (not numeric))] + [known["link"][-1]]
        rng.shuffle(path)
        path += [known["measure"][-1]] * numeric
        query: Data = {"person": person, "path": path, "supposed": None}
        text = f"{'what' if numeric else 'who'} is " + "'s ".join([person, *path]) + "?"
        if level == 2 and rng.random() < 0.4 and (supposed := suppose(world, query, rng)):
            query["supposed"] = supposed
            text = "for this question only, suppose that {}'s {} is {} instead: ".format(*supposed) + text
        return {"text": text[0].upper() + text[1:], "query": query, "options": [] if numeric else everyone}

    def generate_world(rng: random.Random) -> Data:
        names, ages = rng.sample(everyone, len(everyone)), rng.sample(range(18, 80), len(everyone))
        people = {
            name: {
                "town": towns[number % len(towns)],
                "guild": rng.choice(guilds),
                "age": ages[number],
                "fortune": rng.randint(3, 60),
                "left-handed": rng.random() < 0.45,
                **{tie: rng.choice([each for each in names if each != name]) for tie in ties},
            }
            for number, name in enumerate(names)
        }
        world = {"people": people, "river": rng.sample(towns, len(towns))}
        questions = [ask(world, rng, numeric=number % 2 == 0) for number in range(60)]
        return {"world": world, "facts": tell(world, ties, 0.2 * level, rng), "questions": questions}

    spec = paragraphs(
        f"The facts list every person in {land}. Its towns lie on a river that flows in a ring. "
        "Everyone has a town, a trade, an age, a fortune in coins, and exactly one of each of these: "
        f"{', '.join(ties)}. Such ties need not be mutual. No two people have the same age. Only "
        "those said to be left-handed are so. Only present facts count, and rumours are no facts.",
        "Custom defines the terms below. A person has a quality only where its definition says so, "
        "and a term may lead back to the person it started from.",
        bullets(rules[name].sentence for name in sorted(rules)),
    )
    return world_task(f"The customs of {land}", spec, generate_world, solve)


def tell(world: Data, ties: list[str], relative_ages: float, rng: random.Random) -> list[str]:
    """`relative_ages` is the share of ages that are given by way of someone else's."""
    people, river = world["people"], world["river"]
    names = list(people)
    facts = [f"{town} is the town just downstream of {river[place - 1]}." for place, town in enumerate(river)]
    for number, (name, own) in enumerate(people.items()):
        age = f"{name} is aged {own['age']}"
        if number and rng.random() < relative_ages:
            other = rng.choice(names[:number])
            gap = own["age"] - people[other]["age"]
            years = "1 year" if abs(gap) == 1 else f"{abs(gap)} years"
            age = f"{name} is {years} {'older' if gap > 0 else 'younger'} than {other}"
        hand = "left-handed " * own["left-handed"]
        facts.append(f"{name} is a {hand}{own['guild']} who lives in {own['town']}.")
        facts.append(f"{age} and has a fortune of {own['fortune']} coins.")
        facts.append("; ".join(f"{name}'s {tie} is {own[tie]}" for tie in ties) + ".")
    for name in rng.sample(names, len(names) // 3):
        tie, other = rng.choice(ties), rng.choice([each for each in names if each != name])
        rumour = f"Rumour has it that {name}'s {tie} is {other}."
        facts.append(rng.choice((rumour, f"{name} once lived in {rng.choice(river)}.")))
    rng.shuffle(facts)
    return facts


SAMPLE = Vocabulary("term", "mentor", "left-handed", "fortune", other_link="rival", tie="rival")


def of_each(term: Term) -> list[Any]:
    """For the examples: the term's value for each of four people."""
    columns = ("town", "guild", "age", "fortune", "left-handed", "mentor", "rival")
    rows = {
        "Ann": ("Upby", "weaver", 30, 10, True, "Bob", "Cy"),
        "Bob": ("Upby", "miner", 40, 8, False, "Cy", "Ann"),
        "Cy": ("Lowby", "weaver", 50, 21, False, "Di", "Ann"),
        "Di": ("Lowby", "miner", 20, 21, False, "Ann", "Cy"),
    }
    realm = Realm({}, {name: dict(zip(columns, row)) for name, row in rows.items()}, ["Upby", "Lowby"])
    return [term(realm, name) for name in rows]


@Pool
def links(words: Vocabulary = SAMPLE, extreme: str = "highest", steps: int = 3) -> Iterator[Rule[Term]]:
    name, link, trait, measure, other_link, tie = words
    yield Rule(
        f"A person's {name} is their {link} if the person is {trait}, and otherwise their {other_link}'s "
        f"{tie}.",
        lambda realm, who: realm.get(who, link) if realm.get(who, trait) else realm.get(who, other_link, tie),
        lambda term: of_each(term) == ["Bob", "Cy", "Cy", "Ann"],
    )

    def first_on_trail(realm: Realm, who: str) -> Any:
        trail = (realm.get(who, *[link] * length) for length in range(1, steps + 1))
        return next((each for each in trail if realm.get(each, trait)), realm.get(who, tie))

    yield Rule(
        f"To find a person's {name}, go to their {link}, then to that one's {link}, and so on. The first "
        f"{trait} person reached is the {name}. The starting person counts only if reached again. If {steps} "
        f"such steps reach nobody {trait}, the {name} is the starting person's {tie}.",
        first_on_trail,
        lambda term: of_each(term) == ["Cy", "Ann", "Ann", "Ann"],
    )
    sign = -1 if extreme == "highest" else 1
    yield Rule(
        f"A person's {name} is whoever has the {extreme} {measure} among all who live in the same "
        f"town as that person's {link}, the {link} included. A tie goes to the younger.",
        lambda realm, who: min(
            realm.inhabitants(realm.get(who, link, "town")),
            key=lambda each: (sign * realm.get(each, measure), realm.get(each, "age")),
        ),
        lambda term: of_each(term) == ["Ann", "Di", "Di", "Ann"],
    )

    def link_of_elder(realm: Realm, who: str) -> Any:
        place = realm.river.index(realm.get(who, "town")) + realm.get(who, trait)
        town = realm.river[place % len(realm.river)]
        return realm.get(max(realm.inhabitants(town), key=lambda each: realm.get(each, "age")), link)

    yield Rule(
        f"A person's {name} is the {link} of the oldest inhabitant of a certain town: the town just "
        f"downstream of the person's own if the person is {trait}, and otherwise the person's own town.",
        link_of_elder,
        lambda term: of_each(term) == ["Di", "Cy", "Di", "Di"],
    )


@Pool
def traits(words: Vocabulary = SAMPLE, guild: str = "miner") -> Iterator[Rule[Term]]:
    name, link, trait, measure, _, tie = words
    yield Rule(
        f"A person is {name} if their {measure} is greater than their {link}'s {measure}.",
        lambda realm, who: realm.get(who, measure) > realm.get(who, link, measure),
        lambda term: of_each(term) == [True, False, False, True],
    )
    yield Rule(
        f"A person is {name} if their {link} is {trait}. But {guild}s are never {name}, except that "
        f"a {guild} whose {measure} is even is always {name}.",
        lambda realm, who: (
            realm.get(who, measure) % 2 == 0
            if realm.get(who, "guild") == guild
            else realm.get(who, link, trait)
        ),
        lambda term: of_each(term) == [False, True, False, False],
    )
    yield Rule(
        f"A person is {name} if exactly one of these holds: their {link} is {trait}; their {measure} is odd.",
        lambda realm, who: realm.get(who, link, trait) != (realm.get(who, measure) % 2 == 1),
        lambda term: of_each(term) == [False, False, True, False],
    )
    yield Rule(
        f"A person is {name} if they are the {tie} of at least one person whose {measure} is odd.",
        lambda realm, who: any(realm.get(x, tie) == who and realm.get(x, measure) % 2 for x in realm.people),
        lambda term: of_each(term) == [True, False, True, False],
    )


@Pool
def measures(words: Vocabulary = SAMPLE, amount: int = 2) -> Iterator[Rule[Term]]:
    name, link, trait, measure, other_link, _ = words

    def with_trait(realm: Realm, town: str) -> list[str]:
        return [each for each in realm.inhabitants(town) if realm.get(each, trait)]

    yield Rule(
        f"A person's {name} is the difference between their {measure} and their {link}'s {measure} (the "
        f"larger minus the smaller), plus {amount}.",
        lambda realm, who: abs(realm.get(who, measure) - realm.get(who, link, measure)) + amount,
        lambda term: of_each(term) == [4, 15, 2, 13],
    )
    yield Rule(
        f"A person's {name} is their {link}'s {measure}, plus {amount} for each {trait} person who lives "
        "in the person's own town, the person included.",
        lambda realm, who: (
            realm.get(who, link, measure) + amount * len(with_trait(realm, realm.get(who, "town")))
        ),
        lambda term: of_each(term) == [10, 23, 21, 10],
    )
    yield Rule(
        f"A person's {name} is their own {measure} plus {amount} if their {link} is {trait}, and "
        f"otherwise their {other_link}'s {measure}.",
        lambda realm, who: (
            realm.get(who, measure) + amount
            if realm.get(who, link, trait)
            else realm.get(who, other_link, measure)
        ),
        lambda term: of_each(term) == [21, 10, 10, 23],
    )
    yield Rule(
        f"A person's {name} is the sum of the {measure} of every {trait} inhabitant of the town where "
        f"their {link} lives, plus the person's own age.",
        lambda realm, who: (
            sum(realm.get(each, measure) for each in with_trait(realm, realm.get(who, link, "town")))
            + realm.get(who, "age")
        ),
        lambda term: of_each(term) == [40, 40, 50, 30],
    )
