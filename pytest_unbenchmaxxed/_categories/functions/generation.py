"""Draws distinct inputs from a task's generator, with a bound on the work."""

import contextlib
from collections import abc
from dataclasses import dataclass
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
SECONDS_IN_ALL = 30.0
BYTES_IN_ALL = 64 * 2**20
_REPLAYED_STEPS = 60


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
        """About `wanted` small and `large_wanted` large inputs, and whether the seed reproduces them.

        It stops on counts alone, never on time, so that the machine's load cannot change a task.
        """
        found: dict[str, Input] = {}
        first_steps: list[str] = []
        large = volume = 0
        with contextlib.closing(self._steps(20 * wanted + 2 * CASES_A_CALL, hash_seed=0)) as steps:
            for text in steps:
                if len(first_steps) < _REPLAYED_STEPS and volume < 2**20:
                    first_steps.append(text)
                volume += len(text)
                arguments = _arguments(text)
                if arguments is not None:
                    case = Input.of(text, arguments)
                    # Small inputs that differ only in the order of a dict are one input.
                    key = text if case.size >= LARGE_SIZE else fingerprint(arguments)
                    large += case.large and key not in found
                    found.setdefault(key, case)
                # Many generators keep their large cases and edge cases for the end of a call.
                may_stop = arguments is None or large > 2 * large_wanted + 4
                enough = large >= large_wanted and (len(found) - large >= wanted or large >= 3 * wanted)
                if (may_stop and enough) or volume > BYTES_IN_ALL:
                    break
        again = list(self._steps(len(first_steps), hash_seed=1))
        return list(found.values()), all(map(same_result, first_steps, again))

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
                seconds += call.seconds
                if call.status != "ok" or seconds > SECONDS_IN_ALL:
                    raise _failure(call)
                yield call.value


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
        f"The generator may take {SECONDS_A_CASE:g} s for a case and {SECONDS_IN_ALL:g} s for all of them. "
        "Construct valid cases directly, instead of drawing until one happens to be valid.",
    )
