"""Runs a task's simulation. This module's source is sent to the sandbox; it is never called outside."""

import copy
import json
import random
from typing import Any


def load(simulation: str) -> dict[str, Any]:
    names: dict[str, Any] = {"__name__": "simulation"}
    exec(compile(simulation, "simulation", "exec"), names)
    return names


def replay(simulation: str, seed: str, calls: list[Any]) -> dict[str, Any]:
    """Makes the calls on a fresh state. A call that crashes has no result, and is undone."""
    names = load(simulation)
    state = names["initial_state"](random.Random(seed))
    results: list[str | None] = []
    for name, arguments in calls:
        before = copy.deepcopy(state)
        try:
            results.append(json.dumps(names["call"](state, name, arguments)))
        except Exception:
            state = before
            results.append(None)
    return {"results": results, "checks": [[str(label), bool(met)] for label, met in names["checks"](state)]}


def answer(simulation: str, seed: str, calls: list[Any]) -> dict[str, Any]:
    """As `replay`, but a contestant's turn does not depend on the checks."""
    return replay(f"{simulation}\nchecks = lambda state: []", seed, calls)


def rehearse(simulation: str, seed: str, most: int) -> list[Any]:
    """The calls that the plan makes, stopped one past `most`."""
    names = load(simulation)
    state = names["initial_state"](random.Random(seed))
    return follow(simulation, lambda name, arguments: json.dumps(names["call"](state, name, arguments)), most)


def rehearse_blind(simulation: str, results: list[str]) -> list[Any]:
    """The same from recorded results alone: this process has neither the state nor its seed."""
    recorded = iter(results)
    return follow(simulation, lambda name, arguments: next(recorded), len(results))


class OutOfCalls(BaseException):
    pass


def follow(simulation: str, respond: Any, most: int) -> list[Any]:
    calls: list[Any] = []

    def use(name: str, /, **arguments: Any) -> Any:
        calls.append([name, json.dumps(arguments)])
        if len(calls) > most:
            raise OutOfCalls
        return json.loads(respond(name, arguments))

    try:
        load(simulation)["plan"](use)
    except OutOfCalls:
        return calls
    return calls
