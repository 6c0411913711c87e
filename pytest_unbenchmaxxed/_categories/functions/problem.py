"""A function task's `Task.data`. Arguments and results are kept as encoded text."""

from dataclasses import dataclass, field
from typing import Any

from pytest_unbenchmaxxed._records import Task
from pytest_unbenchmaxxed._values import NotAValue, decode, matches


@dataclass(frozen=True, repr=False)
class Problem:
    reference: str
    inputs: list[str]
    expected: list[str]
    example_outputs: list[str] = field(default_factory=list)
    function: str = "solve"
    preamble: str = ""
    """Imports and helpers that a public data set's prompt shows. They are loaded before an answer."""
    public: bool = False
    """From a public data set, whose checks compare with `==`."""
    judge: str = ""
    """For checks that are not `==`: code whose `ubx_judge(test, result)` runs them on plain data."""

    @staticmethod
    def of(task: Task) -> "Problem":
        return Problem(**task.data)

    def data(self) -> dict[str, Any]:
        return dict(vars(self))


def same_result(expected: str, actual: str) -> bool:
    try:
        return expected == actual or matches(decode(expected), decode(actual))
    except NotAValue:
        return False
