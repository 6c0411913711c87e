"""The `javascript` category."""

import dataclasses

from pytest_unbenchmaxxed._categories.functions.category import FunctionCategory
from pytest_unbenchmaxxed._categories.functions.problem import Problem, Solution
from pytest_unbenchmaxxed._categories.javascript import numbers
from pytest_unbenchmaxxed._categories.javascript.language import JAVASCRIPT
from pytest_unbenchmaxxed._records import Recipe, Task
from pytest_unbenchmaxxed._sandbox.interface import Sandbox


class JavaScriptCategory(FunctionCategory):
    name = "javascript"
    description = "Write one JavaScript function from a spec; hidden tests run it in Node."
    language = JAVASCRIPT

    def check(self, sandbox: Sandbox) -> None:
        sandbox.check(self.language.runner)

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        task = super().build(source, recipe, tests, sandbox, own=own)
        problem = Problem.of(task)
        numbers.require_exact(problem, Solution(problem.reference, self.language, sandbox))
        problem = dataclasses.replace(problem, expected=numbers.with_tolerance(problem.expected))
        return task.model_copy(update={"data": problem.data()})
