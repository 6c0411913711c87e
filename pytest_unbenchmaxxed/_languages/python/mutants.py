"""Copies of a Python solution with one slip each: comparisons, boundaries, constants, dropped branches."""

import ast
import contextlib
import copy
import itertools
from collections.abc import Iterator
from typing import Any

from pytest_unbenchmaxxed._languages.python.snippets import STEP_COUNTER
from pytest_unbenchmaxxed._languages.python.syntax import SourceText, parse, with_preamble

_OPERATORS: dict[type[ast.AST], Any] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Div: ast.FloorDiv,
    ast.FloorDiv: ast.Mod,
    ast.Mod: ast.FloorDiv,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.BitXor: ast.BitOr,
    ast.LShift: ast.RShift,
    ast.RShift: ast.LShift,
    ast.And: ast.Or,
    ast.Or: ast.And,
}
_PAIRS = [("min", "max"), ("any", "all"), ("bisect_left", "bisect_right"), ("upper", "lower")]
_NAMES = dict(_PAIRS) | {second: first for first, second in _PAIRS} | {"sorted": "list", "abs": "+"}
_MAX_MUTANTS = 2000

_Edit = tuple[ast.expr | ast.stmt, str]


def mutants(code: str) -> list[str]:
    """In a fixed order. Raises `SyntaxError`."""
    # Splicing the text is many times cheaper than printing a tree for each.
    source = SourceText(code)
    found = []
    # An expression too deep or a number too long to print ends the search.
    with contextlib.suppress(RecursionError, ValueError):
        edits = (edit for node in _live_nodes(parse(code)) for edit in _edits(node))
        for node, text in itertools.islice(edits, _MAX_MUTANTS):
            found.append(
                source.edited([(*source.span(node), f"({text})" if isinstance(node, ast.expr) else text)])
            )
    return list(dict.fromkeys(found))


def bounded_mutants(code: str) -> list[str]:
    """Counts the steps of the loops that can be endless: `while`, and `for` over a list that may grow."""
    source = SourceText(code)
    insertions = []
    for node in ast.walk(parse(code)):
        match node:
            case ast.While(test=counted) | ast.For(iter=ast.Name() as counted):
                start, end = source.span(counted)
                counter = " _ubx_step(" if isinstance(node, ast.While) else " _ubx_each("
                insertions += [(start, start, counter), (end, end, ")")]
    return [
        f"{with_preamble(STEP_COUNTER, mutant)}\nsolve = _ubx_limited(solve)\n"
        for mutant in mutants(source.edited(insertions))
    ]


def _live_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Skips what cannot change a result, and f-strings, inside which positions are unreliable."""
    if isinstance(node, ast.JoinedStr | ast.arg | ast.Assert | ast.pattern):
        return
    if isinstance(node, ast.If) and isinstance(node.test, ast.Compare):
        subject = node.test.left
        if isinstance(subject, ast.Name) and subject.id == "__name__":
            return
    yield node
    annotations = (getattr(node, "returns", None), getattr(node, "annotation", None))
    for child in ast.iter_child_nodes(node):
        if child not in annotations:
            yield from _live_nodes(child)


def _edits(node: ast.AST) -> Iterator[_Edit]:
    match node:
        case ast.Compare(ops=operators):
            for position, operator in enumerate(operators):
                swapped = [*operators[:position], _OPERATORS[type(operator)](), *operators[position + 1 :]]
                yield node, _changed(node, ops=swapped)
        case ast.BinOp() | ast.BoolOp() | ast.AugAssign() if type(node.op) in _OPERATORS:
            yield node, _changed(node, op=_OPERATORS[type(node.op)]())
        case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand):
            yield node, ast.unparse(operand)
        case ast.Constant(value=bool(value)):
            yield node, str(not value)
        case ast.Constant(value=int(number) | float(number)):
            yield node, repr(number + 1)
            yield node, repr(number - 1)
        case ast.If(test=test) | ast.IfExp(test=test):
            yield test, "False"
        case ast.comprehension(ifs=[test, *_]):
            yield test, "True"
        case ast.Break() | ast.Continue() | ast.Expr(value=ast.Call()):
            yield node, "pass"
        case ast.Call(func=ast.Name(id=name)) if name in _NAMES:
            yield node, _changed(node, func=ast.Name(_NAMES[name]))
        case ast.Call(func=ast.Attribute(value=owner, attr=name)) if _NAMES.get(name, "").isidentifier():
            yield node, _changed(node, func=ast.Attribute(owner, _NAMES[name]))
        case ast.Call(func=ast.Name(id="len")):
            yield node, f"{ast.unparse(node)} - 1"
        case ast.Call(func=ast.Name(id="range"), args=[stop] | [_, stop]) if not isinstance(
            stop, ast.Starred
        ):
            yield stop, f"({ast.unparse(stop)}) - 1"


def _changed(node: ast.AST, **fields: Any) -> str:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return ast.unparse(changed)
