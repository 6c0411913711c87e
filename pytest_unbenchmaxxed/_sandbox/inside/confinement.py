"""What is done to a process before it runs untrusted code.

Landlock says which files it may open, a seccomp filter which system calls it may make, and resource limits
how much it may use.
"""

import ctypes
import errno
import os
import resource
import stat
import struct
from collections.abc import Iterable

from pytest_unbenchmaxxed._sandbox.inside import linux
from pytest_unbenchmaxxed._sandbox.inside.wire import SandboxFailure

_OPEN_FILES = 64

# Landlock
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
# Later rights (linking, truncating, ioctl, TCP, signals) are left to seccomp, so all versions confine alike.
_FIRST_VERSION_RIGHTS = (1 << 13) - 1

# Seccomp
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


class Confinement:
    """`kind` is what the server runs in: `native` (nothing), `bubblewrap`, `container`, or `none`."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.has_seccomp = kind != "none"
        if self.has_seccomp and not has_seccomp():
            raise SandboxFailure("it needs 64-bit Python on x86_64 or aarch64")
        self.has_landlock = kind == "native" or (kind == "container" and has_landlock())

    def restrict(self, address_space: int, readable: Iterable[str], executable: Iterable[str] = ()) -> None:
        """Everything but the filter. Forked children inherit it."""
        linux.forbid_new_privileges()
        if self.has_landlock:
            _restrict_files(readable, executable)
        linux.cap(resource.RLIMIT_CORE, 0)
        linux.cap(resource.RLIMIT_FSIZE, 0)
        linux.cap(resource.RLIMIT_NOFILE, _OPEN_FILES)
        linux.cap(resource.RLIMIT_AS, address_space)
        linux.cap(resource.RLIMIT_DATA, address_space)

    def filter(self, *, may_execute: bool = False) -> "Filter | None":
        if not self.has_seccomp:
            return None
        # Ordinary code writes to /dev/null. Landlock, or bubblewrap's read-only mounts, then guard the files.
        return Filter(may_write=self.has_landlock or self.kind == "bubblewrap", may_execute=may_execute)


def has_landlock() -> bool:
    try:
        return linux.syscall(_CREATE_RULESET, 0, 0, _ASK_VERSION) >= 1
    except OSError:
        return False


def _restrict_files(readable: Iterable[str], executable: Iterable[str]) -> None:
    attributes = struct.pack("=Q", _FIRST_VERSION_RIGHTS)
    ruleset = linux.syscall(_CREATE_RULESET, attributes, len(attributes), 0)
    for path in readable:
        _allow(ruleset, path, _READ_FILE)
    for path in executable:
        _allow(ruleset, path, _READ_FILE | _EXECUTE)
    _allow(ruleset, os.devnull, _READ_FILE | _WRITE_FILE)
    linux.syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        target = os.open(path, os.O_PATH)
    except OSError:
        return
    if stat.S_ISDIR(os.fstat(target).st_mode):
        rights |= _READ_DIR
    linux.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
    os.close(target)


def has_seccomp() -> bool:
    return os.uname().machine in MACHINES and struct.calcsize("P") == 8


class Filter:
    """An allowlist of system calls, as a classic BPF program. Built once, and installed by each child."""

    def __init__(self, *, may_write: bool, may_execute: bool) -> None:
        code = _program(_guards(may_write, may_execute))
        self._code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in code))
        self._program = struct.pack("HP", len(code), ctypes.addressof(self._code))

    def install(self) -> None:
        linux.install_filter(self._program)


def _require(argument: int, values: tuple[int, ...], *, mask: int = 0xFFFFFFFF, high: bool = False) -> _Code:
    """Refuses the call unless half of the argument, masked, is among the values."""
    load: _Code = [(_LOAD, 0, 0, _ARGUMENTS + 8 * argument + 4 * high), (_AND, 0, 0, mask)]
    return load + [(_IF_EQUAL, len(values) - i, 0, value) for i, value in enumerate(values)] + _REFUSE


def _guards(may_write: bool, may_execute: bool) -> dict[str, _Code]:
    mask = os.O_ACCMODE | os.O_TRUNC | os.O_CREAT
    modes: tuple[int, ...] = (os.O_RDONLY,)
    if may_write:
        # Landlock's first versions miss truncation by a call that does not write.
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


# System call numbers, in the order of the machines. Anything not named here is refused.
MACHINES = ("x86_64", "aarch64")
AUDIT_ARCHITECTURES = (0xC000003E, 0xC00000B7)

HARMLESS: dict[str, tuple[int, int | None]] = {
    "read": (0, 63),
    "write": (1, 64),
    "readv": (19, 65),
    "writev": (20, 66),
    "pread64": (17, 67),
    "lseek": (8, 62),
    "close": (3, 57),
    "dup": (32, 23),
    "dup2": (33, None),
    "dup3": (292, 24),
    "pipe": (22, None),
    "pipe2": (293, 59),
    "fstat": (5, 80),
    "stat": (4, None),
    "lstat": (6, None),
    "newfstatat": (262, 79),
    "statx": (332, 291),
    "access": (21, None),
    "faccessat": (269, 48),
    "faccessat2": (439, 439),
    "readlink": (89, None),
    "readlinkat": (267, 78),
    "getdents64": (217, 61),
    "getcwd": (79, 17),
    "mmap": (9, 222),
    "munmap": (11, 215),
    "mremap": (25, 216),
    "mprotect": (10, 226),
    "brk": (12, 214),
    "futex": (202, 98),
    "set_robust_list": (273, 99),
    "set_tid_address": (218, 96),
    "rseq": (334, 293),
    "membarrier": (324, 283),
    "arch_prctl": (158, None),
    "pkey_alloc": (330, 289),
    "pkey_free": (331, 290),
    "pkey_mprotect": (329, 288),
    "sched_yield": (24, 124),
    "sched_getaffinity": (204, 123),
    "getcpu": (309, 168),
    "rt_sigaction": (13, 134),
    "rt_sigprocmask": (14, 135),
    "rt_sigreturn": (15, 139),
    "sigaltstack": (131, 132),
    "restart_syscall": (219, 128),
    "alarm": (37, None),
    "setitimer": (38, 103),
    "getitimer": (36, 102),
    "pause": (34, None),
    "clock_gettime": (228, 113),
    "clock_getres": (229, 114),
    "gettimeofday": (96, 169),
    "time": (201, None),
    "times": (100, 153),
    "getrusage": (98, 165),
    "nanosleep": (35, 101),
    "clock_nanosleep": (230, 115),
    "poll": (7, None),
    "ppoll": (271, 73),
    "select": (23, None),
    "pselect6": (270, 72),
    "epoll_create1": (291, 20),
    "epoll_ctl": (233, 21),
    "epoll_wait": (232, None),
    "epoll_pwait": (281, 22),
    "eventfd2": (290, 19),
    "sendto": (44, 206),
    "recvfrom": (45, 207),
    "getsockname": (51, 204),
    "getpid": (39, 172),
    "getppid": (110, 173),
    "gettid": (186, 178),
    "getuid": (102, 174),
    "geteuid": (107, 175),
    "getgid": (104, 176),
    "getegid": (108, 177),
    "getrlimit": (97, 163),
    "getrandom": (318, 278),
    "uname": (63, 160),
    "sysinfo": (99, 179),
    "exit": (60, 93),
    "exit_group": (231, 94),
}

# Allowed only with certain arguments, or only for Node.
GUARDED: dict[str, tuple[int, int | None]] = {
    "open": (2, None),
    "openat": (257, 56),
    "clone": (56, 220),
    "clone3": (435, 435),
    "fcntl": (72, 25),
    "ioctl": (16, 29),
    "madvise": (28, 233),
    "prlimit64": (302, 261),
    "socketpair": (53, 199),
    "execve": (59, 221),
}
