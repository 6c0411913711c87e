"""Makes this interpreter one in which ordinary Python works, and finds the files that it needs."""

import _thread
import ctypes
import importlib.machinery
import os
import resource
import sys
import threading
from collections.abc import Iterator
from functools import cache
from typing import Any

from pytest_unbenchmaxxed._sandbox.limits import RECURSION_LIMIT

# Every module here makes a fork slower. Others are imported while the code loads.
_WARM = (
    "array bisect collections copy dataclasses datetime decimal enum fractions functools hashlib heapq "
    "itertools json math operator random re string typing"
)
_THIRD_PARTY = ("site-packages", "dist-packages")
# What the standard library's extension modules link to.
_LIBRARIES = tuple(
    f"lib{name}"
    for name in (
        *("b2.", "bz2.", "crypto.", "dl.", "expat.", "ffi.", "gcc_s.", "icu", "lzma.", "m.", "mpdec."),
        *("pthread.", "rt.", "sqlite3.", "ssl.", "stdc++.", "util.", "uuid.", "z.", "zstd."),
    )
)
# One level of recursion may count four times: the function, its cache, a builtin, a generator expression.
_FRAMES = 4 * RECURSION_LIMIT + 1000
_MIN_THREAD_STACK, _MAX_THREAD_STACK = 8 * 2**20, 192 * 2**20
_thread_state = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_int))(("PyThreadState_Get", ctypes.pythonapi))


def prepare() -> None:
    for name in _WARM.split():
        importlib.import_module(name)
    _pin_listings()
    os.environ.clear()
    sys.argv[:] = ["solution"]
    sys.set_int_max_str_digits(0)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace", line_buffering=False)  # type: ignore[union-attr]
    sys.setrecursionlimit(_FRAMES)
    _thread.stack_size(_MIN_THREAD_STACK)
    if (counters := _recursion_counters()) and (3, 12) <= sys.version_info < (3, 14):
        _lift_c_recursion_limits(counters[1])
    # The usual ways to ask for deep recursion succeed, and leave every answer the same limits.
    sys.setrecursionlimit = resource.setrlimit = _ignore
    threading.stack_size = _stack_size


def _pin_listings() -> None:
    """The standard library's top folder will be unlistable, so imports must keep the listing they have."""
    importlib.machinery.PathFinder.find_spec("_")
    for finder in filter(None, map(sys.path_importer_cache.get, sys.path)):
        finder._fill_cache = _ignore  # type: ignore[attr-defined]


def _ignore(*arguments: Any, **keywords: Any) -> None:
    pass


def _stack_size(size: int = 0) -> int:
    return _thread.stack_size(_MAX_THREAD_STACK if size > _MIN_THREAD_STACK else _MIN_THREAD_STACK)


@cache
def _recursion_counters() -> tuple[Any, int] | None:
    """The main thread's state as integers, and the place of its recursion limit, for which there is no API.

    What is left of that limit comes just before it; in Python 3.12 and 3.13, what is left for C just after.
    """
    state = _thread_state()
    return (state, state[:32].index(_FRAMES)) if _FRAMES in state[:32] else None


def is_far_too_deep() -> bool:
    """In constant time: walking the frames would slow deep, correct code to a halt."""
    if counters := _recursion_counters():
        state, place = counters
        return bool(state[place - 1] < _FRAMES // 2)
    return False


def _lift_c_recursion_limits(place: int) -> None:
    """Python 3.12 and 3.13 stop recursion through C, such as `lru_cache`, at a depth no setting moves."""
    start_thread = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

    def lift() -> None:
        _thread_state()[place + 1] = 3 * _FRAMES

    def start_lifted(thread: threading.Thread) -> None:
        lift()
        start_thread(thread)

    lift()
    threading.Thread._bootstrap_inner = start_lifted  # type: ignore[attr-defined]


def own_files() -> Iterator[str]:
    """Entry by entry, since a right to a folder would reach the site-packages beneath it."""
    for folder in filter(os.path.isdir, sys.path):
        yield from (f"{folder}/{name}" for name in os.listdir(folder) if name not in _THIRD_PARTY)
    yield from filter(os.path.isfile, sys.path)
    with open("/proc/self/maps") as maps:
        loaded = {os.path.dirname(line[line.index("/") :]) for line in maps if ".so" in line}
    for folder in filter(os.path.isdir, {*loaded, f"{sys.base_prefix}/lib"}):
        yield from (f"{folder}/{name}" for name in os.listdir(folder) if name.startswith(_LIBRARIES))
    yield from ("/etc/ld.so.cache", "/usr/share/zoneinfo", f"{sys.base_prefix}/share/zoneinfo")
