"""Shares a few servers among any number of threads and unfinished runs."""

import itertools
import os
import threading
import weakref
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from pytest_unbenchmaxxed._errors import Fault, UsageError
from pytest_unbenchmaxxed._sandbox import selftest
from pytest_unbenchmaxxed._sandbox.inside import node_files
from pytest_unbenchmaxxed._sandbox.interface import Call, ShortOfMemory
from pytest_unbenchmaxxed._sandbox.launchers import Bubblewrap, Launcher
from pytest_unbenchmaxxed._sandbox.server import Server
from pytest_unbenchmaxxed._sandbox.workspace import Workspaces
from pytest_unbenchmaxxed._values import NotAValue, decode, encode

_LANGUAGES = ("python", "javascript")
_REQUEST_BYTES = 2**16
_REQUEST_TESTS = 256


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool:
    """A run holds a server only while it waits for a reply. In between, its child is paused."""

    def __init__(self, launcher: Launcher, workspaces: Workspaces) -> None:
        self.kind = launcher.kind
        self.workspaces = workspaces
        self._launcher = launcher
        self._size = cores()
        self._runs: dict[Server, set[int]] = {}
        self._busy: set[Server] = set()
        self._change = threading.Condition()
        self._numbers = itertools.count()
        self._checking = threading.Lock()
        self._checked: set[str] = set()
        self._is_closed = False
        self._close_servers = weakref.finalize(self, _close_all, self._runs)

    def check(self, language: str = "python") -> None:
        if language == "javascript" and self.kind != "container" and not self._node:
            raise UsageError(
                f"{node_files.MISSING}: install it on the PATH, or leave out the javascript category. "
                "If it is installed, see that `node -e 0` works; a `ulimit -v` under 4194304 can stop it"
            )
        with self._checking:
            if language not in self._checked:
                selftest.check(self, language, self._launcher.advice)
                self._checked.add(language)

    def evaluate(
        self,
        code: str,
        function: str,
        argument_lists: Sequence[Sequence[object]],
        *,
        seconds: float = 1.0,
        language: str = "python",
    ) -> list[tuple[str, Any]]:
        inputs = [encode(list(arguments)) for arguments in argument_lists]
        return list(map(_plain, self.run(code, function, inputs, [seconds] * len(inputs), language=language)))

    def run(
        self,
        code: str,
        function: str,
        inputs: Sequence[str],
        limits: Sequence[float],
        *,
        language: str = "python",
        hash_seed: int = 0,
    ) -> Generator[Call, None, None]:
        if language not in _LANGUAGES:
            raise ValueError(f"the sandbox has no runner for {language}")
        node = self._node if language == "javascript" and self.kind != "container" else None
        if node == []:
            raise Fault(node_files.MISSING)
        # `str` and `float`, since the pipe takes no subclass.
        program = {"code": str(code), "function": str(function), "language": language}
        tests = list(zip(inputs, map(float, limits), strict=True))
        return self._run({**program, "hash_seed": hash_seed, "node": node}, tests)

    def close(self) -> None:
        with self._change:
            self._is_closed = True
            self._change.notify_all()
        self._close_servers()
        self.workspaces.close()

    @cached_property
    def _node(self) -> list[str]:
        return node_files.find()

    def _run(self, program: dict[str, object], tests: list[tuple[str, float]]) -> Generator[Call, None, None]:
        number, done = next(self._numbers), 0
        server: Server | None = None
        runs: set[int] = set()
        try:
            while done < len(tests):
                batch = _batch(tests, done)
                request = {
                    "number": number,
                    "program": program,
                    "tests": batch,
                    "remaining": len(tests) - done,
                }
                with self._hold(server, number) as (server, runs):
                    calls, shortage = server.ask(request, _patience(batch))
                done += len(calls)
                for call in calls:
                    if call.status == "memory" and shortage:
                        raise ShortOfMemory(f"code ran out of memory, and {shortage}")
                    yield call
        finally:
            # No lock: the garbage collector may get here in a thread that holds one.
            runs.discard(number)
            if server and done < len(tests):
                server.abandoned.append(number)

    @contextmanager
    def _hold(self, own: Server | None, number: int) -> Iterator[tuple[Server, set[int]]]:
        with self._change:
            while not (server := self._choose(own)):
                self._change.wait()
            self._busy.add(server)
            runs = self._runs[server]
            runs.add(number)
        try:
            yield server, runs
        finally:
            with self._change:
                self._busy.remove(server)
                if server.is_closed:
                    del self._runs[server]
                self._change.notify_all()

    def _choose(self, own: Server | None) -> Server | None:
        if self._is_closed:
            raise Fault("the sandbox was closed")
        if own in self._runs:
            return None if own in self._busy else own
        idle = [server for server in self._runs if server not in self._busy]
        best = min(idle, key=lambda server: len(self._runs[server]), default=None)
        if (best is None or self._runs[best]) and len(self._runs) < self._size:
            # Bubblewrap must be shown Node before any job asks for it.
            best = Server(self._launcher, self._node if isinstance(self._launcher, Bubblewrap) else ())
            self._runs[best] = set()
        return best


def _plain(call: Call) -> tuple[str, Any]:
    try:
        return call.status, decode(call.value) if call.status == "ok" else None
    except NotAValue:
        return "invalid", None


def _close_all(servers: dict[Server, set[int]]) -> None:
    for server in list(servers):
        server.close()


def _batch(tests: list[tuple[str, float]], start: int) -> list[tuple[str, float]]:
    """What the server does not get to is sent again, so big inputs go one at a time."""
    batch = tests[start : start + _REQUEST_TESTS]
    totals = itertools.accumulate(len(text) for text, _ in batch)
    return batch[: max(sum(total <= _REQUEST_BYTES for total in totals), 1)]


def _patience(batch: list[tuple[str, float]]) -> float:
    """A backstop for a frozen server, long enough for an engine to pull its image."""
    return 900 + 200 * max(limit for _, limit in batch)
