"""Which system calls a process may make: an allowlist, as a classic BPF program."""

import ctypes
import errno
import os
import struct

from pytest_unbenchmaxxed._sandbox.inside import linux
from pytest_unbenchmaxxed._sandbox.inside.syscalls import AUDIT_ARCHITECTURES, GUARDED, HARMLESS, MACHINES

_Code = list[tuple[int, int, int, int]]
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_ALLOW: _Code = [(_RETURN, 0, 0, 0x7FFF0000)]
_KILL: _Code = [(_RETURN, 0, 0, 0x80000000)]
_REFUSE: _Code = [(_RETURN, 0, 0, 0x50000 | errno.EPERM)]
_MISSING: _Code = [(_RETURN, 0, 0, 0x50000 | errno.ENOSYS)]

_CLONE_THREAD, _CLONE_NAMESPACES = 0x10000, 0x7E020000
_AF_UNIX = _SOCK_STREAM = 1
# Not F_SETOWN, which sends signals, nor locks and leases, which other processes can see.
_FCNTL_DUPLICATE_AND_FLAGS = (0, 1, 2, 3, 4, 1030)
_IOCTL_TCGETS_FIONBIO_FIONCLEX_FIOCLEX = (0x5401, 0x5421, 0x5450, 0x5451)
_MADVISE_OWN_MEMORY = (0, 1, 2, 3, 4, 8, 10, 14, 15, 16)


def is_supported() -> bool:
    return os.uname().machine in MACHINES and struct.calcsize("P") == 8


class Filter:
    """Built once, so that a new child has only to install it."""

    def __init__(self, *, has_landlock: bool, may_execute: bool = False) -> None:
        code = _program(_guards(has_landlock, may_execute))
        self._code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in code))
        self._program = struct.pack("HP", len(code), ctypes.addressof(self._code))

    def install(self) -> None:
        linux.install_filter(self._program)


def _require(argument: int, values: tuple[int, ...], *, mask: int = 0xFFFFFFFF, high: bool = False) -> _Code:
    """Refuses the call unless half of the argument, masked, is among the values."""
    load: _Code = [(_LOAD, 0, 0, _ARGUMENTS + 8 * argument + 4 * high), (_AND, 0, 0, mask)]
    return load + [(_IF_EQUAL, len(values) - i, 0, value) for i, value in enumerate(values)] + _REFUSE


def _guards(has_landlock: bool, may_execute: bool) -> dict[str, _Code]:
    mask = os.O_ACCMODE | os.O_TRUNC | os.O_CREAT
    modes: tuple[int, ...] = (os.O_RDONLY,)
    if has_landlock:
        # Landlock judges writing, but its first versions miss truncation by a call that does not write.
        mask &= ~os.O_CREAT
        modes += (os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_TRUNC, os.O_RDWR | os.O_TRUNC)
    return {
        "open": _require(1, modes, mask=mask) + _ALLOW,
        "openat": _require(2, modes, mask=mask) + _ALLOW,
        "clone": _require(0, (_CLONE_THREAD,), mask=_CLONE_THREAD | _CLONE_NAMESPACES) + _ALLOW,
        "clone3": _MISSING,  # Its flags are out of a filter's sight. The C library then uses clone.
        "fcntl": _require(1, _FCNTL_DUPLICATE_AND_FLAGS) + _ALLOW,
        "ioctl": _require(1, _IOCTL_TCGETS_FIONBIO_FIONCLEX_FIOCLEX) + _ALLOW,
        "madvise": _require(2, _MADVISE_OWN_MEMORY) + _ALLOW,
        "prlimit64": _require(0, (0,)) + _require(2, (0,)) + _require(2, (0,), high=True) + _ALLOW,
        # For asyncio. Unlike a datagram pair, a stream pair can reach nothing but itself.
        "socketpair": _require(0, (_AF_UNIX,)) + _require(1, (_SOCK_STREAM,), mask=0xF) + _ALLOW,
        "execve": _ALLOW if may_execute else _REFUSE,
    }


def _program(guards: dict[str, _Code]) -> _Code:
    column = MACHINES.index(os.uname().machine)
    code: _Code = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, AUDIT_ARCHITECTURES[column]), *_KILL]
    rules = {row[column]: _ALLOW for row in HARMLESS.values()}
    rules |= {GUARDED[name][column]: guard for name, guard in guards.items()}
    spans: list[tuple[int, _Code]] = []
    # One past the last rule, so that the final span refuses every higher number.
    for number in range(max(filter(None, rules)) + 2):
        rule = rules.get(number, _REFUSE)
        if not spans or spans[-1][1] != rule:
            spans.append((number, rule))
    return [*code, (_LOAD, 0, 0, _NUMBER), *_search(spans)]


def _search(spans: list[tuple[int, _Code]]) -> _Code:
    """Binary, since installing a filter makes the kernel run it once for every call's number."""
    if len(spans) == 1:
        return spans[0][1]
    middle = len(spans) // 2
    below = _search(spans[:middle])
    return [(_IF_AT_LEAST, len(below), 0, spans[middle][0]), *below, *_search(spans[middle:])]
