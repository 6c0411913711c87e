"""What is particular to a programming language: its literals, syntax, mutants, types and numbers.

Each folder defines one `Language`. Nothing here runs code or knows what a task is: it imports `_replies`,
`_values` and the sandbox's limits, and never `_categories`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_unbenchmaxxed._replies import Syntax, read_code

NEXT_CASE = "ubx_next_case"
OUT_OF_STEPS = "ubx: out of steps"


@dataclass(frozen=True)
class Language:
    """All that function tasks need to know about a language."""

    runner: str
    """The sandbox's name for it, which also labels its code fences."""
    title: str
    answer_file: str
    literal: Callable[[Any, int], str]
    """A value as source text, cut to about so many characters."""
    syntax: Syntax
    generator_wrapper: str
    """Follows a generator and defines `NEXT_CASE(seed, cap)`, whose calls share their state.

    Each call gives the next argument list. After `cap` of them, or when `generate_tests` is done, it
    gives a null, and then starts `generate_tests` anew with the next random stream of `seed`.
    """
    constant: Callable[[str, Any], str]
    """Code whose named function always returns the value."""
    mutants: Callable[[str], list[str]]
    """Copies of the code with one slip each, in a fixed order."""
    bounded_mutants: Callable[[str], list[str]] | None = None
    """The same mutants of `solve`, in which an endless loop soon crashes with `OUT_OF_STEPS`."""
    parameter_checks: Callable[[str], Sequence[Callable[[Any], bool] | None]] = lambda code: ()
    """For each parameter of `solve`, whether a value has its declared type; None if it declares none."""
    with_preamble: Callable[[str, str], str] = "{}\n{}".format

    def extract(self, reply: str, function: str) -> str | None:
        """The code in a reply that defines `function`, even if it is broken."""
        return read_code(reply, function, self.syntax)

    def defines(self, code: str, function: str) -> bool:
        return self.syntax.defines(code, function)

    def syntax_error(self, code: str) -> str | None:
        """The first one, with its line."""
        error = self.syntax.error(code)
        return str(error) if error else None

    def call(self, function: str, arguments: Sequence[Any], limit: int) -> str:
        """The call as source text. `limit` is for each argument."""
        return f"{function}({', '.join(self.literal(argument, limit) for argument in arguments)})"
