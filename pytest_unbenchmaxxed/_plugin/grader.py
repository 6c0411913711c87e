"""Grades one answer, and turns whatever goes wrong into a fault that quotes nothing."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pytest_unbenchmaxxed._categories import registry
from pytest_unbenchmaxxed._errors import Fault, UsageError, describe_bug
from pytest_unbenchmaxxed._plugin.plan import Place, Plan
from pytest_unbenchmaxxed._records import Outcome, Submission, Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox

FAULT = Outcome(verdict="fault")

# Each raises `Fault` for what cannot be had.
Tasks = Callable[[int], Task]
Answers = Callable[[Place], Submission]
Sandboxes = Callable[[], Sandbox]


def check_early(sandbox: Sandbox) -> None:
    """Runs the self-test while pytest collects. A failure comes up again in the check that counts."""

    def check() -> None:
        with suppress(UsageError, Fault):
            sandbox.check()

    threading.Thread(target=check, daemon=True).start()


@dataclass(frozen=True)
class Judgement:
    outcomes: Sequence[Outcome] = ()
    fault: str = "the reference failed on the grading machine"
    """The reason for every test that has no outcome, or the outcome `fault`."""

    def outcome(self, test: int) -> Outcome:
        return self.outcomes[test - 1] if self.outcomes else FAULT


class Grader:
    def __init__(self, plan: Plan, tasks: Tasks, answers: Answers, sandbox: Sandboxes) -> None:
        self._slots = {slot.number: slot for slot in plan.slots}
        self._tasks = tasks
        self._answers = answers
        self._sandbox = sandbox

    def grade(self, place: Place) -> Judgement:
        try:
            return Judgement(self._outcomes(place))
        except (Fault, UsageError) as error:
            return Judgement(fault=str(error))
        except Exception as error:
            return Judgement(fault=describe_bug(error))

    def _outcomes(self, place: Place) -> list[Outcome]:
        slot = self._slots[place[1]]
        submission = self._answers(place)
        if submission.cut:
            return [Outcome(verdict=submission.cut)] * slot.tests
        category = registry.category(slot.category)
        outcomes = category.grade(self._tasks(slot.number), submission.answer, self._sandbox())
        if len(outcomes) != slot.tests:
            raise Fault(f"the {slot.category} category gave {len(outcomes)} outcomes for {slot.tests} tests")
        return outcomes
