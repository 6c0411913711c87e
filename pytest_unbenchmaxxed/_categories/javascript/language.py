"""JavaScript as the language of function tasks."""

from importlib import resources
from typing import Any

from pytest_unbenchmaxxed._categories.javascript import syntax
from pytest_unbenchmaxxed._categories.javascript.literals import literal
from pytest_unbenchmaxxed._categories.javascript.mutants import mutants
from pytest_unbenchmaxxed._languages import Language
from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES

_WRAPPER = resources.files("pytest_unbenchmaxxed._categories.javascript") / "next_case.js"


def _constant(function: str, value: Any) -> str:
    return f"function {function}() {{\n  return {literal(value, MAX_VALUE_BYTES)};\n}}\n"


JAVASCRIPT = Language(
    runner="javascript",
    title="JavaScript",
    answer_file="solution.js",
    literal=literal,
    syntax=syntax.SYNTAX,
    generator_wrapper=_WRAPPER.read_text(encoding="utf-8"),
    constant=_constant,
    mutants=mutants,
)
