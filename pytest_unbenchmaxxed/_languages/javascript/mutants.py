"""Copies of a JavaScript solution with one slip each: comparisons, boundaries, constants, lost branches."""

import itertools
import re
from collections.abc import Iterator

from pytest_unbenchmaxxed._languages.javascript.syntax import Token, partners, tokenize


def _both_ways(*pairs: str) -> dict[str, str]:
    return {one: other for pair in pairs for one, other in itertools.permutations(pair.split())}


_BINARY = _both_ways("< <=", "> >=", "=== !==", "== !=", "+ -", "+= -=", "&& ||", "& |", "<< >>", "/ %") | {
    "*": "+",
    "*=": "+=",
    "^": "|",
}
_METHODS = _both_ways("min max", "floor ceil", "some every", "toUpperCase toLowerCase", "shift pop") | {
    "sort": "slice",
    "reverse": "slice",
    "trunc": "floor",
    "round": "floor",
    "abs": "max",
}
_BOOLEANS = _both_ways("true false")
_DECIMAL = re.compile(r"(\d{1,15})(\.\d+|n|)")
_MAX_MUTANTS = 2000


def mutants(code: str) -> list[str]:
    """In a fixed order."""
    edits = itertools.islice(_edits(code), _MAX_MUTANTS)
    # The spaces keep `a+-b` from turning into `a--b`.
    return list(dict.fromkeys(f"{code[:start]} {text} {code[end:]}" for start, end, text in edits))


def _edits(code: str) -> Iterator[tuple[int, int, str]]:
    edge = Token("sign", ";", 0, 0, False)
    tokens = [edge, *tokenize(code), edge]
    closers = partners(tokens)
    for position in range(1, len(tokens) - 1):
        before, token, after = tokens[position - 1 : position + 2]
        for text in _replacements(before, token, after):
            yield token.start, token.end, text
        if token.text == "if" and after.text == "(" and position + 1 in closers:
            yield after.end, tokens[closers[position + 1]].start, "false"


def _replacements(before: Token, token: Token, after: Token) -> list[str]:
    text = token.text
    if before.text in (".", "?."):
        if text in ("length", "size") and after.text in (";", ")", "]", ","):
            return [f"{text} - 1"]
        return [_METHODS[text]] if text in _METHODS and after.text == "(" else []
    if text in _BINARY and before.ends_value and before.text not in ("function", "import", "async", "static"):
        return [_BINARY[text]]
    if text in ("!", "-"):
        return [""]
    if text in _BOOLEANS:
        return [_BOOLEANS[text]]
    if text in ("break", "continue") and after.text in (";", "}"):
        return ["void 0"]
    is_key = after.text == ":" and before.text in ("{", ",")
    if (number := _DECIMAL.fullmatch(text.replace("_", ""))) and token.kind == "number" and not is_key:
        return [f"({int(number[1]) + step}{number[2]})" for step in (1, -1)]
    return []
