"""The supervisor's hold on one untrusted process: its channel, its clock and its end."""

import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from pytest_unbenchmaxxed._sandbox.inside import wire
from pytest_unbenchmaxxed._sandbox.inside.wire import ServerError
from pytest_unbenchmaxxed._sandbox.limits import (
    MAX_IDLE_SECONDS,
    MAX_THREADS,
    MAX_VALUE_BYTES,
    MEMORY_BYTES,
    MIN_IDLE_SECONDS,
)

_HOST = 0
_START_SECONDS = 60
_GARBLED = "the code wrote to the sandbox's own channel"
_TICK_SECONDS = 0.01
# Fresh memory costs kernel time that varies widely between machines, so a child that grows may run
# a little longer. Only its kernel time is then forgiven.
_GRACE_SECONDS_PER_BYTE = 2e-8
_MAX_GRACE_SECONDS = 0.25
_STARVED_SECONDS = 120
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_CLOCK_TICKS = os.sysconf("SC_CLK_TCK")
_STATE, _KERNEL_TICKS, _THREADS, _RESIDENT_PAGES = 0, 12, 17, 21
_HAS_CLOCKS = sys.platform == "linux"


class Stopped(Exception):
    """The child gave no reply, and must be killed."""

    def __init__(self, status: str, detail: str) -> None:
        self.status, self.detail = status, detail


def _cpu_seconds(pid: int) -> float:
    """Of all its threads, dead ones too. Only Linux can tell; elsewhere wall time stands in."""
    if not _HAS_CLOCKS:
        return time.monotonic()
    return time.clock_gettime(~pid << 3 | 2)  # What clock_getcpuclockid(3) returns.


def _statistics(path: str) -> list[bytes]:
    with open(f"{path}/stat", "rb", buffering=0) as file:
        return file.read(2048).rpartition(b")")[2].split()


class Watch:
    """Times a child from outside. Waiting for a core counts for nothing, so load cannot cause a timeout."""

    def __init__(self, pid: int, clock: float, limit: float) -> None:
        self.peak_bytes = 0
        self._pid, self._limit = pid, limit
        self._first_clock = self._last_clock = clock
        self._started = self._checked = time.monotonic()
        self._idle = self._grace = 0.0
        self._first: list[bytes] = []

    def check(self, *, is_waiting: bool) -> None:
        """`is_waiting`: the supervisor is not what the child is blocked on."""
        now = time.monotonic()
        if now - self._checked < _TICK_SECONDS:
            return
        clock = _cpu_seconds(self._pid)
        if _HAS_CLOCKS:
            self._check_growth()
            if is_waiting and clock - self._last_clock < _TICK_SECONDS / 2 and self._is_asleep():
                self._idle += min(now - self._checked, 2 * _TICK_SECONDS)
        self._checked, self._last_clock = now, clock
        if clock - self._first_clock > self._limit + self._grace:
            raise Stopped("timeout", "over the limit of CPU time")
        if self._idle > min(max(self._limit, MIN_IDLE_SECONDS), MAX_IDLE_SECONDS):
            raise Stopped("timeout", "asleep or deadlocked")
        if now - self._started > _STARVED_SECONDS + 100 * self._limit:
            raise ServerError("the machine gave a test almost no CPU time")

    def finish(self) -> tuple[float, float]:
        """The child's clock, and the time to charge."""
        clock = _cpu_seconds(self._pid)
        seconds = clock - self._first_clock
        if seconds > self._limit and self._grace:
            ticks = int(_statistics(f"/proc/{self._pid}")[_KERNEL_TICKS]) - int(self._first[_KERNEL_TICKS])
            seconds = max(seconds - min(ticks / _CLOCK_TICKS, self._grace), self._limit)
        return clock, seconds

    def _check_growth(self) -> None:
        fields = _statistics(f"/proc/{self._pid}")
        if int(fields[_THREADS]) > MAX_THREADS:
            raise Stopped("crash", f"more than {MAX_THREADS} threads")
        self._first = self._first or fields
        self.peak_bytes = max(self.peak_bytes, int(fields[_RESIDENT_PAGES]) * _PAGE_BYTES)
        growth = self.peak_bytes - int(self._first[_RESIDENT_PAGES]) * _PAGE_BYTES
        self._grace = min(growth * _GRACE_SECONDS_PER_BYTE, _MAX_GRACE_SECONDS)

    def _is_asleep(self) -> bool:
        folder = f"/proc/{self._pid}/task"
        try:
            return all(_statistics(f"{folder}/{name}")[_STATE] in b"SZ" for name in os.listdir(folder))
        except (OSError, IndexError):  # A thread has just ended.
            return False


class Child:
    def __init__(
        self,
        pid: int,
        channel: socket.socket,
        *,
        is_confined: bool,
        poll: Callable[[int], int | None],
        reap: Callable[[int], object],
    ) -> None:
        self.is_used = False
        self._pid, self._channel, self._is_confined = pid, channel, is_confined
        self._poll, self._reap = poll, reap
        self._status: int | None = None
        self._clock = 0.0
        self._events = select.poll()
        self._events.register(_HOST, select.POLLIN)
        self._events.register(channel, select.POLLIN)

    def await_hello(self) -> None:
        """Until then no untrusted code has run, so a failure is the sandbox's own."""
        self._channel.setblocking(False)
        try:
            hello = b""
            if self._wait(_START_SECONDS):
                with suppress(OSError):
                    hello = self._channel.recv(wire.HEADER.size)
            if hello != wire.HEADER.pack(b"", wire.HELLO, 0):
                raise ServerError("a confined process would not start")
        except BaseException:
            with suppress(OSError):
                self.kill()
            raise
        self._clock = _cpu_seconds(self._pid)

    def exchange(self, kind: bytes, body: bytes, limit: float) -> tuple[bytes, bytes, float]:
        """The reply's kind and body, and the CPU time that it took. Raises `Stopped` if none comes."""
        token = os.urandom(8)
        watch = Watch(self._pid, self._clock, limit)
        try:
            self._send(wire.HEADER.pack(token, kind, len(body)) + body, watch)
            kind, body = self._receive(token, watch)
        except ConnectionError:
            raise self._cause_of_death(watch) from None
        self._clock, seconds = watch.finish()
        return kind, body, seconds

    def _wait(self, seconds: float) -> bool:
        events = self._events.poll(seconds * 1000)
        for descriptor, _ in events:
            if descriptor == _HOST:  # The host says nothing while it waits, so it has gone.
                raise EOFError
        return bool(events)

    def _await_channel(self, watch: Watch) -> None:
        while True:
            is_ready = self._wait(_TICK_SECONDS)
            watch.check(is_waiting=not is_ready)
            if is_ready:
                return

    def _send(self, data: bytes, watch: Watch) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self._channel.send(rest) :]
            except BlockingIOError:
                self._events.modify(self._channel, select.POLLOUT)
                self._await_channel(watch)
                self._events.modify(self._channel, select.POLLIN)

    def _receive(self, token: bytes, watch: Watch) -> tuple[bytes, bytes]:
        data = bytearray()
        while True:
            self._await_channel(watch)
            chunk = self._channel.recv(2**16)
            if not chunk:
                raise ConnectionError
            data += chunk
            if not token.startswith(data[:8]):
                raise Stopped("crash", _GARBLED)
            if len(data) >= wire.HEADER.size:
                _, kind, length = wire.HEADER.unpack_from(data)
                if length > MAX_VALUE_BYTES or len(data) > wire.HEADER.size + length:
                    raise Stopped("crash", _GARBLED)
                if len(data) == wire.HEADER.size + length:
                    return kind, bytes(data[wire.HEADER.size :])

    def _cause_of_death(self, watch: Watch) -> Stopped:
        while (status := self._poll(self._pid)) is None:
            watch.check(is_waiting=True)
            time.sleep(0.001)
        self._status = status
        code = os.waitstatus_to_exitcode(status)
        # Confined code can send no signal, not even to itself.
        if self._is_confined and -code in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            raise ServerError("a process was killed from outside, perhaps for want of memory")
        if code < 0 and watch.peak_bytes > MEMORY_BYTES // 2:
            return Stopped("memory", "the process ran out of memory")
        return Stopped("crash", f"the process ended with {'signal' if code < 0 else 'status'} {abs(code)}")

    def pause(self) -> None:
        os.kill(self._pid, signal.SIGSTOP)

    def resume(self) -> None:
        os.kill(self._pid, signal.SIGCONT)

    def kill(self) -> None:
        if self._status is None:
            self._status = signal.SIGKILL
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
            self._reap(self._pid)
        self._channel.close()
