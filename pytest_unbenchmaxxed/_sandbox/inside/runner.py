"""The child's side of a Python job, and an interpreter in which ordinary Python works.

It shares a process with the code, so nothing relies on its honesty.
"""

import _thread
import ctypes
import gc
import importlib.machinery
import os
import random
import re
import resource
import signal
import sys
import threading
from _thread import _count as count_threads
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from os import read, write
from time import perf_counter
from types import ModuleType
from typing import Any

from pytest_unbenchmaxxed._sandbox.inside import wire
from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES, RECURSION_LIMIT
from pytest_unbenchmaxxed._values import NotAValue, decode, encode

_Reply = tuple[bytes, bytes]
_MODULE = "solution"
_IMPORT = re.compile(
    r"(?:^|[:;])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import|import[ \t]+([\w., ]+))", re.MULTILINE
)
_QUICK_SECONDS = 0.002
_DEPTH_CHECK_SECONDS = 0.004
_SMALL_BYTES = 16_384
_TOO_BIG = f"the result takes more than {MAX_VALUE_BYTES // 2**20} MB as text".encode()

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


class PythonRunner:
    def __init__(self) -> None:
        self._token = bytes(8)
        self._is_off_the_clock = self._is_deep = False
        signal.signal(signal.SIGPROF, self._check_depth)

    def serve(self) -> None:
        self._send(wire.HELLO)
        kind, program = self._receive()
        if kind != wire.LOAD_FOR_BATCHES:
            os.close(wire.TRAY_FD)
        code, name = decode(program)
        try:
            function = _load(code, name)
        except BaseException as error:
            self._send(*_failure(error))
            return
        gc.freeze()
        signal.setitimer(signal.ITIMER_PROF, _DEPTH_CHECK_SECONDS, _DEPTH_CHECK_SECONDS)
        self._send(wire.OK)
        while True:
            kind, text = self._receive()
            if kind == wire.BATCH:
                reply = self._call_each(function, text.split("\n"))
            else:
                reply = self._call(function, decode(text) if kind == wire.CALL else self._prepare(text))
            if self._is_off_the_clock:
                _tidy()
            self._send(*reply)

    def _call_each(self, function: Callable[..., object], texts: list[str]) -> _Reply:
        room, deadline = wire.TRAY_BYTES, perf_counter() + wire.BATCH_SECONDS
        for text in texts[:-1]:
            kind, body = self._call(function, decode(text))
            room -= len(body) + 1
            is_plain = kind == wire.OK and not (self._is_off_the_clock or self._is_deep)
            if not is_plain or room < 0 or perf_counter() > deadline:
                return kind, body
            write(wire.TRAY_FD, body + b"\n")
        return self._call(function, decode(texts[-1]))

    def _call(self, function: Callable[..., object], arguments: Any) -> _Reply:
        self._is_off_the_clock = self._is_deep = False
        started = perf_counter()
        try:
            value = function(*arguments)
            is_quick = perf_counter() - started < _QUICK_SECONDS and _is_small(value)
        except BaseException as error:
            reply = _failure(error)
            self._stop_the_clock()
            return reply
        if not is_quick:
            self._stop_the_clock()
        return _result(value)

    def _prepare(self, text: str) -> Any:
        gc.disable()
        arguments = decode(text)
        gc.freeze()
        gc.enable()
        self._send(wire.OK)
        self._receive()
        return arguments

    def _check_depth(self, *_: object) -> None:
        """Unwinding runaway recursion can outlast the time limit, and would pass for a timeout."""
        if not self._is_deep and is_far_too_deep():
            self._is_deep = True
            self._send(wire.DEEP)
            self._receive()

    def _stop_the_clock(self) -> None:
        self._is_off_the_clock = True
        self._send(wire.RETURNED)
        self._receive()

    def _receive(self) -> tuple[bytes, str]:
        data = read(wire.CHILD_FD, _SMALL_BYTES)
        self._token, kind, length = wire.HEADER.unpack_from(data)
        if missing := wire.HEADER.size + length - len(data):
            chunks = [data]
            while missing and chunks[-1]:
                chunks.append(read(wire.CHILD_FD, min(missing, 2**18)))
                missing -= len(chunks[-1])
            data = b"".join(chunks)
        return kind, data[wire.HEADER.size :].decode()

    def _send(self, kind: bytes, body: bytes = b"") -> None:
        data = wire.HEADER.pack(self._token, kind, len(body)) + body
        while data:
            data = data[write(wire.CHILD_FD, data) :]


def _load(code: str, name: str) -> Any:
    program = compile(code, _MODULE, "exec", dont_inherit=True)
    if "import" in code:
        _import_early(code)
    if "random" in code:
        random.seed()  # Or every child would draw the same numbers.
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = f"/{_MODULE}.py"
    exec(program, vars(module))
    if not callable(vars(module).get(name)):
        raise NameError(f"the code defines no function {name}")
    return vars(module)[name]


def _import_early(code: str) -> None:
    """So that an import inside a function does not spend the first test's time."""
    names = [part for found in _IMPORT.findall(code) for part in "".join(found).split(",")]
    if "strptime" in code:
        names.append("_strptime")
    for name in names:
        with suppress(Exception):
            __import__(name.split()[0])


def _tidy() -> None:
    """Frees this call's garbage, and keeps what survives out of the collections in later calls."""
    gc.collect()
    gc.freeze()


def _is_small(value: object) -> bool:
    if type(value) is bool or type(value) is float:
        return True
    level, room = [value], _SMALL_BYTES
    while level:
        room -= sum(map(sys.getsizeof, level))
        if room < 0:
            return False
        level = gc.get_referents(*level)
    return True


def _result(value: object) -> _Reply:
    try:
        text = encode(value)
    except NotAValue as error:
        return wire.INVALID, str(error).encode()
    except MemoryError:
        return wire.INVALID, _TOO_BIG
    if len(text) > MAX_VALUE_BYTES:
        return wire.INVALID, _TOO_BIG
    return wire.OK_BUT_BUSY if count_threads() else wire.OK, text.encode()


def _failure(error: BaseException) -> _Reply:
    if isinstance(error, MemoryError):
        return wire.MEMORY, b"MemoryError"
    message = ""
    with suppress(BaseException):
        message = str(error)[:300]
    detail = f"{type(error).__name__}: {message}".removesuffix(": ") + _line(error)
    # A thread's stack is memory too.
    kind = wire.MEMORY if message == "can't start new thread" else wire.CRASH
    return kind, detail.encode(errors="backslashreplace")


def _line(error: BaseException) -> str:
    line, entry = "", error.__traceback__
    for _ in range(1000):
        if entry is None:
            break
        if entry.tb_frame.f_code.co_filename == _MODULE:
            line = f" (line {entry.tb_lineno})"
        entry = entry.tb_next
    return line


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
