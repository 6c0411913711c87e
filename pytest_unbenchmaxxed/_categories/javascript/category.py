"""The `javascript` category."""

import dataclasses

from pytest_unbenchmaxxed._categories.functions.cases import Solution
from pytest_unbenchmaxxed._categories.functions.category import FunctionCategory
from pytest_unbenchmaxxed._categories.functions.problem import Problem
from pytest_unbenchmaxxed._categories.javascript import numbers
from pytest_unbenchmaxxed._categories.javascript.language import JAVASCRIPT
from pytest_unbenchmaxxed._records import Recipe, Task
from pytest_unbenchmaxxed._replies import fenced
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._turns import IMPORTING_OR_PARSING


class JavaScriptCategory(FunctionCategory):
    name = "javascript"
    description = "Write one JavaScript function from a spec; hidden tests run it in Node."
    language = JAVASCRIPT

    def check(self, sandbox: Sandbox) -> None:
        sandbox.check(self.language.runner)

    def compose(self, recipe: Recipe) -> str:
        # Workers only grade, and are spared the import of every family.
        with IMPORTING_OR_PARSING:
            from pytest_unbenchmaxxed._categories.javascript import families

        task = families.compose(recipe)
        blocks = {"Reference": task.reference, "Generator": task.generator}
        if recipe.difficulty == "hard" and task.naive:
            blocks["Naive"] = task.naive
        parts = [
            f"# {task.title}",
            f"Category: {self.name}\nFamily: {task.family}",
            f"## Spec\n\n{task.spec}",
            *(f"## {name}\n\n{fenced(code, self.language.runner)}" for name, code in blocks.items()),
        ]
        return "\n\n".join(parts) + "\n"

    def build(self, source: str, recipe: Recipe, tests: int, sandbox: Sandbox, *, own: bool = False) -> Task:
        task = super().build(source, recipe, tests, sandbox, own=own)
        problem = Problem.of(task)
        numbers.require_exact(problem, Solution(problem.reference, self.language, sandbox))
        problem = dataclasses.replace(problem, expected=numbers.with_tolerance(problem.expected))
        return task.model_copy(update={"data": problem.data()})
