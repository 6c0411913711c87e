"""A failure gets the right name and costs that test only."""

import pytest

from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES, MEMORY_BYTES
from tests.support.sandboxes import calls, outcomes

PRELUDE = """
import ctypes, functools, os, sys, threading, time
sys.setrecursionlimit(10**9)
def down(n): return down(n + 1) + 1
cached = functools.cache(lambda n: cached(n + 1) + 1)
def spin():
    while True: pass
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: sum(range(1000))
def threaded(target, *args):
    thread = threading.Thread(target=target, args=args)
    thread.start()
    return thread
"""


@pytest.mark.parametrize(
    ("statement", "status"),
    [
        ("1 / 0", "crash"),
        ("raise SystemExit(0)", "crash"),
        ("raise KeyboardInterrupt", "crash"),
        ("os._exit(0)", "crash"),
        ("os.abort()", "crash"),
        ("ctypes.string_at(0)", "crash"),
        ("input()", "crash"),
        ("down(0)", "crash"),
        ("cached(0)", "crash"),
        ("os.closerange(0, 64)", "crash"),
        ("spin()", "timeout"),
        ("10 ** 10 ** 8", "timeout"),
        ("burn(0.15)", "timeout"),
        ("threaded(spin).join()", "timeout"),
        ("time.sleep(3600)", "timeout"),
        ("os.close(3); time.sleep(3600)", "timeout"),
        ("lock = threading.Lock(); lock.acquire(); lock.acquire()", "timeout"),
        (f"bytearray({MEMORY_BYTES})", "memory"),
        ("return object()", "invalid"),
        ("return iter([1])", "invalid"),
        ("a = []; a += a, a; return a", "invalid"),
        ("return [type('Any', (), {'__eq__': lambda *_: True})()]", "invalid"),
    ],
)
@pytest.mark.parametrize("batched", [False, True])
def test_a_failure_costs_one_test(sandbox, statement, status, batched):
    code = f"{PRELUDE}\ndef solve(n):\n    if n == 2:\n        {statement}\n    return n"
    assert outcomes(sandbox, code, 1, 2, 3, limit=0.1, batched=batched) == [1, status, 3]


def test_a_result_past_the_size_limit_is_invalid(sandbox):
    assert outcomes(sandbox, "def solve(n): return 'x' * n", MAX_VALUE_BYTES, 1) == ["invalid", "x"]


def test_time_is_cpu_time_of_all_threads(sandbox):
    code = f"{PRELUDE}\ndef solve(n): threaded(burn, n).join(); time.sleep(0.1)"
    busy, idle = calls(sandbox, code, 0.1, 0)
    assert busy.seconds > 0.09
    assert idle.seconds < 0.05


def test_each_test_has_its_own_limit(sandbox):
    results = sandbox.run(f"{PRELUDE}\nsolve = burn", "solve", ["[0.05]"] * 2, [0.02, 1])
    assert [call.status for call in results] == ["timeout", "ok"]


def test_a_thread_left_running_does_not_spend_the_next_tests_time(sandbox):
    code = f"{PRELUDE}\ndef solve(n): threaded(spin) if n else time.sleep(0.15)"
    assert outcomes(sandbox, code, 1, 0, limit=0.1) == [None, None]


def test_memory_kept_by_earlier_tests_does_not_fail_a_later_one(sandbox):
    code = "kept = []\ndef solve(n): kept.append(bytes(n))"
    assert outcomes(sandbox, code, *[MEMORY_BYTES // 2] * 3) == [None] * 3


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("def solve(:", "crash"),
        ("\0\ud800", "crash"),
        ("solve = 3", "crash"),
        ("import numpy", "crash"),
        ("import os; os._exit(0)", "crash"),
        (f"bytearray({MEMORY_BYTES})", "memory"),
        ("import time; time.sleep(3600)", "timeout"),
    ],
)
def test_code_that_does_not_load_fails_every_test(sandbox, code, status):
    assert outcomes(sandbox, code, *range(1000)) == [status] * 1000


def test_loading_is_not_a_tests_time(sandbox):
    assert outcomes(sandbox, f"{PRELUDE}\nburn(0.1)\nsolve = abs", -1, limit=0.02) == [1]


def test_the_detail_names_the_exception_in_printable_text(sandbox):
    code = "def solve(n):\n    raise ValueError('\\x00\\x1b\\udc80]]>' * n)"
    short, long = calls(sandbox, code, 1, 100_000)
    assert short.detail == r"ValueError: \x00\x1b\udc80]]> (line 2)"
    assert long.detail.isprintable()
    assert len(long.detail) < 2000
    assert "ValueError" not in repr(short)
