"""Python as a `Language`, and its declared types. It imports what `_languages` may."""

import ast
import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any

from pytest_unbenchmaxxed._languages import Language
from pytest_unbenchmaxxed._languages.python import mutants, snippets, syntax
from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES
from pytest_unbenchmaxxed._values import show

_TYPES: dict[str, tuple[type, ...]] = {
    "int": (int,),
    "float": (int, float),
    "bool": (bool,),
    "str": (str,),
    "list": (list, tuple),
    "tuple": (list, tuple),
    "set": (set, frozenset),
    "dict": (dict,),
}
_SAMPLE = 100


def _parameter_checks(code: str) -> list[Callable[[Any], bool] | None]:
    """Checks of values against the annotations of `solve`, which are never evaluated."""
    solve = syntax.functions(syntax.parse(code)).get("solve")
    parameters = [*solve.args.posonlyargs, *solve.args.args] if solve else []
    return [functools.partial(_fits, each.annotation) if each.annotation else None for each in parameters]


def _fits(annotation: ast.expr, value: Any) -> bool:
    """What is not understood fits."""
    match annotation:
        case ast.Constant(value=None):
            return value is None
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return _fits(left, value) or _fits(right, value)
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return isinstance(value, _TYPES.get(name.lower(), object))
        case ast.Subscript(value=ast.Name(id=name) | ast.Attribute(attr=name) as outer, slice=inner):
            parts = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            return _fits(outer, value) and _contents_fit(name.lower(), parts, value)
    return True


def _contents_fit(name: str, parts: list[ast.expr], value: Any) -> bool:
    match name, parts:
        case "optional", [part]:
            return value is None or _fits(part, value)
        case "union", _:
            return any(_fits(part, value) for part in parts)
        case "dict", [key, item]:
            return _all_fit(key, value) and _all_fit(item, value.values())
        case ("list" | "set", [part]) | ("tuple", [part, ast.Constant()]):
            return _all_fit(part, value)
        case "tuple", [_, _, *_]:
            return len(value) == len(parts) and all(map(_fits, parts, value))
    return True


def _all_fit(annotation: ast.expr, values: Iterable[Any]) -> bool:
    return all(_fits(annotation, value) for value in itertools.islice(values, _SAMPLE))


def _constant(function: str, value: Any) -> str:
    return f"def {function}(*arguments):\n    return {show(value, MAX_VALUE_BYTES)}\n"


PYTHON = Language(
    runner="python",
    title="Python",
    answer_file="solution.py",
    literal=show,
    syntax=syntax.SYNTAX,
    generator_wrapper=snippets.NEXT_CASE,
    constant=_constant,
    mutants=mutants.mutants,
    bounded_mutants=mutants.bounded_mutants,
    parameter_checks=_parameter_checks,
    with_preamble=syntax.with_preamble,
)
