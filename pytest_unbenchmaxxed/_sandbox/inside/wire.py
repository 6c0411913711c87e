"""The protocols between the processes. `runner.js` speaks the child's one too."""

import marshal
import struct
from io import BufferedIOBase
from typing import Any

# Between the host and the supervisor, which trust each other but may differ in Python version.
_LENGTH = struct.Struct("<Q")
_MARSHAL_VERSION = 4

# Between the supervisor and a zygote: a kind and a process id or status.
ORDER = struct.Struct("<ci")
FORK, POLL, REAP = b"F", b"P", b"R"
ALIVE = -1
DESCRIPTORS = struct.Struct("ii")
"""Attached to a FORK: the child's channel and its tray."""

# Between the supervisor and a child: a random token, a kind and a length, then that many bytes.
# A reply repeats the token of its request, so nothing written earlier can pass for it.
HEADER = struct.Struct("<8scI")
CHILD_FD = 3
HELLO = b"h"
LOAD = b"l"
LOAD_FOR_BATCHES = b"t"
"""As LOAD, but the child keeps its tray."""
CALL = b"c"
BATCH = b"n"
"""Carries several inputs, one a line. The child writes the results of quick calls to its tray, one a line.

The first call that it does not finish in that way is the last, and is answered like a CALL.
"""
PREPARE = b"p"
"""Carries an input too big to decode on the test's time. An empty CALL follows."""
DEEP = b"d"
"""The call is half way to the interpreter's recursion limit. An empty CALL lets it go on."""
RETURNED = b"r"
"""The call is over, but encoding and tidying up will take a while. FETCH follows."""
FETCH = b"f"
OK = b"o"
OK_BUT_BUSY = b"b"
"""Threads are still alive, and would spend the next test's time."""
INVALID = b"i"
CRASH = b"x"
MEMORY = b"m"

# The tray is a pipe on which nobody waits, so a result wakes no process, and outlives the child.
TRAY_FD = 4
TRAY_BYTES = 4096
"""Any pipe holds so many."""
BATCH_SECONDS = 0.002
"""The most that the quick calls of one batch take together."""


def pack(message: Any) -> bytes:
    body = marshal.dumps(message, _MARSHAL_VERSION)
    return _LENGTH.pack(len(body)) + body


def unpack(stream: BufferedIOBase) -> Any:
    head = stream.read(_LENGTH.size)
    if len(head) < _LENGTH.size or any(head[4:]):
        raise EOFError
    return marshal.loads(stream.read(_LENGTH.unpack(head)[0]))


class SandboxFailure(Exception):
    """The sandbox failed, not the code in it. The message is safe to publish."""
