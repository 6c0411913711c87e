"""Routing: lay cables through a network's lanes so that none gets in another's way.

The plant cuts each lane of the whole network into shortest routes. All links are used alike, so loads say
nothing, and the lanes can be exchanged, so nothing says which cables share one.
"""

import itertools
import random
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pytest_unbenchmaxxed._families.kit import bullets, paragraphs
from pytest_unbenchmaxxed._families.search.frame import (
    Family,
    Instance,
    entries,
    listed,
    shuffled,
    within,
)
from pytest_unbenchmaxxed._families.search.rungs import Crowd


class Rules(NamedTuple):
    objective: Literal["refuse", "crowd"]
    network: Literal["grid", "rings"]
    place: Literal["link", "direction", "station"]
    lanes: int
    top_price: int
    """0 where an order's price is the number of links on its shortest route."""


def draw(rng: random.Random) -> Rules:
    objective: Any = rng.choice(["refuse", "crowd"])
    network: Any = rng.choice(["grid", "rings"])
    place: Any = rng.choice(["link", "direction", "station"])
    return Rules(
        objective=objective,
        network=network,
        place=place,
        lanes={"direction": 4, "link": 6, "station": 12}[place] + rng.randint(0, 2),
        top_price=rng.choice([0, 1, rng.randint(4, 9)]) if objective == "refuse" else 1,
    )


def describe(rules: Rules, sizes: Sequence[int]) -> str:
    refuse = rules.objective == "refuse"
    place = {
        "link": "A place is one lane of one link. A cable takes it in whichever direction it runs.",
        "direction": "A place is one lane of one link in one direction: the opposite direction is another "
        "place. A cable runs from `a` to `b`.",
        "station": "A place is one lane of one station. A cable takes it at every station of its route, "
        "both ends included.",
    }[rules.place]
    objective = (
        ["No two cables may take the same place.", "A refused order costs its price."]
        if refuse
        else ["A place that k cables take costs `k - 1`, if k is more than 1."]
    )
    network = (
        "The network is a square grid that wraps around, with its stations numbered at random. "
        if rules.network == "grid"
        else "The network is two random rings through all stations, so nearly all have 4 links. "
    )
    prices = {
        0: " An order's price is the number of links on its shortest route.",
        1: " All prices are 1.",
    }.get(rules.top_price, f" Prices are random, from 1 to {rules.top_price}.")
    return paragraphs(
        "Cables are laid through a network of stations, numbered from 0. An instance has:",
        bullets(
            [
                "`stations`: their number.",
                "`links`: a list of `[p, q]`, each of which joins two stations both ways.",
                "`lanes`: their number. They are numbered from 0, and each runs through the whole network.",
                f"`orders`: a list of `[a, b{', price' * refuse}]`, each for one cable from station `a` to "
                "`b`.",
            ]
        ),
        "A solution is a list with `[lane, route]` for each order"
        + (", or `None` to refuse it. " if refuse else ". ")
        + "`route` is the list of the cable's stations, from `a` to `b`.",
        bullets(
            [
                "A route follows links, and visits no station twice. The cable keeps its one lane all the "
                "way.",
                place,
                *objective,
            ]
        ),
        f"The hidden instances have {listed([size * size for size in sizes])} stations, and {rules.lanes} "
        f"lanes. {network}In secret, each lane is filled with random shortest routes that share no place, "
        "each grown at both ends for as long as it can be, until no further link can be laid. Their ends, "
        f"shuffled, are the orders.{prices * refuse}",
    )


def places(rules: Rules, route: Sequence[int]) -> list[Any]:
    if rules.place == "station":
        return list(route)
    steps = itertools.pairwise(route)
    return list(steps) if rules.place == "direction" else [(min(step), max(step)) for step in steps]


def neighbours(instance: Instance) -> list[list[int]]:
    near: list[list[int]] = [[] for _ in range(instance["stations"])]
    for p, q in instance["links"]:
        near[p].append(q)
        near[q].append(p)
    return near


def hops_from(near: list[list[int]], start: int) -> dict[int, int]:
    hops, reached = {start: 0}, [start]
    for station in reached:
        for other in near[station]:
            if other not in hops:
                hops[other] = hops[station] + 1
                reached.append(other)
    return hops


def network_of(rules: Rules, side: int, rng: random.Random) -> list[list[int]]:
    order = shuffled(range(side * side), rng)
    if rules.network == "grid":
        rings = [order[row * side : (row + 1) * side] for row in range(side)]
        rings += [order[column::side] for column in range(side)]
    else:
        rings = [order, shuffled(order, rng)]
    links = {(min(step), max(step)) for ring in rings for step in itertools.pairwise([*ring, ring[0]])}
    return [list(link) for link in sorted(links)]


def plant(rules: Rules, size: int, rng: random.Random) -> tuple[Instance, Any]:
    lanes = rules.lanes if size > 2 else 2
    instance: Instance = {"stations": size * size, "links": network_of(rules, size, rng), "lanes": lanes}
    near = neighbours(instance)
    hops = [hops_from(near, station) for station in range(len(near))]
    cables: list[list[Any]] = []
    for lane in range(lanes):
        taken: set[Any] = set()
        for route in shuffled(([p, q] for p, others in enumerate(near) for q in others), rng):
            if not taken.isdisjoint(places(rules, route)):
                continue
            while longer := [
                each
                for each in [[*route, q] for q in near[route[-1]]] + [[p, *route] for p in near[route[0]]]
                if hops[each[0]][each[-1]] == len(route) and taken.isdisjoint(places(rules, each))
            ]:
                route = rng.choice(longer)
            taken.update(places(rules, route))
            cables.append([lane, route])
    rng.shuffle(cables)
    instance["orders"] = [[route[0], route[-1]] for _, route in cables]
    if rules.objective == "refuse":
        for order in instance["orders"]:
            order.append(rng.randint(1, rules.top_price) if rules.top_price else hops[order[0]][order[1]])
    return instance, cables


def cost(rules: Rules, instance: Instance, solution: Any) -> int:
    near, orders = neighbours(instance), instance["orders"]
    users: Counter[Any] = Counter()
    total = 0
    for number, cable in enumerate(entries(solution, len(orders), "the solution")):
        if cable is None and rules.objective == "refuse":
            total += orders[number][2]
            continue
        lane, route = entries(cable, 2, f"the cable of order {number}")
        within(lane, 0, instance["lanes"] - 1, f"the lane of order {number}")
        if not isinstance(route, list | tuple) or [*route[:1], *route[-1:]] != orders[number][:2]:
            raise ValueError(f"the route of order {number} is not a list from its `a` to its `b`")
        for station in route:
            within(station, 0, len(near) - 1, f"a station on the route of order {number}")
        if len(set(route)) < len(route) or any(q not in near[p] for p, q in itertools.pairwise(route)):
            raise ValueError(f"the route of order {number} leaves the links, or visits a station twice")
        users.update((lane, place) for place in places(rules, route))
    crowding = users.total() - len(users)
    if crowding and rules.objective == "refuse":
        raise ValueError("two cables take the same place")
    return total + crowding


def greedy(rules: Rules, instance: Instance) -> Any:
    """Gives each order in turn its first shortest route, in the lane where that meets the fewest cables."""
    near = neighbours(instance)
    hops = [hops_from(near, station) for station in range(len(near))]
    taken: list[set[Any]] = [set() for _ in range(instance["lanes"])]
    solution: list[Any] = []
    for a, b, *_ in instance["orders"]:
        route = [a]
        while route[-1] != b:
            route.append(min(near[route[-1]], key=hops[b].__getitem__))
        needed = places(rules, route)
        met, lane = min((len(each.intersection(needed)), lane) for lane, each in enumerate(taken))
        if met and rules.objective == "refuse":
            solution.append(None)
        else:
            taken[lane].update(needed)
            solution.append([lane, route])
    return solution


def spoil(rules: Rules, plant: Any) -> Any:
    lane, route = plant[0]
    return [None if rules.objective == "refuse" else [1 - lane, route], *plant[1:]]


CROWD = Crowd(
    {"crowd": (0.496, 0.302, 0.251, 0.063), "refuse": (0.596, 0.342, 0.315, 0.125)},
    {"always": 0.04, "any top_price": -0.14, "size": -0.72, "top_price": 0.25},
)
FAMILY = Family("Cables", (3, 5, 7, 9, 11, 13, 15, 17), 2, CROWD, draw, describe, plant, cost, greedy, spoil)
compose = FAMILY.compose
