"""A search task's data, and running a program on its instances."""

import contextlib
import statistics
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pytest_unbenchmaxxed._categories.search import drivers
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._families.assembly import assemble
from pytest_unbenchmaxxed._families.search.rungs import BETWEEN
from pytest_unbenchmaxxed._records import Record, Verdict
from pytest_unbenchmaxxed._sandbox.interface import Call, Sandbox
from pytest_unbenchmaxxed._values import NotAValue, decode, encode

RUNGS = BETWEEN + 3
"""The three are a feasible solution, the greedy cost and the optimum."""
SECONDS = 1.0
"""An instance's allowance on a machine that does the typical work in `_TYPICAL_WORK_SECONDS`."""
GRACE = 1.25
"""A call is stopped at this multiple of its allowance."""
_TYPICAL_WORK_SECONDS = 0.03
_TIMINGS = 3
_OWN_CODE_SECONDS = 20.0
_LONGEST_SOLUTION = 1_000_000


class Instance(Record):
    given: dict[str, Any]
    plant: Any
    """A solution of cost 0."""
    rungs: tuple[int, ...] = ()
    """The highest cost that passes, for each rung after "feasible": from the greedy cost down to 0."""


class Problem(Record):
    """`Task.data`. It holds its own checker, so a saved task grades the same when its family changes."""

    rules: dict[str, Any]
    checker: str
    textbook: str
    example: Instance
    instances: tuple[Instance, ...]


@dataclass(frozen=True)
class Trial:
    """How a program did on one instance."""

    cost: int | None
    failure: Verdict = "infeasible"
    """Why there is no cost."""
    reason: str = field(default="", repr=False)
    seconds: float = 0.0

    def verdicts(self, instance: Instance) -> list[Verdict]:
        if self.cost is None:
            return [self.failure] * RUNGS
        return ["pass", *("pass" if self.cost <= rung else "suboptimal" for rung in instance.rungs)]


@cache
def driver() -> str:
    return assemble(
        generate=drivers.generate, solve=drivers.solve, judge=drivers.judge, pace=drivers.time_typical_work
    )


def allowance(sandbox: Sandbox) -> float:
    """Measured anew for each answer: a busy neighbour makes a CPU second worth less."""
    timings = sandbox.evaluate(driver(), "pace", [[]] * _TIMINGS, seconds=_OWN_CODE_SECONDS)
    if any(status != "ok" for status, _ in timings):
        raise Fault("the grading machine's speed could not be measured")
    typical: float = statistics.median(seconds for _, seconds in timings)
    return round(SECONDS * typical / _TYPICAL_WORK_SECONDS, 3)


def attempt(problem: Problem, instance: Instance, program: str, seconds: float, sandbox: Sandbox) -> Trial:
    """In a process of its own, which gets the instance alone. Another checks what it returned."""
    call = _call(sandbox, "solve", [program, instance.given, seconds], seconds * GRACE)
    if call.status in ("crash", "timeout", "memory"):
        return Trial(None, call.status, call.detail, call.seconds)
    if call.status == "invalid" or len(call.value) > _LONGEST_SOLUTION:
        return Trial(None, reason=call.detail or "the result is far too long", seconds=call.seconds)
    try:
        checked = _call(sandbox, "judge", [problem.checker, instance.given, decode(call.value)])
    except NotAValue as error:
        return Trial(None, reason=str(error), seconds=call.seconds)
    if checked.status != "ok":
        raise Fault("the task's checker failed on the grading machine")
    found = decode(checked.value)
    if isinstance(found, str):
        return Trial(None, reason=found, seconds=call.seconds)
    return Trial(found, seconds=call.seconds)


def _call(sandbox: Sandbox, function: str, arguments: list[Any], limit: float = _OWN_CODE_SECONDS) -> Call:
    with contextlib.closing(sandbox.run(driver(), function, [encode(arguments)], [limit])) as calls:
        return next(calls)
