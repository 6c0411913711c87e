"""Function tasks as a category: the same pipeline for every language."""

import contextlib
from collections.abc import Callable
from typing import ClassVar

from pytest_unbenchmaxxed._categories.functions import controls
from pytest_unbenchmaxxed._categories.functions.building import Builder
from pytest_unbenchmaxxed._categories.functions.generation import LARGE_NUMBER, LARGE_SIZE
from pytest_unbenchmaxxed._categories.functions.grading import Grader
from pytest_unbenchmaxxed._categories.functions.language import Language
from pytest_unbenchmaxxed._categories.functions.problem import Problem
from pytest_unbenchmaxxed._categories.functions.prompting import render
from pytest_unbenchmaxxed._categories.functions.python_language import PYTHON
from pytest_unbenchmaxxed._categories.functions.review import Review
from pytest_unbenchmaxxed._categories.protocol import Category, Control, Workspace
from pytest_unbenchmaxxed._families import compose
from pytest_unbenchmaxxed._records import Answer, Outcome, Recipe, Task
from pytest_unbenchmaxxed._replies import fenced
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._values import NotAValue, decode

_SHOWN = 2000


class FunctionCategory(Category):
    group = "coding"
    language: ClassVar[Language]

    def __init__(self) -> None:
        self._grader = Grader(self.language)

    def compose(self, recipe: Recipe) -> str:
        return compose(self.name, recipe)

    def teacher_prompt(self, recipe: Recipe, tests: int) -> str:
        large = render(
            "teacher_no_large" if recipe.difficulty == "easy" else "teacher_large",
            size=f"{LARGE_SIZE:,}",
            number=f"{LARGE_NUMBER:,}",
        )
        return render(
            "teacher",
            **recipe.model_dump(include={"difficulty", "domain", "concept", "twist", "output_type"}),
            level=render(f"teacher_{recipe.difficulty}"),
            large=large,
            tests=tests,
            language=self.language.title,
            fence=self.language.runner,
            notes=self.language.teacher_notes,
            rules=self.language.rules,
        )

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        return Builder(self.language, sandbox, recipe, tests, own).build(source)

    def review(self, task: Task, recipe: Recipe, ask: Callable[[str], str], sandbox: Sandbox) -> Task:
        return Review(task, recipe.seed, self.language, self._grader, ask, sandbox).run()

    def workspace(self, task: Task) -> Workspace:
        file = self.language.answer_file
        return Workspace(prompt=f"{task.prompt}\n\n{render('workspace', file=file)}", answer_file=file)

    def control(self, name: Control, task: Task, seed: str, sandbox: Sandbox) -> Answer:
        problem = Problem.of(task)
        if name == "reference":
            code = problem.reference
        elif name == "examples":
            code = controls.commonest_example(problem, self.language)
        else:
            code = controls.slipped_reference(problem, self.language, seed, sandbox)
        return Answer(text=fenced(code, self.language.runner))

    def grade(self, task: Task, answer: Answer, sandbox: Sandbox) -> list[Outcome]:
        problem = Problem.of(task)
        code = self.language.extract(answer.text, problem.function)
        if code is None:
            return [Outcome(verdict="no-code")] * task.tests
        return [outcome for outcome, _ in self._grader.grade(problem, code, sandbox)]

    def explain(self, task: Task, answer: Answer, sandbox: Sandbox) -> str:
        problem, language = Problem.of(task), self.language
        code = language.extract(answer.text, problem.function)
        if code is None:
            return f"The answer holds no code that defines {problem.function}."
        graded = self._grader.grade(problem, code, sandbox)
        missed = [test for test, (outcome, _) in enumerate(graded) if outcome.verdict != "pass"]
        if not missed:
            return "Every hidden test passes."
        test = min(missed, key=lambda test: len(problem.inputs[test]))
        outcome, call = graded[test]
        actual = f"no value ({call.status}) {call.detail!r}" if call.detail else f"no value ({call.status})"
        if call.status == "ok":
            with contextlib.suppress(NotAValue):
                actual = language.literal(decode(call.value), _SHOWN)
        return (
            f"{len(missed)} of {task.tests} hidden tests fail. "
            f"The smallest is h{test + 1:02}: {outcome.verdict}\n"
            f"input:    {language.call(problem.function, decode(problem.inputs[test]), _SHOWN)}\n"
            f"expected: {language.literal(decode(problem.expected[test]), _SHOWN)}\n"
            f"actual:   {actual}"
        )


class PythonCategory(FunctionCategory):
    name = "python"
    description = "Write one Python function from a spec; hidden tests compare what it returns."
    language = PYTHON
