"""Turns inputs into cases by running the reference, and finds the cases that must not be used."""

import contextlib
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from pytest_unbenchmaxxed._categories.functions.generation import Input
from pytest_unbenchmaxxed._categories.functions.language import Language
from pytest_unbenchmaxxed._categories.functions.problem import Problem, same_result
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._sandbox.interface import Call, Sandbox
from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._values import NotAValue, decode, encode, fingerprint, is_finite

SECONDS_A_CASE = 5.0
SECONDS_IN_ALL = 120.0
_QUOTED = 400
_USUAL_SHARE = 0.75
_KINDS = {int: "number", float: "number", tuple: "list", list: "list", str: "str", dict: "dict", set: "set"}


@dataclass(frozen=True, repr=False, eq=False)
class Case:
    input: Input
    expected: str
    result: Any
    group: str
    """Equal for cases with the same result."""
    seconds: float


@dataclass(frozen=True, repr=False)
class Solution:
    code: str
    language: Language
    sandbox: Sandbox
    function: str = "solve"

    def run(
        self, inputs: Sequence[str], limits: Sequence[float] = (), hash_seed: int = 0
    ) -> contextlib.closing[Generator[Call, None, None]]:
        limits = limits or [SECONDS_A_CASE] * len(inputs)
        runner = self.language.runner
        return contextlib.closing(
            self.sandbox.run(self.code, self.function, inputs, limits, language=runner, hash_seed=hash_seed)
        )

    def quote(self, given: Input) -> str:
        return f"`{self.language.call(self.function, given.arguments, _QUOTED)}`"


def loaded(problem: Problem, code: str, language: Language, sandbox: Sandbox) -> Solution:
    """`code` as it runs when it is graded."""
    code = language.with_preamble(problem.preamble, code) if problem.preamble else code
    if problem.seen_as is None:
        return Solution(code, language, sandbox, problem.function)
    # Not by the types' names, which the code may have taken.
    convert = {"bool": "not not {}", "set": "{{*{}}}"}[problem.seen_as].format
    wrapper = f"_ubx_seen = lambda *arguments: {convert(f'{problem.function}(*arguments)')}"
    return Solution(f"{code}\n\n{wrapper}\n", language, sandbox, "_ubx_seen")


def solve_all(reference: Solution, inputs: Sequence[Input]) -> list[Case]:
    cases = []
    seconds = 0.0
    with reference.run([each.text for each in inputs]) as calls:
        for given, call in zip(inputs, calls, strict=True):
            seconds += call.seconds
            if call.status != "ok" or seconds > SECONDS_IN_ALL:
                raise _failure(call, reference.quote(given))
            try:
                result = decode(call.value)
            except NotAValue:
                raise _failure(Call("invalid", 0.0), reference.quote(given)) from None
            if not is_finite(result):
                raise Rejected(
                    "reference returns NaN or infinity",
                    f"The result of {reference.quote(given)} holds NaN or infinity.",
                )
            cases.append(Case(given, call.value, result, fingerprint(result), call.seconds))
    return cases


def _failure(call: Call, quoted: str) -> Rejected:
    if call.status == "crash":
        return Rejected("reference crashes", f"{quoted} failed: {call.detail}")
    if call.status == "memory":
        return Rejected("reference runs out of memory", f"{quoted} ran out of memory.")
    if call.status == "invalid":
        return Rejected(
            "reference returns an oversized or unsupported value",
            f"{quoted} must return plain data of at most {MAX_VALUE_BYTES:,} bytes. {call.detail}",
        )
    return Rejected(
        "reference is too slow",
        f"{quoted} ran out of time. Speed up the reference, or make the largest inputs smaller.",
    )


def require_deterministic(reference: Solution, cases: Sequence[Case]) -> None:
    """Another process, another hash seed and the opposite order must give the same results."""
    backwards = cases[::-1]
    with reference.run([case.input.text for case in backwards], hash_seed=1) as calls:
        for case, call in zip(backwards, calls, strict=True):
            if call.status != "ok" or not same_result(case.expected, call.value):
                raise Rejected(
                    "reference is not deterministic",
                    f"{reference.quote(case.input)} gave two different results. The result must not depend "
                    "on the order of a set, on randomness, on the clock or on earlier calls.",
                )


def well_typed(inputs: Sequence[Input], declared: Sequence[Callable[[Any], bool] | None]) -> list[Input]:
    """Inputs whose arguments have their declared type, or else the type that the others have."""
    width = max((len(each.arguments) for each in inputs), default=0)
    checks = [*declared[:width], *[None] * (width - len(declared))]
    tests = [check or _usual_kind(inputs, position) for position, check in enumerate(checks)]
    return [
        each
        for each in inputs
        if all(test(argument) for test, argument in zip(tests, each.arguments, strict=False))
    ]


def _usual_kind(inputs: Sequence[Input], position: int) -> Callable[[Any], bool]:
    values = [each.arguments[position] for each in inputs if position < len(each.arguments)]
    usual, count = Counter(_KINDS.get(type(value)) for value in values).most_common(1)[0]
    if usual is None or count < _USUAL_SHARE * len(values):
        return lambda value: True
    return lambda value: _KINDS.get(type(value), usual) == usual


def decided_by_rounding(reference: Solution, cases: Sequence[Case]) -> list[Case]:
    """Cases whose result changes when their inexact floats move by a hair, as 0.3 - 0.1 < 0.2 does."""
    nudged = [
        (case, encode(arguments))
        for case in cases
        if "." in case.input.text or "e-" in case.input.text
        for direction in (1, -1)
        if (arguments := _nudge(case.input.arguments, direction)) != case.input.arguments
    ]
    if not nudged:
        return []
    with reference.run([text for _, text in nudged]) as calls:
        flipped = [
            case
            for (case, _), call in zip(nudged, calls, strict=True)
            if call.status == "ok" and not same_result(case.expected, call.value)
        ]
    return list(dict.fromkeys(flipped))


def _nudge(value: Any, direction: int) -> Any:
    """Equal floats move together, so honest ties stay ties; 0.5 and its like are exact and stay put."""
    if isinstance(value, float) and is_finite(value) and Fraction(repr(value)) != value:
        return value * (1 + direction * stream(value).uniform(-1e-12, 1e-12))
    if isinstance(value, list | tuple):
        return type(value)(_nudge(item, direction) for item in value)
    if isinstance(value, dict):
        return {key: _nudge(item, direction) for key, item in value.items()}
    return value
