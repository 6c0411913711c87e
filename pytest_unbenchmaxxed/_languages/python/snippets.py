"""Functions whose text is joined to a task's Python code, and runs with it in the sandbox.

They share that code's namespace, in which any name may be taken. So they import what they need themselves,
have no annotations, and use names that only that code defines.

Leave their text as it is, layout included. A judge's text is part of the stored task by which calibration
knows it again, and line numbers reach a teacher, whose saved replies are found by their prompts.
"""

# fmt: off
# ruff: noqa: B006, E401, F821, I001
# mypy: allow-untyped-defs, allow-untyped-calls, disable-error-code="name-defined,var-annotated"

import inspect
from collections.abc import Callable


def text_of(*functions: Callable[..., object]) -> str:
    """Their source, with a blank line before each."""
    return "".join(f"\n{inspect.getsource(function)}" for function in functions)


def _ubx_cases(seed, cap):
    import builtins, itertools, random
    for number in itertools.count():
        cases = generate_tests(random.Random(f"{seed}-{number}"))
        if cases is None:
            raise TypeError("generate_tests must yield or return argument lists")
        for case in itertools.islice(cases, cap):
            if not builtins.isinstance(case, (builtins.list, builtins.tuple)):
                yield "not a list"
            yield [*case]
        yield None

def ubx_next_case(seed, cap, started=[]):
    if not started:
        started.append(_ubx_cases(seed, cap))
    return started[0].__next__()

NEXT_CASE = text_of(_ubx_cases, ubx_next_case)
"""Follows a generator. Each case is encoded before the generator resumes, so it may reuse a list."""


def _ubx_step(value):
    global _ubx_steps
    _ubx_steps -= 1
    if _ubx_steps < 0:
        raise SystemExit("ubx: out of steps")
    return value

def _ubx_each(items):
    return (_ubx_step(item) for item in items)

def _ubx_limited(function):
    def limited(*arguments):
        global _ubx_steps
        _ubx_steps = 50_000 + 100 * sum(len(each) for each in arguments if hasattr(each, "__len__"))
        return function(*arguments)
    return limited

STEP_COUNTER = f"_ubx_steps = 10**9{text_of(_ubx_step, _ubx_each, _ubx_limited)}"
"""Precedes a mutant, whose loops call the first two. It ends a call with `OUT_OF_STEPS`."""


def _ubx_run(swapped=None, result=None):
    import copy, random
    calls = []
    def candidate(*arguments, **named):
        if named:
            import inspect
            bound = inspect.signature(_ubx_function).bind(*arguments, **named)
            bound.apply_defaults()
            arguments = bound.args
        given = copy.deepcopy([*arguments])
        value = result if calls.__len__() == swapped else _ubx_function(*arguments)
        calls.append([given, copy.deepcopy(value)])
        return value
    random.seed(0)
    _ubx_check(candidate)
    return calls

def ubx_record():
    return _ubx_run()

def ubx_judge(test, result):
    _ubx_run(test, result)
    return True

RECORDER = text_of(_ubx_run, ubx_record, ubx_judge)
"""Follows a data set's `_ubx_check` and `_ubx_function`. `ubx_record` lists the calls that the checks make,
and `ubx_judge` runs the checks again with another result for one of them."""
