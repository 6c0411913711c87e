"""`--ubx-stop-early`: chooses each wave from the verdicts so far, until the gate is sure."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, takewhile

from pytest_unbenchmaxxed._grading.grader import Judgement
from pytest_unbenchmaxxed._records import Graded, Look, Seat, Usage
from pytest_unbenchmaxxed._run.board import Nearness
from pytest_unbenchmaxxed._run.plan import Plan
from pytest_unbenchmaxxed._run.results import result_of
from pytest_unbenchmaxxed._scorecard import GateRules
from pytest_unbenchmaxxed._scoring.checks import Check
from pytest_unbenchmaxxed._scoring.gate import is_void
from pytest_unbenchmaxxed._scoring.looks import checks_of
from pytest_unbenchmaxxed._scoring.sheets import score_result

SMALLEST_WAVE, FIRST_WAVE = 4, 16


def wave_size(done: int, concurrency: int) -> int:
    """In tasks, after `done` of them. What a wave holds beyond the deciding task is paid for in vain.

    A wave keeps the calls busy, but only as far as that waste stays small beside what was needed.
    """
    return max(SMALLEST_WAVE, done // 10, min(concurrency, max(FIRST_WAVE, done // 4)))


class EarlyStop:
    """A contestant's outcomes count in the planned order, up to the first that is missing or has a fault.

    Wrong and cut-off answers tend to be slow, so the order of arrival would flatter.
    """

    def __init__(self, plan: Plan, rules: GateRules, looks: Sequence[Look]) -> None:
        self._plan, self._rules, self._looks = plan, rules, looks
        units: dict[int, list[int]] = defaultdict(list)
        for slot in plan.manifest.in_order:
            units[slot.unit].append(slot.number)
        everyone = range(len(plan.contestants))
        self._seats = [
            [
                [Seat(index, slot, trial + 1) for slot in unit for trial in range(plan.trials_of(index))]
                for unit in units.values()
            ]
            for index in everyone
        ]
        """By contestant and unit."""
        self._graded: dict[Seat, Graded] = {}
        self._done = [0 for _ in everyone]
        """The units that count."""
        self.open = set(everyone)
        """The contestants of which the gate needs more."""
        self.nearness: list[Nearness] = []

    def saved(self, missing: Collection[Seat]) -> list[Seat]:
        """The seats that could count without any further answer."""
        free = (takewhile(lambda unit: not any(seat in missing for seat in unit), own) for own in self._seats)
        return [seat for unit in chain.from_iterable(free) for seat in unit]

    def next_wave(self) -> list[Seat]:
        """Empty once the gate is sure, the suite is used up, or a fault is in the way."""
        if self.blocked or not self.open:
            return []
        first = min(self._done[index] for index in self.open)
        unit_size = len(self._plan.tasks.slots) // len(self._seats[0])
        settings = self._plan.settings
        # A concurrency that finds its own level gets all the room that a wave may give.
        concurrency = len(self._plan.tasks.slots) if settings.concurrency == "auto" else settings.places
        last = first + wave_size(first * unit_size, concurrency) // unit_size
        units = zip(*(self._seats[index][first:last] for index in sorted(self.open)), strict=True)
        return [seat for unit in units for seats in unit for seat in seats if seat not in self._graded]

    @property
    def blocked(self) -> bool:
        return any(
            seat in self._graded and "fault" in self._graded[seat].verdicts
            for index in self.open
            for unit in self._seats[index][self._done[index] :][:1]
            for seat in unit
        )

    def needed(self) -> set[Seat]:
        """The seats that the run reports on. A fault after the deciding task is none of them."""
        counted = {seat for index in range(len(self._seats)) for seat in self._counted(index)}
        return counted | {seat for seat in self._graded if seat.contestant in self.open}

    def look(self, judged: Mapping[Seat, Judgement], usage: Mapping[Seat, Usage]) -> None:
        """Takes in a wave's verdicts."""
        plan = self._plan
        for seat, judgement in judged.items():
            tests = range(1, plan.tasks.slots[seat.slot].tests + 1)
            verdicts = tuple(judgement.outcome(test).verdict for test in tests)
            self._graded[seat] = Graded(
                slot=seat.slot, trial=seat.trial, verdicts=verdicts, usage=usage.get(seat)
            )
        sheets = []
        for index, own in enumerate(self._seats):
            self._done[index] += len(list(takewhile(self._is_whole, own[self._done[index] :])))
            answers = [self._graded[seat] for seat in self._counted(index)]
            sheets.append(score_result(result_of(plan, index, answers, self._looks), plan.manifest.slots))
        ids = [contestant.identity.id for contestant in plan.contestants]
        base = ids.index(self._rules.baseline) if self._rules.baseline else None
        self.open, self.nearness = set(), []
        if is_void(sheets):
            return
        for index in (index for index in range(len(ids)) if index != base):
            baseline = None if base is None else sheets[base]
            comparison, minimum = checks_of(sheets[index], baseline, self._rules, plan.manifest, self._looks)
            checks = {} if base is None else {"the baseline": comparison}
            checks |= {} if self._rules.min_score is None else {"the minimum": minimum}
            if not _is_decided(checks.values()):
                self.open |= {index} if base is None or _is_final(comparison) else {index, base}
            label = plan.contestants[index].identity.label
            self.nearness += (_nearness(label, name, check) for name, check in checks.items() if check)

    def _counted(self, contestant: int) -> Iterator[Seat]:
        return chain.from_iterable(self._seats[contestant][: self._done[contestant]])

    def _is_whole(self, unit: Sequence[Seat]) -> bool:
        return all(seat in self._graded and "fault" not in self._graded[seat].verdicts for seat in unit)


def _is_decided(checks: Collection[Check | None]) -> bool:
    """A candidate's fail waits while its other check has no task or a doubt, which would void it."""
    verdicts = {check.finding.verdict for check in checks if check and _is_final(check)}
    pending = [check for check in checks if not _is_final(check)]
    if "fail" in verdicts and all(check and not check.finding.doubt for check in pending):
        return True
    return "invalid" in verdicts or not pending


def _is_final(check: Check | None) -> bool:
    return check is not None and check.finding.final


def _nearness(label: str, against: str, check: Check) -> Nearness:
    found = check.finding
    verdict = found.verdict if found.final else None
    return Nearness(f"{label} against {against}", found.tasks, verdict, *check.nearness())
