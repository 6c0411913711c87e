"""What threads must not do at the same time, and room for them under a limit such as `ulimit -v`."""

import ctypes
import mmap
import os
import sys
import threading
from contextlib import suppress

from pytest_unbenchmaxxed._errors import UsageError

# Two threads that enter one package by different modules can deadlock on its import. And Python 3.11 counts
# its parser's depth per interpreter, while pytest parses each of our modules as it is imported.
IMPORTING_OR_PARSING = threading.RLock()

_M_ARENA_MAX = -8
_SMALL_STACK = 2 << 20
_WORKING_MEMORY = 128 << 20

if sys.platform == "linux":
    import resource


def fit_address_space() -> None:
    """Call before threads start or numpy loads. By default each thread reserves up to 72 MB, unused."""
    if sys.platform != "linux" or resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        return
    threading.stack_size(_SMALL_STACK)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with suppress(AttributeError):  # Only glibc has arenas.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def require_threads(count: int, concurrency: int) -> None:
    """Raises `UsageError` unless they all start now: running short later would lose paid calls."""
    done = threading.Event()
    started = []
    try:
        with mmap.mmap(-1, _WORKING_MEMORY):
            for _ in range(count):
                (thread := threading.Thread(target=done.wait)).start()
                started.append(thread)
    except (RuntimeError, OSError, MemoryError):
        raise UsageError(
            f"this machine has no room for the {count} threads of --ubx-concurrency {concurrency}: "
            "lower that, or raise `ulimit -v` (memory) or `ulimit -u` (processes)"
        ) from None
    finally:
        done.set()
        for thread in started:
            thread.join()
