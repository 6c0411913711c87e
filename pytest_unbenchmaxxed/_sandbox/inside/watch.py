"""Times a child from outside. Waiting for a core counts for nothing, so load cannot cause a timeout."""

import os
import sys
import time

from pytest_unbenchmaxxed._sandbox.inside.wire import ServerError
from pytest_unbenchmaxxed._sandbox.limits import MAX_IDLE_SECONDS, MAX_THREADS, MIN_IDLE_SECONDS

TICK_SECONDS = 0.01
# Fresh memory costs kernel time that varies widely between machines, so a child that grows may run
# a little longer. Only its kernel time is then forgiven.
_GRACE_SECONDS_PER_BYTE = 2e-8
_MAX_GRACE_SECONDS = 0.25
_STARVED_SECONDS = 120
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_CLOCK_TICKS = os.sysconf("SC_CLK_TCK")
_STATE, _KERNEL_TICKS, _THREADS, _RESIDENT_PAGES = 0, 12, 17, 21
_HAS_CLOCKS = sys.platform == "linux"


class Stopped(Exception):
    """The child gave no reply, and must be killed."""

    def __init__(self, status: str, detail: str) -> None:
        self.status, self.detail = status, detail


def cpu_seconds(pid: int) -> float:
    """Of all its threads, dead ones too. Only Linux can tell; elsewhere wall time stands in."""
    if not _HAS_CLOCKS:
        return time.monotonic()
    return time.clock_gettime(~pid << 3 | 2)  # What clock_getcpuclockid(3) returns.


def _statistics(path: str) -> list[bytes]:
    with open(f"{path}/stat", "rb", buffering=0) as file:
        return file.read(2048).rpartition(b")")[2].split()


class Watch:
    def __init__(self, pid: int, clock: float, limit: float) -> None:
        self.peak_bytes = 0
        self._pid, self._limit = pid, limit
        self._first_clock = self._last_clock = clock
        self._started = self._checked = time.monotonic()
        self._idle = self._grace = 0.0
        self._first: list[bytes] = []

    def check(self, *, is_waiting: bool) -> None:
        """`is_waiting`: the supervisor is not what the child is blocked on."""
        now = time.monotonic()
        if now - self._checked < TICK_SECONDS:
            return
        clock = cpu_seconds(self._pid)
        if _HAS_CLOCKS:
            self._check_growth()
            if is_waiting and clock - self._last_clock < TICK_SECONDS / 2 and self._is_asleep():
                self._idle += min(now - self._checked, 2 * TICK_SECONDS)
        self._checked, self._last_clock = now, clock
        if clock - self._first_clock > self._limit + self._grace:
            raise Stopped("timeout", "over the limit of CPU time")
        if self._idle > min(max(self._limit, MIN_IDLE_SECONDS), MAX_IDLE_SECONDS):
            raise Stopped("timeout", "asleep or deadlocked")
        if now - self._started > _STARVED_SECONDS + 100 * self._limit:
            raise ServerError("the machine gave a test almost no CPU time")

    def finish(self) -> tuple[float, float]:
        """The child's clock, and the time to charge."""
        clock = cpu_seconds(self._pid)
        seconds = clock - self._first_clock
        if seconds > self._limit and self._grace:
            ticks = int(_statistics(f"/proc/{self._pid}")[_KERNEL_TICKS]) - int(self._first[_KERNEL_TICKS])
            seconds = max(seconds - min(ticks / _CLOCK_TICKS, self._grace), self._limit)
        return clock, seconds

    def _check_growth(self) -> None:
        fields = _statistics(f"/proc/{self._pid}")
        if int(fields[_THREADS]) > MAX_THREADS:
            raise Stopped("crash", f"more than {MAX_THREADS} threads")
        self._first = self._first or fields
        self.peak_bytes = max(self.peak_bytes, int(fields[_RESIDENT_PAGES]) * _PAGE_BYTES)
        growth = self.peak_bytes - int(self._first[_RESIDENT_PAGES]) * _PAGE_BYTES
        self._grace = min(growth * _GRACE_SECONDS_PER_BYTE, _MAX_GRACE_SECONDS)

    def _is_asleep(self) -> bool:
        folder = f"/proc/{self._pid}/task"
        try:
            return all(_statistics(f"{folder}/{name}")[_STATE] in b"SZ" for name in os.listdir(folder))
        except (OSError, IndexError):  # A thread has just ended.
            return False
