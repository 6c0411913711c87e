"""Copies of a Python solution with one slip each: comparisons, boundaries, constants, dropped branches."""

import ast
import contextlib
import copy
import itertools
from collections.abc import Iterator
from typing import Any

from pytest_unbenchmaxxed._categories.functions.language import OUT_OF_STEPS
from pytest_unbenchmaxxed._categories.functions.python_syntax import parse, with_preamble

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


_STEP_COUNTER = f"""
_ubx_steps = 10**9

def _ubx_step(value):
    global _ubx_steps
    _ubx_steps -= 1
    if _ubx_steps < 0:
        raise SystemExit({OUT_OF_STEPS!r})
    return value

def _ubx_each(items):
    return (_ubx_step(item) for item in items)
"""
_STEP_ALLOWANCE = """
def solve(*arguments, _ubx_solve=solve):
    global _ubx_steps
    _ubx_steps = 50_000 + 100 * sum(len(each) for each in arguments if hasattr(each, "__len__"))
    return _ubx_solve(*arguments)
"""


class _Source:
    """Edits are spliced into the text, which is many times cheaper than printing a tree for each."""

    def __init__(self, code: str) -> None:
        self.text = code.encode()
        self._starts = [0, *itertools.accumulate(map(len, self.text.splitlines(keepends=True)))]

    def span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        end = self._starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)
        return self._starts[node.lineno - 1] + node.col_offset, end


def mutants(code: str) -> list[str]:
    source = _Source(code)
    found = []
    # An expression too deep or a number too long to print ends the search.
    with contextlib.suppress(RecursionError, ValueError):
        edits = (edit for node in _live_nodes(parse(code)) for edit in _edits(node))
        for node, text in itertools.islice(edits, _MAX_MUTANTS):
            start, end = source.span(node)
            text = f"({text})" if isinstance(node, ast.expr) else text
            found.append((source.text[:start] + text.encode() + source.text[end:]).decode())
    return list(dict.fromkeys(found))


def bounded_mutants(code: str) -> list[str]:
    """Counts the steps of the loops that can be endless: `while`, and `for` over a list that may grow."""
    source = _Source(code)
    insertions = []
    for node in ast.walk(parse(code)):
        match node:
            case ast.While(test=counted) | ast.For(iter=ast.Name() as counted):
                start, end = source.span(counted)
                counter = b" _ubx_step(" if isinstance(node, ast.While) else b" _ubx_each("
                insertions += [(start, counter), (end, b")")]
    text = source.text
    for position, insertion in sorted(insertions, reverse=True):
        text = text[:position] + insertion + text[position:]
    return [with_preamble(_STEP_COUNTER, mutant) + _STEP_ALLOWANCE for mutant in mutants(text.decode())]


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
