"""What is stored of a function task, which results it accepts, and how code is run on it."""

import contextlib
import hashlib
import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import repeat, takewhile
from typing import Any, Literal

from pytest_unbenchmaxxed._languages import Language
from pytest_unbenchmaxxed._records import Task
from pytest_unbenchmaxxed._sandbox.interface import Call, Sandbox
from pytest_unbenchmaxxed._values import TOLERANCE, NotAValue, decode, encode, matches

SECONDS_A_CASE = 5.0
MAX_KEPT_CHARACTERS = 50_000
TOO_SHORT_FOR_A_DIGEST = MAX_KEPT_CHARACTERS // 400
"""Equal values differ less than 400-fold in length as text. The most is 1e308 against its 309 digits."""
RELATIVE_TOLERANCE = 1e-7

_DIGEST = "a long result with the SHA-256 "
# Not by the types' names, which the code may have taken.
_CONVERSIONS = {
    "bool": "not not {}(*arguments)",
    "found": "(result := {}(*arguments)) is not None and result is not False",
    "set": "{{*{}(*arguments)}}",
    "complex": "_ubx_plain({}(*map(_ubx_number, arguments)))\n"
    "_ubx_number = lambda x: x if x.__class__ != ''.__class__ else 1j.__class__(x)\n"
    "_ubx_plain = lambda x: (*map(_ubx_plain, x),) if x.__class__ == ().__class__ else "
    "{{'real': x.real, 'imag': x.imag}} if x.__class__ == 1j.__class__ else x",
}


@dataclass(frozen=True, repr=False)
class Problem:
    """A function task's `Task.data`. Values are kept as encoded text."""

    reference: str
    inputs: list[str]
    expected: list[str]
    """Under EvalPlus's rules, a long result is kept as its `digest`."""
    example_outputs: list[str] = field(default_factory=list)
    function: str = "solve"
    preamble: str = ""
    """Imports and helpers that a public data set's prompt shows. They are loaded before an answer."""
    public: bool = False
    """From a public data set, whose checks compare with `==`."""
    judge: str = ""
    """For checks that are not `==`: code whose `ubx_judge(test, result)` runs them on plain data."""
    seen_as: Literal["bool", "set", "complex"] | None = None
    """All that the checks see of a result. It is converted in the sandbox, so it need not be plain data.

    With `complex`, the arguments that are text stand for complex numbers too.
    """
    atol: float | None = None
    """With a tolerance, even of 0, EvalPlus's rules decide what is equal and what is too slow."""
    reference_seconds: int | None = None
    """Under those rules: the CPU time that the reference took for all tests."""
    slow_tests: list[list[float]] | None = None
    """Under those rules: the place of each test that took the reference long, and its CPU time."""
    for_sample: bool | None = None
    """Never stored: a sample meets evalplus's time limits, and its data set's rules to the letter."""

    @staticmethod
    def of(task: Task) -> "Problem":
        return Problem(**task.data)

    def data(self) -> dict[str, Any]:
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name)) is not None}

    def accepts(self, expected: str, actual: str) -> bool:
        """Without asking the `judge`. Only the very same text matches a digest."""
        if expected == actual:
            return True
        if self.is_digest(expected):
            return expected == digest(actual)
        try:
            wanted, given = decode(expected), decode(actual)
        except NotAValue:
            return False
        if self.atol is not None:
            # With a judge, the tolerance is the judge's: a root's is on the polynomial, not on the root.
            if self.judge and self.atol:
                return bool(wanted == given)
            if self.for_sample:
                return _is_equal_for_evalplus(wanted, given, self.atol, self._results_up_to(expected))
            return _is_near(wanted, given, self.atol)
        if self.for_sample:
            # The original checks decide: their `==`, or else the judge, to which 1 need not be `True`.
            return not self.judge and bool(wanted == given)
        return matches(wanted, given) or (self.public and wanted == given)

    def _results_up_to(self, last: str) -> Iterator[Any]:
        yield decode(last)
        yield from map(decode, takewhile(last.__ne__, self.expected))

    def kept(self, result: str) -> str:
        """Some of EvalPlus's problems have a gigabyte of results."""
        is_long = self.atol is not None and not self.judge and len(result) > MAX_KEPT_CHARACTERS
        return digest(result) if is_long else result

    def is_digest(self, expected: str) -> bool:
        return self.atol is not None and expected.startswith(_DIGEST, 1)


def digest(result: str) -> str:
    """It is a value too, so that it can be shown."""
    return encode(_DIGEST + hashlib.sha256(result.encode()).hexdigest())


def same_result(expected: str, actual: str) -> bool:
    """By the rules of a fresh task. Text that is no value equals only itself."""
    try:
        return expected == actual or matches(decode(expected), decode(actual))
    except NotAValue:
        return False


def _is_near(expected: Any, actual: Any, atol: float) -> bool:
    """Python's `==`, under which a list is no tuple, and a tolerance for numbers."""
    if expected == actual:
        return True
    kind = type(expected)
    if kind in (int, float) and type(actual) in (int, float):
        try:
            room = (atol or TOLERANCE) + RELATIVE_TOLERANCE * abs(expected) if kind is float else atol
            return bool(abs(actual - expected) <= room < float("inf"))
        except OverflowError:
            return False
    if kind is not type(actual) or kind not in (list, tuple, dict) or len(expected) != len(actual):
        return False
    if kind is dict:
        return all(key in actual and _is_near(item, actual[key], atol) for key, item in expected.items())
    return all(_is_near(wanted, given, atol) for wanted, given in zip(expected, actual, strict=True))


def _is_equal_for_evalplus(expected: Any, actual: Any, atol: float, so_far: Iterable[Any]) -> bool:
    """`so_far` are the results up to this one: once evalplus has met floats, it keeps their tolerance."""
    if expected == actual:
        return True
    try:
        is_close = type(actual) is type(expected) and _all_close(expected, actual, atol or TOLERANCE)
    except OverflowError:
        return False
    return is_close and (bool(atol) or any(map(_is_floats, so_far)))


def _is_floats(value: Any) -> bool:
    return set(map(type, value if type(value) in (list, tuple) else [value])) == {float}


def _all_close(expected: Any, actual: Any, atol: float) -> bool:
    """As `numpy.allclose`, but with no broadcasting."""
    if isinstance(expected, list | tuple) and isinstance(actual, list | tuple):
        return len(expected) == len(actual) and all(map(_all_close, expected, actual, repeat(atol)))
    if isinstance(expected, int | float) and isinstance(actual, int | float):
        return (
            expected == actual
            or abs(actual - expected) <= atol + RELATIVE_TOLERANCE * abs(expected) < math.inf
        )
    return False


@dataclass(frozen=True, repr=False)
class Solution:
    """A function that can be called in the sandbox. An input is the encoded list of its arguments."""

    code: str
    language: Language
    sandbox: Sandbox
    function: str = "solve"

    def run(
        self,
        inputs: Sequence[str],
        seconds: float | Sequence[float] = SECONDS_A_CASE,
        hash_seed: int = 0,
        *,
        batched: bool = False,
    ) -> contextlib.closing[Generator[Call, None, None]]:
        """One call for each input, in order. Leaving the `with` block early spares the rest."""
        limits = seconds if isinstance(seconds, Sequence) else [seconds] * len(inputs)
        runner = self.language.runner
        return contextlib.closing(
            self.sandbox.run(
                self.code,
                self.function,
                inputs,
                limits,
                language=runner,
                hash_seed=hash_seed,
                batched=batched,
            )
        )

    def call(self, given: str, seconds: float) -> Call:
        with self.run([given], seconds) as calls:
            return next(calls)

    def quote(self, given: str, limit: int = 400) -> str:
        """The call, for a teacher to read."""
        return f"`{self.language.call(self.function, decode(given), limit)}`"


def loaded(problem: Problem, code: str, language: Language, sandbox: Sandbox) -> Solution:
    """`code` as it runs when it is graded."""
    code = language.with_preamble(problem.preamble, code) if problem.preamble else code
    if problem.seen_as is None:
        return Solution(code, language, sandbox, problem.function)
    seen_as = (
        "found"
        if problem.seen_as == "bool" and problem.for_sample and problem.atol is not None
        else problem.seen_as
    )
    wrapper = f"_ubx_seen = lambda *arguments: {_CONVERSIONS[seen_as].format(problem.function)}"
    return Solution(f"{code}\n\n{wrapper}\n", language, sandbox, "_ubx_seen")
