"""What a family is written with: rules, pools of them, the words of a spec, and the draft of a task."""

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, TypeVar

from pytest_unbenchmaxxed._families.assembly import assemble
from pytest_unbenchmaxxed._replies import fenced

Code = TypeVar("Code")
Constants = ParamSpec("Constants")

Cases = Iterator[list[Any]]
"""What a generator yields: for each case, the list of the arguments of `solve`."""

_ONSETS = "b br d dr f fl g gr h j k kl l m n p pr r s sk st t tr v w y z"
_CODAS = "bek dan dor lek lo mar mek nar nu rin ro sel tul tor vek vin wen zor"


# No class here has a repr, since tracebacks would print the task.
@dataclass(frozen=True, repr=False)
class Rule(Generic[Code]):
    """A sentence of the spec, the code that does what it says, and a worked example of both."""

    sentence: str
    code: Code
    """A function. A rule that acts in several places has a named tuple of functions, or a class."""
    example: Callable[[Code], bool]
    """Tries the code on one case, which is worked out from the sentence with its pool's default constants."""


class Pool(Generic[Constants, Code]):
    """Decorates a function that takes drawn constants and yields the rules to choose from.

    Each constant needs a default: the tests find every pool, and try its examples with those.
    """

    def __init__(self, rules: Callable[Constants, Iterable[Rule[Code]]]) -> None:
        self.rules = rules

    def __call__(self, *constants: Constants.args, **named: Constants.kwargs) -> list[Rule[Code]]:
        return list(self.rules(*constants, **named))


@dataclass(frozen=True, repr=False)
class Draft:
    """What a family's `compose(rng, recipe)` returns: a task file's title, and its sections by heading."""

    title: str
    sections: dict[str, str]


def python_block(**entries: object) -> str:
    """A code block that runs alone, and defines each entry under its name. See `assemble`."""
    return fenced(assemble(**entries), "python")


def python_task(
    title: str,
    spec: str,
    solve: Callable[..., object],
    generate_tests: Callable[[random.Random], Cases],
    naive: Callable[..., object] | None = None,
) -> Draft:
    """`naive` is a correct, direct solution. A hard task is accepted only if it times out."""
    sections = {
        "Spec": spec,
        "Reference": python_block(solve=solve),
        "Generator": python_block(generate_tests=generate_tests),
    }
    return Draft(title, sections | ({"Naive": python_block(solve=naive)} if naive else {}))


def paragraphs(*texts: str) -> str:
    """Here and in the two kinds of list, empty texts are left out."""
    return "\n\n".join(text.strip() for text in texts if text)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items if item)


def numbered(items: Iterable[str]) -> str:
    return "\n".join(f"{number}. {item}" for number, item in enumerate(filter(None, items), 1))


def invent_names(rng: random.Random, count: int) -> list[str]:
    """No two start with the same syllable, so that none is mistaken for another."""
    starts = rng.sample([onset + vowel for onset in _ONSETS.split() for vowel in "aeiou"], count)
    return [(start + rng.choice(_CODAS.split())).capitalize() for start in starts]
