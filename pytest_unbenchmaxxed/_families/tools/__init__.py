"""Families of simulated environments, and how each turns its actions into a task file."""

import json
import random
from collections.abc import Callable
from typing import Any, NamedTuple

from pytest_unbenchmaxxed._families.kit import Draft, python_block
from pytest_unbenchmaxxed._replies import fenced

Data = dict[str, Any]
Use = Callable[..., Any]
"""`use(action, **arguments)` calls an action's tool, and returns the result."""


class Ability(NamedTuple):
    """What one tool does."""

    verbs: str
    """The tool is named by one of these words."""
    description: str
    perform: Callable[..., Any]
    """Takes the state, and the parameters by name."""
    parameters: dict[str, Data]


def text(description: str) -> Data:
    return {"type": "string", "description": description}


def integer(description: str) -> Data:
    return {"type": "integer", "description": description}


def simulation_task(
    rng: random.Random,
    family: str,
    place: str,
    spec: str,
    actions: dict[str, Ability],
    initial_state: Callable[[random.Random], Data],
    checks: Callable[[Data], list[tuple[str, bool]]],
    solve: Callable[[Use], None],
) -> Draft:
    """`solve` may rely only on what the spec states and what the tools return."""
    names = {key: f"{place.lower()}_{rng.choice(each.verbs.split())}" for key, each in actions.items()}
    performers = {names[key]: each.perform for key, each in actions.items()}
    tools = [
        {"name": names[key], "description": each.description, "parameters": each.parameters}
        for key, each in actions.items()
    ]
    rng.shuffle(tools)
    simulation = python_block(
        initial_state=initial_state,
        call=lambda state, name, arguments: performers[name](state, **arguments),
        checks=checks,
        plan=lambda use: solve(lambda action, **arguments: use(names[action], **arguments)),
    )
    sections = {"Spec": spec, "Tools": fenced(json.dumps(tools, indent=1), "json"), "Simulation": simulation}
    return Draft(f"The {family} of {place}", sections)
