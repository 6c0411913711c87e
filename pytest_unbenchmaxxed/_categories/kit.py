"""What categories share: running and checking a task file, hearing a reviewer and listing misses."""

import contextlib
import json
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._records import Task
from pytest_unbenchmaxxed._replies import read_verdict, without_thinking
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._values import NotAValue, decode, encode

SECONDS_A_CALL = 20.0
_FAILURES = {
    "crash": "crashes",
    "timeout": "is too slow",
    "memory": "runs out of memory",
    "invalid": "returns something other than plain data",
}
_FEEDBACK = 3000
_REMINDER = "Keep your reply short. Its last line must be `VERDICT:` followed by exactly one of:"

T = TypeVar("T")
Ask = Callable[[str], str]
"""Starts a conversation with the reviewer, and returns its reply."""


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


def require_same(first: object, second: object, part: str) -> None:
    """For two runs of a task file's code with one seed and different hash seeds."""
    if first != second:
        raise Rejected(
            f"{part} is not deterministic",
            "One seed gave two results. Take all randomness from `rng`, and sort sets before using them.",
        )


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


def audit(task: Task, ask: Ask, prompt: str, objections: Mapping[str, str]) -> Task:
    """The task, marked as audited. `objections` maps each verdict but CLEAR to a reason for rejection."""
    _ask_verdict(ask, prompt, ["CLEAR"], objections)
    return with_checks(task, audit="clear")


def arbitrate(
    ask: Ask,
    prompt: Callable[[str, str], str],
    results: tuple[str, str],
    objections: Mapping[str, str],
    rng: random.Random,
) -> tuple[str, str] | None:
    """Has the reviewer choose between the task's result and another. None if it upholds the task's.

    Otherwise the letter that the task's result had, and the reviewer's reasons. `prompt` gets the two
    unlabelled and in seeded order, so that the reviewer cannot take a side.
    """
    side = rng.choice("AB")
    shown = prompt(*(results if side == "A" else results[::-1]))
    verdict, reasons = _ask_verdict(ask, shown, ["A", "B", "NEITHER"], objections)
    return None if verdict == side else (side, reasons)


def with_checks(task: Task, **checks: str) -> Task:
    return task.model_copy(update={"checks": {**task.checks, **checks}})


def _ask_verdict(
    ask: Ask, prompt: str, approvals: Sequence[str], objections: Mapping[str, str]
) -> tuple[str, str]:
    """One of `approvals`, with the reviewer's reasons. An objection rejects the task for its reason."""
    words = [*approvals, *objections]
    for reminder in ("", f"\n\n{_REMINDER} {', '.join(words)}."):
        reply = ask(prompt + reminder)
        verdict = read_verdict(reply, words)
        reasons = without_thinking(reply).strip()[-_FEEDBACK:]
        if verdict and verdict in objections:
            raise Rejected(objections[verdict], f"A reviewer wrote:\n\n{reasons}")
        if verdict:
            return verdict, reasons
    raise Rejected("reviewer gave no verdict", "The reviewer reached no verdict. Make the spec plainer.")


def list_misses(task: Task, misses: Mapping[int, str], heading: str = "", between: str = "\n") -> str:
    """For `Category.explain`. `misses` says, by a hidden test's number, how the answer fails it."""
    if not misses:
        return "Every hidden test passes."
    lines = [f"h{number:02}: {miss}" for number, miss in misses.items()]
    return between.join([f"{len(misses)} of {task.tests} hidden tests fail.{heading}", *lines])
