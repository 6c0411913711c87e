"""Days of journeys, gifts and payments, under laws that set off further changes."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pytest_unbenchmaxxed._families.kit import Draft, Pool, Rule, invent_names, numbered, paragraphs
from pytest_unbenchmaxxed._families.worlds import Data, world_task
from pytest_unbenchmaxxed._records import DIFFICULTIES, Recipe

Law = Callable[["Country", "Deed"], None]

THINGS = ("lantern", "key", "mirror", "drum", "compass", "mask", "flute", "crown", "chalice", "map")


class Deed(NamedTuple):
    """A day's entry: travel, give, pay or talk. A thing in place of a person stands for its holder."""

    day: int
    kind: str
    actor: str
    target: str
    what: Any
    """The thing that is given, or a number of coins."""


class Country:
    def __init__(self, start: Data) -> None:
        self.place: dict[str, str] = dict(start["place"])
        self.coins: dict[str, int] = dict(start["coins"])
        self.holder: dict[str, str] = dict(start["holder"])

    def pay(self, payer: str, receiver: str, amount: int) -> None:
        self.coins[payer] -= amount
        self.coins[receiver] += amount

    def others_with(self, person: str) -> list[str]:
        return [each for each, place in self.place.items() if place == self.place[person] and each != person]

    def live(self, deed: Deed, laws: Sequence[Law]) -> None:
        """Laws see the people that the deed meant when it began, and see a deed without effect as talk."""
        actor, target = self.holder.get(deed.actor, deed.actor), self.holder.get(deed.target, deed.target)
        kind = deed.kind
        if kind == "travel" and self.place[actor] != self.place.get(target, target):
            self.place[actor] = self.place.get(target, target)
        elif kind == "give" and actor != target:
            self.holder[deed.what] = target
        elif kind == "pay" and actor != target:
            self.pay(actor, target, deed.what)
        else:
            kind = "talk"
        done = Deed(deed.day, kind, actor, target, deed.what)
        for law in laws:
            law(self, done)


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    level = DIFFICULTIES.index(recipe.difficulty)
    land, *names = invent_names(rng, 64)
    people = [names.pop() for _ in range((5, 6, 8)[level])]
    places = [f"{names.pop()}by" for _ in range(5)]
    things = rng.sample(THINGS, (4, 5, 6)[level])
    rules = []
    for number in rng.sample(range(len(laws())), (3, 6, 10)[level]):
        (person, other), (thing, second) = rng.sample(people, 2), rng.sample(things, 2)
        pool = laws(person, other, thing, second, rng.choice(places), rng.randint(2, 7), rng.randint(4, 7))
        rules.append(pool[number])
    days = (16, 40, 90)[level] + rng.randrange(5)
    in_force = [rule.code for rule in rules]

    def solve(world: Data, query: Data) -> Any:
        country, subject = Country(world["start"]), query["subject"]
        for deed in world["deeds"][: query["day"]]:
            country.live(deed._replace(kind="talk") if deed.day == query["without"] else deed, in_force)
        if query["asks"] == "holder":
            return country.holder[subject]
        return getattr(country, query["asks"])[country.holder.get(subject, subject)]

    def draw_deed(day: int, rng: random.Random) -> Deed:
        (actor, target), (thing, second) = rng.sample(people, 2), rng.sample(things, 2)
        if rng.random() < 0.15 * (level + 1):
            actor, target = rng.choice(((thing, target), (actor, second)))
        kind = rng.choices(("travel", "give", "pay", "talk"), (7, 5, 5, 2))[0]
        if kind == "give":
            return Deed(day, kind, thing, target, thing)
        if kind == "travel" and rng.random() < 0.7:
            target = rng.choice(places)
        return Deed(day, kind, actor, target, rng.randint(2, 12))

    def ask(world: Data, rng: random.Random, asks: str, subject: str) -> Data:
        day = rng.randint(days * 2 // 3, days)
        query: Data = {"asks": asks, "subject": subject, "day": day, "without": 0}
        text, options = {
            "coins": (f"How many coins does {called(subject)} have", []),
            "holder": (f"Who holds the {subject}", people),
            "place": (f"In which place is {subject}", places),
        }[asks]
        if rng.random() < 0.2 * level:
            actual = solve(world, query)
            for without in rng.sample(range(day - 20, day - 8), 6):
                if solve(world, query | {"without": without}) != actual:
                    query["without"] = without
                    supposed = f"suppose that the entry of day {without} was only talk"
                    text = f"For this question only, {supposed}. {text}"
                    break
        return {"text": f"{text} at the end of day {day}?", "query": query, "options": options}

    def generate_world(rng: random.Random) -> Data:
        place = {person: rng.choice(places) for person in people}
        coins = dict(zip(people, rng.sample(range(15, 60), len(people))))
        holder = {thing: rng.choice(people) for thing in things}
        deeds = [draw_deed(day, rng) for day in range(1, days + 1)]
        facts = [f"At the start, {each} is in {place[each]} with {coins[each]} coins." for each in people]
        facts += [f"At the start, {holder[thing]} holds the {thing}." for thing in things]
        facts += [f"Day {deed.day}: {tell(deed, places)}." for deed in deeds]
        world = {"start": {"place": place, "coins": coins, "holder": holder}, "deeds": deeds}
        subjects = [("coins", each) for each in people] + [("holder", each) for each in things]
        subjects += [("coins", each) for each in things] + [("place", each) for each in rng.sample(people, 3)]
        rng.shuffle(subjects)
        questions = [ask(world, rng, *subject) for subject in subjects * 2]
        return {"world": world, "facts": facts, "questions": questions}

    spec = paragraphs(
        f"The facts are the chronicle of {land}: how things stood at the start, then one entry a "
        "day. Each person is in one place and has some coins, and each thing has one holder.",
        "Each day, first the entry happens. Then the laws below are applied once each, in their order, each "
        "to the state that the one before left. A law about travelling, giving or a payment is set off only "
        "by that day's entry, never by what another law does; being carried is not travelling.",
        "Giving and paying work at any distance. Coins may go below zero, and paying oneself changes "
        "nothing. If an entry has someone travel to where they already are, or give to or pay themselves, "
        "the entry does nothing and sets off no law; laws tied to the day's number still apply. The same "
        "goes for an entry that only reports talk or a dream.",
        numbered(rule.sentence for rule in rules),
    )
    return world_task(f"The chronicle of {land}", spec, generate_world, solve)


def called(name: str) -> str:
    return f"the holder of the {name}" if name in THINGS else name


def tell(deed: Deed, places: list[str]) -> str:
    actor, target = called(deed.actor), called(deed.target)
    if deed.kind == "travel":
        return f"{actor} travels to " + (target if target in places else f"where {target} is")
    if deed.kind == "give":
        return f"{actor} gives it to {target}"
    verb = "pays" if deed.kind == "pay" else ("talks of paying", "dreams of paying")[deed.what % 2]
    return f"{actor} {verb} {deed.what} coins to {target}"


def changes(law: Law, kind: str, actor: str = "Ann", target: str = "Cy", what: Any = 2, day: int = 1) -> Data:
    """For the examples: the places, coins and holders that differ after a deed because of the law."""
    start = {
        "place": {"Ann": "Upby", "Bob": "Upby", "Cy": "Lowby"},
        "coins": {"Ann": 10, "Bob": 20, "Cy": 30},
        "holder": {"key": "Ann", "drum": "Bob"},
    }
    lawless, lawful, deed = Country(start), Country(start), Deed(day, kind, actor, target, what)
    lawless.live(deed, [])
    lawful.live(deed, [law])
    return dict(each for part in start for each in vars(lawful)[part].items() - vars(lawless)[part].items())


@Pool
def laws(
    person: str = "Ann",
    other: str = "Bob",
    thing: str = "key",
    second: str = "drum",
    place: str = "Lowby",
    amount: int = 3,
    period: int = 4,
) -> Iterator[Rule[Law]]:
    def ambush(country: Country, deed: Deed) -> None:
        holder, coins = country.holder[thing], country.coins
        if (
            deed.kind == "travel"
            and holder in country.others_with(deed.actor)
            and coins[deed.actor] > coins[holder]
        ):
            country.holder[thing] = deed.actor

    yield Rule(
        f"A traveller who arrives where the holder of the {thing} is, and has more coins than that "
        f"holder, takes the {thing}.",
        ambush,
        lambda law: changes(law, "travel", "Cy", "Upby") == {"key": "Cy"},
    )

    def banish(country: Country, deed: Deed) -> None:
        if deed.kind == "give" and deed.actor not in country.holder.values():
            country.place[deed.actor] = place

    yield Rule(
        f"After giving something, a giver who is left with no things is carried to {place}.",
        banish,
        lambda law: changes(law, "give", "Ann", "Bob", "key") == {"Ann": "Lowby"},
    )

    def crowd(country: Country, deed: Deed) -> None:
        if deed.kind == "travel" and len(country.others_with(deed.actor)) >= 2:
            country.coins[deed.actor] += amount

    yield Rule(
        f"A traveller who arrives where two or more other people are gains {amount} coins.",
        crowd,
        lambda law: changes(law, "travel", "Cy", "Upby") == {"Cy": 33} and not changes(law, "travel"),
    )

    def drift(country: Country, deed: Deed) -> None:
        if deed.day % period == 0:
            poorest = [each for each, coins in country.coins.items() if coins == min(country.coins.values())]
            if len(poorest) == 1:
                country.holder[second] = poorest[0]

    yield Rule(
        f"On every day whose number is a multiple of {period}, the {second} passes to the person with "
        "the fewest coins. If several tie for fewest, it stays where it is.",
        drift,
        lambda law: (
            changes(law, "talk", day=8) == {"drum": "Ann"} and not changes(law, "pay", "Bob", "Cy", 10, 8)
        ),
    )

    def follow(country: Country, deed: Deed) -> None:
        if deed.kind == "travel" and deed.actor == person:
            country.place[other] = country.place[person]

    yield Rule(
        f"When {person} travels, {other} is carried along to the same place, wherever {other} was.",
        follow,
        lambda law: changes(law, "travel", "Ann", "Lowby") == {"Bob": "Lowby"},
    )

    def levy(country: Country, deed: Deed) -> None:
        if deed.day % period == 0:
            for each in country.others_with(country.holder[thing]):
                country.pay(each, country.holder[thing], amount)

    yield Rule(
        f"On every day whose number is a multiple of {period}, everyone who is where the holder of the "
        f"{thing} is pays that holder {amount} coins.",
        levy,
        lambda law: changes(law, "talk", day=8) == {"Ann": 13, "Bob": 17} and not changes(law, "talk", day=9),
    )

    def price(country: Country, deed: Deed) -> None:
        if deed.kind == "give":
            apart = country.place[deed.actor] != country.place[deed.target]
            country.pay(deed.target, deed.actor, 2 * amount if apart else amount)

    yield Rule(
        f"Whoever is given something pays the giver {amount} coins, or twice that if the two are in "
        "different places.",
        price,
        lambda law: changes(law, "give", "Ann", "Cy", "key") == {"Ann": 16, "Cy": 24},
    )

    def summons(country: Country, deed: Deed) -> None:
        if deed.kind == "pay" and deed.what % 2 == 0:
            country.place[deed.target] = country.place[deed.actor]

    yield Rule(
        "After a payment of an even number of coins, the receiver is carried to where the payer is.",
        summons,
        lambda law: [changes(law, "pay", "Ann", "Cy", coins) for coins in (2, 3)] == [{"Cy": "Upby"}, {}],
    )

    def tithe(country: Country, deed: Deed) -> None:
        if deed.kind == "pay" and country.coins[deed.target] > country.coins[deed.actor]:
            country.pay(deed.target, country.holder[thing], amount)

    yield Rule(
        f"After a payment, if the receiver has more coins than the payer, the receiver pays {amount} "
        f"coins to the holder of the {thing}.",
        tithe,
        lambda law: (
            [changes(law, "pay", "Cy", "Bob", coins) for coins in (5, 6)] == [{}, {"Ann": 13, "Bob": 23}]
        ),
    )

    def toll(country: Country, deed: Deed) -> None:
        if deed.kind == "travel" and country.place[deed.actor] == place:
            country.pay(deed.actor, country.holder[thing], amount)

    yield Rule(
        f"Whoever travels to {place} pays {amount} coins to the holder of the {thing}.",
        toll,
        lambda law: changes(law, "travel", "Bob", "Lowby") == {"Ann": 13, "Bob": 17},
    )

    def twin(country: Country, deed: Deed) -> None:
        if deed.kind == "give" and deed.what == thing:
            country.holder[second] = deed.target

    yield Rule(
        f"When the {thing} is given, the {second} also passes to the same receiver, whoever held it.",
        twin,
        lambda law: changes(law, "give", "Ann", "Cy", "key") == {"drum": "Cy"},
    )
