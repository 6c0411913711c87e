"""The rules of the road, which `routing` and its hard level `charging` both draw from."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pytest_unbenchmaxxed._families.kit import Pool, Rule, bullets, paragraphs

Notes = tuple[Any, ...]
"""What each rule remembers of the route so far. A place and its notes are one state of a search."""


class Leg(NamedTuple):
    """One use of a road. Only hard tasks have a charge on entry."""

    here: int
    there: int
    length: int
    colour: str
    charge: int = 0


class RoadRule(NamedTuple):
    """Where a rule acts. Its functions get its own note, as that was before the leg."""

    price: Callable[[Any, Leg, int], int] | None = None
    forbids: Callable[[Any, Leg], bool] | None = None
    may_end: Callable[[Any], bool] | None = None
    remember: Callable[[Any, Leg], object] | None = None
    first_note: object = 0
    voucher: Callable[[int, int], int | None] | None = None
    """From the vouchers spent and the price, the price with one more, if there is one."""
    round_up: Callable[[Leg, int], int] | None = None
    refills: Callable[[Leg], bool] | None = None


class Rulebook(NamedTuple):
    first_notes: Notes
    ride: Callable[[int, Notes, Leg], list[tuple[int, Notes]]]
    """From the total and the notes before a leg, those after each allowed way to use it."""
    may_end: Callable[[Notes], bool]


def combine(rules: Sequence[RoadRule]) -> Rulebook:
    bans = [(i, rule.forbids) for i, rule in enumerate(rules) if rule.forbids]
    steps = [(i, rule.price) for i, rule in enumerate(rules) if rule.price]
    memories = [(i, rule.remember) for i, rule in enumerate(rules) if rule.remember]
    vouchers = [(i, rule.voucher) for i, rule in enumerate(rules) if rule.voucher]
    endings = [(i, rule.may_end) for i, rule in enumerate(rules) if rule.may_end]
    roundings = [rule.round_up for rule in rules if rule.round_up]

    def ride(total: int, notes: Notes, leg: Leg) -> list[tuple[int, Notes]]:
        for i, forbids in bans:
            if forbids(notes[i], leg):
                return []
        price, after = leg.length, list(notes)
        for i, step in steps:
            price = step(notes[i], leg, price)
        for i, remember in memories:
            after[i] = remember(notes[i], leg)
        for round_up in roundings:
            total = round_up(leg, total)
        ways = [(total + price, tuple(after))]
        for i, voucher in vouchers:
            if (reduced := voucher(notes[i], price)) is not None:
                after[i] += 1
                ways.append((total + reduced, tuple(after)))
        return ways

    def may_end(notes: Notes) -> bool:
        return not endings or all(allows(notes[i]) for i, allows in endings)

    return Rulebook(tuple(rule.first_note for rule in rules), ride, may_end)


def restrictions(rules: Sequence[Rule[RoadRule]]) -> str:
    listed = bullets(rule.sentence for rule in rules if rule.code.forbids or rule.code.may_end)
    return listed and paragraphs("**Restrictions.** Only routes that obey the following are allowed.", listed)


def draw_plain(rng: random.Random, colours: list[str]) -> list[Rule[RoadRule]]:
    fee, toll, modulus = rng.randint(2, 15), rng.randint(2, 19), rng.randint(2, 5)
    period, factor, upwards = rng.randint(3, 12), rng.randint(2, 4), rng.choice([True, False])
    return plain_rules(fee, toll, modulus, period, factor, upwards, rng.sample(colours, 2))


def draw_counting(rng: random.Random, colours: list[str], most: int) -> list[Rule[RoadRule]]:
    """Rules that each multiply the states of a search by at most `most + 1`."""
    rationed, locked, required = rng.sample(colours, 3)
    quota, period, vouchers = rng.randint(1, most), rng.randint(2, most + 1), rng.randint(1, most)
    fee, toll, long, modulus = rng.randint(3, 19), rng.randint(3, 19), rng.randint(5, 10), rng.randint(3, 5)
    office = rng.randrange(1, modulus)
    return [
        *counting_rules(rationed, locked, quota == 2, period, fee, toll, long, modulus, office),
        rng.choice(voucher_rules(vouchers == 2, rng.randint(4, 15))),
        rng.choice(ending_rules(required)),
    ]


def cost(rule: RoadRule, route: str, length: int = 10, charge: int = 0) -> int | None:
    """For the examples: the least cost of going to places 1, 2, 3, ... by roads of these colours."""
    book = combine([rule])
    ways = [(0, book.first_notes)]
    for here, colour in enumerate(route.split()):
        leg = Leg(here, here + 1, length, colour, charge)
        ways = [way for total, notes in ways for way in book.ride(total, notes, leg)]
    return min((total for total, notes in ways if book.may_end(notes)), default=None)


@Pool
def plain_rules(
    fee: int = 2,
    toll: int = 5,
    modulus: int = 3,
    period: int = 7,
    factor: int = 4,
    upwards: bool = True,
    colours: Sequence[str] = ("red", "blue"),
) -> Iterator[Rule[RoadRule]]:
    """Rules that remember nothing."""
    dear, timed = colours

    def slope(note: int, leg: Leg, price: int) -> int:
        return price + fee if (leg.there > leg.here if upwards else leg.there < leg.here) else price

    yield Rule(
        f"If the road takes you to a {'higher' if upwards else 'lower'}-numbered place than the one you "
        f"leave, add {fee}.",
        RoadRule(price=slope),
        lambda rule: cost(rule, "red red") == 24,
    )
    yield Rule(
        f"If the road takes you to a place whose number is a multiple of {modulus} (as 0 is), add {toll}.",
        RoadRule(price=lambda note, leg, price: price + toll if leg.there % modulus == 0 else price),
        lambda rule: [cost(rule, "red red"), cost(rule, "red red red")] == [20, 35],
    )
    yield Rule(
        f"If the road is {dear}, multiply the price by {factor}.",
        RoadRule(price=lambda note, leg, price: price * factor if leg.colour == dear else price),
        lambda rule: cost(rule, "red blue") == 50,
    )
    yield Rule(
        f"Just before the price of a {timed} road is added, the running total is rounded up to a "
        f"multiple of {period} (it stays as it is if it is one already, as 0 is).",
        RoadRule(round_up=lambda leg, total: total + -total % period if leg.colour == timed else total),
        lambda rule: cost(rule, "blue red blue") == 31,
    )


@Pool
def colour_rules(
    colours: Sequence[str] = ("red", "blue"), fee: int = 3, discount: int = 4
) -> Iterator[Rule[RoadRule]]:
    """Rules about the previous road's colour. A task is offered only one of the first two."""
    first, second = colours
    on_colour = RoadRule(remember=lambda last, leg: leg.colour, first_note="")
    yield Rule(
        "Two consecutive roads may not have the same colour.",
        on_colour._replace(forbids=lambda last, leg: leg.colour == last),
        lambda rule: [cost(rule, "red blue red"), cost(rule, "red red")] == [30, None],
    )
    yield Rule(
        "Three consecutive roads may not all have the same colour.",
        RoadRule(
            forbids=lambda streak, leg: streak == (leg.colour, 2),
            remember=lambda streak, leg: (leg.colour, 2 if streak[0] == leg.colour else 1),
            first_note=("", 0),
        ),
        lambda rule: [cost(rule, "red red blue red"), cost(rule, "red red red")] == [40, None],
    )
    yield Rule(
        f"A {second} road may not come directly after a {first} road.",
        on_colour._replace(forbids=lambda last, leg: last == first and leg.colour == second),
        lambda rule: [cost(rule, "blue red"), cost(rule, "red blue")] == [20, None],
    )
    yield Rule(
        f"If there is a previous road and it has a different colour, add {fee}.",
        on_colour._replace(price=lambda last, leg, price: price if last in ("", leg.colour) else price + fee),
        lambda rule: cost(rule, "red red blue") == 33,
    )
    yield Rule(
        f"If there is a previous road and it has the same colour, subtract {discount}, but do not go "
        "below 1.",
        on_colour._replace(
            price=lambda last, leg, price: max(1, price - discount) if last == leg.colour else price
        ),
        lambda rule: [cost(rule, "red red blue", length) for length in (10, 3)] == [26, 7],
    )


@Pool
def counting_rules(
    rationed: str = "red",
    locked: str = "blue",
    twice: bool = False,
    period: int = 2,
    fee: int = 3,
    toll: int = 4,
    long: int = 10,
    modulus: int = 3,
    office: int = 2,
) -> Iterator[Rule[RoadRule]]:
    yield Rule(
        f"A route may use {rationed} roads at most {'twice' if twice else 'once'} in all.",
        RoadRule(
            forbids=lambda used, leg: leg.colour == rationed and used == 1 + twice,
            remember=lambda used, leg: used + (leg.colour == rationed),
        ),
        lambda rule: [cost(rule, "red blue blue"), cost(rule, "red blue red")] == [30, None],
    )
    yield Rule(
        f"If this is road number {period}, {2 * period}, {3 * period}, ... of the route (counting from "
        f"1), add {fee}.",
        RoadRule(
            price=lambda count, leg, price: price + fee if count == period - 1 else price,
            remember=lambda count, leg: (count + 1) % period,
        ),
        lambda rule: [cost(rule, "red " * count) for count in (1, 3, 4)] == [10, 33, 46],
    )
    yield Rule(
        f"If both this road and the previous road of the route have a length of {long} or more, double "
        "the price.",
        RoadRule(
            price=lambda tired, leg, price: 2 * price if tired and leg.length >= long else price,
            remember=lambda tired, leg: leg.length >= long,
        ),
        lambda rule: [cost(rule, "red red", length) for length in (9, 10)] == [18, 30],
    )
    yield Rule(
        f"If the road is {locked} and you have no permit yet, add {toll}. You get a permit, for the rest of "
        f"the route, once a road has brought you to a place `p` with `p mod {modulus} = {office}` "
        "(too late for that road itself; merely starting at such a place gives none).",
        RoadRule(
            price=lambda permit, leg, price: price + toll if leg.colour == locked and not permit else price,
            remember=lambda permit, leg: permit or leg.there % modulus == office,
        ),
        lambda rule: cost(rule, "red blue blue blue") == 44,
    )


@Pool
def voucher_rules(two: bool = False, saving: int = 4) -> Iterator[Rule[RoadRule]]:
    def voucher(effect: str, reduce: Callable[[int], int], costs: list[int]) -> Rule[RoadRule]:
        return Rule(
            f"Each route comes with {'two vouchers' if two else 'one voucher'}, which you need not use. "
            "A voucher is spent on a single use of a road, after the price has been worked out as above, and "
            f"{effect}.{' One use of a road takes at most one voucher.' if two else ''}",
            RoadRule(voucher=lambda spent, price: reduce(price) if spent < 1 + two else None),
            lambda rule: [cost(rule, "red red", length) for length in (3, 11)] == costs,
        )

    yield voucher("makes that price 0", lambda price: 0, [3, 11])
    yield voucher("halves that price, rounding down", lambda price: price // 2, [4, 16])
    yield voucher(
        f"takes {saving} off that price, though never below 0", lambda price: max(0, price - saving), [3, 18]
    )


@Pool
def ending_rules(colour: str = "red") -> Iterator[Rule[RoadRule]]:
    yield Rule(
        f"A route must include at least one {colour} road.",
        RoadRule(may_end=bool, remember=lambda seen, leg: seen or leg.colour == colour),
        lambda rule: [cost(rule, "red blue"), cost(rule, "blue")] == [20, None],
    )
    yield Rule(
        f"A route must use {colour} roads an even number of times in all (0 is even).",
        RoadRule(may_end=lambda odd: not odd, remember=lambda odd, leg: odd != (leg.colour == colour)),
        lambda rule: [cost(rule, route) for route in ("blue", "red blue", "red red")] == [10, None, 20],
    )
