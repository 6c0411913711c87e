"""Reads Python source that came from a model or a user. Nothing here runs it."""

import ast
import re
import textwrap
import warnings

from pytest_unbenchmaxxed._turns import IMPORTING_OR_PARSING

_FILENAME = "<task code>"
_CODE_START = re.compile(
    r"^(?:(?:async )?def \w|class \w+[(:]|import \w|from [\w.]+ import |@\w|[A-Za-z_][\w, ]*(?::.+)?= ?\S)",
    re.M,
)
_FUTURE = re.compile(r"^from __future__ import [\w, ]+$", re.M)
_MAX_TRIMS = 20


def parse(code: str) -> ast.Module:
    """Raises `SyntaxError` for whatever cannot be parsed."""
    with IMPORTING_OR_PARSING:
        # A warning about a bad escape would print part of the task.
        warnings.filterwarnings("ignore", module=_FILENAME)
        try:
            return ast.parse(code, _FILENAME)
        except (ValueError, RecursionError, MemoryError):
            raise SyntaxError("the text cannot be read as source code") from None


def syntax_error(code: str) -> str | None:
    try:
        parse(code)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}" if error.lineno else error.msg
    return None


def defines(code: str, function: str) -> bool:
    """By pattern, so that code with a syntax error is still found, and crashes."""
    name = re.escape(function)
    pattern = rf"^(?:[ \t]*(?:async +)?def +{name}\b *[(\[]|{name} *(?::[^=\n]+)?=(?!=))"
    return function in code and re.search(pattern, code, re.M) is not None


def trim_prose(text: str) -> str:
    text = textwrap.dedent(text).lstrip(" ")
    if syntax_error(text) is None:
        return text
    starts = [found.start() for found in _CODE_START.finditer(text)][:_MAX_TRIMS]
    first_function = max(0, text.find("\ndef ") + 1) if not text.startswith("def ") else 0
    for start in starts:
        code = _without_trailing_prose(text[start:])
        if code and start + len(code) > first_function:
            return code
    return text


def _without_trailing_prose(text: str) -> str | None:
    lines = text.split("\n")
    for _ in range(_MAX_TRIMS):
        try:
            parse("\n".join(lines))
        except SyntaxError as error:
            bad = min(error.lineno or 1, len(lines)) - 1
            # Prose starts at the margin. A slip inside the code is the answer's own.
            if lines[bad][:1].isspace() or lines[bad].startswith(("def ", "class ")):
                return text
            lines = lines[:bad]
        else:
            return "\n".join(lines)
    return None


def with_preamble(preamble: str, code: str) -> str:
    """`__future__` imports have to stay first."""
    return "\n".join([*_FUTURE.findall(code), preamble, _FUTURE.sub("", code)])
