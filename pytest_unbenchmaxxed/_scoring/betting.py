"""A test of a mean that stays valid however often it is looked at.

To show that the mean is above a threshold, start with a wealth of 1 and stake a fixed share of it on each
task. If the mean is not above it, no stake gains on average, so the wealth ever reaches 1 / tail with a
chance of at most tail (Ville's inequality). The wealth is split evenly between several stakes, since the
best one is not known. See Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting".
"""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

STAKES = np.array([0.04, 0.12, 0.27, 0.45, 0.65, 0.85, 0.97])
"""The share of its wealth that each bet loses on the worst possible task. Changing them changes verdicts."""
_GRID = np.linspace(0.0, 1.0, 33)
_NO_ROOM = 1e-12


def evidence(values: Floats, threshold: float, worst: float) -> Floats:
    """After each of the values in turn, the log of the wealth from betting that their mean is above."""
    if threshold <= worst:
        return np.full(len(values), math.inf)
    return _mixed(np.cumsum(_gains(values - worst, threshold - worst), axis=0))


def enough(tail: float) -> float:
    """The `evidence` that a mean which is not above the threshold ever gives with a chance of `tail`."""
    return -math.log(tail)


def lower_bound(values: Floats, counts: Floats, worst: float, tail: float) -> float:
    """The highest threshold against which there is `enough` evidence. Order does not matter to it."""
    heights = values - worst
    low, high = 0.0, float(heights @ counts / counts.sum())
    for _ in range(8):
        rooms = low + (high - low) * _GRID
        beaten = _mixed(counts @ _gains(heights, rooms[:, None])) >= enough(tail)
        past = max(1, int(np.argmin(beaten)))
        low, high = rooms[past - 1], rooms[past]
    return worst + float(low)


def _gains(heights: Floats, room: Floats | float) -> Floats:
    """By stake, in the last axis. Heights and the threshold's `room` are measured from the worst value."""
    gains: Floats = np.log1p((heights / np.maximum(room, _NO_ROOM) - 1)[..., None] * STAKES)
    return gains


def _mixed(log_wealth: Floats) -> Floats:
    mixed: Floats = np.logaddexp.reduce(log_wealth, axis=-1) - math.log(len(STAKES))
    return mixed
