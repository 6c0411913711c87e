"""What is done to a process before it runs untrusted code."""

import resource
from collections.abc import Iterable

from pytest_unbenchmaxxed._sandbox.inside import landlock, linux, seccomp
from pytest_unbenchmaxxed._sandbox.inside.wire import ServerError

_OPEN_FILES = 64


class Confinement:
    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.has_seccomp = kind != "none"
        if self.has_seccomp and not seccomp.is_supported():
            raise ServerError("it needs 64-bit Python on x86_64 or aarch64")
        self.has_landlock = kind != "none" and landlock.is_available()
        if kind == "native" and not self.has_landlock:
            raise ServerError("this kernel has no Landlock (Linux 5.13 or later, with it switched on)")

    def restrict(self, address_space: int, readable: Iterable[str], executable: Iterable[str] = ()) -> None:
        """Everything but the filter. Forked children inherit it."""
        linux.forbid_new_privileges()
        if self.has_landlock:
            landlock.restrict(readable, executable)
        linux.cap(resource.RLIMIT_CORE, 0)
        linux.cap(resource.RLIMIT_FSIZE, 0)
        linux.cap(resource.RLIMIT_NOFILE, _OPEN_FILES)
        linux.cap(resource.RLIMIT_AS, address_space)

    def filter(self, *, may_execute: bool = False) -> seccomp.Filter | None:
        if not self.has_seccomp:
            return None
        return seccomp.Filter(has_landlock=self.has_landlock, may_execute=may_execute)
