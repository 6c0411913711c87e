"""Draws inputs from a task's generator, has the reference solve them, and finds the cases not to use."""

import contextlib
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from pytest_unbenchmaxxed._categories.functions.problem import SECONDS_A_CASE, Solution, same_result
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._languages import NEXT_CASE, Language
from pytest_unbenchmaxxed._sandbox.interface import Call, Sandbox
from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES
from pytest_unbenchmaxxed._seeds import stream
from pytest_unbenchmaxxed._values import NotAValue, decode, encode, fingerprint, is_finite, size

LARGE_SIZE = 1000
LARGE_NUMBER = 10**6
CASES_A_CALL = 1000
GENERATOR_SECONDS = 20.0
BYTES_IN_ALL = 128 * 2**20
REFERENCE_SECONDS = 120.0
_USUAL_SHARE = 0.75
_KINDS = {int: "number", float: "number", tuple: "list", list: "list", str: "str", dict: "dict", set: "set"}
_REPLAYED_STEPS = 60
_REPLAYED_BYTES = 2**20


@dataclass(frozen=True, repr=False, eq=False)
class Input:
    """One test's arguments, encoded and decoded. A `large` one tests speed."""

    text: str
    arguments: list[Any]
    size: int
    large: bool

    @staticmethod
    def of(text: str, arguments: list[Any]) -> "Input":
        items = size(arguments)
        if arguments and all(type(argument) in (int, float) for argument in arguments):
            return Input(text, arguments, items, max(map(abs, arguments)) >= LARGE_NUMBER)
        return Input(text, arguments, items, items >= LARGE_SIZE)


@dataclass(frozen=True, repr=False)
class CaseGenerator:
    """A task's `generate_tests`, with a bound on the work that it may take."""

    code: str
    seed: str
    language: Language
    sandbox: Sandbox

    def draw(self, wanted: int, large_wanted: int) -> tuple[list[Input], bool]:
        """About `wanted` small and `large_wanted` large inputs, and whether the seed reproduces them."""
        harvest = _Harvest(wanted, large_wanted)
        first_steps: list[str] = []
        with contextlib.closing(self._steps(50 * wanted + 2 * CASES_A_CALL, hash_seed=0)) as steps:
            for text in steps:
                if len(first_steps) < _REPLAYED_STEPS and harvest.volume < _REPLAYED_BYTES:
                    first_steps.append(text)
                if not harvest.goes_on_after(text):
                    break
        again = list(self._steps(len(first_steps), hash_seed=1))
        return list(harvest.inputs.values()), all(map(same_result, first_steps, again))

    def _steps(self, count: int, hash_seed: int) -> Generator[str, None, None]:
        code = f"{self.code}\n{self.language.generator_wrapper}"
        next_case = Solution(code, self.language, self.sandbox, NEXT_CASE)
        seconds = 0.0
        with next_case.run([encode([self.seed, CASES_A_CALL])] * count, SECONDS_A_CASE, hash_seed) as calls:
            for call in calls:
                if call.status != "ok":
                    raise _generator_failure(call)
                yield call.value
                seconds += call.seconds
                if seconds > GENERATOR_SECONDS:
                    return


@dataclass(repr=False)
class _Harvest:
    """Decides on counts, never on time, so that the machine's load cannot change a task."""

    wanted: int
    large_wanted: int
    inputs: dict[str, Input] = field(default_factory=dict)
    large: int = 0
    volume: int = 0
    fruitless: int = 0

    def goes_on_after(self, text: str) -> bool:
        self.volume += len(text)
        self.fruitless += 1
        arguments = _arguments(text)
        if arguments is not None:
            self._add(Input.of(text, arguments))
        small = len(self.inputs) - self.large
        enough = self.large >= self.large_wanted and (small >= self.wanted or self.large >= 3 * self.wanted)
        # Many generators keep their large cases and edge cases for the end of a call.
        may_stop = arguments is None or self.large > 2 * self.large_wanted + 4
        return self.volume <= BYTES_IN_ALL and not (may_stop and (enough or self.fruitless > CASES_A_CALL))

    def _add(self, given: Input) -> None:
        # Small inputs that differ only in the order of a dict are one input.
        key = given.text if given.size >= LARGE_SIZE else fingerprint(given.arguments)
        if key not in self.inputs:
            self.inputs[key] = given
            self.large += given.large
            if given.large or len(self.inputs) - self.large <= self.wanted:
                self.fruitless = 0


def _arguments(text: str) -> list[Any] | None:
    with contextlib.suppress(NotAValue):
        arguments = decode(text)
        if arguments is None or isinstance(arguments, list):
            return arguments
    raise Rejected(
        "generator yields something other than argument lists",
        "Each case must be a list of the arguments of `solve`, even if there is only one argument.",
    )


def _generator_failure(call: Call) -> Rejected:
    if call.status == "invalid":
        return Rejected(
            "generator yields an oversized or unsupported value",
            f"A case must be plain data of at most {MAX_VALUE_BYTES:,} bytes. {call.detail}",
        )
    if call.status == "crash":
        return Rejected("generator crashes", f"`generate_tests` failed: {call.detail}")
    if call.status == "memory":
        return Rejected("generator runs out of memory")
    return Rejected(
        "generator is too slow",
        f"The generator may take {SECONDS_A_CASE:g} s for a case. "
        "Construct valid cases directly, instead of drawing until one happens to be valid.",
    )


@dataclass(frozen=True, repr=False, eq=False)
class SolvedCase:
    """An input with the reference's result, encoded and decoded, and the time that it took."""

    input: Input
    expected: str
    result: Any
    group: str
    """Equal for cases with the same result."""
    seconds: float


def solve_all(reference: Solution, inputs: Sequence[Input]) -> list[SolvedCase]:
    """Raises `Rejected` if the reference fails on any."""
    cases = []
    seconds = 0.0
    with reference.run([each.text for each in inputs]) as calls:
        for given, call in zip(inputs, calls, strict=True):
            seconds += call.seconds
            if call.status != "ok" or seconds > REFERENCE_SECONDS:
                raise _reference_failure(call, reference.quote(given.text))
            try:
                result = decode(call.value)
            except NotAValue:
                raise _reference_failure(Call("invalid", 0.0), reference.quote(given.text)) from None
            if not is_finite(result):
                raise Rejected(
                    "reference returns NaN or infinity",
                    f"The result of {reference.quote(given.text)} holds NaN or infinity.",
                )
            cases.append(SolvedCase(given, call.value, result, fingerprint(result), call.seconds))
    return cases


def _reference_failure(call: Call, quoted: str) -> Rejected:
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


def require_deterministic(reference: Solution, cases: Sequence[SolvedCase]) -> None:
    """Another process, another hash seed and the opposite order must give the same results."""
    backwards = cases[::-1]
    with reference.run([case.input.text for case in backwards], hash_seed=1) as calls:
        for case, call in zip(backwards, calls, strict=True):
            if call.status != "ok" or not same_result(case.expected, call.value):
                raise Rejected(
                    "reference is not deterministic",
                    f"{reference.quote(case.input.text)} gave two different results. The result must not "
                    "depend on the order of a set, on randomness, on the clock or on earlier calls.",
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


def decided_by_rounding(reference: Solution, cases: Sequence[SolvedCase]) -> list[SolvedCase]:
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
