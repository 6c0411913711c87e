"""Measures where the ladder's solvers end, and prints the `CROWD` for a family's module.

    python -m benchmarks.search_ladder.fit cables

The last figure of each row is not measured here: it is the tailored solver's, to be replaced by what blind
replies of a strong model reach.
"""

import math
import random
import sys
from typing import Any

import numpy as np

from benchmarks.search_ladder.solvers import family_named, ladder
from pytest_unbenchmaxxed._families.search.rungs import traits

DRAWS = 30
_RIDGE = 0.3


def measure(name: str, rng: random.Random, objective: str) -> tuple[dict[str, float], list[float]]:
    """One instance's traits, and the log of the greedy cost over each other solver's."""
    family = family_named(name)
    rules: Any = family.draw(rng)
    while rules.objective != objective:
        rules = family.draw(rng)
    size = rng.choice(family.sizes[2:])
    instance, _ = family.plant(rules, size, rng)
    costs = [
        family.cost(rules, instance, solve(instance, 1.0)) for solve in ladder(name, rules._asdict()).values()
    ]
    return traits(rules, size / family.sizes[4]), [math.log(costs[0] / max(cost, 1)) for cost in costs[1:]]


def fit(name: str) -> str:
    rng = random.Random(0)
    objectives = sorted({family_named(name).draw(rng).objective for _ in range(50)})
    kinds = [objectives[number % len(objectives)] for number in range(DRAWS)]
    found, gains = map(list, zip(*(measure(name, rng, kind) for kind in kinds), strict=True))
    names = sorted({trait for each in found for trait in each})
    table = np.array([[each.get(trait, 0) for trait in names] for each in found])
    rows, logs = np.array(kinds), np.log(np.maximum([each[-1] for each in gains], 0.01))
    centred = table.copy()
    for objective in objectives:
        centred[rows == objective] -= table[rows == objective].mean(axis=0)
    effects = np.linalg.solve(centred.T @ centred + _RIDGE * np.eye(len(names)), centred.T @ logs)
    effects = np.where(abs(effects) < 0.05, 0, effects.round(2))
    effects[names.index("always")] = -(table @ effects).mean().round(2)
    plain = np.array(gains) / np.exp(table @ effects)[:, None]
    shares = {
        objective: tuple(np.exp(-plain[rows == objective].mean(axis=0))[[0, 1, 2, 2]].round(3).tolist())
        for objective in objectives
    }
    kept = {trait: float(effect) for trait, effect in zip(names, effects, strict=True) if effect}
    return f"CROWD = Crowd({shares}, {kept})  # {name}"


if __name__ == "__main__":
    for each in sys.argv[1:]:
        print(fit(each), flush=True)
