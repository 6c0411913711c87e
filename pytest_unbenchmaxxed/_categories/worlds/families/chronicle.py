"""Days of journeys, gifts and payments, under laws that set off further changes."""

import random
from typing import Any

Data = dict[str, Any]

THINGS = ("lantern", "key", "mirror", "drum", "compass", "mask", "flute", "crown", "chalice", "map")
LAWS = {
    "toll": "Whoever travels to {place} pays {amount} coins to the holder of the {thing}.",
    "follow": "When {person} travels, {other} is carried along to the same place, wherever {other} was.",
    "ambush": "A traveller who arrives where the holder of the {thing} is, and has more coins than that "
    "holder, takes the {thing}.",
    "crowd": "A traveller who arrives where two or more other people are gains {amount} coins.",
    "price": "Whoever is given something pays the giver {amount} coins, or twice that if the two are in "
    "different places.",
    "twin": "When the {thing} is given, the {second} also passes to the same receiver, whoever held it.",
    "banish": "After giving something, a giver who is left with no things is carried to {place}.",
    "tithe": "After a payment, if the receiver has more coins than the payer, the receiver pays {amount} "
    "coins to the holder of the {thing}.",
    "summons": "After a payment of an even number of coins, the receiver is carried to where the payer is.",
    "levy": "On every day whose number is a multiple of {period}, everyone who is where the holder of the "
    "{thing} is pays that holder {amount} coins.",
    "drift": "On every day whose number is a multiple of {period}, the {second} passes to the person with "
    "the fewest coins. If several tie for fewest, it stays where it is.",
}
TRIGGERS = {
    "travel": ("toll", "follow", "ambush", "crowd"),
    "give": ("price", "twin", "banish"),
    "pay": ("tithe", "summons"),
}
DAILY = ("levy", "drift")


def draw_rules(rng: random.Random, level: int, names: list[str]) -> Data:
    people = [names.pop() for _ in range((5, 6, 8)[level])]
    places = [f"{names.pop()}by" for _ in range(5)]
    things = rng.sample(THINGS, (4, 5, 6)[level])
    laws = []
    for kind in rng.sample(sorted(LAWS), (3, 6, 10)[level]):
        (person, other), (thing, second) = rng.sample(people, 2), rng.sample(things, 2)
        law = {"kind": kind, "person": person, "other": other, "thing": thing, "second": second}
        laws.append(
            law | {"place": rng.choice(places), "amount": rng.randint(2, 7), "period": rng.randint(4, 7)}
        )
    days = (16, 40, 90)[level] + rng.randrange(5)
    return {"level": level, "people": people, "places": places, "things": things, "laws": laws, "days": days}


def describe(rules: Data) -> str:
    laws = [f"{number}. {LAWS[law['kind']].format(**law)}" for number, law in enumerate(rules["laws"], 1)]
    return (
        f"The facts are the chronicle of {rules['land']}: how things stood at the start, then one entry a "
        "day. Each person is in one place and has some coins, and each thing has one holder.\n\n"
        "Each day, first the entry happens. Then the laws below are applied once each, in their order, each "
        "to the state that the one before left. A law about travelling, giving or a payment is set off only "
        "by that day's entry, never by what another law does; being carried is not travelling.\n\n"
        "Giving and paying work at any distance. Coins may go below zero, and paying oneself changes "
        "nothing. If an entry has someone travel to where they already are, or give to or pay themselves, "
        "the entry does nothing and sets off no law; laws tied to the day's number still apply. The same "
        "goes for an "
        "entry that only reports talk or a dream.\n\n" + "\n".join(laws)
    )


class State:
    def __init__(self, start: Data) -> None:
        self.place: dict[str, str] = dict(start["place"])
        self.coins: dict[str, int] = dict(start["coins"])
        self.holder: dict[str, str] = dict(start["holder"])

    def pay(self, payer: str, receiver: str, amount: int) -> None:
        self.coins[payer] -= amount
        self.coins[receiver] += amount

    def others_with(self, person: str) -> list[str]:
        return [each for each, place in self.place.items() if place == self.place[person] and each != person]

    def live(self, laws: list[Data], day: int, entry: Data) -> None:
        actor, target = (self.holder.get(entry[role]) or entry[role] for role in ("actor", "target"))
        happened = self.enact(entry, actor, target)
        for law in laws:
            if law["kind"] in DAILY and day % law["period"] == 0:
                self.on_day(law)
            elif happened and law["kind"] in TRIGGERS[entry["kind"]]:
                getattr(self, f"on_{entry['kind']}")(law, actor, target, entry["what"])

    def enact(self, entry: Data, actor: str, target: str) -> bool:
        if entry["kind"] == "travel" and self.place[actor] != self.place.get(target, target):
            self.place[actor] = self.place.get(target, target)
        elif entry["kind"] == "give" and actor != target:
            self.holder[entry["what"]] = target
        elif entry["kind"] == "pay" and actor != target:
            self.pay(actor, target, entry["what"])
        else:
            return False
        return True

    def on_travel(self, law: Data, traveller: str, *_: object) -> None:
        holder, met = self.holder[law["thing"]], self.others_with(traveller)
        if law["kind"] == "toll" and self.place[traveller] == law["place"]:
            self.pay(traveller, holder, law["amount"])
        elif law["kind"] == "follow" and traveller == law["person"]:
            self.place[law["other"]] = self.place[traveller]
        elif law["kind"] == "ambush" and holder in met and self.coins[traveller] > self.coins[holder]:
            self.holder[law["thing"]] = traveller
        elif law["kind"] == "crowd" and len(met) >= 2:
            self.coins[traveller] += law["amount"]

    def on_give(self, law: Data, giver: str, receiver: str, thing: str) -> None:
        if law["kind"] == "price":
            self.pay(receiver, giver, law["amount"] * (1 if self.place[giver] == self.place[receiver] else 2))
        elif law["kind"] == "twin" and thing == law["thing"]:
            self.holder[law["second"]] = receiver
        elif law["kind"] == "banish" and giver not in self.holder.values():
            self.place[giver] = law["place"]

    def on_pay(self, law: Data, payer: str, receiver: str, amount: int) -> None:
        if law["kind"] == "tithe" and self.coins[receiver] > self.coins[payer]:
            self.pay(receiver, self.holder[law["thing"]], law["amount"])
        elif law["kind"] == "summons" and amount % 2 == 0:
            self.place[receiver] = self.place[payer]

    def on_day(self, law: Data) -> None:
        holder, fewest = self.holder[law["thing"]], min(self.coins.values())
        poorest = [person for person, coins in self.coins.items() if coins == fewest]
        if law["kind"] == "levy":
            for person in self.others_with(holder):
                self.pay(person, holder, law["amount"])
        elif len(poorest) == 1:
            self.holder[law["second"]] = poorest[0]


def answer(rules: Data, world: Data, query: Data) -> Any:
    state = State(world["start"])
    for day, entry in enumerate(world["entries"][: query["day"]], 1):
        state.live(rules["laws"], day, entry | {"kind": "talk"} if day == query["without"] else entry)
    subject = query["subject"]
    if query["asks"] == "holder":
        return state.holder[subject]
    return getattr(state, query["asks"])[state.holder.get(subject, subject)]


def generate(rules: Data, rng: random.Random) -> Data:
    people, things = rules["people"], rules["things"]
    start: Data = {
        "place": {person: rng.choice(rules["places"]) for person in people},
        "coins": dict(zip(people, rng.sample(range(15, 60), len(people)), strict=True)),
        "holder": {thing: rng.choice(people) for thing in things},
    }
    entries = [draw_entry(rules, rng) for _ in range(rules["days"])]
    facts = [
        f"At the start, {each} is in {start['place'][each]} with {start['coins'][each]} coins."
        for each in people
    ]
    facts += [f"At the start, {start['holder'][thing]} holds the {thing}." for thing in things]
    facts += [f"Day {day}: {tell(entry, rules)}." for day, entry in enumerate(entries, 1)]
    world = {"start": start, "entries": entries}
    subjects = [("coins", each) for each in people] + [("holder", each) for each in things]
    subjects += [("coins", each) for each in things] + [("place", each) for each in rng.sample(people, 3)]
    rng.shuffle(subjects)
    questions = [ask(rules, world, rng, *subject) for subject in subjects * 2]
    return {"world": world, "facts": facts, "questions": questions}


def draw_entry(rules: Data, rng: random.Random) -> Data:
    """A thing in place of a person stands for its holder."""
    actor, target = rng.sample(rules["people"], 2)
    thing, second = rng.sample(rules["things"], 2)
    if rng.random() < 0.15 * (rules["level"] + 1):
        actor, target = rng.choice(((thing, target), (actor, second)))
    kind = rng.choices(("travel", "give", "pay", "talk"), (7, 5, 5, 2))[0]
    if kind == "give":
        return {"kind": kind, "actor": thing, "target": target, "what": thing}
    if kind == "travel" and rng.random() < 0.7:
        target = rng.choice(rules["places"])
    return {"kind": kind, "actor": actor, "target": target, "what": rng.randint(2, 12)}


def called(name: str) -> str:
    return f"the holder of the {name}" if name in THINGS else name


def tell(entry: Data, rules: Data) -> str:
    actor, target, what = called(entry["actor"]), called(entry["target"]), entry["what"]
    if entry["kind"] == "travel":
        return f"{actor} travels to {target if target in rules['places'] else f'where {target} is'}"
    if entry["kind"] == "give":
        return f"{actor} gives it to {target}"
    verb = "pays" if entry["kind"] == "pay" else ("talks of paying", "dreams of paying")[what % 2]
    return f"{actor} {verb} {what} coins to {target}"


def ask(rules: Data, world: Data, rng: random.Random, asks: str, subject: str) -> Data:
    day = rng.randint(rules["days"] * 2 // 3, rules["days"])
    query: Data = {"asks": asks, "subject": subject, "day": day, "without": 0}
    text = {
        "coins": f"How many coins does {called(subject)} have",
        "holder": f"Who holds the {subject}",
        "place": f"In which place is {subject}",
    }[asks] + f" at the end of day {day}?"
    if rng.random() < 0.2 * rules["level"]:
        actual = answer(rules, world, query)
        for without in rng.sample(range(day - 20, day - 8), 6):
            if answer(rules, world, query | {"without": without}) != actual:
                query["without"] = without
                text = (
                    f"For this question only, suppose that the entry of day {without} was only talk. {text}"
                )
                break
    options = {"coins": [], "holder": rules["people"], "place": rules["places"]}[asks]
    return {"text": text, "query": query, "options": options}
