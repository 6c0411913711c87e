"""Where an instance's rungs go: between the costs that weaker and stronger solvers reach on its like.

A family's `Crowd` is fitted by `benchmarks/search_ladder/fit.py`. No solver but the greedy one runs when a
task is made.
"""

import math
from typing import Any, NamedTuple

import numpy as np

BETWEEN = 13
"""The rungs between the greedy cost and the optimum."""
_PLACES = (0, 2.6, 4.5, 6.6, 8.6, BETWEEN)
"""The rung at the cost of: greedy, local search, annealing, a tailored solver, a strong model, and beyond."""
_BEYOND = 1.55
"""The last of these rungs is the strong model's share of the greedy cost, to this power."""
_LEAST_STEP = 0.03


class Crowd(NamedTuple):
    shares: dict[str, tuple[float, float, float, float]]
    """By objective: the share of the greedy cost that each solver leaves, from local search up."""
    effects: dict[str, float]
    """A task's shares are those to the power of e to the sum of its traits times their effects."""


def traits(rules: Any, relative_size: float) -> dict[str, float]:
    found = {"always": 1, "size": math.log(relative_size)}
    for name, value in rules._asdict().items():
        if isinstance(value, int):
            found[name] = math.log(value) if value else 0
            found[f"any {name}"] = bool(value)
        elif isinstance(value, str) and name != "objective":
            found[f"{name} {value}"] = 1
    return found


def shares(crowd: Crowd, rules: Any, relative_size: float) -> list[float]:
    """Of the greedy cost, for each rung between it and the optimum."""
    power = math.exp(
        sum(crowd.effects.get(name, 0) * each for name, each in traits(rules, relative_size).items())
    )
    gains = [0.0]
    for share in crowd.shares[rules.objective]:
        gains.append(max(-power * math.log(share), gains[-1] + _LEAST_STEP))
    gains.append(_BEYOND * gains[-1])
    return [round(math.exp(-gain), 4) for gain in np.interp(range(1, BETWEEN + 1), _PLACES, gains)]
