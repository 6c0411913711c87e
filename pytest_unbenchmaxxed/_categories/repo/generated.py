"""A generated task: how it is audited and graded, and what the controls hand in."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from textwrap import dedent

from pytest_unbenchmaxxed._categories.kit import Ask, audit
from pytest_unbenchmaxxed._categories.protocol import Control, Miss, Workspace
from pytest_unbenchmaxxed._categories.repo import prompts
from pytest_unbenchmaxxed._categories.repo.project import (
    Observation,
    Project,
    judge,
    open_runner,
    shortened,
    show_check,
    show_files,
    show_seen,
    slipped_reference,
)
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._records import Answer, Outcome, Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox

_EXPLAINED = 20_000
_OBJECTIONS = {
    "AMBIGUOUS": "the job does not settle what a check demands",
    "ILLEGAL": "a check's input is outside the job's bounds",
    "WRONG": "reference contradicts the job",
}
_PROSE_AND_CODE = 20_000
_DATA = 2000
_ALL_FILES = 100_000


@dataclass(frozen=True, repr=False)
class GeneratedTask:
    """Its methods are those of `Category`, for one task."""

    prompt: str
    project: Project

    def workspace(self) -> Workspace:
        return Workspace(prompt=self.prompt, files=self.project.files)

    def sealed(self) -> bool:
        return not any(check.judges_inside() for check in self.project.checks)

    def has_control(self, name: Control) -> bool:
        return True

    def control(self, name: Control, seed: str, sandbox: Sandbox) -> Answer:
        if name == "examples":
            return Answer(files=self.project.files)
        if name == "mutant":
            return Answer(files=slipped_reference(self.project, seed, sandbox))
        with open_runner(sandbox) as runner:
            ended, files = runner.apply(self.project.files, self.project.change)
        if ended.status:
            raise Fault("the reference change no longer runs")
        return Answer(files=files)

    def grade(self, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        return [outcome for outcome, _ in self._graded(answer, sandbox)]

    def explain(self, answer: Answer, sandbox: Sandbox) -> str:
        graded = self._graded(answer, sandbox)
        missed = [test for test, (outcome, _) in enumerate(graded) if outcome.verdict != "pass"]
        if not missed:
            return "Every hidden test passes."
        test = min(missed, key=self._size)
        check, (outcome, seen) = self.project.checks[test], graded[test]
        return (
            f"{len(missed)} of {len(graded)} hidden tests fail. "
            f"The smallest is h{test + 1:02}: {outcome.verdict}\n"
            f"check:\n{show_check(check)}\n"
            f"expected:\n{show_seen(check, self.project.expected[test], _EXPLAINED)}\n"
            f"actual:\n{show_seen(check, seen, _EXPLAINED)}"
        )

    def failing_tests(self, answer: Answer, missed: Collection[int], sandbox: Sandbox) -> list[Miss]:
        """The smallest of those whose numbers are given."""
        test = min((number - 1 for number in missed), key=self._size)
        check, expected = self.project.checks[test], self.project.expected[test]
        with open_runner(sandbox) as runner:
            seen = runner.observe(answer.files, check)
        if judge(expected, seen, 0.0).verdict == "pass":
            return []
        wanted, got = (dedent(show_seen(check, each, _EXPLAINED)) for each in (expected, seen))
        return [Miss(test + 1, dedent(show_check(check)), wanted, got)]

    def _graded(self, answer: Answer, sandbox: Sandbox) -> list[tuple[Outcome, Observation]]:
        graded = []
        with open_runner(sandbox) as runner:
            for check, expected in zip(self.project.checks, self.project.expected, strict=True):
                start = time.monotonic()
                seen = runner.observe(answer.files, check)
                graded.append((judge(expected, seen, time.monotonic() - start), seen))
        return graded

    def _size(self, test: int) -> int:
        return sum(len(each[test].model_dump_json()) for each in (self.project.checks, self.project.expected))


def review(task: Task, ask: Ask) -> Task:
    """A second model reads the job against its checks. It can keep a task out; it never grades."""
    return audit(task, ask, _audit_prompt(task), _OBJECTIONS)


def _audit_prompt(task: Task) -> str:
    project = Project.of(task)
    written = {path: text for path, text in project.files.items() if path.endswith((".py", ".md"))}
    data = {path: text for path, text in project.files.items() if path not in written}
    script = {"(then this script runs)": project.change.script} if project.change.script else {}
    pairs = enumerate(zip(project.checks, project.expected, strict=True), 1)
    return prompts.audit(
        task=task.prompt,
        files=shortened(f"{show_files(written, _PROSE_AND_CODE)}\n\n{show_files(data, _DATA)}", _ALL_FILES),
        change=show_files(project.change.files | script, _PROSE_AND_CODE),
        checks="\n\n".join(
            f"Check {number}\n{show_check(check)}\nmust give\n{show_seen(check, seen)}"
            for number, (check, seen) in pairs
        ),
    )
