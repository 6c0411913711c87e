"""Runs an answer on the hidden tests and compares its results outside the sandbox."""

import dataclasses
import threading
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from pytest_unbenchmaxxed._categories.functions.problem import (
    TOO_SHORT_FOR_A_DIGEST,
    Problem,
    Solution,
    digest,
    loaded,
)
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._languages import Language
from pytest_unbenchmaxxed._records import Outcome, Verdict
from pytest_unbenchmaxxed._sandbox.interface import Call, Sandbox
from pytest_unbenchmaxxed._values import NotAValue, decode, encode, fingerprint

FLOOR_SECONDS = 0.1
REFERENCE_MULTIPLE = 10
_REFERENCE_SECONDS = 60.0
_REMEMBERED_TESTS = 50_000
_NOT_REACHED = Call("timeout", 0.0, detail="earlier tests used up the time for all")


class Patience(NamedTuple):
    """CPU seconds for problems that do not ask for speed. A limit on all tests ends a loop."""

    floor: float
    multiple: float
    """Of the reference's time, where that gives more."""
    in_all: float


PLUS_SETS = Patience(4.0, REFERENCE_MULTIPLE, 60.0)
EVALPLUS = Patience(1.0, 4.0, 60.0)
"""The defaults of evalplus 0.3.1."""


def time_limit(reference_seconds: float) -> float:
    """An answer's CPU seconds for a test that took the reference so long."""
    return max(REFERENCE_MULTIPLE * reference_seconds, FLOOR_SECONDS)


class FunctionGrader:
    """Safe to share between threads. It remembers how long references take on this machine."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._limits: OrderedDict[tuple[int, int], float] = OrderedDict()
        self._lock = threading.Lock()

    def grade(self, problem: Problem, code: str, sandbox: Sandbox) -> list[tuple[Outcome, Call]]:
        """For each hidden test, its outcome and the call behind it. The call is private."""
        if problem.for_sample or problem.atol is not None:
            calls = self._run_patiently(problem, code, sandbox, EVALPLUS if problem.for_sample else PLUS_SETS)
        else:
            calls = self._run(problem, code, sandbox)
        # Wrong results are compared between makers, and a sample's is unknown.
        marked = bool(problem.judge) or not problem.for_sample
        outcomes = [_outcome(problem, *pair, marked) for pair in zip(problem.expected, calls, strict=True)]
        # What the reference cannot do on this machine is not held against an answer.
        failed = [
            test
            for test, call in enumerate(calls)
            if call.status in ("crash", "timeout", "memory") and call is not _NOT_REACHED
        ]
        for test, limit in self._time_limits(problem, failed, sandbox).items():
            if limit is None:
                outcomes[test] = Outcome(verdict="fault")
        if problem.judge:
            for test in self._accepted(problem, outcomes, calls, sandbox):
                outcomes[test] = Outcome(verdict="pass", seconds=calls[test].seconds)
        return list(zip(outcomes, calls, strict=True))

    def _run(self, problem: Problem, code: str, sandbox: Sandbox) -> list[Call]:
        """No limit is under the floor, so the reference is timed only once a test exceeds that."""
        answer = loaded(problem, code, self._language, sandbox)
        calls: list[Call] = []
        with answer.run(problem.inputs, FLOOR_SECONDS) as running:
            for call in running:
                if call.status == "timeout":
                    break
                calls.append(call)
            else:
                return calls
        rest = range(len(calls), len(problem.inputs))
        limits = {
            test: each or FLOOR_SECONDS for test, each in self._time_limits(problem, rest, sandbox).items()
        }

        def attempt(tests: Sequence[int]) -> dict[int, Call]:
            with answer.run([problem.inputs[t] for t in tests], [limits[t] for t in tests]) as running:
                return dict(zip(tests, running, strict=True))

        later = attempt(rest)
        doubted = [test for test in rest if later[test].status == "timeout"]
        if limits[rest[0]] == FLOOR_SECONDS:
            doubted = [test for test in doubted if test != rest[0]]  # It has had both its runs.
        if doubted:
            later |= attempt(doubted)
        return [*calls, *later.values()]

    def _run_patiently(self, problem: Problem, code: str, sandbox: Sandbox, patience: Patience) -> list[Call]:
        """Limits come from when the data set was read. After a timeout, the reference is timed here too."""
        answer = loaded(problem, code, self._language, sandbox)
        limits = [patience.floor] * len(problem.inputs)
        for place, seconds in problem.slow_tests or ():
            limits[int(place)] = max(patience.floor, patience.multiple * seconds)
        left = patience.in_all + patience.multiple * (problem.reference_seconds or 0)
        calls: list[Call] = []
        with answer.run(problem.inputs, limits, batched=True) as running:
            for test, call in enumerate(running):
                if call.status == "timeout":
                    left -= limits[test]
                    usual = self._time_limits(problem, [test], sandbox)[test] or 0
                    if (limit := usual / REFERENCE_MULTIPLE * patience.multiple) > limits[test]:
                        call = answer.call(problem.inputs[test], limit)
                else:
                    left -= call.seconds
                calls.append(self._digested(problem, test, call, sandbox))
                if left < 0:
                    break
        return calls + [_NOT_REACHED] * (len(problem.inputs) - len(calls))

    def _digested(self, problem: Problem, test: int, call: Call, sandbox: Sandbox) -> Call:
        """Where a digest is expected: that digest for a right result, and its own for a wrong one."""
        expected = problem.expected[test]
        if call.status != "ok" or not problem.is_digest(expected):
            return call
        if (own := digest(call.value)) != expected:
            if len(call.value) <= TOO_SHORT_FOR_A_DIGEST:
                return dataclasses.replace(call, value=own)
            # Other text may be an equal value, as 1.0 is to 1.
            reference = loaded(problem, problem.reference, self._language, sandbox)
            whole = reference.call(problem.inputs[test], _REFERENCE_SECONDS)
            if whole.status != "ok":
                raise Fault("the reference failed on the grading machine")
            if not problem.accepts(whole.value, call.value):
                return dataclasses.replace(call, value=own)
        return dataclasses.replace(call, value=expected)

    def _time_limits(
        self, problem: Problem, tests: Sequence[int], sandbox: Sandbox
    ) -> dict[int, float | None]:
        """None where the reference fails."""
        keys = {test: (hash(problem.reference), hash(problem.inputs[test])) for test in tests}
        with self._lock:
            limits = {test: self._limits.get(key) for test, key in keys.items()}
        unknown = [test for test in tests if limits[test] is None]
        timed = self._time_reference(problem, unknown, sandbox)
        # One disturbed timing would let slow answers through for the rest of the run.
        again = self._time_reference(problem, [t for t in timed if timed[t] > FLOOR_SECONDS], sandbox)
        with self._lock:
            for test, limit in timed.items():
                limits[test] = self._limits.setdefault(keys[test], min(limit, again.get(test, limit)))
            while len(self._limits) > _REMEMBERED_TESTS:
                self._limits.popitem(last=False)
        return limits

    def _time_reference(self, problem: Problem, tests: Sequence[int], sandbox: Sandbox) -> dict[int, float]:
        if not tests:
            return {}
        reference = loaded(problem, problem.reference, self._language, sandbox)
        with reference.run([problem.inputs[t] for t in tests], _REFERENCE_SECONDS) as calls:
            return {
                test: time_limit(call.seconds)
                for test, call in zip(tests, calls, strict=True)
                if call.status == "ok" and problem.accepts(problem.expected[test], call.value)
            }

    def _accepted(
        self, problem: Problem, outcomes: Sequence[Outcome], calls: Sequence[Call], sandbox: Sandbox
    ) -> list[int]:
        """The differing results that a data set's own check accepts. It runs apart from the answer."""
        tests = [test for test, outcome in enumerate(outcomes) if outcome.fingerprint]
        if not tests:
            return []
        judge = Solution(problem.judge, self._language, sandbox, "ubx_judge")
        with judge.run([encode([test, decode(calls[test].value)]) for test in tests]) as verdicts:
            return [test for test, call in zip(tests, verdicts, strict=True) if call.value == encode(True)]


def _outcome(problem: Problem, expected: str, call: Call, marked: bool) -> Outcome:
    verdict: Verdict
    mark = ""
    if call.status != "ok":
        verdict = "wrong" if call.status == "invalid" else call.status
    elif problem.accepts(expected, call.value):
        verdict = "pass"
    else:
        verdict = "wrong"
        if marked:
            with suppress(NotAValue):
                mark = fingerprint(decode(call.value))
    return _shared_outcome(verdict, call.seconds, mark)


@lru_cache(maxsize=64)
def _shared_outcome(verdict: Verdict, seconds: float, mark: str) -> Outcome:
    """A batch's tests have the same time, and making a record costs as much as running one of them."""
    return Outcome(verdict=verdict, seconds=seconds, fingerprint=mark)
