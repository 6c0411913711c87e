"""Where a number lies along a chart, and which numbers to mark."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    ticks: Sequence[float]
    """The first and the last are the chart's ends."""
    logarithmic: bool = False

    def percent(self, value: float) -> float:
        scale = math.log if self.logarithmic else float
        low, high = scale(self.ticks[0]), scale(self.ticks[-1])
        return round(100 * (scale(value) - low) / (high - low), 2)


SCORES = Axis((0, 0.25, 0.5, 0.75, 1))


def linear(values: Sequence[float]) -> Axis:
    """Round ticks that take in zero and every value."""
    low, high = min(0, *values), max(0, *values)
    rough = ((high - low) or 1) / 4
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first, last = math.floor(low / step), math.ceil(high / step)
    return Axis([round(step * tick, 12) for tick in range(first, max(last, first + 1) + 1)])


def for_amounts(values: Sequence[float]) -> Axis:
    """Prices and latencies differ by factors, but a logarithmic axis has no place for zero."""
    if min(values) <= 0 or max(values) < 10 * min(values):
        return linear(values)
    first, last = math.floor(math.log10(min(values))), math.ceil(math.log10(max(values)))
    step = math.ceil((last - first) / 4)
    return Axis([10.0**power for power in range(first, last + step, step)], logarithmic=True)
