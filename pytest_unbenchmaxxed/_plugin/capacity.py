"""Whether this machine has the memory for a run's items, told before anything starts."""

import os
from contextlib import suppress
from pathlib import Path

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._plugin.layout import Layout

MAX_ITEMS = 2_000_000
MAX_TESTS = 100_000_000
"""Of a run with one item an answer."""
BYTES_AN_ITEM = 9_000
BYTES_A_TEST = 100
MANY_ITEMS = 200_000
_FIX = "add --ubx-items answers, which makes one item an answer and gives the same scores"


def weigh(layout: Layout, processes: int) -> list[str]:
    """Warnings. Each of the `processes` holds every item. Raises `UsageError` for a run that cannot fit."""
    fix = _FIX if layout.items == "tests" else "split it"
    size = f"this run has {layout.tests:,} hidden tests in {layout.size:,} items"
    if layout.size > MAX_ITEMS or layout.tests > MAX_TESTS:
        limit = f"{MAX_ITEMS:,} items" if layout.size > MAX_ITEMS else f"{MAX_TESTS:,} hidden tests"
        raise UsageError(f"{size}, and the limit is {limit}: {fix}")
    needed = _bytes(layout, processes)
    size += f", which need about {needed / 1e9:.1f} GB of memory"
    if needed > (room := _memory()):
        raise UsageError(f"{size}, and there are {room / 1e9:.1f} GB: {fix}")
    return [f"{size}: {fix}"] if layout.items == "tests" and layout.size > MANY_ITEMS else []


def has_room(layout: Layout, workers: int) -> bool:
    return _bytes(layout, workers + 1) <= _memory()


def _bytes(layout: Layout, processes: int) -> int:
    return layout.size * BYTES_AN_ITEM * processes + layout.tests * BYTES_A_TEST


def _memory() -> float:
    """The machine's, or the lower limit of a container or of `ulimit -v`."""
    limits = [float("inf")]
    if os.name == "posix":
        import resource

        limits += [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
        limits += [resource.getrlimit(resource.RLIMIT_AS)[0]]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limit for limit in limits if limit > 0)
