"""The ladder's four steps, as functions and as programs for the sandbox."""

import importlib
import time
from collections.abc import Callable
from typing import Any

from benchmarks.search_ladder.template import anneal, descend
from pytest_unbenchmaxxed._families.search.frame import Family, Instance

Solver = Callable[[Instance, float], Any]


def family_named(name: str) -> Family[Any]:
    family: Family[Any] = importlib.import_module(f"pytest_unbenchmaxxed._families.search.{name}").FAMILY
    return family


def ladder(name: str, rules: dict[str, Any]) -> dict[str, Solver]:
    """From the weakest up. `assemble` can write each of them out."""
    own = importlib.import_module(f"benchmarks.search_ladder.{name}")
    drawn, greedy, moves, tailored = own.Rules(**rules), own.greedy, own.Moves, own.tailored

    def walking(method: Callable[..., Any], share: float) -> Solver:
        def solve(instance: Instance, seconds: float) -> Any:
            started = time.process_time()
            walk = moves(drawn, instance)
            return walk.solution(method(walk, share * (seconds - (time.process_time() - started))))

        return solve

    return {
        "greedy": lambda instance, seconds: greedy(drawn, instance),
        # It is stuck long before its time is up.
        "local search": walking(descend, 0.4),
        "annealing": walking(anneal, 1),
        "tailored": lambda instance, seconds: tailored(drawn, instance, seconds),
    }
