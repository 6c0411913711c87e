"""Threads whose number follows an endpoint's limit, so that a slow endpoint takes none from a fast one."""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any


class Crew:
    """Like a `ThreadPoolExecutor` of `size()` threads, for jobs that raise nothing."""

    def __init__(self, size: Callable[[], int]) -> None:
        self._size = size
        self._jobs: deque[Callable[[], None]] = deque()
        self._working = 0
        self._cancelled = False
        self._changed = threading.Condition()

    def submit(self, job: Callable[..., None], *arguments: Any) -> None:
        with self._changed:
            if not self._cancelled:
                self._jobs.append(partial(job, *arguments))
                self._hire()

    def shutdown(self, *, cancel_futures: bool = False) -> None:
        with self._changed:
            if cancel_futures:
                self._cancelled = True
                self._jobs.clear()
            self._changed.wait_for(lambda: self._working <= 0)

    def _hire(self) -> None:
        while self._jobs and self._working < self._size():
            threading.Thread(target=self._work, args=(self._jobs[0],)).start()
            self._jobs.popleft()
            self._working += 1

    def _work(self, job: Callable[[], None]) -> None:
        try:
            job()
        finally:
            with self._changed:
                self._working -= 1
                self._changed.notify_all()
                self._hire()
