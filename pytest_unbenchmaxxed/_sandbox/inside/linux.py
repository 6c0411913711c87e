"""Kernel calls that the standard library lacks, and resource limits."""

import ctypes
import os
import resource
import signal
import sys
from resource import setrlimit  # The zygote replaces the attribute.

_libc = ctypes.PyDLL(None, use_errno=True)
_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 4, 22, 38
_SECCOMP_MODE_FILTER = 2
_DATA_PAGES = 5


def _error() -> OSError:
    return OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def syscall(number: int, *arguments: int | bytes) -> int:
    words = [ctypes.c_long(item) if isinstance(item, int) else item for item in (number, *arguments)]
    result: int = _libc.syscall(*words)
    if result < 0:
        raise _error()
    return result


def fork() -> int:
    """For a process with one thread. `os.fork` adds repairs for threads, which double the cost."""
    pid: int = _libc.fork()
    if pid < 0:
        raise _error()
    return pid


def _prctl(option: int, first: int, second: bytes | None = None) -> None:
    """Kept short, since every child calls it and copies each page that the call touches."""
    if sys.platform == "linux" and _libc.prctl(option, ctypes.c_long(first), second, None, None) < 0:
        raise _error()


def die_with(parent: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def hide_memory() -> None:
    """From core dumps, and from the same user's other processes."""
    _prctl(_PR_SET_DUMPABLE, 0)


def forbid_new_privileges() -> None:
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)


def install_filter(program: bytes) -> None:
    _prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, program)


def cap(kind: int, wanted: int) -> None:
    """Sets a resource limit, or keeps a lower one that cannot be raised."""
    allowed = _within_hard_limit(kind, wanted)
    try:
        setrlimit(kind, (allowed, allowed))
    except (ValueError, OSError):
        if sys.platform == "linux":  # macOS refuses some limits outright.
            raise


def cap_growth(pid: int, allowance: int) -> None:
    """Lets another process have `allowance` more bytes of writable memory than it has now."""
    if sys.platform == "linux":
        with open(f"/proc/{pid}/statm") as sizes:
            wanted = int(sizes.read().split()[_DATA_PAGES]) * resource.getpagesize() + allowance
        allowed = _within_hard_limit(resource.RLIMIT_DATA, wanted)
        resource.prlimit(pid, resource.RLIMIT_DATA, (allowed, allowed))


def shortage(needed: int) -> str:
    """Names the hard limit that keeps a child from having `needed` bytes, if one does."""
    for option, kind in (("-v", resource.RLIMIT_AS), ("-d", resource.RLIMIT_DATA)):
        if (allowed := _within_hard_limit(kind, needed)) < needed:
            return f"`ulimit {option}` is {allowed // 1024}: raise it to {needed // 1024} or more"
    return ""


def _within_hard_limit(kind: int, wanted: int) -> int:
    _, hard = resource.getrlimit(kind)
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
