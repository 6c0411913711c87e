"""A task's tools: their schemas, and the check that a call fits one."""

import json
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, StringConstraints, TypeAdapter

from pytest_unbenchmaxxed._records import Record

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
