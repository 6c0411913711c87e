"""One check of the gate: a candidate against the baseline or a minimum, task by task in the planned order.

The verdict is a function of the outcomes in that order. So it is the same however the run was cut into
waves, and however often it was resumed.
"""

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_unbenchmaxxed._config.settings import MAX_TASKS
from pytest_unbenchmaxxed._records import SEARCH
from pytest_unbenchmaxxed._scorecard import GateVerdict, Interval, Metric
from pytest_unbenchmaxxed._scoring import betting
from pytest_unbenchmaxxed._scoring.intervals import TAIL, Floats, Sample

GROWTH_TAIL = 0.005
"""What a fixed look, which spends `TAIL`, leaves of an error rate of 3%."""
# A constant answer may pass three tests in ten, so a score up to that is no sign of progress.
FLOOR, FLOOR_SOLVED = 0.3, 0.05
SEARCH_FLOOR = 0.05
"""On `search` tasks a constant answer is infeasible, while a solver that works may score only 0.1."""
SILENT_TASKS = 16
"""A baseline that answers none of so many tasks is not waited for."""
SURE_ENOUGH, WORTH_TRYING = 0.8, 0.5
"""The chance of a verdict that advice aims at, and the least for which it is given."""

Flags = NDArray[np.bool_]
Doubt = Literal["silent baseline", "no progress", "candidate's limit", "baseline's limit"]
"""Why a verdict would rest on nothing."""


def floor_of(category: str) -> float:
    """The score up to which an answer shows no progress."""
    return SEARCH_FLOOR if category == SEARCH else FLOOR


class Side(NamedTuple):
    """A contestant's outcomes, by task. All but the first are shares of the task's trials."""

    score: Floats
    solved: Floats
    unanswered: Floats
    """The reply was cut off or refused, or held no answer."""
    limited: Floats
    """It met a limit that the user did not set."""

    def value(self, metric: Metric) -> Floats:
        return self.score if metric == "score" else self.solved


@dataclass(frozen=True)
class Looking:
    """When a check may give its verdict."""

    fixed_at: int | None
    """The tasks of its first look, if their number was chosen beforehand. Later looks get what that left."""
    stop_early: bool = False
    """The first sure verdict stands. Otherwise only that on all the tasks counts."""

    @property
    def tail(self) -> float:
        """Of the betting test."""
        return TAIL if self.fixed_at is None else GROWTH_TAIL


@dataclass(frozen=True)
class Finding:
    verdict: GateVerdict
    tasks: int
    """How many of the first tasks it rests on."""
    final: bool = True
    """A run that stops early needs no more of them."""
    doubt: Doubt | None = None


class Check:
    """Without a `baseline`, the candidate's own mean is held against the threshold."""

    def __init__(
        self,
        candidate: Side,
        baseline: Side | None,
        threshold: float,
        looking: Looking,
        metric: Metric = "score",
        units: Sequence[int] = (),
        floors: Sequence[float] = (),
    ) -> None:
        """Neighbours with the same number in `units` are one outcome. There is at least one task."""
        self.threshold, self.looking = threshold, looking
        self._candidate, self._baseline, self._metric = candidate, baseline, metric
        self.values = candidate.value(metric) - (baseline.value(metric) if baseline else 0)
        self._worst = -1.0 if baseline else 0.0
        self._units = np.asarray(units) if len(units) else np.arange(len(self.values))
        self._floors = np.asarray(floors) if floors else np.full(len(self.values), FLOOR)
        self._starts = np.flatnonzero(np.diff(self._units, prepend=-1))
        self._ends = np.append(self._starts[1:], len(self.values))
        """The number of tasks at each possible look. Arrays of flags and means go by these looks."""

    @cached_property
    def finding(self) -> Finding:
        silent, hopeless = self._silent_baseline, self._no_progress
        passes, fails = self._passes(self.values), self._fails(self.values)
        # Most runs have no answer in doubt.
        despite_silence, despite_limits = (
            passes if np.array_equal(each, self.values) else self._passes(each)
            for each in (self._despite_silence, self._despite_limits)
        )
        sure_pass = np.where(silent, despite_silence, despite_limits) & ~hopeless
        sure_fail = fails if np.array_equal(self._hoped_for, self.values) else self._fails(self._hoped_for)
        # A doubt voids a verdict only if more such tasks could not bring it. Otherwise they are waited for.
        doubts: dict[Doubt, Flags] = {
            "silent baseline": silent & self._below(self._despite_silence) & ~fails,
            "candidate's limit": fails & ~self._below(self._hoped_for),
            "baseline's limit": passes & self._below(self._despite_limits),
            "no progress": hopeless & ~fails,
        }
        doubted = np.logical_or.reduce(list(doubts.values()))
        ends = sure_pass | sure_fail | (doubted & (passes | fails | self._mute_baseline))
        look = int(np.argmax(ends)) if self.looking.stop_early and ends.any() else len(ends) - 1
        tasks = int(self._ends[look])
        if sure_pass[look] or sure_fail[look]:
            return Finding("fail" if sure_fail[look] else "pass", tasks)
        doubt = next((name for name, flags in doubts.items() if flags[look]), None)
        return Finding("invalid" if doubt else "inconclusive", tasks, bool(ends[look]), doubt)

    @property
    def mean(self) -> float:
        return self._sample(self.values).mean

    @property
    def interval(self) -> Interval:
        """It makes room for what the answers that are in doubt could have scored."""
        return self._sample(self._feared).lower(), self._sample(self._hoped_for).interval()[1]

    @property
    def confidence(self) -> float:
        return 1 - 2 * (TAIL if self.finding.tasks == self.looking.fixed_at else self.looking.tail)

    def nearness(self) -> tuple[float, float]:
        """The share of the evidence for a pass, and of that for a fail, which is there by now."""
        enough = betting.enough(self.looking.tail)
        both = self._evidence_above(self._feared), self._evidence_below(self._hoped_for)
        above, below = (min(1.0, max(0.0, float(each[-1]) / enough)) for each in both)
        return above, below

    def tasks_to_decide(self) -> int | None:
        """A size to which the suite must grow for a verdict to be likely. None if no suite is that large.

        The mean that was seen is not taken for the true one, which may lie nearer to the threshold.
        """
        tasks = self.finding.tasks
        feared, hoped_for = (
            self._sample(each).at_any_time(self.looking.tail).padded()
            for each in (self._feared, self._hoped_for)
        )

        def chance(size: int) -> float:
            drift = math.sqrt(1 / tasks - 1 / size)
            low = NormalDist(feared.scaled_to(size).lower(), feared.deviation * drift)
            high = NormalDist(hoped_for.scaled_to(size).interval()[1], hoped_for.deviation * drift)
            return 1 - low.cdf(self.threshold) + high.cdf(self.threshold)

        sizes = [size for size in _ROUND_SIZES if size > tasks]
        if not sizes or chance(sizes[-1]) < WORTH_TRYING:
            return None
        return sizes[bisect.bisect_left(sizes, SURE_ENOUGH, hi=len(sizes) - 1, key=chance)]

    @cached_property
    def _hoped_for(self) -> Floats:
        """As if the candidate had solved what a default limit cut off, unless that cut off both."""
        spared = self._baseline.limited if self._baseline else 0
        return np.minimum(1, self.values + np.maximum(0, self._candidate.limited - spared))

    @cached_property
    def _despite_limits(self) -> Floats:
        """The same for the baseline."""
        if not self._baseline:
            return self.values
        return np.maximum(-1, self.values - np.maximum(0, self._baseline.limited - self._candidate.limited))

    @cached_property
    def _despite_silence(self) -> Floats:
        """As if the baseline had solved all that it left unanswered."""
        return np.maximum(-1, self.values - self._baseline.unanswered) if self._baseline else self.values

    @property
    def _feared(self) -> Floats:
        look = np.searchsorted(self._ends, self.finding.tasks)
        return self._despite_silence if self._silent_baseline[look] else self._despite_limits

    @cached_property
    def _silent_baseline(self) -> Flags:
        """It left most tasks unanswered, or the candidate keeps up only thanks to those that it did."""
        if not self._baseline:
            return np.zeros(len(self._ends), dtype=bool)
        # Leaving out only the baseline's would count against a candidate that is silent just as often.
        answered = (self._baseline.unanswered == 0) & (self._candidate.unanswered == 0)
        behind = self._means((self.values - self.threshold) * answered) < 0
        return (self._means(self._baseline.unanswered) > 0.5) | (behind & ~self._below(self.values))

    @property
    def _mute_baseline(self) -> Flags:
        if not self._baseline:
            return np.zeros(len(self._ends), dtype=bool)
        return (self._means(self._baseline.unanswered) >= 1) & (self._ends >= SILENT_TASKS)

    @property
    def _no_progress(self) -> Flags:
        """Neither side does better than answers that were never meant for the tasks."""
        if not self._baseline:
            return np.zeros(len(self._ends), dtype=bool)
        floor = self._means(self._floors) if self._metric == "score" else 1
        candidate, baseline = (
            (self._means(side.score) <= floor) & (self._means(side.solved) <= FLOOR_SOLVED)
            for side in (self._candidate, self._baseline)
        )
        return candidate & baseline

    def _passes(self, values: Floats) -> Flags:
        sure = self._evidence_above(values) >= betting.enough(self.looking.tail)
        return self._with_fixed_look(sure, values, lambda sample: sample.lower() >= self.threshold)

    def _fails(self, values: Floats) -> Flags:
        sure = self._evidence_below(values) >= betting.enough(self.looking.tail)
        return self._with_fixed_look(sure, values, lambda sample: sample.mirrored().lower() > -self.threshold)

    def _with_fixed_look(self, sure: Flags, values: Floats, test: Callable[[Sample], bool]) -> Flags:
        if (tasks := self.looking.fixed_at) is not None:
            sure[self._ends <= tasks] = False
            if tasks in self._ends:
                sure[self._ends == tasks] = test(self._sample(values, tasks))
        return sure

    def _evidence_above(self, values: Floats) -> Floats:
        return betting.evidence(self._by_unit(values), self.threshold, self._worst)

    def _evidence_below(self, values: Floats) -> Floats:
        # A mean that equals the threshold is not below it, even where none could be higher.
        return betting.evidence(-self._by_unit(values), max(-self.threshold, -1 + 1e-9), -1.0)

    def _below(self, values: Floats) -> Flags:
        return self._means(values) < self.threshold

    def _means(self, values: Floats) -> Floats:
        means: Floats = (np.cumsum(values)[self._ends - 1] / self._ends).round(12)
        return means

    def _by_unit(self, values: Floats) -> Floats:
        means: Floats = np.add.reduceat(values, self._starts) / (self._ends - self._starts)
        return means

    def _sample(self, values: Floats, tasks: int | None = None) -> Sample:
        tasks = tasks or self.finding.tasks
        sample = Sample.of(values[:tasks], self._units[:tasks].tolist(), self._worst)
        return sample if tasks == self.looking.fixed_at else sample.at_any_time(self.looking.tail)


_ROUND_SIZES = [size for size in range(1, MAX_TASKS + 1) if not str(size)[2:].strip("0")]
"""With two significant digits, since advice is an estimate."""
