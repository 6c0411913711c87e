"""JavaScript as the language of function tasks."""

from importlib import resources
from typing import Any

from pytest_unbenchmaxxed._categories.functions.language import Language
from pytest_unbenchmaxxed._categories.functions.prompting import render
from pytest_unbenchmaxxed._categories.javascript import syntax
from pytest_unbenchmaxxed._categories.javascript.literals import literal
from pytest_unbenchmaxxed._categories.javascript.mutants import mutants
from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES, RECURSION_LIMIT

_WRAPPER = resources.files("pytest_unbenchmaxxed._categories.javascript") / "next_case.js"


def _constant(function: str, value: Any) -> str:
    return f"function {function}() {{\n  return {literal(value, MAX_VALUE_BYTES)};\n}}\n"


JAVASCRIPT = Language(
    runner="javascript",
    title="JavaScript",
    answer_file="solution.js",
    rules=render("javascript_rules", recursion=f"{RECURSION_LIMIT:,}"),
    teacher_notes=render("javascript_teacher_notes"),
    literal=literal,
    syntax=syntax.SYNTAX,
    generator_wrapper=_WRAPPER.read_text(encoding="utf-8"),
    constant=_constant,
    mutants=mutants,
)
