"""JavaScript as a `Language`, and its literals. It imports what `_languages` may."""

import json
from collections.abc import Iterable, Iterator
from importlib import resources
from typing import Any

from pytest_unbenchmaxxed._languages import Language
from pytest_unbenchmaxxed._languages.javascript import mutants, syntax
from pytest_unbenchmaxxed._languages.javascript.mutants import MAX_SAFE_INTEGER
from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES
from pytest_unbenchmaxxed._values import show


def _literal(value: Any, limit: int) -> str:
    """In the form in which the sandbox hands the value to a function."""
    text = ""
    for piece in _pieces(value):
        text += piece
        if len(text) > limit:
            return text[: max(limit - 3, 0)] + "..."
    return text


def _pieces(value: Any) -> Iterator[str]:
    if isinstance(value, list | tuple):
        yield from _joined("[", map(_pieces, value), "]")
    elif isinstance(value, set | frozenset):
        yield from _joined("new Set([", map(_pieces, sorted(value, key=_set_order)), "])")
    elif isinstance(value, dict) and all(isinstance(key, str) for key in value):
        yield from _joined("{", (_property(*entry) for entry in value.items()), "}")
    elif isinstance(value, dict):
        yield from _joined("new Map([", map(_pieces, value.items()), "])")
    elif isinstance(value, int) and abs(value) > MAX_SAFE_INTEGER:
        yield f"{show(value)}n"
    else:
        yield json.dumps(value, ensure_ascii=not (isinstance(value, str) and value.isprintable()))


def _joined(opening: str, items: Iterable[Iterator[str]], closing: str) -> Iterator[str]:
    yield opening
    for position, item in enumerate(items):
        if position:
            yield ", "
        yield from item
    yield closing


def _property(key: str, value: Any) -> Iterator[str]:
    # Written plainly, this one key would set the object's prototype.
    yield from _pieces([key] if key == "__proto__" else key)
    yield ": "
    yield from _pieces(value)


def _set_order(member: Any) -> tuple[bool, Any]:
    return (False, member) if isinstance(member, int | float) else (True, show(member))


def _constant(function: str, value: Any) -> str:
    return f"function {function}() {{\n  return {_literal(value, MAX_VALUE_BYTES)};\n}}\n"


JAVASCRIPT = Language(
    runner="javascript",
    title="JavaScript",
    answer_file="solution.js",
    literal=_literal,
    syntax=syntax.SYNTAX,
    generator_wrapper=(resources.files(__package__) / "next_case.js").read_text(encoding="utf-8"),
    constant=_constant,
    mutants=mutants.mutants,
)
