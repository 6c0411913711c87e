"""Has a model's level dropped? Every split of its nights into before and after is tried, night by night.

A split's evidence is the log-likelihood ratio of two levels against one, with tasks as coin tosses. Partial
credit, several trials and tasks that recur all vary less than coins do, which errs on the quiet side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pytest_unbenchmaxxed._scoring.intervals import Floats

FIRST_ALARM = 3
"""The first night that can raise one."""
# Set by benchmarks/watch_simulation.py, for false alarms in under 5% of 100-night histories.
_SURE_DROP = 7.5
# A lucky streak that passed for a new level would make the return from it look like a drop.
_SURE_RISE = 12.0
_LIKELY = 4.6
"""Enough to keep an alarm up, or to end it."""

Counts = Floats
"""Two rows: tasks passed, and tasks."""


@dataclass(frozen=True)
class Drop:
    """Nights are given by their places in the sequence."""

    began: int
    noticed: int
    before: float
    after: float
    ended: int | None = None
    """The first night back at the earlier level."""


@dataclass(frozen=True)
class Course:
    drops: tuple[Drop, ...]
    level: float | None
    """The mean that the next night will be compared with."""

    @property
    def standing(self) -> Drop | None:
        return next((drop for drop in self.drops if drop.ended is None), None)


def follow(scores: Sequence[float] | Floats, sizes: Sequence[int] | Floats) -> Course:
    """`sizes` counts each night's independent tasks. Nights that a model recovered from are set aside."""
    tasks = np.asarray(sizes, dtype=float)
    counts = np.array([tasks * scores, tasks])
    kept = np.arange(min(len(tasks), FIRST_ALARM - 1))
    ended: list[Drop] = []
    drop: Drop | None = None
    for night in range(FIRST_ALARM - 1, len(tasks)):
        kept = np.append(kept, night)
        early, late = _splits(counts[:, kept])
        evidence, fell = _differ(early, late), _level(late) < _level(early)
        # A drop begins after the last one ended. Later nights may move its start, but not past its alarm.
        starts, earliest = kept[1:], (ended and ended[-1].ended) or 0
        open_to = (starts >= earliest) & (starts <= (drop.noticed if drop else night))
        falls = np.where(fell & open_to, evidence, 0)
        if falls[at := int(falls.argmax())] >= (_LIKELY if drop else _SURE_DROP):
            before, after = float(_level(early)[at]), float(_level(late)[at])
            drop = Drop(int(starts[at]), drop.noticed if drop else night, before, after)
            if low := _nights_before_recovery(early[:, at], counts[:, drop.began : night + 1]):
                back = drop.began + low
                after = float(_level(counts[:, drop.began : back].sum(axis=1)))
                if drop.noticed < night:
                    ended.append(replace(drop, after=after, ended=back))
                kept, drop = kept[(kept < drop.began) | (kept >= back)], None
        elif drop:
            ended.append(replace(drop, ended=night))
            drop = None
        elif evidence[at := int(evidence.argmax())] >= _SURE_RISE and not fell[at]:
            kept = kept[at + 1 :]
    if drop:
        return Course((*ended, drop), drop.before)
    return Course(tuple(ended), float(_level(counts[:, kept].sum(axis=1))) if len(kept) else None)


def _nights_before_recovery(earlier: Counts, since: Counts) -> int:
    """0, unless the last nights are likely better than the low ones, and not likely worse than `earlier`."""
    if since.shape[1] < 2:
        return 0
    low, late = _splits(since)
    short = np.where(_level(late) < _level(earlier), _differ(earlier[:, None], late), 0)
    nearer = _level(late) > (_level(low) + _level(earlier)) / 2
    evidence = np.where(nearer & (short < _LIKELY), _differ(low, late), 0)
    return 1 + int(evidence.argmax()) if evidence.max() >= _LIKELY else 0


def _splits(nights: Counts) -> tuple[Counts, Counts]:
    """The sums before and after each split."""
    sums = nights.cumsum(axis=1)
    return sums[:, :-1], sums[:, -1:] - sums[:, :-1]


def _differ(one: Counts, other: Counts) -> Floats:
    return _fit(one) + _fit(other) - _fit(one + other)


def _fit(counts: Counts) -> Floats:
    """The log-likelihood of the passes at their own level."""
    (passed, tasks), level = counts, _level(counts).clip(1e-12, 1 - 1e-12)
    fit: Floats = passed * np.log(level) + (tasks - passed) * np.log1p(-level)
    return fit


def _level(counts: Counts) -> Floats:
    level: Floats = counts[0] / counts[1]
    return level
