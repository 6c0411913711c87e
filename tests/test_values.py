import collections
import enum
import itertools
import sys
from unittest.mock import ANY

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_unbenchmaxxed._values import (
    MAX_DEPTH,
    NotAValue,
    decode,
    encode,
    fingerprint,
    is_finite,
    matches,
    show,
    size,
)

texts = st.text(max_size=4) | st.sampled_from(["$set", "$", '"$int', "\udc80"])
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
keys = st.recursive(scalars, lambda inner: st.tuples(inner, inner) | st.frozensets(inner), max_leaves=4)
values = st.recursive(
    scalars | st.sets(keys, max_size=4),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(keys | texts, inner),
    max_leaves=10,
)


def nested(depth, wrap):
    value = 1
    for _ in range(depth):
        value = wrap(value)
    return value


def reworded(value):
    if isinstance(value, list | tuple):
        return (tuple if isinstance(value, list) else list)(map(reworded, value))
    if isinstance(value, dict):
        return {key: reworded(item) for key, item in reversed(value.items())}
    return float(value) if type(value) is int and abs(value) < 2**53 else value


@given(values)
def test_a_value_survives_transport_and_equals_its_other_forms(value):
    text = encode(value)
    assert text.isascii()
    assert decode(text) == value
    assert encode(decode(text)) == text
    assert show(decode(text)) == show(value)
    assert eval(show(value)) == value
    assert matches(value, reworded(value))
    assert fingerprint(value) == fingerprint(reworded(value))
    assert not matches(value, [value])
    assert fingerprint(value) != fingerprint([value])


@given(
    st.lists(st.sampled_from(['{"$set":', '{"$dict":', '{"$int":', '{"$tuple":', "[", "]", "}", "1", ","]))
)
def test_any_text_decodes_or_is_refused(parts):
    try:
        value = decode("".join(parts))
    except NotAValue:
        return
    assert matches(value, decode(encode(value)))


near = st.sampled_from([0, 1, 1.0, 1.0000007, 1.0000014, 0.9999993, True, 2.5])


@given(st.data(), st.integers(1, 4))
def test_sets_match_when_some_pairing_of_members_does(data, count):
    expected, actual = (
        data.draw(st.sets(st.tuples(near, near), min_size=count, max_size=count)) for _ in "ab"
    )
    pairings = itertools.permutations(actual)
    assert matches(expected, actual) == any(all(map(matches, expected, order)) for order in pairings)


@pytest.mark.parametrize(
    ("expected", "actual", "verdict"),
    [
        ([[1, 2]], [(1, 2)], True),
        ([1], {1}, False),
        (1, True, False),
        (False, 0, False),
        (1.0, True, False),
        ([1] * 20, [1] * 19 + [True], False),
        ({1}, {True}, False),
        ({(1, 2): 0}, {(True, 2): 0}, False),
        ({1: 0}, {"1": 0}, False),
        ({1: 0}, {1.0: 0}, True),
        (3, 3.0, True),
        (3, 3.0000001, False),
        (3.0000001, 3, True),
        (2**60, 2**60 + 1, False),
        (2**60 + 1, float(2**60), False),
        (1.5, 10**400, False),
        ([2.5], [], False),
        ([2.5], 2.5, False),
        ({"m": [0.3]}, {"m": [0.1 + 0.2]}, True),
        (1e9, 1e9 + 900, True),
        (1e9, 1e9 + 1100, False),
        (0.0, 9e-7, True),
        (0.0, 2e-6, False),
        (1.0, float("nan"), False),
        (1e308, float("inf"), False),
        ({0.3: "a"}, {0.1 + 0.2: "a"}, True),
        ({0.3: "a"}, {0.1 + 0.2: "b"}, False),
        ({(0.3, 5), (0.3, 7)}, {(0.1 + 0.2, 5), (0.3, 7)}, True),
        ({1.0, 1.0000001}, {1.0, 2.0}, False),
        ({frozenset({0.3})}, {frozenset({0.1 + 0.2})}, True),
        ("a", ["a"], False),
        (None, 0, False),
    ],
)
def test_comparison(expected, actual, verdict):
    assert matches(expected, actual) is verdict


def test_huge_integers_need_no_setting():
    limit, huge = sys.get_int_max_str_digits(), -(7**6000)
    assert decode(encode([huge] * 9)) == [huge] * 9
    assert len(show(huge)) == 5072
    assert fingerprint(huge) != fingerprint(huge + 1)
    assert sys.get_int_max_str_digits() == limit


def test_a_subclass_counts_as_its_base_and_runs_no_code():
    def trap(*_):
        raise AssertionError

    methods = (
        "__iter__",
        "__len__",
        "__repr__",
        "__str__",
        "__int__",
        "__float__",
        "__lt__",
        "items",
        "keys",
    )
    for plain in (5, 2.5, "a", [1], (1,), {1}, frozenset({1}), {"a": 1}):
        tricky = type("Tricky", (type(plain),), dict.fromkeys(methods, trap))(plain)
        assert encode([tricky] * 9) == encode([plain] * 9)
    ordinary = [collections.Counter("aa"), collections.namedtuple("P", "x")(1), enum.IntEnum("E", "A").A]
    assert encode(ordinary) == encode([{"a": 2}, (1,), 1])


@pytest.mark.parametrize("thing", [ANY, b"a", 1j, range(2), {1: 2}.keys(), {b"": 1}, [1] * 9 + [object()]])
def test_what_is_no_value(thing):
    with pytest.raises(NotAValue):
        encode(thing)


@pytest.mark.parametrize(
    "text",
    [
        *("", "NaN", "1 2", "[" * 100_000, "9" * 5000, '{"$set":[{}]}', '{"$set":[1,true]}', '{"$dict":[1]}'),
        *('{"$int":5}', '{"$other":[]}', '{"\\u0024other":[]}'),
        '{"$set":' + str([n * (2**61 - 1) for n in range(20_000)]) + "}",
    ],
    ids=lambda text: text[:20],
)
def test_bad_text_is_refused(text):
    with pytest.raises(NotAValue):
        decode(text)


@pytest.mark.parametrize("wrap", [lambda x: [x], lambda x: (x,), lambda x: {1: x}, lambda x: frozenset({x})])
def test_everything_works_at_the_greatest_depth_and_no_deeper(wrap):
    value = decode(text := encode(nested(MAX_DEPTH, wrap)))
    assert matches(value, decode(text))
    assert fingerprint(value) != fingerprint(1)
    assert show(value).count("1") == size(value)
    with pytest.raises(NotAValue):
        encode(wrap(nested(MAX_DEPTH, wrap)))
    with pytest.raises(NotAValue):
        decode(f"[{text}]")


def test_inputs_keep_their_form_and_sets_have_one():
    assert encode([{"b": (1,), "a": {8, 0}}]) == '[{"b":{"$tuple":[1]},"a":{"$set":[0,8]}}]'
    assert encode({8, 0, None}) == encode({None, 0, 8})


def test_fingerprints():
    assert fingerprint([0.1 + 0.2, -0.0]) == fingerprint((0.3, 0))
    assert fingerprint([[1] * 9] * 9) == fingerprint([(1.0,) * 9] * 9)
    assert (
        len({fingerprint(x) for x in (1, True, "1", [1], {1}, {1: 1}, {"1": 1}, 1.001, [], {}, set())}) == 11
    )


def test_finiteness_and_size():
    assert is_finite({1.5: [10**400]})
    assert not is_finite([{(float("nan"),): 1}])
    assert not is_finite(decode("[1e999]"))
    assert size([1, "abc", {"k": (None, 2.5)}, []]) == 7


def test_show():
    assert show([(1,), set(), {10, 9, "a"}, {"k": None}]) == "[(1,), set(), {9, 10, 'a'}, {'k': None}]"
    assert show(list(range(10**5)), limit=10) == "[0, 1, ..."
    assert show([1], limit=3) == "[1]"
