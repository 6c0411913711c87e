"""Families of invented worlds, and how each turns its solver into a task file."""

import random
from collections.abc import Callable
from typing import Any

from pytest_unbenchmaxxed._families.kit import Draft, python_block

Data = dict[str, Any]


def world_task(
    title: str, spec: str, generate_world: Callable[[random.Random], Data], solve: Callable[..., object]
) -> Draft:
    """`generate_world` returns "world", "facts" and "questions". `solve` takes the world and one "query"."""
    return Draft(title, {"Spec": spec, "Solver": python_block(solve=solve, generate_world=generate_world)})
