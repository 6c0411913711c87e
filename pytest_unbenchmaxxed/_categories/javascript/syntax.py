"""Tells JavaScript from the prose around it. Finer syntax errors are left to Node, where they crash."""

import re
import textwrap
from dataclasses import dataclass

from pytest_unbenchmaxxed._categories.javascript.tokens import CLOSERS, KEYWORDS, Token, tokenize

_CODE_START = re.compile(
    r"^(?:(?:async )?function[ *]|(?:const|let|var) +(?:[\w$]+ *[=,;]|[\[{])|class [\w$]+ *(?:\{|extends )"
    r"|import .*['\"{]|export |(?:module\.)?exports\b|['\"]use strict|/[/*]|[\w$]+ *= )",
    re.M,
)
_FUNCTION = r"(?:async\b\s*)?(?:function\b|\(|[\w$]+\s*=>)"
# A fence is, by accident, a row of valid template literals, and a thinking tag a pair of comparisons.
_MARKUP = re.compile(r"```|^<\w+>|</\w+>|\[/?THINK\]", re.M)
_MAX_TRIMS = 20


@dataclass(frozen=True)
class _Flaw:
    position: int
    message: str
    statement: int
    """Where the last line that starts outside all brackets begins."""


def defines(code: str, function: str) -> bool:
    """By pattern, so that broken code is still found. Calling, importing or re-exporting does not count."""
    name = re.escape(function)
    forms = (
        rf"(?:export +(?:default +)?)?(?:async +)?function[\s*]+{name}\s*[(<]",
        rf"(?:export +)?(?:(?:const|let|var) +|(?:module\.)?exports\.|globalThis\.)?{name} *(?::[^=\n]+)?"
        rf"=(?![=>])(?!\s*(?:require\b|await\b|{name}\b))",
        rf"(?:export +)?(?:const|let|var) [^;\n]{{1,500}}, *{name} *= *{_FUNCTION}",
        rf"(?:module\.exports *=|export +default)\s*{_FUNCTION}",
        rf"export *\{{[^{{}}]*\w +as +{name}\b",
    )
    statement = rf"(?:^|(?<=[;}}])|(?<=\*/))[ \t]*+(?:{'|'.join(forms)})"
    member = rf"""[{{,]\s*+(?:async +)?\*?["']?{name}["']?\s*(?:\([^()]*\)\s*\{{|:(?!\s*{name}\b))"""
    exports_an_object = re.search(r"(?:module\.exports *=|export +default)\s*\{", code)
    return bool(re.search(statement, code, re.M) or (exports_an_object and re.search(member, code)))


def syntax_error(code: str) -> str | None:
    flaw = _first_flaw(code)
    if flaw is None:
        return None
    line = code.count("\n", 0, flaw.position) + 1
    return f"line {line}: {flaw.message}"


def _first_flaw(code: str) -> _Flaw | None:
    opened: list[Token] = []
    last, statement = Token("sign", ";", 0, 0, False), 0
    for token in tokenize(code):
        same_line = "\n" not in code[last.end : token.start]
        if not opened and not same_line:
            statement = code.rfind("\n", 0, token.start) + 1
        if token.kind == "stray" or _MARKUP.match(code, token.start):
            return _Flaw(token.start, "unexpected character or unclosed quote", statement)
        if same_line and _is_operand(last) and _is_operand(token) and token.text[0] not in "`}":
            return _Flaw(token.start, "an operator is missing", statement)
        if token.text in CLOSERS:
            opened.append(token)
        elif token.text in CLOSERS.values() and (not opened or CLOSERS[opened.pop().text] != token.text):
            return _Flaw(token.start, "unmatched bracket", statement)
        last = token
    if opened:
        return _Flaw(opened[-1].start, "unclosed bracket", statement)
    if last.kind == "sign" and not last.ends_value and last.text not in (";", "}", ")"):
        return _Flaw(last.start, "unexpected end", statement)
    return None


def _is_operand(token: Token) -> bool:
    return token.kind != "sign" and not KEYWORDS.fullmatch(token.text)


def trim_prose(text: str) -> str:
    text = textwrap.dedent(text)
    start = _CODE_START.search(text)
    code = text[start.start() :] if start else text
    for _ in range(_MAX_TRIMS):
        flaw = _first_flaw(code)
        # A slip inside the code is the answer's own.
        if flaw is None or not flaw.statement or _CODE_START.match(code, flaw.statement):
            break
        code = code[: flaw.statement]
    return code
