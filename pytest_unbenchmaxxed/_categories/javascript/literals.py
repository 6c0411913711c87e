"""Values as JavaScript source, in the form in which the sandbox hands them to a function."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from pytest_unbenchmaxxed._values import show

MAX_SAFE_INTEGER = 2**53 - 1


def literal(value: Any, limit: int) -> str:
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
