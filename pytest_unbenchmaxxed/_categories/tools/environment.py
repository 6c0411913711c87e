"""A task's tools, the check that a call fits one, and the replay of calls on the simulation."""

import inspect
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, StringConstraints, TypeAdapter

from pytest_unbenchmaxxed._categories.kit import conform, evaluate
from pytest_unbenchmaxxed._categories.tools import driver
from pytest_unbenchmaxxed._records import Record
from pytest_unbenchmaxxed._sandbox.interface import Sandbox

# Bounds keep a wild argument from stalling a simulation, which would be a fault instead of a miss.
MAX_INTEGER = 10**6
MAX_LENGTH = 200
NAME = r"^[A-Za-z][A-Za-z0-9_]{0,63}$"

Name = Annotated[str, StringConstraints(pattern=NAME)]
_KINDS = {
    "string": f"a string of at most {MAX_LENGTH} characters",
    "integer": f"an integer from -{MAX_INTEGER} to {MAX_INTEGER}",
    "boolean": "true or false",
}
CRASHED = json.dumps({"error": "the tool cannot do that; nothing changed"})


class Malformed(Exception):
    """Says to the contestant what is wrong with a call."""


class Parameter(Record):
    model_config = ConfigDict(extra="forbid")

    type: Literal["string", "integer", "boolean"]
    description: str | None = None
    enum: Annotated[list[str], Field(min_length=1)] | None = None

    def accept(self, name: str, value: Any) -> Any:
        if type(value) is float and value.is_integer():
            value = int(value)
        if self.enum and value not in self.enum:
            raise Malformed(f"{name} must be one of: {', '.join(self.enum)}")
        fits = {
            "string": type(value) is str and len(value) <= MAX_LENGTH and value.isprintable(),
            "integer": type(value) is int and abs(value) <= MAX_INTEGER,
            "boolean": type(value) is bool,
        }
        if not fits[self.type]:
            raise Malformed(f"{name} must be {_KINDS[self.type]}")
        return value


class Tool(Record):
    model_config = ConfigDict(extra="forbid")

    name: Name
    description: str
    parameters: dict[Name, Parameter] = {}

    def offer(self) -> dict[str, Any]:
        properties = {name: each.model_dump(exclude_none=True) for name, each in self.parameters.items()}
        parameters = {"type": "object", "properties": properties, "required": list(properties)}
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}


TOOLS: TypeAdapter[list[Tool]] = TypeAdapter(Annotated[list[Tool], Field(min_length=1, max_length=30)])


@dataclass(frozen=True)
class ToolCall:
    name: str = field(repr=False)
    arguments: str = field(repr=False)
    """JSON, as the contestant wrote it."""

    def parsed(self) -> dict[str, Any] | None:
        try:
            arguments = json.loads(self.arguments.strip() or "{}")
        except (ValueError, RecursionError):
            return None
        return arguments if isinstance(arguments, dict) else None

    def checked(self, tools: list[Tool]) -> dict[str, Any]:
        tool = next((each for each in tools if each.name == self.name), None)
        if tool is None:
            raise Malformed(f"there is no such tool; use one of: {', '.join(each.name for each in tools)}")
        arguments = self.parsed()
        if arguments is None:
            raise Malformed("the arguments are not a valid JSON object")
        if arguments.keys() != tool.parameters.keys():
            raise Malformed(
                f"{tool.name} takes exactly these arguments: {', '.join(tool.parameters) or 'none'}"
            )
        return {name: each.accept(name, arguments[name]) for name, each in tool.parameters.items()}


@dataclass(frozen=True, repr=False)
class Playback:
    results: list[str | None]
    checks: list[tuple[str, bool]]

    @property
    def passed(self) -> int:
        return sum(met for _, met in self.checks)


_PLAYBACK = TypeAdapter(Playback)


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
    ) -> Playback:
        """Always from the start, so that playing and grading cannot see different states."""
        sound, errors = [], {}
        for number, call in enumerate(calls):
            try:
                sound.append([call.name, call.checked(self.tools)])
            except Malformed as error:
                errors[number] = json.dumps({"error": str(error)})
        made = self.run(sandbox, "replay" if checks else "answer", self.seed, sound, hash_seed=hash_seed)
        replay = conform(made, _PLAYBACK, "checks")
        results = iter(replay.results)
        return Playback([errors.get(n) or next(results) or CRASHED for n in range(len(calls))], replay.checks)


class Mission(Record):
    """A tool task's `Task.data`."""

    environment: Environment
    steps: int
    """The most calls that count, malformed ones included."""
    checks: int
    plan: list[ToolCall]
    blind: list[ToolCall]
    """What the plan does in another hidden state: acting without looking."""
