"""95% intervals for a mean over tasks: a Bayesian bootstrap with one pessimistic pseudo-task.

Tasks get Dirichlet weights. The lower bound adds one task at the worst possible value and the upper
bound one at the best, which for all-or-nothing scores is the Clopper-Pearson interval.

The bootstrap's quantile is computed by a saddlepoint formula and not from random draws, so no verdict
depends on a seed, on the order of tasks or on sampling noise.

Tasks that succeed and fail together, as an original and its twin do, are resampled as one unit.
"""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from pytest_unbenchmaxxed._scoring import betting

TAIL = 0.025
Z_TAIL = 1.959963984540054
_GRID = np.linspace(0.0, 1.0, 24)

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Sample:
    """Each distinct value, how many independent units have it, and the range that a value can take."""

    values: Floats
    counts: Floats
    worst: float
    best: float
    unit_size: float = 1.0
    """Tasks in a unit."""
    any_time: float | None = None
    """Set where results decided how many tasks there are: the tail of bounds that hold at every size."""

    @classmethod
    def of_scores(cls, scores: Sequence[float] | Floats, units: Sequence[int] = ()) -> Self:
        """Tasks with the same number in `units` are one unit."""
        return cls.of(np.asarray(scores, dtype=float), units, worst=0.0)

    @classmethod
    def of_differences(
        cls,
        candidate: Sequence[float] | Floats,
        baseline: Sequence[float] | Floats,
        units: Sequence[int] = (),
    ) -> Self:
        return cls.of(np.subtract(candidate, baseline, dtype=float), units, worst=-1.0)

    @classmethod
    def of(cls, per_task: Floats, units: Sequence[int], worst: float) -> Self:
        unit_size = 1.0
        if len(set(units)) < len(units):
            _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
            per_task = (np.bincount(unit, per_task) / sizes)[unit]
            # Kish's effective size: exact for pairs alone, and every task keeps its weight in the mean.
            unit_size = float(sizes @ sizes / sizes.sum())
        # Rounding keeps float dust from turning a tie into a win.
        values, counts = np.unique(per_task.round(12), return_counts=True)
        return cls(values, counts / unit_size, worst, 1.0, unit_size)

    @property
    def tasks(self) -> int:
        return round(float(self.counts.sum()) * self.unit_size)

    @property
    def mean(self) -> float:
        return _tidy(self.values @ self.counts / self.counts.sum())

    @property
    def deviation(self) -> float:
        """Divided by the root of the number of tasks, it is the mean's standard error."""
        return math.sqrt(self.unit_size * (self.values - self.mean) ** 2 @ self.counts / self.counts.sum())

    def signs(self) -> tuple[int, int, int]:
        """How many tasks are above, below and at zero."""
        above, below = (round(self.counts[side].sum()) for side in (self.values > 0, self.values < 0))
        return above, below, self.tasks - above - below

    def mirrored(self) -> "Sample":
        values, counts = -self.values[::-1], self.counts[::-1]
        return replace(self, values=values, counts=counts, worst=-self.best, best=-self.worst)

    def at_any_time(self, tail: float = TAIL) -> "Sample":
        return replace(self, any_time=tail)

    def padded(self) -> "Sample":
        """With half a unit at each end of the range, since a few like results are no certainty."""
        values = np.concatenate([[self.worst], self.values, [self.best]])
        return replace(self, values=values, counts=np.concatenate([[0.5], self.counts, [0.5]]))

    def scaled_to(self, tasks: int) -> "Sample":
        """The same mix of values on a suite of another size."""
        return replace(self, counts=self.counts * tasks / self.unit_size / self.counts.sum())

    def interval(self) -> tuple[float, float]:
        return self.lower(), _tidy(-self.mirrored().lower())

    def lower(self) -> float:
        if self.any_time:
            return _tidy(betting.lower_bound(self.values, self.counts, self.worst, self.any_time))
        heights = self.values - self.worst
        if len(heights) == 1:
            # The real tasks' total weight is Beta(tasks, 1), whose quantile is known.
            return _tidy(self.worst + heights[0] * TAIL ** (1 / self.counts[0]))
        return _tidy(self.worst + _low_quantile(np.append(heights, 0.0), np.append(self.counts, 1.0)))


def _tidy(value: float) -> float:
    """Without float dust or a negative zero."""
    return round(float(value), 12) + 0.0


def _low_quantile(heights: Floats, counts: Floats) -> float:
    """The 2.5% point of the Dirichlet(counts)-weighted mean of heights, of which the least is zero."""
    top = float(heights.max())
    # This range of offsets brackets the answer from one task to hundreds of millions.
    low, high = -30.0, 9.0
    for _ in range(3):
        log_offsets = low + (high - low) * _GRID
        means, z = _saddlepoints(heights / top, counts, np.exp(log_offsets))
        past = max(1, int(np.argmax(z < Z_TAIL)))
        low, high = log_offsets[past - 1], log_offsets[past]
    return top * float(np.interp(-Z_TAIL, -z, means))


def _saddlepoints(heights: Floats, counts: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """For each offset: a mean, and the normal score of the chance that the bootstrap falls below it.

    The weighted mean is below t when a sum of gamma variables times (height - t) is negative. That sum's
    saddlepoint weights tasks by 1 / (height + offset), so each offset gives a t with no equation to solve.
    The normal score is Barndorff-Nielsen's r*.
    """
    total = counts.sum()
    weights = 1 / (heights + offsets[:, None])
    weights *= (total / (weights @ counts))[:, None]
    tiny = 1e-300
    root = np.sqrt(np.maximum(-2 * (np.log(weights) @ counts), tiny))
    wald = np.sqrt(np.maximum((weights - 1) ** 2 @ counts, tiny))
    # The correction is 0/0 at the centre of the distribution, far from the quantile that is sought.
    z = np.where(root > 0.1, root + np.log(wald / root) / root, root)
    return weights @ (counts * heights) / total, z


def decide(interval: tuple[float, float], threshold: float) -> Literal["pass", "fail", "inconclusive"]:
    low, high = interval
    if low >= threshold:
        return "pass"
    return "fail" if high < threshold else "inconclusive"


def fewest_tasks(allowance: float, any_time: float | None = None) -> int | None:
    """The smallest suite on which flawless results put the lower bound within `allowance` of them."""
    if allowance <= 0:
        return None
    fixed = 1 if allowance >= 1 else math.ceil(math.log(TAIL) / math.log1p(-allowance))
    if any_time is None:
        return fixed

    def suffices(tasks: int) -> bool:
        return Sample(np.ones(1), np.array([float(tasks)]), 0, 1, any_time=any_time).lower() >= 1 - allowance

    return bisect.bisect_left(range(8 * fixed), True, lo=fixed, key=suffices)
