"""People and towns, and invented terms that are defined in layers, each through earlier ones.

A term is a link (it names a person), a trait (a person has it or not) or a measure (a number).
"""

import random
from typing import Any

Data = dict[str, Any]

GUILDS = ("weaver", "miner", "scribe", "potter", "sailor", "baker", "mason", "herder")
LINKS = ("mentor", "creditor", "rival", "patron", "courier", "landlord")
MEASURES = ("age", "fortune")
KINDS = {
    "link": ("fork", "trail", "champion", "downstream"),
    "trait": ("exceeds", "exception", "exactly_one", "popular"),
    "measure": ("gap", "tally", "bonus", "town_sum"),
}
LAYERS = (
    ("trait", "link", "measure"),
    ("trait", "link", "measure", "trait", "link", "measure"),
    ("trait", "link", "measure", "trait", "link", "measure", "trait", "link", "measure", "link"),
)
SENTENCES = {
    "fork": "A person's {name} is their {link} if the person is {trait}, and otherwise their {other}'s "
    "{base}.",
    "trail": "To find a person's {name}, go to their {link}, then to that one's {link}, and so on. The first "
    "{trait} person reached is the {name}. The starting person counts only if reached again. If {steps} such "
    "steps reach nobody {trait}, the {name} is the starting person's {base}.",
    "champion": "A person's {name} is whoever has the {extreme} {measure} among all who live in the same "
    "town as that person's {link}, the {link} included. A tie goes to the younger.",
    "downstream": "A person's {name} is the {link} of the oldest inhabitant of a certain town: the town just "
    "downstream of the person's own if the person is {trait}, and otherwise the person's own town.",
    "exceeds": "A person is {name} if their {measure} is greater than their {link}'s {measure}.",
    "exception": "A person is {name} if their {link} is {trait}. But {guild}s are never {name}, except that "
    "a {guild} whose {measure} is even is always {name}.",
    "exactly_one": "A person is {name} if exactly one of these holds: their {link} is {trait}; their "
    "{measure} is odd.",
    "popular": "A person is {name} if they are the {base} of at least one person whose {measure} is odd.",
    "gap": "A person's {name} is the difference between their {measure} and their {link}'s {measure} (the "
    "larger minus the smaller), plus {amount}.",
    "tally": "A person's {name} is their {link}'s {measure}, plus {amount} for each {trait} person who lives "
    "in the person's own town, the person included.",
    "bonus": "A person's {name} is their own {measure} plus {amount} if their {link} is {trait}, and "
    "otherwise their {other}'s {measure}.",
    "town_sum": "A person's {name} is the sum of the {measure} of every {trait} inhabitant of the town where "
    "their {link} lives, plus the person's own age.",
}


def draw_rules(rng: random.Random, level: int, names: list[str]) -> Data:
    links = rng.sample(LINKS, (2, 2, 3)[level])
    known = {"link": list(links), "trait": ["left-handed"], "measure": list(MEASURES)}
    unused = {sort: rng.sample(kinds, len(kinds)) for sort, kinds in KINDS.items()}
    guilds = rng.sample(GUILDS, 3)
    terms = {}
    for sort in LAYERS[level]:
        # The latest terms are preferred, which is what makes the layers deep.
        parts = {each: rng.choice(found[-2:] + found[-1:] * level) for each, found in known.items()}
        name = names.pop().lower() + ("ish" if sort == "trait" else "")
        terms[name] = parts | {
            "name": name,
            "sort": sort,
            "kind": unused[sort].pop(),
            "other": rng.choice([link for link in known["link"] if link != parts["link"]]),
            "base": rng.choice([link for link in links if link != parts["link"]]),
            "guild": rng.choice(guilds),
            "extreme": rng.choice(("highest", "lowest")),
            "steps": rng.randint(3, 4),
            "amount": rng.randint(2, 9),
        }
        known[sort].append(name)
    return {
        "level": level,
        "links": links,
        "guilds": guilds,
        "terms": terms,
        "known": known,
        "towns": [f"{names.pop()}by" for _ in range((4, 5, 8)[level])],
        "people": names[: (12, 18, 32)[level]],
    }


def describe(rules: Data) -> str:
    terms = [SENTENCES[term["kind"]].format(**term) for _, term in sorted(rules["terms"].items())]
    return (
        f"The facts list every person in {rules['land']}. Its towns lie on a river that flows in a ring. "
        "Everyone has a town, a trade, an age, a fortune in coins, and exactly one of each of these: "
        f"{', '.join(rules['links'])}. Such ties need not be mutual. No two people have the same age. Only "
        "those said to be left-handed are so. Only present facts count, and rumours are no facts.\n\n"
        "Custom defines the terms below. A person has a quality only where its definition says so, "
        "and a term may lead back to the person it started from.\n\n"
        + "\n".join(f"- {sentence}" for sentence in terms)
    )


class Realm:
    def __init__(self, rules: Data, world: Data) -> None:
        self.terms: dict[str, Data] = rules["terms"]
        self.people: dict[str, Data] = {name: dict(facts) for name, facts in world["people"].items()}
        self.river: list[str] = world["river"]

    def get(self, term: str, person: str) -> Any:
        known = self.people[person]
        if term not in known:
            rule = self.terms[term]
            known[term] = getattr(self, rule["sort"])(rule, person, self.get(rule["link"], person))
        return known[term]

    def inhabitants(self, town: str) -> list[str]:
        return [name for name, facts in self.people.items() if facts["town"] == town]

    def link(self, rule: Data, person: str, linked: str) -> Any:
        get = self.get
        if rule["kind"] == "fork":
            return linked if get(rule["trait"], person) else get(rule["base"], get(rule["other"], person))
        if rule["kind"] == "trail":
            for _ in range(rule["steps"]):
                if get(rule["trait"], linked):
                    return linked
                linked = get(rule["link"], linked)
            return get(rule["base"], person)
        if rule["kind"] == "champion":
            sign = -1 if rule["extreme"] == "highest" else 1
            rivals = self.inhabitants(get("town", linked))
            return min(rivals, key=lambda each: (sign * get(rule["measure"], each), get("age", each)))
        place = self.river.index(get("town", person)) + get(rule["trait"], person)
        town = self.river[place % len(self.river)]
        return get(rule["link"], max(self.inhabitants(town), key=lambda each: get("age", each)))

    def trait(self, rule: Data, person: str, linked: str) -> Any:
        get, measure = self.get, rule["measure"]
        if rule["kind"] == "exceeds":
            return get(measure, person) > get(measure, linked)
        if rule["kind"] == "exception":
            excepted = get("guild", person) == rule["guild"]
            return get(measure, person) % 2 == 0 if excepted else get(rule["trait"], linked)
        if rule["kind"] == "exactly_one":
            return get(rule["trait"], linked) != (get(measure, person) % 2 == 1)
        return any(get(rule["base"], each) == person and get(measure, each) % 2 for each in self.people)

    def measure(self, rule: Data, person: str, linked: str) -> Any:
        get, measure, trait = self.get, rule["measure"], rule["trait"]
        if rule["kind"] == "gap":
            return abs(get(measure, person) - get(measure, linked)) + rule["amount"]
        if rule["kind"] == "tally":
            count = sum(get(trait, each) for each in self.inhabitants(get("town", person)))
            return get(measure, linked) + rule["amount"] * count
        if rule["kind"] == "bonus":
            if get(trait, linked):
                return get(measure, person) + rule["amount"]
            return get(measure, get(rule["other"], person))
        counted = [each for each in self.inhabitants(get("town", linked)) if get(trait, each)]
        return sum(get(measure, each) for each in counted) + get("age", person)


def answer(rules: Data, world: Data, query: Data) -> Any:
    if query["move"]:
        person, link, target = query["move"]
        world = world | {"people": world["people"] | {person: world["people"][person] | {link: target}}}
    realm = Realm(rules, world)
    found = query["person"]
    for term in query["path"]:
        found = realm.get(term, found)
    return found


def generate(rules: Data, rng: random.Random) -> Data:
    names, towns = rng.sample(rules["people"], len(rules["people"])), rules["towns"]
    ages = rng.sample(range(18, 80), len(names))
    people = {
        name: {
            "town": towns[number % len(towns)],
            "guild": rng.choice(rules["guilds"]),
            "age": ages[number],
            "fortune": rng.randint(3, 60),
            "left-handed": rng.random() < 0.45,
            **{link: rng.choice([each for each in names if each != name]) for link in rules["links"]},
        }
        for number, name in enumerate(names)
    }
    world = {"people": people, "river": rng.sample(towns, len(towns))}
    questions = [ask(rules, world, rng, numeric=number % 2 == 0) for number in range(60)]
    return {"world": world, "facts": tell(rules, world, rng), "questions": questions}


def tell(rules: Data, world: Data, rng: random.Random) -> list[str]:
    people, river = world["people"], world["river"]
    names = list(people)
    facts = [f"{town} is the town just downstream of {river[place - 1]}." for place, town in enumerate(river)]
    for number, (name, own) in enumerate(people.items()):
        age = f"{name} is aged {own['age']}"
        if number and rng.random() < 0.2 * rules["level"]:
            other = rng.choice(names[:number])
            gap = own["age"] - people[other]["age"]
            years = "1 year" if abs(gap) == 1 else f"{abs(gap)} years"
            age = f"{name} is {years} {'older' if gap > 0 else 'younger'} than {other}"
        hand = "left-handed " * own["left-handed"]
        facts.append(f"{name} is a {hand}{own['guild']} who lives in {own['town']}.")
        facts.append(f"{age} and has a fortune of {own['fortune']} coins.")
        facts.append("; ".join(f"{name}'s {link} is {own[link]}" for link in rules["links"]) + ".")
    for name in rng.sample(names, len(names) // 3):
        link, other = rng.choice(rules["links"]), rng.choice([each for each in names if each != name])
        rumour = f"Rumour has it that {name}'s {link} is {other}."
        facts.append(rng.choice((rumour, f"{name} once lived in {rng.choice(river)}.")))
    rng.shuffle(facts)
    return facts


def ask(rules: Data, world: Data, rng: random.Random, numeric: bool) -> Data:
    known, level = rules["known"], rules["level"]
    person = rng.choice(rules["people"])
    invented = known["link"][len(rules["links"]) :]
    path = [rng.choice(known["link"]) for _ in range(level + (not numeric))] + [invented[-1]]
    rng.shuffle(path)
    path += [known["measure"][-1]] * numeric
    query = {"person": person, "path": path, "move": None}
    text = f"{'what' if numeric else 'who'} is " + "'s ".join([person, *path]) + "?"
    if level == 2 and rng.random() < 0.4 and (move := telling_move(rules, world, query, rng)):
        query["move"] = move
        text = "for this question only, suppose that {}'s {} is {} instead: ".format(*move) + text
    return {"text": text[0].upper() + text[1:], "query": query, "options": [] if numeric else rules["people"]}


def telling_move(rules: Data, world: Data, query: Data, rng: random.Random) -> list[str] | None:
    """A change to one tie that changes the answer."""
    before = answer(rules, world, query)
    for _ in range(20):
        person, target = rng.sample(rules["people"], 2)
        move = [person, rng.choice(rules["links"]), target]
        if answer(rules, world, query | {"move": move}) != before:
            return move
    return None
