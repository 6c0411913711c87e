"""Python as the language of function tasks."""

from typing import Any

from pytest_unbenchmaxxed._categories.functions import python_mutants, python_syntax, python_types
from pytest_unbenchmaxxed._categories.functions.language import NEXT_CASE, Language
from pytest_unbenchmaxxed._categories.functions.prompting import render
from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES, MEMORY_BYTES, RECURSION_LIMIT
from pytest_unbenchmaxxed._values import show

# One case a call: it is encoded before the generator resumes, so a reused list cannot change it.
_GENERATOR_WRAPPER = f"""
def _ubx_cases(seed, cap):
    import builtins, itertools, random
    for number in itertools.count():
        cases = generate_tests(random.Random(f"{{seed}}-{{number}}"))
        if cases is None:
            raise TypeError("generate_tests must yield or return argument lists")
        for case in itertools.islice(cases, cap):
            if not builtins.isinstance(case, (builtins.list, builtins.tuple)):
                yield "not a list"
            yield [*case]
        yield None

def {NEXT_CASE}(seed, cap, started=[]):
    if not started:
        started.append(_ubx_cases(seed, cap))
    return started[0].__next__()
"""


def _constant(function: str, value: Any) -> str:
    return f"def {function}(*arguments):\n    return {show(value, MAX_VALUE_BYTES)}\n"


PYTHON = Language(
    runner="python",
    title="Python",
    answer_file="solution.py",
    rules=render("python_rules", memory=MEMORY_BYTES // 2**20, recursion=f"{RECURSION_LIMIT:,}"),
    teacher_notes=render("python_teacher_notes"),
    literal=show,
    syntax=python_syntax.SYNTAX,
    generator_wrapper=_GENERATOR_WRAPPER,
    constant=_constant,
    mutants=python_mutants.mutants,
    bounded_mutants=python_mutants.bounded_mutants,
    parameter_checks=python_types.parameter_checks,
    with_preamble=python_syntax.with_preamble,
)
