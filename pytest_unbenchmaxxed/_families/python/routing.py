"""The cheapest routes under drawn rules of the road. Hard tasks are `charging`."""

import random
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from typing import Any

from pytest_unbenchmaxxed._families.kit import Cases, Draft, Pool, Rule, numbered, paragraphs, python_task
from pytest_unbenchmaxxed._families.python import charging
from pytest_unbenchmaxxed._families.python.roads import (
    Leg,
    colour_rules,
    combine,
    draw_counting,
    draw_plain,
    restrictions,
)
from pytest_unbenchmaxxed._records import Recipe

COLOURS = ["red", "blue", "green", "gold", "grey", "pink", "teal", "white", "black", "brown", "lime", "navy"]
LANDS = ["marsh", "canyon", "harbour", "highland", "glacier", "orchard", "dune", "delta"]

Question = Callable[[dict[int, int], Any], object]
"""Gets the fare of each place that has one, and the places that are asked about."""


def compose(rng: random.Random, recipe: Recipe) -> Draft:
    colours = rng.sample(COLOURS, 3)
    if recipe.difficulty == "hard":
        return charging.compose(rng, draw_title(rng), colours)
    medium = recipe.difficulty == "medium"
    plain = draw_plain(rng, colours)
    by_colour = colour_rules(rng.sample(colours, 2), rng.randint(2, 19), rng.randint(2, 8))
    by_colour[:2] = [rng.choice(by_colour[:2])]
    counting = draw_counting(rng, colours, most=2)
    if medium:
        rules = [*rng.sample(plain, rng.randint(1, 2)), rng.choice(by_colour), *rng.sample(counting, 2)]
    else:
        rules = [rng.choice(plain), rng.choice(by_colour + counting)]
    rng.shuffle(rules)
    two_way, from_depots, question = rng.random() < 0.6, rng.choice([False, True]), rng.choice(questions())
    has_targets = "`targets`" in question.sentence
    parameters = ["n", "roads", "depots" if from_depots else "start", *["targets"] * has_targets]
    book = combine([rule.code for rule in rules])

    def solve(n: int, roads: list[list[Any]], origin: Any, *targets: list[int]) -> object:
        exits: list[list[Leg]] = [[] for _ in range(n)]
        for a, b, length, colour in roads:
            exits[a].append(Leg(a, b, length, colour))
            if two_way:
                exits[b].append(Leg(b, a, length, colour))
        lowest = {(start, book.first_notes): 0 for start in (origin if from_depots else [origin])}
        heap = sorted((0, *state) for state in lowest)
        fares: dict[int, int] = {}
        while heap:
            total, here, notes = heappop(heap)
            if total > lowest[here, notes]:
                continue
            if here not in fares and book.may_end(notes):
                fares[here] = total
            for leg in exits[here]:
                for cost, after in book.ride(total, notes, leg):
                    state = leg.there, after
                    if state not in lowest or cost < lowest[state]:
                        lowest[state] = cost
                        heappush(heap, (cost, *state))
        return question.code(fares, targets[0] if has_targets else range(n))

    steps = numbered(rule.sentence for rule in rules if rule.code.price)
    origin = "any one of the places in the list `depots`" if from_depots else "place `start`"
    spec = paragraphs(
        f"Write a function `solve({', '.join(parameters)})` that finds the cheapest routes in a road "
        "network.",
        "There are `n` places, numbered from 0. Each item of `roads` is a list `[a, b, length, colour]`: "
        + (
            "a road between places `a` and `b` that can be used in either direction. "
            if two_way
            else "a one-way road from place `a` to place `b`. "
        )
        + 'Its colour is `"{}"`, `"{}"` or `"{}"`. '.format(*colours)
        + "Several roads may join the same two places.",
        f"A route starts at {origin} and follows zero or more roads, each beginning where the "
        "one before it ended. It may return to a place and use a road any number of times; every use counts "
        "as one more road of the route. A route of no roads ends where it starts and costs 0.",
        restrictions(rules),
        "**Cost.** The cost of a route is a running total. It starts at 0, and the price of each road is "
        "added in turn. The price of a road "
        + ("starts as its length and is then changed as follows, in order:" if steps else "is its length."),
        steps,
        *(rule.sentence for rule in rules if rule.code.voucher),
        *(rule.sentence for rule in rules if rule.code.round_up),
        "**Result.** The fare of a place is the lowest cost of any allowed route that ends there; if no "
        f"allowed route ends there, the place has no fare. {question.sentence}",
        f"**Bounds.** `n` is from 1 to {80 if medium else 16}. There are 0 to {320 if medium else 48} roads, "
        "and in each `a` and `b` differ. A length is an integer from 1 to 999. "
        + ("`depots` holds one or two different places." if from_depots else "`start` is a place.")
        + (" `targets` holds 1 to `n` different places." if has_targets else ""),
    )
    return python_task(draw_title(rng), spec, solve, lambda rng: cases(rng, colours, parameters, medium))


def draw_title(rng: random.Random) -> str:
    return f"Fares on the {rng.choice(LANDS)} roads"


def cases(rng: random.Random, colours: list[str], parameters: list[str], large: bool) -> Cases:
    def case(n: int, count: int, width: int, longest: int, unreachable: int = 0) -> list[Any]:
        palette = colours + rng.sample(colours, rng.randint(0, 1))
        roads = []
        # Roads join nearby numbers, so that the cheapest routes are long enough to meet the rules.
        for index in range(count):
            a = index % (n - 1)
            b = min(n - 1, a + rng.randint(1, width))
            if index >= n and rng.random() < 0.35:
                a, b = b, a
            roads.append([a, b, rng.randint(1, longest), rng.choice(palette)])
        rng.shuffle(roads)
        n += unreachable
        start = 0 if n > 40 or rng.random() < 0.6 else rng.randrange(n)
        depots = sorted({start, rng.randrange(n)})
        targets = rng.sample(range(n), rng.randint((n + 1) // 2, n))
        given = {"n": n, "roads": roads, "start": start, "depots": depots, "targets": targets}
        return [given[name] for name in parameters]

    yield case(1, 0, 1, 1)
    yield case(rng.randint(2, 5), 0, 1, 1)
    yield case(2, 3, 1, 9)
    yield case(6, 10, 2, 1, unreachable=3)
    for _ in range(8):
        n = rng.randint(4, 5)
        yield case(n, n + rng.randint(1, 2), 2, 12)
    for _ in range(28):
        n = rng.randint(7, 16)
        yield case(n, rng.randint(2 * n, 3 * n), rng.randint(1, 3), rng.choice([12, 20, 40]))
    if large:
        for width in (4, 15):
            yield case(80, 320, width, rng.choice([20, 60]))


@Pool
def questions() -> Iterator[Rule[Question]]:
    found = {3: 7, 0: 0, 2: 7}
    yield Rule(
        "Return a list of `n` integers: the fare of each place in order, with -1 for a place that has none.",
        lambda fares, places: [fares.get(place, -1) for place in places],
        lambda ask: ask(found, range(4)) == [0, -1, 7, 7],
    )
    yield Rule(
        "Return a list with one integer for each place in the list `targets`, in the same order: "
        "its fare, or -1 if it has none.",
        lambda fares, targets: [fares.get(place, -1) for place in targets],
        lambda ask: ask(found, [3, 1]) == [7, -1],
    )
    yield Rule(
        "Return a list with an item `[place, fare]` for each place that has a fare, from the highest "
        "fare to the lowest; among equal fares, the lower-numbered place comes first.",
        lambda fares, places: [[p, fares[p]] for p in sorted(fares, key=lambda p: (-fares[p], p))],
        lambda ask: ask(found, range(4)) == [[2, 7], [3, 7], [0, 0]],
    )
    yield Rule(
        "Return the list `[count, total]`: how many places have a fare, and the sum of those fares "
        "(0 if there are none).",
        lambda fares, places: [len(fares), sum(fares.values())],
        lambda ask: ask(found, range(4)) == [3, 14],
    )
    yield Rule(
        'Return a map with two items: `"cut_off"`, the list of the places that have no fare, in '
        'increasing order, and `"total"`, the sum of the fares of all other places (0 if none).',
        lambda fares, places: {"cut_off": sorted(set(places) - set(fares)), "total": sum(fares.values())},
        lambda ask: ask(found, range(4)) == {"cut_off": [1], "total": 14},
    )
