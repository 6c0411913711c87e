"""Cheapest routes under odd constraints. Hard tasks charge a battery by lapping cycles."""

import random
from dataclasses import dataclass

from pytest_unbenchmaxxed._categories.functions.families.clauses import Clause, assemble, gather
from pytest_unbenchmaxxed._categories.functions.families.composition import (
    Composition,
    bullets,
    fill,
    numbered,
    paragraphs,
)
from pytest_unbenchmaxxed._categories.functions.families.routing import charging, programs, rules
from pytest_unbenchmaxxed._records import Difficulty

_ROADS = {"easy": 48, "medium": 320}
_COLOURS = ["red", "blue", "green", "gold", "grey", "pink", "teal", "white", "black", "brown", "lime", "navy"]
_LANDS = ["marsh", "canyon", "harbour", "highland", "glacier", "orchard", "dune", "delta"]


@dataclass(frozen=True, repr=False)
class _Network:
    colours: list[str]
    two_way: bool
    origin: Clause
    rules: list[Clause]
    question: Clause

    @property
    def clauses(self) -> list[Clause]:
        return [self.origin, *self.rules, self.question]

    @property
    def parameters(self) -> str:
        return ", ".join(["n", "roads", *gather(self.clauses, "parameter")])

    def sentences(self, *slots: str) -> list[str]:
        return [rule.sentence for rule in self.rules if any(slot in rule.slots for slot in slots)]


def compose(rng: random.Random, difficulty: Difficulty) -> Composition:
    colours = rng.sample(_COLOURS, 3)
    if difficulty == "hard":
        return charging.compose(rng, _title(rng), colours)
    network = _draw(rng, colours, easy=difficulty == "easy")
    large = "" if difficulty == "easy" else programs.LARGE_RIBBONS
    return Composition(
        family="routing",
        title=_title(rng),
        spec=_spec(network, _ROADS[difficulty]),
        reference=_program(network),
        generator=fill(
            programs.GENERATOR,
            colours=network.colours,
            parameters=network.parameters,
            large=fill(large, roads=_ROADS[difficulty]),
        ),
    )


def _title(rng: random.Random) -> str:
    return f"Fares on the {rng.choice(_LANDS)} roads"


def _draw(rng: random.Random, colours: list[str], *, easy: bool) -> _Network:
    plain, by_colour = rules.plain_rules(rng, colours), rules.colour_rules(rng, colours)
    counting = rules.counting_rules(rng, colours, most=2)
    if easy:
        drawn = [rng.choice(plain), rng.choice(by_colour + counting)]
    else:
        drawn = [*rng.sample(plain, rng.randint(1, 2)), rng.choice(by_colour), *rng.sample(counting, 2)]
    rng.shuffle(drawn)
    two_way = rng.random() < 0.6
    return _Network(colours, two_way, rules.origin(rng), drawn, rules.question(rng))


def _program(network: _Network) -> str:
    clauses = network.clauses
    fields = list(dict.fromkeys(" ".join(gather(clauses, "memory")).split()))
    memory = f"({', '.join(fields)},)"
    return assemble(
        programs.SOLUTION,
        clauses,
        parameters=network.parameters,
        memory=memory,
        fresh=tuple(rules.FRESH_MEMORY[field] for field in fields),
        voucher=fill("".join(gather(clauses, "voucher")), memory=memory),
        way_back="exits[b].append((a, *details))" if network.two_way else "",
        search=programs.DIJKSTRA,
    )


def _spec(network: _Network, most_roads: int) -> str:
    limits, steps = network.sentences("forbid", "finish"), network.sentences("price")
    colours = '`"{}"`, `"{}"` or `"{}"`'.format(*network.colours)
    return paragraphs(
        f"Write a function `solve({network.parameters})` that finds the cheapest routes in a road network.",
        "There are `n` places, numbered from 0. Each item of `roads` is a list "
        "`[a, b, length, colour]`: "
        + (
            "a road between places `a` and `b` that can be used in either direction. "
            if network.two_way
            else "a one-way road from place `a` to place `b`. "
        )
        + f"Its colour is {colours}. Several roads may join the same two places.",
        f"A route starts {network.origin.sentence} and follows zero or more roads, each beginning where the "
        "one before it ended. It may return to a place and use a road any number of times; every use counts "
        "as one more road of the route. A route of no roads ends where it starts and costs 0.",
        "**Restrictions.** Only routes that obey the following are allowed." if limits else "",
        bullets(limits),
        "**Cost.** The cost of a route is a running total. It starts at 0, and the price of each road is "
        "added in turn. The price of a road "
        + ("starts as its length and is then changed as follows, in order:" if steps else "is its length."),
        numbered(steps),
        *network.sentences("voucher"),
        *network.sentences("wait"),
        "**Result.** The fare of a place is the lowest cost of any allowed route that ends there; if no "
        f"allowed route ends there, the place has no fare. {network.question.sentence}",
        f"**Bounds.** `n` is from 1 to {max(16, most_roads // 4)}. There are "
        f"0 to {most_roads} roads, and in each `a` and `b` differ. A length is an integer from 1 to 999. "
        + " ".join(gather(network.clauses, "bound")),
    )
