"""Which files a process may open."""

import os
import stat
import struct
from collections.abc import Iterable

from pytest_unbenchmaxxed._sandbox.inside import linux

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
# Later rights (linking, truncating, ioctl, TCP, signals) are left to seccomp, so all versions confine alike.
_FIRST_VERSION_RIGHTS = (1 << 13) - 1


def is_available() -> bool:
    try:
        return linux.syscall(_CREATE_RULESET, 0, 0, _ASK_VERSION) >= 1
    except OSError:
        return False


def restrict(readable: Iterable[str], executable: Iterable[str] = ()) -> None:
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
