"""What the search families share: the sizes of a task's instances, its rungs and its task file."""

import json
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from pytest_unbenchmaxxed._families.kit import Draft, python_block
from pytest_unbenchmaxxed._records import Difficulty, Recipe
from pytest_unbenchmaxxed._replies import fenced

Instance = dict[str, Any]
Rules = TypeVar("Rules", bound=NamedTuple)

INSTANCES = 6
LEVELS: dict[Difficulty, range] = {"easy": range(6), "medium": range(1, 7), "hard": range(2, 8)}
"""Which of a family's eight sizes a task takes. The first two are within a good solver's reach."""
_RUNGS_IN_BAND = 5


class Band(NamedTuple):
    """Where good solvers' costs lie, as shares of the greedy cost. See `benchmarks/search_ladder`."""

    loose: float
    tight: float

    def shares(self) -> list[float]:
        """The rungs between greedy and the optimum: one before the band, five across it and one past it."""
        step = (self.tight / self.loose) ** (1 / (_RUNGS_IN_BAND - 1))
        across = [self.loose * step**rung for rung in range(_RUNGS_IN_BAND)]
        return [round(share, 4) for share in ((1 + 2 * self.loose) / 3, *across, self.tight * step**2)]


@dataclass(frozen=True, repr=False)
class Family(Generic[Rules]):
    """Each function takes the drawn rules first. A cost is a whole number that cannot be negative."""

    title: str
    sizes: Sequence[int]
    """Eight, in rising order."""
    example_size: int
    draw: Callable[[random.Random], Rules]
    describe: Callable[[Rules, Sequence[int]], str]
    plant: Callable[[Rules, int, random.Random], tuple[Instance, Any]]
    """An instance of a size, and a solution of cost 0."""
    cost: Callable[[Rules, Instance, Any], int]
    """Raises `ValueError`, with the reason, for a solution that is not feasible."""
    greedy: Callable[[Rules, Instance], Any]
    band: Callable[[Rules, int], Band]
    """For a size."""
    spoil: Callable[[Rules, Any], Any] | None = None
    """From a plant, a feasible solution for the worked instance, where greedy would solve so small a one."""

    def compose(self, rng: random.Random, recipe: Recipe) -> Draft:
        rules = self.draw(rng)
        plant, cost, greedy = self.plant, self.cost, self.greedy
        sizes = [self.sizes[level] for level in LEVELS[recipe.difficulty]]
        plan = {
            "rules": rules._asdict(),
            "example": self._example(rules, rng),
            "instances": [{"size": size, "rungs": self.band(rules, size).shares()} for size in sizes],
        }
        sections = {
            "Spec": self.describe(rules, sizes),
            "Generator": python_block(plant=lambda size, rng: plant(rules, size, rng)),
            "Checker": python_block(cost=lambda instance, solution: cost(rules, instance, solution)),
            "Textbook": python_block(solve=lambda instance, seconds: greedy(rules, instance)),
            "Plan": fenced(json.dumps(plan), "json"),
        }
        return Draft(self.title, sections)

    def _example(self, rules: Rules, rng: random.Random) -> dict[str, Any]:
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
