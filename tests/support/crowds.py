"""`respond` functions for servers that take only so many calls at once."""

import threading
import time

from tests.support.model_server import HttpError
from tests.support.scripted import cast


class Capped:
    """Beyond `cap` calls it answers 429, or with `queues` makes them wait."""

    def __init__(self, cap, seconds, *, queues=False):
        self.served = self.refused = self.peak = self.inside = 0
        self.times = []
        self._seconds, self._queues = seconds, queues
        self._slots, self._lock = threading.Semaphore(cap), threading.Lock()

    @property
    def span(self):
        """From the first call to the last reply."""
        return self.times[-1] - self.times[0]

    def __call__(self, request):
        self._count(inside=1)
        if not self._slots.acquire(blocking=self._queues):
            self._count(inside=-1, refused=1)
            return HttpError(429, retry_after=1)
        time.sleep(self._seconds)
        self._slots.release()
        self._count(inside=-1, served=1)
        return cast(request)

    def _count(self, inside, served=0, refused=0):
        with self._lock:
            self.times.append(time.monotonic())
            self.inside += inside
            self.served += served
            self.refused += refused
            self.peak = max(self.peak, self.inside)
