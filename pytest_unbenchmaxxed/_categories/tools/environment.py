"""A tool task's `Task.data`, and the replay of calls on it."""

import inspect
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from pytest_unbenchmaxxed._categories.authoring import conform, evaluate
from pytest_unbenchmaxxed._categories.tools import driver
from pytest_unbenchmaxxed._categories.tools.toolbox import Malformed, Tool, ToolCall
from pytest_unbenchmaxxed._records import Record
from pytest_unbenchmaxxed._sandbox.interface import Sandbox

CRASHED = json.dumps({"error": "the tool cannot do that; nothing changed"})


@dataclass(frozen=True, repr=False)
class Replay:
    results: list[str | None]
    checks: list[tuple[str, bool]]

    @property
    def passed(self) -> int:
        return sum(met for _, met in self.checks)


_REPLAY = TypeAdapter(Replay)


@cache
def _driver() -> str:
    return inspect.getsource(driver)


class Environment(Record):
    simulation: str
    tools: list[Tool]
    seed: str
    """Of the hidden state."""

    def run(self, sandbox: Sandbox, function: str, *arguments: Any, hash_seed: int = 0) -> Any:
        """Calls a function of the driver, or raises `Rejected`."""
        return evaluate(sandbox, "simulation", _driver(), function, [self.simulation, *arguments], hash_seed)

    def replay(
        self, calls: Sequence[ToolCall], sandbox: Sandbox, *, checks: bool = True, hash_seed: int = 0
    ) -> Replay:
        """Always from the start, so that playing and grading cannot see different states."""
        sound, errors = [], {}
        for number, call in enumerate(calls):
            try:
                sound.append([call.name, call.checked(self.tools)])
            except Malformed as error:
                errors[number] = json.dumps({"error": str(error)})
        made = self.run(sandbox, "replay" if checks else "answer", self.seed, sound, hash_seed=hash_seed)
        replay = conform(made, _REPLAY, "checks")
        results = iter(replay.results)
        return Replay([errors.get(n) or next(results) or CRASHED for n in range(len(calls))], replay.checks)


class Mission(Record):
    environment: Environment
    steps: int
    """The most calls that count, malformed ones included."""
    checks: int
    plan: list[ToolCall]
    blind: list[ToolCall]
    """What the plan does in another hidden state: acting without looking."""
