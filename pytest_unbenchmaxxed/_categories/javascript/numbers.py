"""JavaScript has one kind of number. This keeps its rounding out of what a task expects."""

import dataclasses
import re
from collections import defaultdict
from typing import Any

from pytest_unbenchmaxxed._categories.functions.problem import Problem, Solution
from pytest_unbenchmaxxed._categories.javascript.literals import MAX_SAFE_INTEGER
from pytest_unbenchmaxxed._categories.javascript.tokens import Token, partners, tokenize
from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._values import decode, encode

_LONG_NUMBER = re.compile(r"\d{16}|e\+|\$int")
_ROUNDED = "ubx: rounded"
_GUARD = f"""
;function ubx_exact(value) {{
  if (typeof value === "number" && Math.abs(value) > {MAX_SAFE_INTEGER} && isFinite(value)) {{
    throw new RangeError("{_ROUNDED}");
  }}
  return value;
}}
"""
_WITHIN_A_PRODUCT = (".", "?.", "*", "/", "%", "**", "!", "~", "++", "--", "new")


def require_exact(problem: Problem, reference: Solution) -> None:
    """A result may pass 2^53, as a BigInt. An argument may not: its type would vary with its size."""
    if any(_leaves_range(text, (int, float)) for text in problem.inputs):
        raise Rejected(
            "an argument leaves 2^53",
            "Keep every number in the arguments below 2^53, or pass long integers as decimal strings.",
        )
    if any(_leaves_range(text, (float,)) for text in [*problem.expected, *problem.example_outputs]):
        raise Rejected(
            "a result leaves 2^53",
            "The reference returns a Number past 2^53, which is rounded. Use BigInt, or lower the bounds.",
        )
    guarded = guard_remainders(reference.code)
    if guarded == reference.code:
        return
    with dataclasses.replace(reference, code=guarded + _GUARD).run(problem.inputs) as calls:
        if any(_ROUNDED in call.detail for call in calls):
            raise Rejected(
                "the reference takes a remainder past 2^53",
                "The left side of a `%` in the reference is a Number past 2^53, so it is already rounded. "
                "Multiply with BigInt, or choose a modulus below 90,000,000.",
            )


def _leaves_range(text: str, kinds: tuple[type, ...]) -> bool:
    pending = [decode(text)] if _LONG_NUMBER.search(text) else []
    while pending:
        value = pending.pop()
        if type(value) in kinds and abs(value) > MAX_SAFE_INTEGER:
            return True
        if isinstance(value, list | tuple | set | frozenset | dict):
            pending.extend(value.items() if isinstance(value, dict) else value)
    return False


def guard_remainders(code: str) -> str:
    """`a * b % m` hides its overflow behind a small result, so each dividend is checked as it is computed."""
    tokens = list(tokenize(code))
    openers = partners(tokens)
    insertions = []
    for position, token in enumerate(tokens):
        if token.text in ("%", "%="):
            start = tokens[_dividend_start(tokens, openers, position)].start
            if token.text == "%":
                insertions += [(start, " ubx_exact("), (token.start, ")")]
            else:
                insertions.append((token.end, f" (ubx_exact({code[start : token.start]}), false) ? 0 : "))
    for place, text in sorted(insertions, reverse=True):
        code = code[:place] + text + code[place:]
    return code


def _dividend_start(tokens: list[Token], openers: dict[int, int], position: int) -> int:
    while position:
        before, first = tokens[position - 1], tokens[position]
        is_prefix = before.text in ("+", "-") and not tokens[position - 2].ends_value
        # Two values in a row are two statements, the first of which has no semicolon.
        joins = before.ends_value and first.kind == "sign"
        if not (joins or is_prefix or before.text in _WITHIN_A_PRODUCT):
            break
        position = min(position - 1, openers.get(position - 1, position))
    return position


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
