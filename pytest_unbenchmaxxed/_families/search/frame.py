"""What the search families share: the sizes of a task's instances, its rungs and its task file."""

import json
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from pytest_unbenchmaxxed._families.kit import Draft, python_block
from pytest_unbenchmaxxed._families.search.rungs import Crowd, shares
from pytest_unbenchmaxxed._records import Difficulty, Recipe
from pytest_unbenchmaxxed._replies import fenced

Instance = dict[str, Any]
Rules = TypeVar("Rules", bound=NamedTuple)

INSTANCES = 6
LEVELS: dict[Difficulty, tuple[int, ...]] = {
    "easy": (0, 1, 2, 3, 4, 5),
    "medium": (0, 2, 3, 4, 5, 6),
    "hard": (1, 3, 4, 5, 6, 7),
}
"""Which of a family's eight sizes a task takes. The first two are within a good solver's reach."""


@dataclass(frozen=True, repr=False)
class Family(Generic[Rules]):
    """Each function takes the drawn rules first. A cost is a whole number that cannot be negative."""

    title: str
    sizes: Sequence[int]
    """Eight, in rising order."""
    example_size: int
    crowd: Crowd
    draw: Callable[[random.Random], Rules]
    describe: Callable[[Rules, Sequence[int]], str]
    plant: Callable[[Rules, int, random.Random], tuple[Instance, Any]]
    """An instance of a size, and a solution of cost 0."""
    cost: Callable[[Rules, Instance, Any], int]
    """Raises `ValueError`, with the reason, for a solution that is not feasible."""
    greedy: Callable[[Rules, Instance], Any]
    spoil: Callable[[Rules, Any], Any] | None = None
    """From a plant, a feasible solution for the worked instance, where greedy would solve so small a one."""

    def compose(self, rng: random.Random, recipe: Recipe) -> Draft:
        rules = self.draw(rng)
        plant, cost, greedy = self.plant, self.cost, self.greedy
        sizes = [self.sizes[level] for level in LEVELS[recipe.difficulty]]
        plan = {
            "rules": rules._asdict(),
            "example": self.example(rules, rng),
            "instances": [{"size": size, "rungs": self._rungs(rules, size)} for size in sizes],
        }
        sections = {
            "Spec": self.describe(rules, sizes),
            "Generator": python_block(plant=lambda size, rng: plant(rules, size, rng)),
            "Checker": python_block(cost=lambda instance, solution: cost(rules, instance, solution)),
            "Textbook": python_block(solve=lambda instance, seconds: greedy(rules, instance)),
            "Plan": fenced(json.dumps(plan), "json"),
        }
        return Draft(self.title, sections)

    def _rungs(self, rules: Rules, size: int) -> list[float]:
        """On the two smallest sizes solvers differ by whether they finish, so the third's rungs will do."""
        return shares(self.crowd, rules, max(size, self.sizes[2]) / self.sizes[4])

    def example(self, rules: Rules, rng: random.Random) -> dict[str, Any]:
        """An instance, its plant, and another solution that shows how costs arise."""
        for _ in range(1000):
            given, plant = self.plant(rules, self.example_size, rng)
            other = self.spoil(rules, plant) if self.spoil else self.greedy(rules, given)
            if self.cost(rules, given, other):
                return {"given": given, "plant": plant, "other": other}
        raise ValueError("no worked instance has a solution with a cost")


def listed(values: Sequence[object]) -> str:
    return f"{', '.join(map(str, values[:-1]))} and {values[-1]}"


def entries(value: Any, count: int, what: str) -> list[Any]:
    """For a checker: `value` as a list of `count` entries."""
    if not isinstance(value, list | tuple) or len(value) != count:
        raise ValueError(f"{what} is not a list of {count} entries")
    return list(value)


def within(value: Any, low: int, high: int, what: str) -> int:
    """For a checker: `value` as a whole number from `low` to `high`."""
    if not isinstance(value, int) or not low <= value <= high:
        raise ValueError(f"{what} is not a whole number from {low} to {high}")
    return value


def shuffled(items: Any, rng: random.Random) -> list[Any]:
    mixed = list(items)
    rng.shuffle(mixed)
    return mixed
