"""A warm interpreter that forks the children. No job passes through it, so no child inherits one."""

import _socket
import gc
import os
import sys
from typing import Any

from pytest_unbenchmaxxed._sandbox.inside import linux, wire
from pytest_unbenchmaxxed._sandbox.inside.confinement import Confinement, Filter
from pytest_unbenchmaxxed._sandbox.inside.runner import PythonRunner, own_files, prepare, rehearse
from pytest_unbenchmaxxed._sandbox.limits import MEMORY_BYTES

# Enough for the interpreter to specialise the code, which it would otherwise do in every child.
_REHEARSALS = 16


def main(settings: dict[str, Any]) -> None:
    linux.die_with(settings["parent"])
    linux.hide_memory()
    # Takes the children's descriptors, where each child then puts its own socket and tray.
    os.dup2(0, wire.CHILD_FD)
    control = _socket.socket(fileno=wire.CHILD_FD)
    os.dup2(1, 0)
    os.dup2(1, wire.TRAY_FD)
    confinement = Confinement(settings["kind"])
    prepare()
    confinement.restrict(MEMORY_BYTES, own_files())
    system_calls = confinement.filter()
    _forget_package()
    for _ in range(_REHEARSALS):
        rehearse()
    runner = PythonRunner()
    gc.freeze()
    _serve(control, system_calls, runner)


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
