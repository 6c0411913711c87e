"""Draws distinct inputs from a task's generator, with a bound on the work."""

import contextlib
from collections import abc
from dataclasses import dataclass, field
from typing import Any

from pytest_unbenchmaxxed._categories.functions.language import NEXT_CASE, Language
from pytest_unbenchmaxxed._categories.functions.problem import same_result
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._sandbox.interface import Call, Sandbox
from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES
from pytest_unbenchmaxxed._values import NotAValue, decode, encode, fingerprint, size

LARGE_SIZE = 1000
LARGE_NUMBER = 10**6
CASES_A_CALL = 1000
SECONDS_A_CASE = 5.0
SECONDS_IN_ALL = 20.0
BYTES_IN_ALL = 128 * 2**20
_REPLAYED_STEPS = 60
_REPLAYED_BYTES = 2**20


@dataclass(frozen=True, repr=False, eq=False)
class Input:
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
class Generator:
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

    def _steps(self, count: int, hash_seed: int) -> abc.Generator[str, None, None]:
        calls = self.sandbox.run(
            f"{self.code}\n{self.language.generator_wrapper}",
            NEXT_CASE,
            [encode([self.seed, CASES_A_CALL])] * count,
            [SECONDS_A_CASE] * count,
            language=self.language.runner,
            hash_seed=hash_seed,
        )
        seconds = 0.0
        with contextlib.closing(calls):
            for call in calls:
                if call.status != "ok":
                    raise _failure(call)
                yield call.value
                seconds += call.seconds
                if seconds > SECONDS_IN_ALL:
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


def _failure(call: Call) -> Rejected:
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
