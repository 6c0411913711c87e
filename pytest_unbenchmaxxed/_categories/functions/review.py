"""A second model's check of a task. It can keep a task out of a suite; it never grades."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pytest_unbenchmaxxed._categories.functions.grading import FunctionGrader
from pytest_unbenchmaxxed._categories.functions.problem import Problem
from pytest_unbenchmaxxed._categories.functions.prompting import render
from pytest_unbenchmaxxed._categories.kit import ask_verdict
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._languages import Language
from pytest_unbenchmaxxed._records import Task
from pytest_unbenchmaxxed._replies import fenced
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._values import decode

_AUDITED_INPUTS = 12
_READABLE = 2000
_OBJECTIONS = {"AMBIGUOUS": "spec is ambiguous", "ILLEGAL": "an input is outside the spec's bounds"}


@dataclass(frozen=True, repr=False)
class Review:
    task: Task
    seed: str
    language: Language
    grader: FunctionGrader
    ask: Callable[[str], str]
    sandbox: Sandbox

    def run(self) -> Task:
        problem = Problem.of(self.task)
        self._audit(problem)
        checks = {**self.task.checks, "audit": "clear", "blind_solve": self._solve_blind(problem)}
        return self.task.model_copy(update={"checks": checks})

    def _audit(self, problem: Problem) -> None:
        readable = sorted((text for text in problem.inputs if len(text) <= _READABLE // 2), key=len)
        half = _AUDITED_INPUTS // 2
        others = readable[half:]
        shown = [*readable[:half], *others[:: -(len(others) // half + 1)][::-1]]
        calls = [self.language.call("solve", decode(text), _READABLE) for text in shown]
        largest = ", ".join(map(_outline, decode(max(problem.inputs, key=len))))
        inputs = fenced("\n".join(calls), "text")
        prompt = render("audit", task=self.task.prompt, inputs=inputs, largest=largest)
        ask_verdict(self.ask, prompt, ["CLEAR"], _OBJECTIONS)

    def _solve_blind(self, problem: Problem) -> str:
        """How the reviewer's own solution fared, if the task survives it."""
        code = self.language.extract(self.ask(self.task.prompt), "solve")
        code = code or self.language.extract(self.ask(self.task.prompt), "solve")
        if code is None:
            return "no code"
        graded = self.grader.grade(problem, code, self.sandbox)
        if all(outcome.verdict == "pass" for outcome, _ in graded):
            return "agreed"
        # Slowness says nothing about the spec. A crash may: the input could be one that the spec rules out.
        disputed = [
            (not outcome.fingerprint, len(problem.inputs[test]), test)
            for test, (outcome, _) in enumerate(graded)
            if outcome.verdict in ("wrong", "crash")
            and len(problem.inputs[test]) + len(problem.expected[test]) <= _READABLE
        ]
        if not disputed:
            return "failed on large tests only"
        failed, _, test = min(disputed)
        self._arbitrate(problem, test, None if failed else graded[test][1].value)
        return "reviewer was wrong"

    def _arbitrate(self, problem: Problem, test: int, actual: str | None) -> None:
        """The two results are unlabelled and in seeded order, so that the reviewer cannot take a side."""
        quoted = self.language.call("solve", decode(problem.inputs[test]), 2 * _READABLE)
        expected = self.language.literal(decode(problem.expected[test]), 2 * _READABLE)
        other = "(no result: the program failed)"
        if actual is not None:
            other = self.language.literal(decode(actual), 2 * _READABLE)
        side = stream(self.seed, "side").choice("AB")
        first, second = (expected, other) if side == "A" else (other, expected)
        prompt = render("arbitration", spec=self.task.spec, call=quoted, a=first, b=second)
        verdict, reasons = ask_verdict(self.ask, prompt, ["A", "B", "NEITHER"], _OBJECTIONS)
        if verdict != side:
            raise Rejected(
                "reference contradicts the spec",
                f"For `{quoted}` the reference returns `{expected}` (result {side}). "
                f"A reviewer who worked it out from the spec wrote:\n\n{reasons}",
            )


def _outline(argument: Any) -> str:
    if isinstance(argument, str):
        return f"a string of {len(argument):,} characters"
    if isinstance(argument, list | tuple | set | dict):
        return f"a collection of {len(argument):,} items"
    huge = isinstance(argument, int) and argument.bit_length() > 1000
    return f"an integer of {argument.bit_length():,} bits" if huge else repr(argument)
