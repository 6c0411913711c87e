"""A warm interpreter that forks the children. No job passes through it, so no child inherits one."""

import _socket
import gc
import os
import signal
import sys
from contextlib import suppress
from typing import Any

from pytest_unbenchmaxxed._sandbox.inside import linux, wire
from pytest_unbenchmaxxed._sandbox.inside.confinement import Confinement, Filter
from pytest_unbenchmaxxed._sandbox.inside.runner import PythonRunner, own_files, prepare
from pytest_unbenchmaxxed._sandbox.limits import MEMORY_BYTES

# Enough for the interpreter to specialise the code, which it would otherwise do in every child.
_REHEARSALS = 16
_SCRIPT = (
    (wire.LOAD_FOR_BATCHES, rb'["from typing import List\ndef f(x: List[int]): return x","f"]'),
    (wire.BATCH, b'[1]\n[true]\n["a"]\n[[1,"a"]]\n[[0.5]]\n[{"$tuple":[1]}]'),
    (wire.CALL, b"[[1]]"),
)


def main(settings: dict[str, Any]) -> None:
    linux.die_with(settings["parent"])
    linux.hide_memory()
    # Takes the children's descriptors, where each child then puts its own socket and tray.
    os.dup2(1, wire.CHILD_FD)
    os.dup2(1, wire.TRAY_FD)
    confinement = Confinement(settings["kind"])
    prepare()
    confinement.restrict(MEMORY_BYTES, own_files())
    system_calls = confinement.filter()
    _forget_package()
    runner = PythonRunner()
    for _ in range(_REHEARSALS):
        _rehearse(runner, settings["parent"])
    os.dup2(0, wire.CHILD_FD)
    os.dup2(1, 0)
    gc.freeze()
    _serve(_socket.socket(fileno=wire.CHILD_FD), system_calls, runner)


def _rehearse(runner: PythonRunner, parent: int) -> None:
    """Plays a whole job, so that no child has to fill the interpreter's caches, and copy their pages."""
    linux.die_with(parent)  # Already so, but it is each child's first step.
    ours, theirs = _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_DGRAM)
    theirs.setblocking(False)
    os.dup2(theirs.fileno(), wire.CHILD_FD)
    for kind, body in _SCRIPT:
        ours.send(wire.HEADER.pack(b"", kind, len(body)) + body)
    with suppress(BlockingIOError):
        runner.serve()
    signal.setitimer(signal.ITIMER_PROF, 0)
    ours.close()
    theirs.close()


def _forget_package() -> None:
    del sys.meta_path[0]
    for name in [name for name in sys.modules if name.startswith("pytest_unbenchmaxxed")]:
        del sys.modules[name]


def _serve(control: _socket.socket, system_calls: Filter | None, runner: PythonRunner) -> None:
    """A child is reaped only on request, so its id cannot pass to another process too early."""
    own_pid = os.getpid()
    killed: list[int] = []
    while True:
        order, attached, _, _ = control.recvmsg(wire.ORDER.size, _socket.CMSG_LEN(wire.DESCRIPTORS.size))
        if not order:
            _reap(killed)
            return
        kind, pid = wire.ORDER.unpack(order)
        if kind == wire.FORK:
            channel, tray = wire.DESCRIPTORS.unpack(attached[0][2])
            if (pid := linux.fork()) == 0:
                _become_child(channel, tray, own_pid, system_calls, runner)
            os.close(channel)
            os.close(tray)
            control.send(wire.ORDER.pack(kind, pid))
            _reap(killed)
        elif kind == wire.REAP:
            killed.append(pid)
        else:
            ended, status = os.waitpid(pid, os.WNOHANG)
            control.send(wire.ORDER.pack(kind, status if ended else wire.ALIVE))


def _reap(killed: list[int]) -> None:
    while killed:
        os.waitpid(killed.pop(), 0)


def _become_child(
    channel: int, tray: int, parent: int, system_calls: Filter | None, runner: PythonRunner
) -> None:
    try:
        linux.die_with(parent)
        os.dup2(channel, wire.CHILD_FD)
        os.close(channel)
        os.dup2(tray, wire.TRAY_FD)
        os.close(tray)
        if system_calls:
            system_calls.install()
        runner.serve()
    finally:
        os._exit(1)
