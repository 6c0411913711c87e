"""Local search and annealing, the same for every family. A family supplies only its state and its moves."""

import math
import random
import time
from collections.abc import Iterator
from typing import Any


class Walk:
    """A feasible solution that changes. All changes go through `change`, so that they can be undone."""

    def __init__(self, values: list[Any], hottest: float) -> None:
        self.values = values
        self.hottest = hottest
        """The temperature at which annealing starts."""
        self.cost = 0
        """Counted from the first solution's."""
        self.journal: list[tuple[int, Any]] = []

    def put(self, index: int, value: Any) -> None:
        """Sets one value, and keeps `cost` right."""
        raise NotImplementedError

    def move(self) -> None:
        """Makes one small random change."""
        raise NotImplementedError

    def solution(self, values: list[Any]) -> Any:
        return values

    def change(self, index: int, value: Any) -> None:
        self.journal.append((index, self.values[index]))
        self.put(index, value)

    def step(self, threshold: float) -> None:
        """Tries a move, and keeps it if the cost rises by less than `threshold`."""
        before, self.journal = self.cost, []
        self.move()
        if self.cost - before >= threshold:
            for index, value in reversed(self.journal):
                self.put(index, value)


def progress(seconds: float) -> Iterator[float]:
    """The share of the CPU time that is used, until it is all."""
    started = time.process_time()
    while (used := time.process_time() - started) < seconds:
        yield used / seconds


def threshold(temperature: float) -> float:
    return -temperature * math.log(1 - random.random())


def descend(walk: Walk, seconds: float) -> list[Any]:
    for _ in progress(seconds):
        for _ in range(20):
            walk.step(0)
    return walk.values


def anneal(walk: Walk, seconds: float, heat: float = 1.0) -> list[Any]:
    best, least = list(walk.values), walk.cost
    for used in progress(seconds):
        for _ in range(20):
            walk.step(threshold(heat * walk.hottest * 0.2**used))
        if walk.cost < least:
            best, least = list(walk.values), walk.cost
    return best
