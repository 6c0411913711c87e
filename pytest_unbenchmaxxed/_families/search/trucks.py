"""Packing: load crates that have several measures so that every truck is exactly full.

A truck holds so many crates that, beyond about 20 trucks, meeting in the middle cannot find one exact load in
the time allowed. With fewer, all good loads can be listed, and solvers end within a crate of the optimum.
"""

import random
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
    objective: Literal["overload", "squares", "leave"]
    measures: int
    crates_a_truck: int
    top_measure: int
    counted: bool
    """A truck takes no more than `crates_a_truck` crates."""
    fine: int
    """0 where no crates clash."""


def draw(rng: random.Random) -> Rules:
    objective: Any = rng.choice(["overload", "squares", "leave"])
    return Rules(
        objective=objective,
        measures=rng.randint(5, 7),
        crates_a_truck=rng.randint(8, 10),
        top_measure=rng.randint(200, 500),
        counted=rng.random() < 0.4,
        fine=rng.choice([0, rng.randint(20, 100) * (10 if objective == "squares" else 1)]),
    )


def describe(rules: Rules, sizes: Sequence[int]) -> str:
    leave = rules.objective == "leave"
    objective = {
        "overload": ["Each overload costs its amount."],
        "squares": ["Each overload costs the square of its amount."],
        "leave": [
            "No truck may be overloaded.",
            "A crate that is left behind costs the sum of its measures.",
        ],
    }[rules.objective]
    return paragraphs(
        f"Crates are loaded on trucks, both numbered from 0. A crate has {rules.measures} measures, such as "
        "weight and volume. An instance has:",
        bullets(
            [
                "`trucks`: their number.",
                "`capacity`: one number, which holds for every truck and every measure.",
                f"`crates`: for each crate, the list of its {rules.measures} measures.",
                "`clashes`: a list of different pairs of crates, as `[a, b]`." if rules.fine else "",
            ]
        ),
        f"A solution is a list with each crate's truck{', or -1 for a crate that is left behind' * leave}.",
        bullets(
            [
                "A truck has an overload in each measure whose sum over its crates is more than `capacity`. "
                "The amount is the difference.",
                *objective,
                f"No truck may take more than {rules.crates_a_truck} crates." if rules.counted else "",
                f"Each pair in `clashes` that rides on one truck costs {rules.fine}." if rules.fine else "",
            ]
        ),
        f"The hidden instances have {listed(sizes)} trucks, and {rules.crates_a_truck} times as many crates. "
        f"Measures are random, from 1 to {rules.top_measure}. They are drawn truck by truck, so that "
        f"{rules.crates_a_truck} crates fill it exactly in every measure, and then all crates are shuffled."
        + (" Each crate clashes with about 8 random crates of other trucks." if rules.fine else ""),
    )


def plant(rules: Rules, size: int, rng: random.Random) -> tuple[Instance, Any]:
    count, top = rules.crates_a_truck, rules.top_measure
    capacity = count * (top + 1) // 2

    def shares() -> list[int]:
        while True:
            drawn = [rng.randint(1, top) for _ in range(count - 1)]
            if 1 <= capacity - sum(drawn) <= top:
                return [*drawn, capacity - sum(drawn)]

    loads = [zip(*[shares() for _ in range(rules.measures)], strict=True) for _ in range(size)]
    made = shuffled(((list(crate), truck) for truck, load in enumerate(loads) for crate in load), rng)
    truck_of = [truck for _, truck in made]
    instance: Instance = {"trucks": size, "capacity": capacity, "crates": [crate for crate, _ in made]}
    if rules.fine:
        apart = [[a, b] for b in range(len(made)) for a in range(b) if truck_of[a] != truck_of[b]]
        instance["clashes"] = sorted(rng.sample(apart, min(4 * len(made), len(apart) // 4)))
    return instance, truck_of


def cost(rules: Rules, instance: Instance, solution: Any) -> int:
    lowest = -1 if rules.objective == "leave" else 0
    truck_of = entries(solution, len(instance["crates"]), "the solution")
    loads: dict[int, list[list[int]]] = {}
    for crate, truck in enumerate(truck_of):
        within(truck, lowest, instance["trucks"] - 1, f"the truck of crate {crate}")
        loads.setdefault(truck, []).append(instance["crates"][crate])
    total = sum(map(sum, loads.pop(-1, [])))
    for truck, load in loads.items():
        if rules.counted and len(load) > rules.crates_a_truck:
            raise ValueError(f"truck {truck} has {len(load)} crates")
        for measure in zip(*load, strict=True):
            overload = max(sum(measure) - instance["capacity"], 0)
            if overload and rules.objective == "leave":
                raise ValueError(f"truck {truck} is overloaded")
            total += overload**2 if rules.objective == "squares" else overload
    return total + sum(rules.fine for a, b in instance.get("clashes", []) if truck_of[a] == truck_of[b] >= 0)


def greedy(rules: Rules, instance: Instance) -> Any:
    """Puts the crates, largest first, on the truck whose fullest measure then stays lowest."""
    crates, trucks = instance["crates"], instance["trucks"]
    loads = [[0] * rules.measures for _ in range(trucks)]
    places = [rules.crates_a_truck if rules.counted else len(crates)] * trucks
    truck_of = [-1] * len(crates)
    for crate in sorted(range(len(crates)), key=lambda crate: -sum(crates[crate])):
        after = {t: list(map(int.__add__, loads[t], crates[crate])) for t in range(trucks) if places[t]}
        fullest, truck = min((max(load), truck) for truck, load in after.items())
        if rules.objective != "leave" or fullest <= instance["capacity"]:
            truck_of[crate], loads[truck] = truck, after[truck]
            places[truck] -= 1
    return truck_of


CROWD = Crowd(
    {
        "leave": (0.973, 0.846, 0.275, 0.058),
        "overload": (0.694, 0.611, 0.219, 0.062),
        "squares": (0.616, 0.513, 0.104, 0.011),
    },
    {"always": 1.25, "measures": -0.7, "size": 0.07},
)
FAMILY = Family("Trucks", (3, 5, 24, 31, 39, 48, 58, 70), 2, CROWD, draw, describe, plant, cost, greedy)
compose = FAMILY.compose
