"""What an interval says about a threshold, and how many tasks it would take to say it."""

import bisect
import math
from typing import Literal

from pytest_unbenchmaxxed._stats.bootstrap import TAIL, Sample

MOST_TASKS = 100_000
_Z_POWER = 0.8416  # Four suites in five.


def decide(interval: tuple[float, float], threshold: float) -> Literal["pass", "fail", "inconclusive"]:
    low, high = interval
    if low >= threshold:
        return "pass"
    return "fail" if high < threshold else "inconclusive"


def fewest_tasks(allowance: float) -> int | None:
    """The smallest suite on which flawless results put the lower bound within `allowance` of them."""
    if allowance <= 0:
        return None
    return 1 if allowance >= 1 else math.ceil(math.log(TAIL) / math.log1p(-allowance))


def tasks_to_decide(sample: Sample, threshold: float) -> int | None:
    """About how large a suite with results like these must be to decide four times in five.

    None if that is more than `MOST_TASKS`.
    """
    if sample.mean < threshold:
        sample, threshold = sample.mirrored(), -threshold
    bad_luck = _Z_POWER * sample.deviation

    def decides(tasks: int) -> bool:
        return sample.scaled_to(tasks).lower() - bad_luck / math.sqrt(tasks) >= threshold

    tasks = bisect.bisect_left(range(MOST_TASKS + 1), True, lo=min(sample.tasks + 1, MOST_TASKS), key=decides)
    return None if tasks > MOST_TASKS else _round_up(tasks)


def _round_up(tasks: int) -> int:
    """To two significant digits, since it is an estimate."""
    step: int = 10 ** max(0, len(str(tasks)) - 2)
    return math.ceil(tasks / step) * step
