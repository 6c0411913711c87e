"""The `javascript` category."""

import dataclasses

from pytest_unbenchmaxxed._categories.functions.category import FunctionCategory
from pytest_unbenchmaxxed._categories.functions.problem import Problem, Solution
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._languages.javascript import JAVASCRIPT, numbers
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
        _require_exact(problem, Solution(problem.reference, self.language, sandbox))
        problem = dataclasses.replace(problem, expected=numbers.with_tolerance(problem.expected))
        return task.model_copy(update={"data": problem.data()})


def _require_exact(problem: Problem, reference: Solution) -> None:
    """A result may pass 2^53, as a BigInt. An argument may not: its type would vary with its size."""
    if any(numbers.leaves_range(text, (int, float)) for text in problem.inputs):
        raise Rejected(
            "an argument leaves 2^53",
            "Keep every number in the arguments below 2^53, or pass long integers as decimal strings.",
        )
    if any(numbers.leaves_range(text, (float,)) for text in [*problem.expected, *problem.example_outputs]):
        raise Rejected(
            "a result leaves 2^53",
            "The reference returns a Number past 2^53, which is rounded. Use BigInt, or lower the bounds.",
        )
    guarded = numbers.guard_remainders(reference.code)
    if guarded == reference.code:
        return
    with dataclasses.replace(reference, code=f"{guarded}\n{numbers.GUARD}").run(problem.inputs) as calls:
        if any(numbers.ROUNDED in call.detail for call in calls):
            raise Rejected(
                "the reference takes a remainder past 2^53",
                "The left side of a `%` in the reference is a Number past 2^53, so it is already rounded. "
                "Multiply with BigInt, or choose a modulus below 90,000,000.",
            )
