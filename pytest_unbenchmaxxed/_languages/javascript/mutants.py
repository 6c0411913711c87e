"""Copies of a JavaScript solution with one slip each: comparisons, boundaries, constants, lost branches."""

import itertools
import re

from tree_sitter import Node

from pytest_unbenchmaxxed._languages.javascript.syntax import nodes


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
    source = code.encode(errors="surrogatepass")
    # The spaces keep `a+-b` from turning into `a--b`.
    changed = (
        source[: node.start_byte] + f" {text} ".encode() + source[node.end_byte :]
        for node, parent in nodes(source)
        for text in _replacements(node, parent, source)
    )
    distinct = dict.fromkeys(itertools.islice(changed, _MAX_MUTANTS))
    return [each.decode(errors="surrogatepass") for each in distinct]


def _replacements(node: Node, parent: Node, source: bytes) -> list[str]:
    if node.type == "parenthesized_expression" and parent.type == "if_statement":
        return ["(false)"]
    if node.type in ("break_statement", "continue_statement"):
        return [";"]
    text = "" if node.child_count else source[node.start_byte : node.end_byte].decode(errors="replace")
    if node.type == "property_identifier" and parent.type == "member_expression":
        after = source[node.end_byte : node.end_byte + 100].lstrip()[:1]
        if text in ("length", "size") and after in (b";", b")", b"]", b",", b""):
            return [f"{text} - 1"]
        return [_METHODS[text]] if text in _METHODS and after == b"(" else []
    if node.type in _BINARY and parent.type in ("binary_expression", "augmented_assignment_expression"):
        return [_BINARY[node.type]]
    if node.type in ("!", "-"):
        return [""]
    if node.type in _BOOLEANS:
        return [_BOOLEANS[node.type]]
    number = _DECIMAL.fullmatch(text.replace("_", ""))
    if number and node.type == "number" and node != parent.child_by_field_name("key"):
        return [f"({int(number[1]) + step}{number[2]})" for step in (1, -1)]
    return []
