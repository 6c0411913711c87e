"""Correct code passes, however it is written."""

import pytest

from pytest_unbenchmaxxed._sandbox.limits import MEMORY_BYTES, RECURSION_LIMIT
from tests.support.sandboxes import calls, outcomes


@pytest.mark.parametrize(
    ("module", "expression", "expected"),
    [
        ("asyncio", "asyncio.run(asyncio.sleep(0, 4))", 4),
        (
            "bz2, lzma, zlib",
            "[m.decompress(m.compress(b'a')) == b'a' for m in (bz2, lzma, zlib)]",
            [True] * 3,
        ),
        ("collections as c", "[c.Counter('aa'), c.namedtuple('P', 'x')(1)]", [{"a": 2}, (1,)]),
        ("concurrent.futures as f", "list(f.ThreadPoolExecutor(8).map(abs, range(-2, 1)))", [2, 1, 0]),
        ("datetime", "datetime.datetime.strptime('2024-03-01', '%Y-%m-%d').weekday()", 4),
        ("decimal", "str(decimal.Decimal(1) / 8)", "0.125"),
        ("enum", "enum.IntEnum('E', 'A B').B", 2),
        ("fractions", "str(fractions.Fraction(2, 6))", "1/3"),
        ("graphlib", "list(graphlib.TopologicalSorter({1: [2]}).static_order())", [2, 1]),
        ("hashlib", "hashlib.md5(b'').hexdigest()[:4] + hashlib.sha3_256(b'').hexdigest()[:4]", "d41da7ff"),
        ("importlib", "importlib.invalidate_caches() or __import__('colorsys').ONE_THIRD", 1 / 3),
        ("os", "open(os.devnull, 'w').write('abc')", 3),
        ("os.path", "os.path.basename(os.path.abspath(__file__))", "solution.py"),
        ("random", "random.Random(1).randrange(100)", 17),
        ("re", "re.findall('é+', 'éé')", ["éé"]),
        ("sqlite3", "sqlite3.connect(':memory:').execute('select 1 + 1').fetchone()", (2,)),
        ("statistics", "statistics.median([1, 5, 3])", 3),
        ("sys", "[sys.stdin.read(), 'é'.encode('cp1252')[0]]", ["", 233]),
        ("unicodedata", "unicodedata.name('é')[:5]", "LATIN"),
        ("uuid", "uuid.uuid4().version", 4),
    ],
)
def test_the_standard_library_works(sandbox, module, expression, expected):
    assert outcomes(sandbox, f"import {module}\ndef solve(_): return {expression}", 0) == [expected]


def test_the_code_runs_unedited_as_a_module(sandbox):
    code = """
from __future__ import annotations
import dataclasses, pickle, typing

@dataclasses.dataclass(order=True)
class Point:
    x: int
    count: typing.ClassVar[int] = 0

TABLE = {}
for i in range(5): TABLE[i] = Point(i * i)
def solve(n): return pickle.loads(pickle.dumps(TABLE[n])).x
print(solve(1), "\\ud800")
if __name__ == "__main__":
    print(solve(int(input())))
"""
    assert outcomes(sandbox, code, 3) == [9]


def test_printing_is_discarded(sandbox):
    code = """
import sys
def solve(_):
    print('{"ok": true}', 'x' * 5_000_000)
    sys.stderr.write('x' * 5_000_000)
    return 1
"""
    assert outcomes(sandbox, code, 0, 0) == [1, 1]


def test_huge_integers_go_in_and_out(sandbox):
    code = "def solve(n): return [n * 7, int(str(n)) == n]"
    assert outcomes(sandbox, code, 7**6000) == [[7**6001, True]]


def test_each_call_gets_its_own_input(sandbox):
    assert outcomes(sandbox, "def solve(xs): return xs.pop()", [4, 9], [4, 9]) == [9, 9]


@pytest.mark.parametrize(
    "definition",
    [
        "def solve(n): return n and 1 + solve(n - 1)",
        "@functools.lru_cache(None)\ndef solve(n): return n and 1 + solve(n - 1)",
        "@functools.cache\ndef solve(n): return n and 1 + max(solve(m) for m in [n - 1])",
    ],
)
def test_recursion_reaches_the_stated_depth(sandbox, definition):
    code = f"import functools, sys\nsys.setrecursionlimit(2000)\n{definition}"
    assert outcomes(sandbox, code, RECURSION_LIMIT) == [RECURSION_LIMIT]


def test_the_usual_requests_for_a_bigger_stack_work(sandbox):
    code = """
import functools, resource, sys, threading
sys.setrecursionlimit(1 << 30)
resource.setrlimit(resource.RLIMIT_STACK, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
threading.stack_size(1 << 30)

def solve(n):
    depth = functools.cache(lambda n: n and 1 + depth(n - 1))
    result = []
    thread = threading.Thread(target=lambda: result.append(depth(n)))
    thread.start()
    thread.join()
    return result[0]
"""
    depths = [RECURSION_LIMIT, *range(10)]
    assert outcomes(sandbox, code, *depths) == depths


def test_most_of_the_stated_memory_is_there(sandbox):
    size = MEMORY_BYTES * 9 // 10
    assert outcomes(sandbox, "def solve(n): return len(bytes(n))", size) == [size]


def test_an_import_inside_the_function_is_not_the_tests_time(sandbox):
    code = "def solve(_):\n    import os, asyncio as a\n    from unittest import TestCase\n    return 1"
    assert outcomes(sandbox, code, 0, limit=0.02) == [1]


def test_moving_big_values_is_not_the_tests_time(sandbox):
    pairs = [(i, i) for i in range(60_000)]
    assert outcomes(sandbox, "def solve(x): return x", pairs, 1, limit=0.02) == [pairs, 1]


def test_a_sixteen_megabyte_result_arrives(sandbox):
    assert outcomes(sandbox, "def solve(n): return 'x' * n", 2**24) == ["x" * 2**24]


def test_collecting_an_earlier_tests_objects_is_not_this_tests_time(sandbox):
    code = """
import gc
kept = []
def solve(n):
    kept.extend([] for _ in range(n))
    return n or gc.collect() * 0
"""
    results = sandbox.run(code, "solve", ["[600000]", "[0]"], [5, 0.012])
    assert [call.status for call in results] == ["ok", "ok"]


def test_the_hash_seed_is_the_one_asked_for(sandbox):
    code = "def solve(text): return hash(text)"
    first, second, again = (outcomes(sandbox, code, "a", hash_seed=seed) for seed in (0, 1, 0))
    assert first == again != second


def test_unseeded_randomness_differs_between_runs(sandbox):
    code = "import random\ndef solve(_): return random.random()"
    assert len({calls(sandbox, code, 0)[0].value for _ in range(4)}) == 4
