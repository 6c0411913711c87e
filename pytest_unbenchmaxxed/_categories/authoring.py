"""What `worlds`, `writing` and `tools` share to write and run a task file."""

import contextlib
import json
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._values import NotAValue, decode, encode

SECONDS_A_CALL = 20.0
_FAILURES = {
    "crash": "crashes",
    "timeout": "is too slow",
    "memory": "runs out of memory",
    "invalid": "returns something other than plain data",
}

T = TypeVar("T")


def evaluate(
    sandbox: Sandbox, part: str, code: str, function: str, arguments: list[Any], hash_seed: int = 0
) -> Any:
    """Call a task file's code in a process of its own. `part` names that code in the rejection."""
    calls = sandbox.run(code, function, [encode(arguments)], [SECONDS_A_CALL], hash_seed=hash_seed)
    with contextlib.closing(calls):
        call = next(calls)
    if call.status == "ok":
        with contextlib.suppress(NotAValue):
            return decode(call.value)
    failure = f"{part} {_FAILURES.get(call.status, _FAILURES['invalid'])}"
    raise Rejected(failure, f"The {failure}. {call.detail}")


def read_json(block: str, shape: TypeAdapter[T], part: str) -> T:
    try:
        return conform(json.loads(block), shape, part)
    except json.JSONDecodeError as error:
        raise Rejected(f"invalid JSON in {part}", f"Invalid JSON in {part}: {error}") from None


def conform(value: Any, shape: TypeAdapter[T], part: str) -> T:
    try:
        return shape.validate_python(value)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5]]
        raise Rejected(f"malformed {part}", "\n".join([f"Malformed {part}:", *faults])) from None


class Weaknesses:
    """A weakness rejects a teacher's task, and is only noted for a user's own."""

    def __init__(self, own: bool) -> None:
        self._own = own
        self.found: tuple[str, ...] = ()

    def add(self, reason: str, feedback: str) -> None:
        if not self._own:
            raise Rejected(reason, feedback)
        self.found += (reason,)
