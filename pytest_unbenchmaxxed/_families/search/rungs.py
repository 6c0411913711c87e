"""Where an instance's rungs go: between the costs that weaker and stronger solvers reach on its like.

The figures are fitted by `benchmarks/search_ladder/fit.py`. No solver but the greedy one runs when a task is
made.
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


CROWDS = {
    "boards": Crowd(
        {
            "count": (0.532, 0.34, 0.294, 0.068),
            "length": (0.552, 0.314, 0.294, 0.06),
            "squares": (0.39, 0.257, 0.151, 0.033),
        },
        {
            "always": -1.52,
            "any heat": -0.05,
            "board diagonal": 0.31,
            "board flat": -0.16,
            "board solid": -0.14,
            "size": -0.3,
            "wires_a_hundred": 0.32,
        },
    ),
    "cables": Crowd(
        {"crowd": (0.496, 0.302, 0.251, 0.063), "refuse": (0.596, 0.342, 0.315, 0.125)},
        {"always": 0.04, "any top_price": -0.14, "size": -0.72, "top_price": 0.25},
    ),
    "channels": Crowd(
        {
            "noise": (0.7, 0.375, 0.187, 0.158),
            "off": (0.816, 0.214, 0.224, 0.171),
            "squares": (0.575, 0.247, 0.114, 0.102),
        },
        {
            "always": -0.01,
            "any barred": 0.23,
            "any limited": 0.17,
            "barred": -0.05,
            "channels": -0.11,
            "top_weight": 0.07,
        },
    ),
    "meetings": Crowd(
        {
            "cancel": (0.926, 0.844, 0.686, 0.601),
            "overtime": (0.865, 0.766, 0.593, 0.481),
            "squares": (0.817, 0.58, 0.391, 0.295),
        },
        {
            "always": 1.44,
            "any followers_a_hundred": 0.15,
            "largest_group": -1.07,
            "size": 0.09,
            "top_rate": -0.06,
        },
    ),
    "surveys": Crowd(
        {
            "balance": (0.826, 0.708, 0.627, 0.421),
            "cover": (0.878, 0.805, 0.58, 0.44),
            "pack": (0.798, 0.551, 0.501, 0.331),
        },
        {
            "always": 1.97,
            "any surcharge": -0.19,
            "need": 0.7,
            "offers_a_site": -0.74,
            "short_factor": -0.09,
            "size": -0.15,
            "surcharge": 0.09,
        },
    ),
    "trucks": Crowd(
        {
            "leave": (0.973, 0.846, 0.275, 0.058),
            "overload": (0.694, 0.611, 0.219, 0.062),
            "squares": (0.616, 0.513, 0.104, 0.011),
        },
        {"always": 1.25, "measures": -0.7, "size": 0.07},
    ),
}


def traits(rules: Any, relative_size: float) -> dict[str, float]:
    found = {"always": 1, "size": math.log(relative_size)}
    for name, value in rules._asdict().items():
        if isinstance(value, int):
            found[name] = math.log(value) if value else 0
            found[f"any {name}"] = bool(value)
        elif isinstance(value, str) and name != "objective":
            found[f"{name} {value}"] = 1
    return found


def shares(family: str, rules: Any, relative_size: float) -> list[float]:
    """Of the greedy cost, for each rung between it and the optimum."""
    crowd = CROWDS[family]
    power = math.exp(
        sum(crowd.effects.get(name, 0) * each for name, each in traits(rules, relative_size).items())
    )
    gains = [0.0]
    for share in crowd.shares[rules.objective]:
        gains.append(max(-power * math.log(share), gains[-1] + _LEAST_STEP))
    gains.append(_BEYOND * gains[-1])
    return [round(math.exp(-gain), 4) for gain in np.interp(range(1, BETWEEN + 1), _PLACES, gains)]
