"""Rewrites a JavaScript solution: with one slip, or with a guard against the rounding of its numbers."""

import itertools
import re
from collections import defaultdict
from importlib import resources
from typing import Any

from tree_sitter import Node

from pytest_unbenchmaxxed._languages.javascript.syntax import nodes
from pytest_unbenchmaxxed._values import decode, encode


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


MAX_SAFE_INTEGER = 2**53 - 1
GUARD = (resources.files(__package__) / "exact.js").read_text(encoding="utf-8")
ROUNDED = "ubx: rounded"
"""What `GUARD` throws."""

_LONG_NUMBER = re.compile(r"\d{16}|e\+|\$int")


def leaves_range(text: str, kinds: tuple[type, ...]) -> bool:
    """Whether an encoded value holds a number of these types past 2^53."""
    pending = [decode(text)] if _LONG_NUMBER.search(text) else []
    while pending:
        value = pending.pop()
        if type(value) in kinds and abs(value) > MAX_SAFE_INTEGER:
            return True
        if isinstance(value, list | tuple | set | frozenset | dict):
            pending.extend(value.items() if isinstance(value, dict) else value)
    return False


def guard_remainders(code: str) -> str:
    """`a * b % m` hides its overflow behind a small result, so `GUARD` gets to check each dividend."""
    source, insertions = code.encode(errors="surrogatepass"), []
    for sign, parent in nodes(source):
        if sign.type in ("%", "%=") and (left := parent.child_by_field_name("left")):
            if sign.type == "%":
                insertions += [(left.start_byte, b" ubx_exact("), (sign.start_byte, b")")]
            else:
                target = source[left.start_byte : left.end_byte]
                insertions.append((sign.end_byte, b" (ubx_exact(%b), false) ? 0 : " % target))
    for place, text in sorted(insertions, reverse=True):
        source = source[:place] + text + source[place:]
    return source.decode(errors="surrogatepass")


def with_tolerance(expected: list[str]) -> list[str]:
    """A mean that happens to be 2 arrives as an integer, which would have to be met exactly.

    So wherever one test expects a fraction, the others expect a float too.
    """
    if not any("." in text or "e-" in text for text in expected):
        return expected
    results = list(map(decode, expected))
    _widen([(results, test) for test in range(len(results))])
    return list(map(encode, results))


def _widen(places: list[tuple[Any, Any]]) -> None:
    """`places` are the containers and keys of values that play the same part in a result."""
    values = [owner[key] for owner, key in places]
    if float in map(type, values):
        for owner, key in places:
            if type(owner[key]) is int and abs(owner[key]) <= MAX_SAFE_INTEGER:
                owner[key] = float(owner[key])
    owners = [value for value in values if isinstance(value, list | dict) and value]
    keys = [owner.keys() if isinstance(owner, dict) else range(len(owner)) for owner in owners]
    # In records of one shape, such as [count, mean], each field has a type of its own.
    are_records = all(each == keys[0] for each in keys)
    columns = defaultdict(list)
    for owner, its_keys in zip(owners, keys, strict=True):
        for key in its_keys:
            columns[key if are_records else None].append((owner, key))
    for column in columns.values():
        _widen(column)
