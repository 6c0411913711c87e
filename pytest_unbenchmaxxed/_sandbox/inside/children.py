"""The supervisor's hold on an untrusted process: its channel, its clock and its end.

A new child is forked from a warm Python, or started as Node.
"""

import os
import resource
import select
import signal
import socket
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pytest_unbenchmaxxed._sandbox.inside import linux, wire
from pytest_unbenchmaxxed._sandbox.inside.confinement import Confinement
from pytest_unbenchmaxxed._sandbox.inside.wire import SandboxFailure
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

_SPARES = 3
_NODE_STACK_BYTES = 64 * 2**20
# V8 reserves far more addresses than it uses, so the limit on data is the one that binds.
_NODE_ADDRESS_SPACE = 4 * MEMORY_BYTES
_NODE_OPTIONS = (
    f"--stack-size={_NODE_STACK_BYTES // 1024 - 2048}",
    f"--max-old-space-size={MEMORY_BYTES // 2**20 * 3 // 4}",
    "--v8-pool-size=1",
    "--single-threaded-gc",
    "--experimental-vm-modules",
    "--no-warnings",
)
# Debian keeps these parts of Node outside the binary.
_NODE_PARTS = ("acorn", "acorn-walk", "cjs-module-lexer", "minimatch", "undici")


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

    def __init__(self, pid: int, clock: float, limit: float, started: float) -> None:
        self.peak_bytes = 0
        self._pid, self._limit = pid, limit
        self._first_clock = self._last_clock = clock
        self._started = self._checked = started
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
            raise SandboxFailure("the machine gave a test almost no CPU time")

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
        tray: int | None = None,
    ) -> None:
        self.is_used = False
        self._tray = tray
        self._pid, self._channel, self._is_confined = pid, channel, is_confined
        self._poll, self._reap = poll, reap
        self._status: int | None = None
        self._clock = 0.0
        self._events = select.poll()
        self._events.register(_HOST, select.POLLIN)
        self._events.register(channel, select.POLLIN)
        self._only_readable = [(channel.fileno(), select.POLLIN)]

    def await_hello(self) -> None:
        """Until then no untrusted code has run, so a failure is the sandbox's own."""
        self._channel.setblocking(False)
        try:
            hello = b""
            if self._wait(_START_SECONDS):
                with suppress(OSError):
                    hello = self._channel.recv(wire.HEADER.size)
            if hello != wire.HEADER.pack(b"", wire.HELLO, 0):
                raise SandboxFailure("a confined process would not start")
        except BaseException:
            with suppress(OSError):
                self.kill()
            raise
        self._clock = _cpu_seconds(self._pid)

    def exchange(self, kind: bytes, body: bytes, limit: float) -> tuple[bytes, bytes, float]:
        """The reply's kind and body, and the CPU time that it took. Raises `Stopped` if none comes."""
        token, started, reply = os.urandom(8), time.monotonic(), b""
        request = wire.HEADER.pack(token, kind, len(body)) + body
        # Most replies come whole before the first tick. A watch would cost more than such a test.
        try:
            request = request[self._channel.send(request) :]
            if not request and self._events.poll(_TICK_SECONDS * 1000) == self._only_readable:
                reply = self._channel.recv(2**16)
        except OSError:
            pass  # It comes up again below.
        kind, body = reply[8:9], reply[wire.HEADER.size :]
        if kind and reply.startswith(wire.HEADER.pack(token, kind, len(body))):
            before, self._clock = self._clock, _cpu_seconds(self._pid)
            return kind, body, self._clock - before
        watch = Watch(self._pid, self._clock, limit, started)
        try:
            watch.check(is_waiting=not (request or reply))
            self._send(request, watch)
            kind, body = self._receive(token, bytearray(reply), watch)
        except ConnectionError:
            raise self._cause_of_death(watch) from None
        self._clock, seconds = watch.finish()
        return kind, body, seconds

    def empty_tray(self) -> list[str]:
        """The results that a batch has left there."""
        assert self._tray is not None
        try:
            return os.read(self._tray, wire.TRAY_BYTES).decode("ascii", "replace").split("\n")[:-1]
        except BlockingIOError:
            return []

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

    def _receive(self, token: bytes, data: bytearray, watch: Watch) -> tuple[bytes, bytes]:
        """`data` has arrived already."""
        while True:
            if not token.startswith(data[:8]):
                raise Stopped("crash", _GARBLED)
            if len(data) >= wire.HEADER.size:
                _, kind, length = wire.HEADER.unpack_from(data)
                if length > MAX_VALUE_BYTES or len(data) > wire.HEADER.size + length:
                    raise Stopped("crash", _GARBLED)
                if len(data) == wire.HEADER.size + length:
                    return kind, bytes(data[wire.HEADER.size :])
            self._await_channel(watch)
            if not (chunk := self._channel.recv(2**16)):
                raise ConnectionError
            data += chunk

    def _cause_of_death(self, watch: Watch) -> Stopped:
        while (status := self._poll(self._pid)) is None:
            watch.check(is_waiting=True)
            time.sleep(0.001)
        self._status = status
        code = os.waitstatus_to_exitcode(status)
        # Confined code can send no signal, not even to itself.
        if self._is_confined and -code in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            raise SandboxFailure("a process was killed from outside, perhaps for want of memory")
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
        if self._tray is not None:
            os.close(self._tray)
            self._tray = None


def _environment(**settings: str) -> dict[str, str]:
    # One arena, since each further one reserves 64 MB of the address space.
    library_path = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
    return {"MALLOC_ARENA_MAX": "1", "TZ": "UTC", **library_path, **settings}


class PythonSource:
    """Keeps children forked ahead, so that a job seldom waits for one."""

    def __init__(self, confinement: Confinement, modules: dict[str, Any], hash_seed: int) -> None:
        self.shortage = linux.shortage(MEMORY_BYTES)
        self._is_confined = confinement.has_seccomp
        self._control, theirs = socket.socketpair()
        with theirs:
            self._pid = os.posix_spawn(
                sys.executable,
                [sys.executable, *sys.orig_argv[1:]],
                # Binding at once spares each child the search for the functions that it calls first.
                _environment(PYTHONHASHSEED=str(hash_seed), LD_BIND_NOW="1"),
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, theirs.fileno(), 0),
                    (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_RDWR, 0),
                    (os.POSIX_SPAWN_DUP2, 1, 2),
                ],
            )
        own = {"kind": confinement.kind, "parent": os.getpid()}
        self._control.sendall(wire.pack((modules, "zygote", own)))
        self._spares: deque[tuple[socket.socket, int]] = deque()
        self._pids: deque[int] = deque()

    def restock(self) -> None:
        while len(self._spares) < _SPARES:
            self._order_spare()

    def new_child(self) -> Child:
        if not self._spares:
            self.restock()
        child = self._take_spare()
        child.await_hello()
        return child

    def close(self) -> None:
        with suppress(OSError, SandboxFailure):
            while self._spares:
                self._take_spare().kill()
        self._control.close()
        os.waitpid(self._pid, 0)

    def _order_spare(self) -> None:
        ours, theirs = socket.socketpair()
        tray, their_tray = os.pipe()
        os.set_blocking(tray, False)
        self._spares.append((ours, tray))
        with theirs, open(their_tray, "wb", buffering=0):
            descriptors = wire.DESCRIPTORS.pack(theirs.fileno(), their_tray)
            attached = (socket.SOL_SOCKET, socket.SCM_RIGHTS, descriptors)
            self._control.sendmsg([wire.ORDER.pack(wire.FORK, 0)], [attached])

    def _take_spare(self) -> Child:
        pid = self._pids.popleft() if self._pids else self._answer()
        channel, tray = self._spares.popleft()
        return Child(pid, channel, is_confined=self._is_confined, poll=self._poll, reap=self._reap, tray=tray)

    def _answer(self) -> int:
        answer = self._control.recv(wire.ORDER.size)
        if not answer:
            raise SandboxFailure("its fork server ended")
        return int(wire.ORDER.unpack(answer)[1])

    def _poll(self, pid: int) -> int | None:
        while len(self._pids) < len(self._spares):  # The zygote answers in order.
            self._pids.append(self._answer())
        self._control.sendall(wire.ORDER.pack(wire.POLL, pid))
        status = self._answer()
        return None if status == wire.ALIVE else status

    def _reap(self, pid: int) -> None:
        self._control.sendall(wire.ORDER.pack(wire.REAP, pid))


class NodeSource:
    """Node cannot fork, so each child is a new process. Starting it wipes the supervisor's memory."""

    def __init__(self, confinement: Confinement, files: list[str], arguments: list[str]) -> None:
        self.shortage = linux.shortage(_NODE_ADDRESS_SPACE)
        self._confinement = confinement
        self._filter = confinement.filter(may_execute=True)
        self._files = files
        self._command = [self._files[0], *_NODE_OPTIONS, "-e", *arguments]

    def new_child(self) -> Child:
        ours, theirs = socket.socketpair()
        parent = os.getpid()
        with theirs:
            if (pid := os.fork()) == 0:
                try:
                    self._become_node(theirs.fileno(), parent)
                finally:
                    os._exit(1)
        child = Child(pid, ours, is_confined=self._confinement.has_seccomp, poll=_poll, reap=_reap)
        try:
            child.await_hello()
        except SandboxFailure:
            causes = filter(None, ["Node would not start", self.shortage])
            raise SandboxFailure(", and ".join(causes)) from None
        # Node reserves 130 to 650 MB as it starts, depending on its version. The code's share comes on top.
        linux.cap_growth(pid, MEMORY_BYTES)
        return child

    def _become_node(self, channel: int, parent: int) -> None:
        linux.die_with(parent)
        os.dup2(os.dup(channel), wire.CHILD_FD)
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nothing, descriptor)
        readable = ["/etc/ld.so.cache", *(f"/usr/share/nodejs/{name}" for name in _NODE_PARTS)]
        linux.cap(resource.RLIMIT_STACK, _NODE_STACK_BYTES)
        self._confinement.restrict(_NODE_ADDRESS_SPACE, readable, self._files)
        if self._filter:
            self._filter.install()
        os.execve(self._files[0], self._command, _environment(OPENSSL_CONF=os.devnull))


def _poll(pid: int) -> int | None:
    ended, status = os.waitpid(pid, os.WNOHANG)
    return status if ended else None


def _reap(pid: int) -> None:
    os.waitpid(pid, 0)
