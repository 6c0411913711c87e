"""Runs an answer on the hidden tests and compares its results outside the sandbox."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

from pytest_unbenchmaxxed._categories.functions.cases import Solution
from pytest_unbenchmaxxed._categories.functions.language import Language
from pytest_unbenchmaxxed._categories.functions.problem import Problem, same_result
from pytest_unbenchmaxxed._records import Outcome, Verdict
from pytest_unbenchmaxxed._sandbox.interface import Call, Sandbox
from pytest_unbenchmaxxed._values import NotAValue, decode, encode, fingerprint, matches

FLOOR_SECONDS = 0.1
REFERENCE_MULTIPLE = 10
_REFERENCE_SECONDS = 60.0
_REMEMBERED_TESTS = 50_000


def time_limit(reference_seconds: float) -> float:
    return max(REFERENCE_MULTIPLE * reference_seconds, FLOOR_SECONDS)


class Grader:
    """Safe to share between threads. It remembers how long references take on this machine."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._limits: OrderedDict[tuple[int, int], float] = OrderedDict()
        self._lock = threading.Lock()

    def grade(self, problem: Problem, code: str, sandbox: Sandbox) -> list[tuple[Outcome, Call]]:
        calls = self._run(problem, code, sandbox)
        outcomes = [_outcome(problem, *pair) for pair in zip(problem.expected, calls, strict=True)]
        # What the reference cannot do on this machine is not held against an answer.
        failed = [test for test, call in enumerate(calls) if call.status in ("crash", "timeout", "memory")]
        for test, limit in self._time_limits(problem, failed, sandbox).items():
            if limit is None:
                outcomes[test] = Outcome(verdict="fault")
        if problem.judge:
            for test in self._accepted(problem, outcomes, calls, sandbox):
                outcomes[test] = Outcome(verdict="pass", seconds=calls[test].seconds)
        return list(zip(outcomes, calls, strict=True))

    def _solution(self, problem: Problem, code: str, sandbox: Sandbox) -> Solution:
        code = self._language.with_preamble(problem.preamble, code) if problem.preamble else code
        return Solution(code, self._language, sandbox, problem.function)

    def _run(self, problem: Problem, code: str, sandbox: Sandbox) -> list[Call]:
        """No limit is under the floor, so the reference is timed only once a test exceeds that."""
        answer = self._solution(problem, code, sandbox)
        calls: list[Call] = []
        with answer.run(problem.inputs, [FLOOR_SECONDS] * len(problem.inputs)) as running:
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
        reference = self._solution(problem, problem.reference, sandbox)
        with reference.run([problem.inputs[t] for t in tests], [_REFERENCE_SECONDS] * len(tests)) as calls:
            return {
                test: time_limit(call.seconds)
                for test, call in zip(tests, calls, strict=True)
                if call.status == "ok" and same_result(problem.expected[test], call.value)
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


def _outcome(problem: Problem, expected: str, call: Call) -> Outcome:
    verdict: Verdict
    digest = ""
    if call.status != "ok":
        verdict = "wrong" if call.status == "invalid" else call.status
    elif call.value == expected:
        verdict = "pass"
    else:
        try:
            wanted, actual = decode(expected), decode(call.value)
            right = matches(wanted, actual) or (problem.public and wanted == actual)
            verdict, digest = ("pass", "") if right else ("wrong", fingerprint(actual))
        except NotAValue:
            verdict = "wrong"
    return Outcome(verdict=verdict, seconds=call.seconds, fingerprint=digest)
