"""The plain data that enters and leaves the sandbox, and when two values are the same.

Standard library only: this file also runs inside the sandbox.

The text is JSON. What JSON lacks is an object with one key that starts with `$`:
`{"$tuple":[...]}`, `{"$set":[...]}`, `{"$dict":[key,value,...]}`, `{"$int":"0x..."}`, `{"$float":"nan"}`.
"""

import hashlib
import json
import math
from bisect import bisect_left, bisect_right
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from decimal import Decimal
from itertools import chain
from typing import Any

MAX_DEPTH = 200
TOLERANCE = 1e-6

# Python may be set to refuse decimal text of over 640 digits. Hexadecimal has no limit.
_HUGE = 10**600
_LEAST = -_HUGE
_MAX_DECIMAL_BITS = 400_000
_MAX_HASH_COLLISIONS = 20_000_000
_SEQUENCES = (list, tuple)
_SETS = (set, frozenset)
_CONTAINERS = frozenset({*_SEQUENCES, *_SETS, dict})
_BRACKETS: dict[type, tuple[str, str]] = {
    list: ("[", "]"),
    tuple: ("(", ")"),
    frozenset: ("frozenset({", "})"),
}
# Types go by id while encoding, since a metaclass can make a type equal to any other.
_INT, _FLOAT, _STR, _LIST = id(int), id(float), id(str), id(list)
_VERBATIM = frozenset({_STR, id(bool), id(type(None))})
_dump = json.JSONEncoder(separators=(",", ":"), check_circular=False, allow_nan=False).encode


class NotAValue(ValueError):
    """The message never quotes the data."""


def encode(value: object) -> str:
    """Raises `NotAValue` for anything but plain data. No code of the value's own runs."""
    # Setting up the encoder costs more than writing these.
    if type(value) is bool:
        return "true" if value else "false"
    if type(value) is int and _LEAST < value < _HUGE:
        return repr(value)
    return _dump(_to_json(value, MAX_DEPTH))


def _to_json(value: Any, room: int) -> Any:
    """Uses only the base types' own methods, so that a subclass runs no code."""
    kind = type(value)
    if kind is str or kind is bool or value is None:
        return value
    if issubclass(kind, int):
        number = int.__int__(value)
        return number if _LEAST < number < _HUGE else {"$int": hex(number)}
    if issubclass(kind, float):
        real = float.__float__(value)
        return real if math.isfinite(real) else {"$float": repr(real)}
    if issubclass(kind, str):
        return str.__str__(value)
    if room == 0:
        raise NotAValue(f"a value may be nested at most {MAX_DEPTH} deep")
    if issubclass(kind, list):
        return _items_to_json(list.copy(value), room - 1)
    if issubclass(kind, tuple):
        return {"$tuple": _items_to_json(list(tuple.__iter__(value)), room - 1)}
    if issubclass(kind, dict):
        return _dict_to_json(value, room - 1)
    if issubclass(kind, _SETS):
        members = list(set.__iter__(value) if issubclass(kind, set) else frozenset.__iter__(value))
        if _type_ids(members) in ({_INT}, {_STR}):
            return {"$set": _items_to_json(sorted(members), room - 1)}
        return {"$set": sorted(_items_to_json(members, room - 1), key=_dump)}
    raise NotAValue("a value is None, bool, int, float, str, list, tuple, set or dict")


def _type_ids(items: list[Any]) -> set[int]:
    return set(map(id, map(type, items)))


def _items_to_json(items: list[Any], room: int) -> list[Any]:
    if len(items) > 8 and _is_verbatim(items, min(room, 1)):
        return items
    return [
        item
        if (kind := type(item)) is str or (kind is int and _LEAST < item < _HUGE)
        else _to_json(item, room)
        for item in items
    ]


def _is_verbatim(items: list[Any], room: int) -> bool:
    """Spots the common big lists and tables, which need no tags, without a Python loop."""
    kinds = _type_ids(items)
    if kinds == {_INT}:
        return bool(min(items) > _LEAST and max(items) < _HUGE)
    if kinds == {_FLOAT}:
        return all(map(math.isfinite, items))
    if kinds == {_INT, _FLOAT}:
        try:
            return all(map(math.isfinite, items))
        except OverflowError:  # An integer that no float can hold.
            return False
    if kinds == {_LIST}:
        return room > 0 and _is_verbatim(list(chain.from_iterable(items)), room - 1)
    if _INT in kinds and kinds - {_INT} <= _VERBATIM:
        return _is_verbatim([item for item in items if type(item) is int], 0)
    return kinds <= _VERBATIM


def _dict_to_json(value: dict[Any, Any], room: int) -> dict[str, Any]:
    keys = _items_to_json(list(dict.keys(value)), room)
    items = _items_to_json(list(dict.values(value)), room)
    if _type_ids(keys) <= {_STR} and not (len(keys) == 1 and keys[0].startswith("$")):
        plain = dict(zip(keys, items, strict=True))
        if len(plain) == len(keys):
            return plain
    return {"$dict": list(chain.from_iterable(zip(keys, items, strict=True)))}


def decode(text: str) -> Any:
    """Safe on hostile text: it raises `NotAValue` for whatever is no encoded value."""
    try:
        value, end = (_tagged if '"$' in text or "\\u0024" in text else _untagged).raw_decode(text)
        if end < len(text):
            raise NotAValue
    except (ValueError, TypeError, RecursionError):
        raise NotAValue("the text is not an encoded value") from None
    if end > MAX_DEPTH and text.count("[") + text.count("{") > MAX_DEPTH:
        for depth, (_, kinds) in enumerate(_levels(value)):
            if depth == MAX_DEPTH and kinds & _CONTAINERS:
                raise NotAValue(f"a value may be nested at most {MAX_DEPTH} deep")
    return value


def _from_object(fields: dict[str, Any]) -> Any:
    if len(fields) != 1:
        return fields
    [(tag, body)] = fields.items()
    if not tag.startswith("$"):
        return fields
    match tag, body:
        case "$tuple", list():
            return tuple(body)
        case "$set", list():
            return set(_distinct(body))
        case "$dict", list():
            return dict(zip(_distinct(body[::2]), body[1::2], strict=True))
        case "$int", str():
            return int(body, 16)
        case "$float", "nan" | "inf" | "-inf":
            return float(body)
    raise NotAValue


def _distinct(members: list[Any]) -> list[Any]:
    if not _CONTAINERS.isdisjoint(map(type, members)):
        members = list(map(_hashable, members))
    # Integers chosen to share a hash would take quadratic time to put in a set.
    collisions = sum(n * n for n in Counter(map(hash, members)).values()) - len(members)
    if collisions > _MAX_HASH_COLLISIONS or len(set(members)) != len(members):
        raise NotAValue
    return members


def _hashable(value: Any) -> Any:
    if type(value) in _SEQUENCES:
        return tuple(map(_hashable, value))
    return frozenset(value) if type(value) is set else value


def _refuse_constant(name: str) -> None:
    raise NotAValue


_untagged = json.JSONDecoder(parse_constant=_refuse_constant)
_tagged = json.JSONDecoder(parse_constant=_refuse_constant, object_hook=_from_object)


def _levels(value: Any) -> Iterator[tuple[list[Any], set[type]]]:
    """Everything at each depth, with the types among it."""
    level = [value]
    while level:
        kinds = set(map(type, level))
        yield level, kinds
        if not kinds & _CONTAINERS:
            return
        inner = level if kinds <= _CONTAINERS else [item for item in level if type(item) in _CONTAINERS]
        if dict in kinds:
            inner = inner + [item.values() for item in inner if type(item) is dict]
        level = list(chain.from_iterable(inner))


def is_finite(value: Any) -> bool:
    """Whether it holds no NaN and no infinity, at any depth."""
    return all(
        all(math.isfinite(item) for item in level if type(item) is float)
        for level, kinds in _levels(value)
        if float in kinds
    )


def size(value: Any) -> int:
    """The number of scalars, keys included, in which a string counts once for each character."""
    total = 0
    for level, kinds in _levels(value):
        if str not in kinds and not kinds & _CONTAINERS:
            total += len(level)
        elif not kinds <= _CONTAINERS:
            total += sum(max(len(x), 1) if type(x) is str else type(x) not in _CONTAINERS for x in level)
    return total


def matches(expected: Any, actual: Any) -> bool:
    """Both are decoded values. Not symmetric: only an expected float has a tolerance."""
    kind, other = type(expected), type(actual)
    if kind is int:
        return other in (int, float) and bool(expected == actual)
    if kind is float:
        return other in (int, float) and _is_close(expected, actual)
    if kind in _SEQUENCES:
        if other not in _SEQUENCES or len(expected) != len(actual):
            return False
        return _is_plainly_equal(expected, actual) or all(map(matches, expected, actual))
    if kind in _SETS:
        return other in _SETS and _entries_match(dict.fromkeys(expected), dict.fromkeys(actual))
    if kind is dict:
        return other is dict and _entries_match(expected, actual)
    return kind is other and bool(expected == actual)


def _is_close(expected: float, actual: float) -> bool:
    try:
        return math.isclose(expected, actual, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    except OverflowError:
        return False


def _holds(value: Any, kind: type) -> bool:
    return any(kind in kinds for _, kinds in _levels(value))


def _is_plainly_equal(expected: Any, actual: Any) -> bool:
    """A shortcut for big values: `==` is too lax only in that it takes True for 1."""
    return len(expected) > 16 and expected == actual and not _holds([expected, actual], bool)


def _entries_match(expected: dict[Any, Any], actual: dict[Any, Any]) -> bool:
    if len(expected) != len(actual):
        return False
    if _is_plainly_equal(expected, actual):
        return True
    own_key = {key: key for key in actual}
    if all(
        key in actual and matches(key, own_key[key]) and matches(item, actual[key])
        for key, item in expected.items()
    ):
        return True
    keys = list(expected)
    # Pairing by equality is the only pairing unless a key has a tolerance.
    return _holds(keys, float) and is_finite([keys, list(actual)]) and _can_pair(expected, actual)


def _numbers(key: Any) -> list[float]:
    if type(key) in _SEQUENCES:
        return list(chain.from_iterable(map(_numbers, key)))
    if type(key) in _SETS:
        return sorted(chain.from_iterable(map(_numbers, key)))
    return [max(-1e308, min(key, 1e308))] if type(key) in (int, float) else []


def _can_pair(expected: dict[Any, Any], actual: dict[Any, Any]) -> bool:
    """Whether every expected entry can have a matching actual entry of its own: a bipartite matching."""
    wanted, given = (sorted(side.items(), key=lambda e: _numbers(e[0])) for side in (expected, actual))
    leads = [_numbers(key)[:1] for key, _ in given]

    def candidates(index: int) -> Iterator[int]:
        lead = _numbers(wanted[index][0])[:1]
        slack = 2 * TOLERANCE * max([1, *map(abs, lead)])
        start = bisect_left(leads, [x - slack for x in lead])
        stop = bisect_right(leads, [x + slack for x in lead])
        return (place for place in range(start, stop) if matches(wanted[index], given[place]))

    owner = {index: index for index, entry in enumerate(wanted) if matches(entry, given[index])}
    unpaired = [index for index in range(len(wanted)) if index not in owner]
    return all(_augment(index, candidates, owner) for index in unpaired)


def _augment(start: int, candidates: Callable[[int], Iterator[int]], owner: dict[int, int]) -> bool:
    """Finds a place for `start`, moving earlier owners to other places where need be."""
    reached_from: dict[int, int | None] = {}
    queue: deque[int | None] = deque([None])
    while queue:
        vacated = queue.popleft()
        for place in candidates(start if vacated is None else owner[vacated]):
            if place in reached_from:
                continue
            reached_from[place] = vacated
            if place not in owner:
                while (previous := reached_from[place]) is not None:
                    owner[place], place = owner[previous], previous
                owner[place] = start
                return True
            queue.append(place)
    return False


def fingerprint(value: Any) -> str:
    """A tolerance is not transitive, so floats are rounded to it: close ones nearly always agree."""
    return hashlib.sha256(_dump(_canonical(value)).encode()).hexdigest()


def _canonical(value: Any) -> Any:
    kind = type(value)
    if kind in _SEQUENCES:
        items = list(value)
        if len(items) > 8 and _is_verbatim(items, 1) and not _holds(items, float):
            return items
        return list(map(_canonical, items))
    if kind in _SETS:
        return {"$set": _in_order(value)}
    if kind is dict:
        return {"$dict": _in_order(value.items())}
    if kind is float and math.isfinite(value):
        if not value.is_integer():
            value = round(value, 6) if abs(value) < 1 else float(f"{value:.7g}")
        value = int(value) if value.is_integer() else value
    return _to_json(value, 0)


def _in_order(members: Collection[Any]) -> list[Any]:
    return sorted(map(_canonical, members), key=repr)


def show(value: Any, limit: int | None = None) -> str:
    """A Python literal, cut to `limit` characters with a closing `...` where it is longer."""
    if limit is None:
        return "".join(_pieces(value))
    text = ""
    for piece in _pieces(value):
        text += piece
        if len(text) > limit:
            return (text[: max(limit - 3, 0)] + "...")[:limit]
    return text


def _pieces(value: Any) -> Iterator[str]:
    kind = type(value)
    if kind not in _CONTAINERS:
        yield _show_scalar(value)
        return
    if kind in _SETS and not value:
        yield f"{kind.__name__}()"
        return
    opening, closing = _BRACKETS.get(kind, ("{", "}"))
    yield opening
    for index, item in enumerate(sorted(value, key=_set_order) if kind in _SETS else value):
        if index:
            yield ", "
        yield from _pieces(item)
        if kind is dict:
            yield ": "
            yield from _pieces(value[item])
    yield ",)" if kind is tuple and len(value) == 1 else closing


def _set_order(member: Any) -> tuple[int, Any]:
    if type(member) in (int, float) and member == member:
        return 0, member
    if type(member) is tuple:
        return 2, list(map(_set_order, member))
    if type(member) is frozenset:
        return 3, sorted(map(_set_order, member))
    return (1, member) if type(member) is str else (4, repr(member))


def _show_scalar(value: Any) -> str:
    if type(value) is int and abs(value) >= _HUGE:
        return str(Decimal(value)) if value.bit_length() <= _MAX_DECIMAL_BITS else hex(value)
    if type(value) is float and not math.isfinite(value):
        return f"float('{value}')"
    return repr(value)
