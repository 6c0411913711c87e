"""A second model's check of a task. It can keep a task out of a suite; it never grades."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from pytest_unbenchmaxxed._categories.functions import prompts
from pytest_unbenchmaxxed._categories.functions.grading import FunctionGrader
from pytest_unbenchmaxxed._categories.functions.problem import Problem
from pytest_unbenchmaxxed._categories.kit import Ask, arbitrate, audit, with_checks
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
    ask: Ask
    sandbox: Sandbox

    def run(self) -> Task:
        problem = Problem.of(self.task)
        audited = audit(self.task, self.ask, self._audit_prompt(problem), _OBJECTIONS)
        return with_checks(audited, blind_solve=self._solve_blind(problem))

    def _audit_prompt(self, problem: Problem) -> str:
        readable = sorted((text for text in problem.inputs if len(text) <= _READABLE // 2), key=len)
        half = _AUDITED_INPUTS // 2
        others = readable[half:]
        shown = [*readable[:half], *others[:: -(len(others) // half + 1)][::-1]]
        calls = [self.language.call("solve", decode(text), _READABLE) for text in shown]
        largest = ", ".join(map(_outline, decode(max(problem.inputs, key=len))))
        return prompts.audit(self.task.prompt, fenced("\n".join(calls), "text"), largest)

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
        quoted = self.language.call("solve", decode(problem.inputs[test]), 2 * _READABLE)
        expected = self.language.literal(decode(problem.expected[test]), 2 * _READABLE)
        other = "(no result: the program failed)"
        if actual is not None:
            other = self.language.literal(decode(actual), 2 * _READABLE)
        prompt = partial(prompts.arbitration, self.task.spec, quoted)
        if lost := arbitrate(self.ask, prompt, (expected, other), _OBJECTIONS, stream(self.seed, "side")):
            side, reasons = lost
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
