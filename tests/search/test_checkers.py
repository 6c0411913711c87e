"""Each checker against a plain reading of its spec, on every solution of a tiny instance."""

import itertools
import math
import random

import pytest

from pytest_unbenchmaxxed._families import FAMILIES
from tests.support.search import family_named

NAMES = FAMILIES["search"]


def surveys(rules, given, solution):
    total = 0
    for site, value in enumerate(given["values"]):
        times = sum(taken for taken, sites in zip(solution, given["offers"], strict=True) if site in sites)
        if {"cover": times < rules.need, "pack": times > rules.need, "balance": False}[rules.objective]:
            return None
        total += value * abs(times - rules.need) * (rules.short_factor if times < rules.need else 1)
    firms = list(itertools.compress(given.get("firms", []), solution))
    return total + sum(
        rules.surcharge for at, firm in enumerate(firms) if firms[:at].count(firm) >= rules.need
    )


def channels(rules, given, solution):
    if rules.limited and any(solution.count(each) > given["limit"] for each in range(rules.channels)):
        return None
    on = [link for link in given["links"] if -1 not in (solution[link[0]], solution[link[1]])]
    clashing = [
        link
        for link in on
        if (solution[link[0]] - solution[link[1]]) % rules.channels in (link[-1] if rules.barred else [0])
    ]
    if rules.objective == "off":
        off = [weight for weight, each in zip(given["weights"], solution, strict=True) if each == -1]
        return None if clashing else sum(off)
    if -1 in solution:
        return None
    if rules.objective == "noise":
        return sum(link[2] for link in clashing)
    return sum(sum(link[2] for link in clashing if mast in link[:2]) ** 2 for mast in range(given["masts"]))


def boards(rules, given, solution):
    def distance(a, b):
        axes = zip(given["shape"], solution[a], solution[b], strict=True)
        gaps = [min((p - q) % n, (q - p) % n) for n, p, q in axes]
        return (max if rules.board == "diagonal" else sum)(gaps)

    if any(one == other for one, other in itertools.combinations(solution, 2)):
        return None
    power = {"length": 1, "squares": 2, "count": 0}[rules.objective]
    wires = sum(w * (distance(a, b) - 1) ** power for a, b, w in given["wires"] if distance(a, b) > 1)
    hot = given.get("hot", [])
    return wires + sum(rules.heat for a in hot for b in hot if a < b and distance(a, b) == 1)


def trucks(rules, given, solution):
    def load(truck, measure):
        return sum(crate[measure] for crate, on in zip(given["crates"], solution, strict=True) if on == truck)

    measures, fleet = range(rules.measures), range(given["trucks"])
    overloads = [max(0, load(truck, each) - given["capacity"]) for truck in fleet for each in measures]
    if rules.counted and any(solution.count(truck) > rules.crates_a_truck for truck in fleet):
        return None
    if any(overloads) if rules.objective == "leave" else -1 in solution:
        return None
    fines = sum(rules.fine for a, b in given.get("clashes", []) if solution[a] == solution[b] != -1)
    power = 2 if rules.objective == "squares" else 1
    return fines + sum(each**power for each in overloads) + sum(load(-1, each) for each in measures)


def meetings(rules, given, solution):
    pairs = list(zip(solution, given["meetings"], strict=True))
    hours = [(p, s + h) for s, (length, people) in pairs if s != -1 for p in people for h in range(length)]
    if len(set(hours)) < len(hours):
        return None
    for a, b in given.get("order", []):
        if solution[b] != -1 and (solution[a] == -1 or solution[a] + given["meetings"][a][0] > solution[b]):
            return None
    rates, late = given["rates"], [(p, hour + 1 - given["day"]) for p, hour in hours if hour >= given["day"]]
    if rules.objective == "cancel":
        return None if late else sum(n * rates[p] for s, (n, people) in pairs if s == -1 for p in people)
    power = 2 if rules.objective == "squares" else 1
    overtimes = (
        rate * max([0, *(by for p, by in late if p == who)]) ** power for who, rate in enumerate(rates)
    )
    return None if -1 in solution else sum(overtimes)


def cables(rules, given, solution):
    taken, refused = [], 0
    for order, cable in zip(given["orders"], solution, strict=True):
        if cable is None:
            if rules.objective != "refuse":
                return None
            refused += order[2]
            continue
        lane, route = cable
        steps = list(itertools.pairwise(route))
        if len(set(route)) < len(route) or any(sorted(step) not in given["links"] for step in steps):
            return None
        used = {"station": route, "direction": steps, "link": list(map(frozenset, steps))}[rules.place]
        taken += [(lane, place) for place in used]
    crowding = sum(place in taken[:at] for at, place in enumerate(taken))
    return None if crowding and rules.objective == "refuse" else refused + crowding


def tiny(name, rng):
    """Rules, an instance, its plant, and what each entry of a solution may be."""
    family = family_named(name)
    size, smaller = {
        "surveys": (2, {}),
        "channels": (4, {"channels": 4}),
        "boards": (16, {}),
        "trucks": (2, {"crates_a_truck": 3, "measures": 2}),
        "meetings": (4, {"longest": 2}),
        "cables": (2, {}),
    }[name]
    rules = family.draw(rng)._replace(**smaller)
    given, plant = family.plant(rules, size, rng)
    if name == "boards":
        # Two wired parts and a hot one go anywhere, and so change places or collide with the others.
        moving = {*given["wires"][0][:2], *given.get("hot", [])[:1]}
        swaps = [
            [plant[each] for each in moving] if part in moving else [at] for part, at in enumerate(plant)
        ]
        return (
            rules,
            given,
            plant,
            [*map(list, itertools.product(*swaps)), *(rng.sample(plant, len(plant)) for _ in range(60))],
        )
    if name == "cables":
        ways = [[[a, b], *([a, via, b] for via in range(4))] for a, b, *_ in given["orders"]]
        choices = [[None, *([lane, route] for lane in (0, 1) for route in each)] for each in ways[:2]]
        choices += [[cable, [1 - cable[0], cable[1]]] for cable in plant[2:4]] + [
            [each] for each in plant[4:]
        ]
        choices = [
            [own, *each] if own not in each else each for own, each in zip(plant, choices, strict=True)
        ]
    else:
        values = {"surveys": (0, 1), "channels": range(-1, 4), "trucks": (-1, 0, 1), "meetings": range(-1, 4)}
        choices = [values[name]] * len(plant)
    if math.prod(map(len, choices)) > 1000:
        return tiny(name, rng)
    return rules, given, plant, list(map(list, itertools.product(*choices)))


def cost_or_none(name, rules, given, solution):
    try:
        return family_named(name).cost(rules, given, solution)
    except ValueError:
        return None


@pytest.mark.parametrize("draws", [8, pytest.param(150, marks=pytest.mark.heavy)])
@pytest.mark.parametrize("name", NAMES)
def test_a_checker_agrees_with_brute_force(name, draws):
    rng, seen = random.Random(name), set()
    for _ in range(draws):
        rules, given, plant, solutions = tiny(name, rng)
        costs = [cost_or_none(name, rules, given, each) for each in solutions]
        assert costs == [globals()[name](rules, given, each) for each in solutions], rules
        assert min(each for each in costs if each is not None) == costs[solutions.index(plant)] == 0
        seen |= set(costs)
    assert None in seen
    assert len(seen) > 4


@pytest.mark.parametrize("name", NAMES)
def test_a_malformed_solution_is_infeasible_and_never_an_error(name):
    family, rng = family_named(name), random.Random(0)
    junk = [
        "1",
        1.0,
        -2,
        10**30,
        [],
        [[]],
        {},
        {0: 1},
        {1},
        [0, "ab"],
        [0, {1: 2}],
        [[0], [0]],
        [0.0, 0.0, 0.0],
    ]
    for _ in range(6):
        rules = family.draw(rng)
        given, plant = family.plant(rules, family.example_size, rng)
        for solution in [None, *junk, plant[1:], plant * 2, *([each, *plant[1:]] for each in junk)]:
            with pytest.raises(ValueError, match=r"\w"):
                family.cost(rules, given, solution)
        assert family.cost(rules, given, tuple(plant)) == 0


@pytest.mark.parametrize("draws", [10, pytest.param(300, marks=pytest.mark.heavy)])
@pytest.mark.parametrize("name", NAMES)
def test_every_draw_has_a_worked_instance_a_true_plant_and_a_feasible_greedy_solution(name, draws):
    family, rng = family_named(name), random.Random(1)
    for _ in range(draws):
        rules = family.draw(rng)
        worked = family.example(rules, rng)
        assert family.cost(rules, worked["given"], worked["other"]) > 0
        assert len(repr(worked)) < 4000
        given, plant = family.plant(rules, rng.choice(family.sizes[: 2 if draws == 10 else 8]), rng)
        assert family.cost(rules, given, plant) == 0 <= family.cost(rules, given, family.greedy(rules, given))
