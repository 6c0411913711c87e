"""Changes to a repository's text: a fault, a body taken out, tests taken out, and other wording.

Each replaces a few bytes, so the rest of a file keeps its layout, comments and line ends.
"""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from pytest_unbenchmaxxed._categories.repo.checkout.code import Function, Module
from pytest_unbenchmaxxed._categories.repo.project import Files

MISSING = "raise NotImplementedError"

_COMPARISONS = {
    "<": ("<=", ">"), "<=": ("<", ">="), ">": (">=", "<"), ">=": (">", "<="), "==": ("!=",), "!=": ("==",),
    "in": ("not in",), "not in": ("in",), "is": ("is not",), "is not": ("is",),
}  # fmt: skip
_OPERATORS = {
    "+": ("-",), "-": ("+",), "*": ("+",), "/": ("//", "*"), "//": ("%", "/"), "%": ("//",), "|": ("&",),
    "&": ("|",), "<<": (">>",), ">>": ("<<",), "and": ("or",), "or": ("and",),
    "+=": ("-=", "="), "-=": ("+=",), "*=": ("+=",), "|=": ("=",), **_COMPARISONS,
}  # fmt: skip
_BUILTINS = [("min", "max"), ("any", "all"), ("sorted", "list")]
_METHODS = [
    ("startswith", "endswith"), ("lstrip", "rstrip"), ("lower", "upper"), ("find", "rfind"),
    ("partition", "rpartition"), ("ljust", "rjust"), ("floor", "ceil"), ("keys", "values"), ("sin", "cos"),
    ("append", "extend"), ("union", "intersection"), ("split", "rsplit"),
]  # fmt: skip
_OPERATOR = re.compile(rb"[\s)]*(not in|is not|[a-z]+|[-+*/%|&<>=!]+)[\s(]*")
_WORD = re.compile(r"[^\W\d_]")
_PLAIN_NUMBERS = (0, 1, 2)


class Edit(NamedTuple):
    start: int
    end: int
    text: str
    kind: str = ""


def applied(edits: Iterable[tuple[Module, Edit]]) -> Files:
    """The new text of each file that they touch."""
    by_module = defaultdict(list)
    for module, edit in edits:
        by_module[module.path].append((module, edit))
    return {
        path: pairs[0][0].edited([edit[:3] for _, edit in pairs]) for path, pairs in sorted(by_module.items())
    }


@lru_cache(maxsize=4096)
def faults(function: Function) -> list[Edit]:
    """Slips that a person could have typed. None takes away a text that would have to be guessed."""
    nodes = [node for statement in function.body for node in _live(statement)]
    found = [edit for node in nodes for edit in _slips(function, node)]
    blocks = [function.body, *(getattr(node, name, ()) for node in nodes for name in ("body", "orelse"))]
    for block in blocks:
        if isinstance(block, list) and len(block) > 1:
            found += filter(None, (_omission(function.module, each) for each in block))
    return found


def _live(node: ast.AST) -> Iterator[ast.AST]:
    """Not what only words a message or states a type; nor f-strings, in which positions are unreliable."""
    if isinstance(node, ast.JoinedStr | ast.Raise | ast.Assert | ast.arguments | ast.pattern):
        return
    yield node
    annotations = (getattr(node, "returns", None), getattr(node, "annotation", None))
    for child in ast.iter_child_nodes(node):
        if child not in annotations:
            yield from _live(child)


def _slips(function: Function, node: ast.AST) -> Iterator[Edit]:
    source = function.module.source

    def text(part: ast.expr) -> str:
        return source.data[slice(*source.span(part))].decode()

    def between(left: ast.expr, right: ast.expr, kind: str) -> Iterator[Edit]:
        if found := _OPERATOR.fullmatch(source.data, source.span(left)[1], source.start(right)):
            yield from (Edit(*found.span(1), new, kind) for new in _OPERATORS.get(found[1].decode(), ()))

    def renamed(callee: ast.expr, name: str, pairs: list[tuple[str, str]]) -> Iterator[Edit]:
        end = source.span(callee)[1]
        others = (pair[1 - pair.index(name)] for pair in pairs if name in pair)
        return (Edit(end - len(name), end, other, "call") for other in others)

    match node:
        case ast.Compare(left=left, comparators=[right, *_]):
            yield from between(left, right, "comparison")
        case ast.BinOp(left=left, right=right) | ast.AugAssign(target=left, value=right):
            if not (_has_text(left) or _has_text(right)):
                yield from between(left, right, "arithmetic")
        case ast.BoolOp(values=[left, right]):
            yield from between(left, right, "logic")
        case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand):
            if (sign := source.data[source.start(node) : source.start(operand)]) in (b"not ", b"-"):
                yield Edit(
                    source.start(node), source.start(operand), "", "logic" if sign != b"-" else "number"
                )
        case ast.Constant(value=bool(value)):
            yield Edit(*source.span(node), str(not value), "logic")
        case ast.Constant(value=int(value)) if text(node).isdigit():
            yield from (
                Edit(*source.span(node), str(new), "number") for new in (value + 1, value - 1) if new >= 0
            )
        case ast.Break() | ast.Continue():
            yield Edit(*source.span(node), "continue" if isinstance(node, ast.Break) else "break", "flow")
        case ast.Call(func=callee, args=arguments, keywords=keywords):
            if isinstance(callee, ast.Name):
                yield from renamed(callee, callee.id, _BUILTINS)
            elif isinstance(callee, ast.Attribute):
                yield from renamed(callee, callee.attr, _METHODS)
            names = [each for each in arguments[:2] if isinstance(each, ast.Name | ast.Attribute)]
            if (
                len(names) == 2
                and text(names[0]) != text(names[1])
                and text(callee) not in ("isinstance", "issubclass")
            ):
                (start, first), (second, end) = map(source.span, names)
                if source.data[first:second] == b", ":
                    yield Edit(start, end, f"{text(names[1])}, {text(names[0])}", "order")
            # The last argument, where the call is on one line and so needs no other layout without it.
            given = [*arguments, *(each.value for each in keywords)]
            if keywords and keywords[-1].arg and len(given) > 1 and node.lineno == node.end_lineno:
                start, end = source.span(given[-2])[1], source.span(given[-1])[1]
                if source.data[
                    start : source.start(given[-1])
                ] == f", {keywords[-1].arg}=".encode() and isinstance(given[-1], ast.Name | ast.Attribute):
                    yield Edit(start, end, "", "argument")


def _omission(module: Module, statement: ast.stmt) -> Edit | None:
    """A forgotten line, if no comment or gap would point at its place."""
    match statement:
        case ast.AugAssign() | ast.Expr(value=ast.Call()) if statement.lineno == statement.end_lineno:
            line = statement.lineno
            above, own, below = (b"".join(module.lines[at - 1 : at]) for at in (line - 1, line, line + 1))
            alone = own.strip() == module.source.data[slice(*module.source.span(statement))]
            leaves_gap = not below.strip() and above.rstrip()[-1:] in (b"", b":")
            if alone and not leaves_gap and b"#" not in above and not _has_text(statement):
                return Edit(module.offset(line), module.offset(line + 1), "", "omission")
    return None


def _has_text(node: ast.AST) -> bool:
    return any(
        isinstance(each, ast.Constant) and isinstance(each.value, str | bytes) for each in ast.walk(node)
    )


def emptied(function: Function) -> Edit | None:
    """Keeps the signature and the docstring. None if the body shares a line with them."""
    module, body = function.module, function.body
    if not body:
        return None
    first = min(each.lineno for each in (body[0], *getattr(body[0], "decorator_list", ())))
    margin = module.lines[body[0].lineno - 1][: body[0].col_offset]
    if margin.strip():
        return None
    above = (
        function.node.body[0].end_lineno or 0 if len(body) < len(function.node.body) else function.node.lineno
    )
    while first - 1 > above and module.lines[first - 2].strip()[:1] in (b"", b"#"):
        first -= 1
    last = function.last
    while (
        b"".join(module.lines[last : last + 1]).startswith(margin) and module.lines[last].lstrip()[:1] == b"#"
    ):
        last += 1
    return Edit(module.offset(first), module.offset(last + 1), margin.decode() + MISSING + _line_end(module))


def without(tests: Iterable[Function]) -> Files:
    """Their files, with these functions gone. A class that held nothing else gets a `pass`."""
    gone = list(tests)
    nodes: set[ast.AST] = {each.node for each in gone}
    edits = []
    for test in gone:
        module, first, last = test.module, test.first, test.last
        assert module.tree
        blocks = (getattr(node, name, ()) for node in ast.walk(module.tree) for name in ("body", "orelse"))
        block = next(each for each in blocks if isinstance(each, list) and test.node in each)
        margin = module.lines[test.node.lineno - 1][: test.node.col_offset]
        while first > 1 and module.lines[first - 2].startswith(margin + b"#"):
            first -= 1
        # The gap goes too: the one below a block's first statements, and else the one above.
        filler, is_emptied = "", nodes.issuperset(block)
        if is_emptied and block[0] is test.node:
            filler = f"{margin.decode()}pass{_line_end(module)}"
        elif not is_emptied and nodes.issuperset(block[: block.index(test.node)]):
            while last < len(module.lines) and not module.lines[last].strip():
                last += 1
        else:
            while first > 1 and not module.lines[first - 2].strip():
                first -= 1
        edits.append((module, Edit(module.offset(first), module.offset(last + 1), filler)))
    return applied(edits)


def reworded(function: Function, remaining: str) -> Edit | None:
    """With other letters in every message, and in every text that the `remaining` code does not hold too."""
    node = copy.deepcopy(function.node)
    body = node.body[len(node.body) - len(function.body) :]
    parts = [each for statement in body for each in ast.walk(statement)]
    messages = {
        inner
        for part in parts
        if isinstance(part, ast.Raise | ast.Assert)
        or (isinstance(part, ast.Call) and "warn" in ast.unparse(part.func))
        for inner in ast.walk(part)
    }
    formats = {
        inner for part in parts if (spec := getattr(part, "format_spec", None)) for inner in ast.walk(spec)
    }
    changed = False
    for part in parts:
        if isinstance(part, ast.Constant) and isinstance(part.value, str) and part not in formats:
            known = any(f"{quote}{part.value}{quote}" in remaining for quote in "'\"")
            if (part in messages and " " in part.value) or not known:
                # What a template fills in must stay.
                new = re.sub(
                    r"%(?:\(\w+\))?[-#+.\d]*[a-z]|\{[^{}]*\}|\\.|([^\W\d_]+)", _other_word, part.value
                )
                changed |= new != part.value
                part.value = new
    if not changed or not (edit := emptied(function)):
        return None
    margin = edit.text.partition(MISSING)[0]
    # A docstring is the one thing that is written over several lines.
    lines = "\n".join(ast.unparse(statement) for statement in body).split("\n")
    return edit._replace(text="".join(f"{margin}{line}\n" for line in lines))


def _other_word(found: re.Match[str]) -> str:
    return _WORD.sub(lambda letter: "z" if letter[0] == "q" else "q", found[0]) if found[1] else found[0]


def other_numbers(function: Function, remaining: str) -> list[Edit]:
    """One for each number in its body that the `remaining` code does not hold too."""
    source, found = function.module.source, []
    for node in (each for statement in function.body for each in _live(statement)):
        if (
            isinstance(node, ast.Constant)
            and isinstance(node.value, int | float)
            and node.value not in _PLAIN_NUMBERS
        ):
            text = source.data[slice(*source.span(node))].decode()
            if not re.search(rf"(?<![\w.]){re.escape(text)}(?!\.?\w)", remaining):
                new = node.value + 1 if isinstance(node.value, int) else node.value * 1.5
                found.append(Edit(*source.span(node), repr(new)))
    return found


def _line_end(module: Module) -> str:
    return "\r\n" if module.lines[0].endswith(b"\r\n") else "\n"
