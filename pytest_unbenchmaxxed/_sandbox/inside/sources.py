"""Where the supervisor gets new children: forked from a warm Python, or started as Node."""

import os
import resource
import socket
import struct
import sys
from collections import deque
from contextlib import suppress
from typing import Any

from pytest_unbenchmaxxed._sandbox.inside import linux, wire
from pytest_unbenchmaxxed._sandbox.inside.child import Child
from pytest_unbenchmaxxed._sandbox.inside.confinement import Confinement
from pytest_unbenchmaxxed._sandbox.inside.wire import ServerError
from pytest_unbenchmaxxed._sandbox.limits import MEMORY_BYTES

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
                _environment(PYTHONHASHSEED=str(hash_seed)),
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, theirs.fileno(), 0),
                    (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_RDWR, 0),
                    (os.POSIX_SPAWN_DUP2, 1, 2),
                ],
            )
        own = {"kind": confinement.kind, "parent": os.getpid()}
        self._control.sendall(wire.pack((modules, "zygote", own)))
        self._spares: deque[socket.socket] = deque()
        self._pids: deque[int] = deque()
        for _ in range(_SPARES):
            self._order_spare()

    def new_child(self) -> Child:
        child = self._take_spare()
        self._order_spare()
        child.await_hello()
        return child

    def close(self) -> None:
        with suppress(OSError, ServerError):
            while self._spares:
                self._take_spare().kill()
        self._control.close()
        os.waitpid(self._pid, 0)

    def _order_spare(self) -> None:
        ours, theirs = socket.socketpair()
        self._spares.append(ours)
        with theirs:
            attached = (socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", theirs.fileno()))
            self._control.sendmsg([wire.ORDER.pack(wire.FORK, 0)], [attached])

    def _take_spare(self) -> Child:
        pid = self._pids.popleft() if self._pids else self._answer()
        return Child(
            pid, self._spares.popleft(), is_confined=self._is_confined, poll=self._poll, reap=self._reap
        )

    def _answer(self) -> int:
        answer = self._control.recv(wire.ORDER.size)
        if not answer:
            raise ServerError("its fork server ended")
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
        except ServerError:
            raise ServerError(", and ".join(filter(None, ["Node would not start", self.shortage]))) from None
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
