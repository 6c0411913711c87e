"""Reads a CLI's output through its profile's JMESPath expressions."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import jmespath
from jmespath import functions
from jmespath.exceptions import JMESPathError
from pydantic import BaseModel, ConfigDict, field_validator

from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._records import Usage


class _Functions(functions.Functions):
    @functions.signature({"types": ["array"]}, {"types": ["expref"]})
    def _func_after_last(self, events: list[Any], test: Any) -> list[Any]:
        matches = [index for index, event in enumerate(events, 1) if test.visit(test.expression, event)]
        return events[max(matches, default=0) :]


@dataclass(frozen=True)
class Output:
    """What a CLI says of its own run."""

    text: str = field(repr=False)
    failed: bool
    finished: bool
    usage: Usage


class Fields(BaseModel):
    """Each expression is given the list of the JSON objects that the CLI printed."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    text: str | None = None
    finished: str | None = None
    failed: str | None = None
    input_tokens: str | None = None
    output_tokens: str | None = None
    cost_usd: str | None = None
    tool_calls: str | None = None

    @field_validator("*")
    @classmethod
    def _compiles(cls, expression: str) -> str:
        try:
            jmespath.compile(expression)
        except JMESPathError:
            raise ValueError("this is not a JMESPath expression") from None
        return expression

    def read(self, stdout: str) -> Output:
        events = _events(stdout)
        parts = [part for part in _leaves(self._search("text", events)) if isinstance(part, str)]
        text = "".join(parts) if self.text else stdout.strip()
        usage = Usage(
            input_tokens=self._count("input_tokens", events),
            output_tokens=self._count("output_tokens", events),
            cost_usd=self._sum("cost_usd", events),
            tool_calls=self._count("tool_calls", events) or 0,
        )
        return Output(
            text=text.encode(errors="replace").decode(),
            failed=bool(self._search("failed", events)),
            finished=not self.finished or bool(self._search("finished", events)),
            usage=usage,
        )

    def _search(self, name: str, events: list[Any]) -> Any:
        expression, options = getattr(self, name), jmespath.Options(custom_functions=_Functions())
        try:
            return jmespath.search(expression, events, options) if expression else None
        except JMESPathError:  # Its message quotes the output.
            raise Fault(f"the harness's fields.{name} does not fit the CLI's output") from None

    def _sum(self, name: str, events: list[Any]) -> float | None:
        numbers = [leaf for leaf in _leaves(self._search(name, events)) if isinstance(leaf, int | float)]
        return sum(numbers) if numbers and all(0 <= number < math.inf for number in numbers) else None

    def _count(self, name: str, events: list[Any]) -> int | None:
        total = self._sum(name, events)
        return None if total is None else int(total)


def _events(stdout: str) -> list[Any]:
    """One JSON document, or one a line among other lines."""
    with suppress(ValueError, RecursionError):
        document = json.loads(stdout)
        return document if isinstance(document, list) else [document]
    events = []
    for line in stdout.split("\n"):
        with suppress(ValueError, RecursionError):
            events.append(json.loads(line))
    return [event for event in events if isinstance(event, dict)]


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    else:
        yield value
