"""A second model's check of a task. It can keep a task out of a suite; it never grades."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_unbenchmaxxed._categories.functions.grading import Grader
from pytest_unbenchmaxxed._categories.functions.language import Language
from pytest_unbenchmaxxed._categories.functions.problem import Problem
from pytest_unbenchmaxxed._categories.functions.prompting import render
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._categories.replies import fenced, without_thinking
from pytest_unbenchmaxxed._records import Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._values import decode

_AUDITED_INPUTS = 12
_READABLE = 2000
_FEEDBACK = 3000
_OBJECTIONS = {"AMBIGUOUS": "spec is ambiguous", "ILLEGAL": "an input is outside the spec's bounds"}


def read_verdict(reply: str, words: Sequence[str]) -> str | None:
    """The word on the last verdict line, in any case and markup. None if it names none, or several."""
    text = re.sub(r"[*_`#>\"'\[\]{}]", "", without_thinking(reply)).upper()
    choice = rf"(?:{'|'.join(words)})\b"
    said = re.findall(r"\bVERDICT(?: IS)?[ \t]*[:=\n\u2013\u2014-]\s*(.*)", text)
    line = said[-1] if said else text.strip().rpartition("\n")[2].strip(" .")
    if not said:
        return line if line in words else None
    # "A tie is left open" is no vote for A.
    hedged = rf"\?|\s*(?:[/|,]|OR\b|AND\b)\s*{choice}"
    found = re.match(rf"(?:RESULT )?(?!A \w)({choice})(?!{hedged})", line)
    return found[1] if found else None


@dataclass(frozen=True, repr=False)
class Review:
    task: Task
    seed: str
    language: Language
    grader: Grader
    ask: Callable[[str], str]
    sandbox: Sandbox

    def run(self) -> Task:
        problem = Problem.of(self.task)
        self._audit(problem)
        checks = {**self.task.checks, "audit": "clear", "blind_solve": self._solve_blind(problem)}
        return self.task.model_copy(update={"checks": checks})

    def _verdict(self, prompt: str, approvals: Sequence[str]) -> tuple[str, str]:
        """One of `approvals`, with the reviewer's reasons. An objection rejects the task."""
        words = [*approvals, *_OBJECTIONS]
        for reminder in ("", "\n\n" + render("reminder", words=", ".join(words))):
            reply = self.ask(prompt + reminder)
            verdict = read_verdict(reply, words)
            reasons = without_thinking(reply).strip()[-_FEEDBACK:]
            if verdict in _OBJECTIONS:
                raise Rejected(_OBJECTIONS[verdict], f"A reviewer who saw no code wrote:\n\n{reasons}")
            if verdict:
                return verdict, reasons
        raise Rejected("reviewer gave no verdict", "The reviewer reached no verdict. Make the spec plainer.")

    def _audit(self, problem: Problem) -> None:
        readable = sorted((text for text in problem.inputs if len(text) <= _READABLE // 2), key=len)
        half = _AUDITED_INPUTS // 2
        others = readable[half:]
        shown = [*readable[:half], *others[:: -(len(others) // half + 1)][::-1]]
        calls = [self.language.call("solve", decode(text), _READABLE) for text in shown]
        largest = ", ".join(map(_outline, decode(max(problem.inputs, key=len))))
        inputs = fenced("\n".join(calls), "text")
        self._verdict(render("audit", task=self.task.prompt, inputs=inputs, largest=largest), ["CLEAR"])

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
        verdict, reasons = self._verdict(prompt, ["A", "B", "NEITHER"])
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
