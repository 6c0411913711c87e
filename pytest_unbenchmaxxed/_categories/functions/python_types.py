"""Checks values against the annotations of `solve`, without evaluating them."""

import ast
import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any

from pytest_unbenchmaxxed._categories.functions.python_syntax import parse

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


def parameter_checks(code: str) -> list[Callable[[Any], bool] | None]:
    found = [node for node in parse(code).body if isinstance(node, ast.FunctionDef) and node.name == "solve"]
    parameters = [*found[-1].args.posonlyargs, *found[-1].args.args] if found else []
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
