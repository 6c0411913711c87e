"""Tells JavaScript from the prose around it. Finer syntax errors are left to Node, where they crash."""

import re

from pytest_unbenchmaxxed._categories.javascript.tokens import CLOSERS, KEYWORDS, Token, tokenize
from pytest_unbenchmaxxed._replies import Flaw, Syntax

_DECLARATION = re.compile(
    r"(?:async )?function[ *]*+[\w$]*+ *\(|(?:const|let|var) +(?:[\w$]+ *[=,;]|[\[{])"
    r"|class [\w$]+ *(?:\{|extends )|import .*['\"{]|export |(?:module\.)?exports\b"
)
_STATEMENT = re.compile(r"['\"]use strict|/[/*]|[\w$]+ *= ")
_FUNCTION = r"(?:async\b\s*)?(?:function\b|\(|[\w$]+\s*=>)"
# A fence is, by accident, a row of valid template literals, and a thinking tag a pair of comparisons.
_MARKUP = re.compile(r"```|^<[\w:]+>|</[\w:]+>|<\||\|>|\[THINK\]|\[/[A-Z]+\]", re.M)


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


def _first_flaw(code: str) -> Flaw | None:
    def flaw(position: int, message: str) -> Flaw:
        return Flaw(code.count("\n", 0, position) + 1, message, code.count("\n", 0, statement) + 1)

    opened: list[Token] = []
    last, statement = Token("sign", ";", 0, 0, False), 0
    for token in tokenize(code):
        same_line = "\n" not in code[last.end : token.start]
        if not opened and not same_line:
            statement = code.rfind("\n", 0, token.start) + 1
        if token.kind == "stray" or _MARKUP.match(code, token.start):
            return flaw(token.start, "unexpected character or unclosed quote")
        if same_line and _is_operand(last) and _is_operand(token) and token.text[0] not in "`}":
            return flaw(token.start, "an operator is missing")
        if token.text in CLOSERS:
            opened.append(token)
        elif token.text in CLOSERS.values() and (not opened or CLOSERS[opened.pop().text] != token.text):
            return flaw(token.start, "unmatched bracket")
        last = token
    if opened:
        return flaw(opened[-1].start, "unclosed bracket")
    if last.kind == "sign" and not last.ends_value and last.text not in (";", "}", ")"):
        return flaw(last.start, "unexpected end")
    return None


def _is_operand(token: Token) -> bool:
    return token.kind != "sign" and not KEYWORDS.fullmatch(token.text)


SYNTAX = Syntax(
    labels=re.compile(r"javascript|ecmascript|node(?:\.?js)?|[cm]?js|es6|[\w.-]+\.[cm]?js"),
    defines=defines,
    error=_first_flaw,
    declaration=_DECLARATION,
    statement=_STATEMENT,
)
