"""Reads Python source that came from a model or a user. Nothing here runs it."""

import ast
import itertools
import re
import warnings
from collections.abc import Iterable

from pytest_unbenchmaxxed._replies import Flaw, Syntax
from pytest_unbenchmaxxed._threads import IMPORTING_OR_PARSING

_FILENAME = "<task code>"
_DECLARATION = re.compile(
    r"(?:async )?def \w|class \w+[(:]|import [\w.]+(?:$|[,;]| +(?:as |#|$))|from [\w.]+ import "
)
_STATEMENT = re.compile(r"@\w|[A-Za-z_][\w, ]*+(?::[^=]++)?= ?\S")
# What decides whether a line break ends a statement.
_STRUCTURE = re.compile(
    r"(?<!\\\n)^(?P<indent>[ \t]*+)(?=[^\s#])|"
    r"""\"\"\"[\s\S]*?(?:\"\"\"|\Z)|\'\'\'[\s\S]*?(?:\'\'\'|\Z)"""
    r"""|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|#.*"""
    r"|(?P<opens>[(\[{])|(?P<closes>[)\]}])|(?P<colon>:(?=[ \t]*+(?:#.*)?\n))",
    re.M,
)
_FUTURE = re.compile(r"^from __future__ import [\w, ]+$", re.M)


def parse(code: str) -> ast.Module:
    """Raises `SyntaxError` for whatever cannot be parsed."""
    with IMPORTING_OR_PARSING:
        # A warning about a bad escape would print part of the task.
        warnings.filterwarnings("ignore", module=_FILENAME)
        try:
            return ast.parse(code, _FILENAME)
        except (ValueError, RecursionError, MemoryError):
            raise SyntaxError("the text cannot be read as source code") from None


def functions(module: ast.Module) -> dict[str, ast.FunctionDef]:
    """The outermost ones, by name. Of two with one name, the later stands."""
    return {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}


class SourceText:
    """Code to edit in place, so that its layout stays. Positions count bytes, as the parser's do."""

    def __init__(self, code: str) -> None:
        self.data = code.encode()
        self._starts = [0, *itertools.accumulate(map(len, self.data.splitlines(keepends=True)))]

    def start(self, node: ast.expr | ast.stmt | ast.arg | ast.keyword) -> int:
        return self._starts[node.lineno - 1] + node.col_offset

    def span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        end = self._starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        return self.start(node), end

    def edited(self, edits: Iterable[tuple[int, int, str]]) -> str:
        """The code with each span replaced by its text. Spans must not overlap."""
        data = self.data
        for start, end, text in sorted(edits, reverse=True):
            data = data[:start] + text.encode() + data[end:]
        return data.decode()


def _first_flaw(code: str) -> Flaw | None:
    try:
        parse(code)
    except SyntaxError as error:
        return Flaw(error.lineno or 1, error.msg, error.lineno or 1)
    return None


def _defines(code: str, function: str) -> bool:
    """By pattern, so that code with a syntax error is still found, and crashes."""
    name = re.escape(function)
    pattern = rf"^(?:[ \t]*+(?:async +)?def +{name}\b *[(\[]| ?{name} *+(?::[^=\n]++)?=(?!=))"
    return function in code and re.search(pattern, code, re.M) is not None


def _aligned(code: str) -> str:
    """Moves the outermost statements to the margin. A body's indentation is the answer's own, and stays."""
    pieces, copied, brackets = [], 0, 0
    # The indentation of the last outermost statement, and of its body once that has begun.
    outer, body, expects_body = 0, None, False
    for found in _STRUCTURE.finditer(code):
        if found.lastgroup in ("opens", "closes"):
            brackets = max(0, brackets + (1 if found["opens"] else -1))
        elif found["colon"] and not brackets:
            expects_body = True
        elif found.lastgroup == "indent" and not brackets:
            width = len(found[0].expandtabs())
            if expects_body and body is None:
                body = width
            elif body is None or width <= outer < body or (width < body and _opens(code, found.end())):
                pieces.append(code[copied : found.start()])
                copied, outer, body = found.end(), width, None
            expects_body = False
    return "".join([*pieces, code[copied:]])


def _opens(code: str, position: int) -> bool:
    return code.startswith(("def ", "async def ", "class ", "import ", "from ", "@"), position)


def with_preamble(preamble: str, code: str) -> str:
    """`__future__` imports have to stay first."""
    return "\n".join([*_FUTURE.findall(code), preamble, _FUTURE.sub("", code)])


SYNTAX = Syntax(
    labels=re.compile(r"i?python[\d.]*|py(?:thon|py)?3?|[\w.-]+\.py"),
    defines=_defines,
    error=_first_flaw,
    declaration=_DECLARATION,
    statement=_STATEMENT,
    aligned=_aligned,
    nests_by_indentation=True,
)
