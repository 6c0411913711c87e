"""One contestant's verdicts, added up by task."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from pytest_unbenchmaxxed._records import Cut, Result, Slot, Usage, Verdict
from pytest_unbenchmaxxed._scorecard import Breakdown, Metric
from pytest_unbenchmaxxed._scoring.checks import Side
from pytest_unbenchmaxxed._scoring.intervals import Sample

_NO_VERDICT = "no verdict arrived"
NO_ANSWER = {*get_args(Cut), "no-code"}


@dataclass(frozen=True)
class Sheet:
    """`scores` and `solved` are by task number, and empty while there is a fault."""

    result: Result
    scores: dict[int, float]
    solved: dict[int, float]
    verdicts: dict[Verdict, int]
    faults: dict[str, int]
    usage: Usage
    units: dict[int, int]
    """For the tasks that an interval counts together with another: that one's number."""
    tries: dict[int, tuple[int, int]]
    """By task number, how many answers were judged, and how many of them passed every test."""
    unanswered: dict[int, float]
    limited: dict[int, float]
    """By task number, as in a `Side`; absent where they are 0."""

    @property
    def rankable(self) -> bool:
        return bool(self.scores) and not self.result.partial

    def values(self, metric: Metric) -> list[float]:
        """In task order."""
        return list((self.scores if metric == "score" else self.solved).values())

    def sample(self, metric: Metric) -> Sample:
        return self.sample_of(self.values(metric))

    def sample_of(self, values: Sequence[float]) -> Sample:
        """Of one value from 0 to 1 for each scored task."""
        return self._valid(Sample.of_scores(values, self._units(self.scores)))

    def clearly_beats(self, other: "Sheet") -> bool:
        """On the tasks that both have. They must be of one suite."""
        if not (both := [number for number in self.scores if number in other.scores]):
            return False
        own, its = ([sheet.scores[number] for number in both] for sheet in (self, other))
        return other._valid(self._valid(Sample.of_differences(own, its, self._units(both)))).lower() > 0

    def side(self, numbers: Sequence[int]) -> Side:
        """On these tasks, which must have scores."""
        parts = self.scores, self.solved, self.unanswered, self.limited
        return Side(*(np.array([part.get(number, 0.0) for number in numbers]) for part in parts))

    def _valid(self, sample: Sample) -> Sample:
        return sample.at_any_time() if self.result.sequential else sample

    def _units(self, numbers: Iterable[int]) -> list[int]:
        return [self.units.get(number, number) for number in numbers] if self.units else []

    def breakdown(self, numbers: Iterable[int]) -> Breakdown | None:
        """On those of these tasks that have a score; None if none has."""
        scored = [number for number in numbers if number in self.scores]
        if not scored:
            return None
        sample = self._valid(
            Sample.of_scores([self.scores[number] for number in scored], self._units(scored))
        )
        solved_rate = mean([self.solved[number] for number in scored])
        return Breakdown(tasks=len(scored), score=sample.mean, ci=sample.interval(), solved_rate=solved_rate)


def mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def score_result(result: Result, slots: Sequence[Slot]) -> Sheet:
    """A task's score is the share of its judged tests that pass, averaged over trials: 0 to 1."""
    tally: Counter[Verdict | None] = Counter()
    shares: dict[int, list[float]] = defaultdict(list)
    unanswered: dict[int, float] = defaultdict(float)
    limited: dict[int, float] = defaultdict(float)
    for answer in result.answers:
        tally.update(answer.verdicts)
        if answer.verdicts and NO_ANSWER.issuperset(answer.verdicts):
            unanswered[answer.slot] += 1 / result.trials
            limited[answer.slot] += (answer.verdicts[0] in result.default_limits) / result.trials
        if judged := len(answer.verdicts) - answer.verdicts.count(None):
            shares[answer.slot].append(answer.verdicts.count("pass") / judged)
    faults = _faults(result, slots)
    tally["fault"] = sum(faults.values())
    tasks = [] if faults else sorted(shares.items())
    return Sheet(
        result=result,
        scores={number: mean(trials) for number, trials in tasks},
        solved={number: trials.count(1.0) / len(trials) for number, trials in tasks},
        verdicts={verdict: tally[verdict] for verdict in get_args(Verdict) if tally[verdict]},
        faults=faults,
        usage=Usage.total([answer.usage for answer in result.answers if answer.usage]),
        units={slot.number: slot.unit for slot in slots if slot.unit != slot.number},
        tries={number: (len(trials), trials.count(1.0)) for number, trials in tasks},
        unanswered=dict(unanswered),
        limited=dict(limited),
    )


def _faults(result: Result, slots: Sequence[Slot]) -> dict[str, int]:
    """A row that claims to be whole and has gaps is faulty too, or it would rank on other tasks."""
    faults: Counter[str] = Counter()
    for answer in result.answers:
        faults[answer.fault or _NO_VERDICT] += answer.verdicts.count("fault")
    if not result.partial:
        answered = Counter(answer.slot for answer in result.answers if answer.verdicts)
        faults[_NO_VERDICT] += sum(answer.verdicts.count(None) for answer in result.answers)
        unasked = set(result.unasked)
        asked = [slot for slot in slots if slot.number not in unasked]
        faults[_NO_VERDICT] += sum(max(0, result.trials - answered[s.number]) * s.tests for s in asked)
    return dict((+faults).most_common())
