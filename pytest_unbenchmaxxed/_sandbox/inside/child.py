"""The supervisor's hold on one untrusted process."""

import os
import select
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress

from pytest_unbenchmaxxed._sandbox.inside import wire
from pytest_unbenchmaxxed._sandbox.inside.watch import TICK_SECONDS, Stopped, Watch, cpu_seconds
from pytest_unbenchmaxxed._sandbox.inside.wire import ServerError
from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES, MEMORY_BYTES

_HOST = 0
_START_SECONDS = 60
_GARBLED = "the code wrote to the sandbox's own channel"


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
        self._clock = cpu_seconds(self._pid)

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
            is_ready = self._wait(TICK_SECONDS)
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
