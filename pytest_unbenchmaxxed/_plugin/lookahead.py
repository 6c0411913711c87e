"""In a run without workers, grades the next answers while pytest reports on this one."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future

from pytest_unbenchmaxxed._plugin.grader import Judgement
from pytest_unbenchmaxxed._plugin.plan import Place

# Enough that one slow answer does not leave the other cores idle.
AHEAD = 64


class Lookahead:
    def __init__(self, grade: Callable[[Place], Judgement], order: Iterable[Place], width: int) -> None:
        """At most `width` answers are graded at once. Ask for them in `order`."""
        self._grade = grade
        self._judgements = {place: Future[Judgement]() for place in dict.fromkeys(order)}
        self._waiting = deque(self._judgements.items())
        self._room = threading.Semaphore(AHEAD)
        for _ in range(width):
            self._add_thread()

    def __call__(self, place: Place) -> Judgement:
        if place not in self._judgements:
            return self._grade(place)
        self._room.release()
        try:
            return self._judgements.pop(place).result()
        except BaseException:
            # An answer that pytest-timeout gave up on keeps its thread, and must not hold up the others.
            self._add_thread()
            raise

    def close(self) -> None:
        """Starts no further answer."""
        self._waiting.clear()
        self._room.release(AHEAD)

    def _add_thread(self) -> None:
        # No pool, which would wait for such a thread at the exit.
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while self._room.acquire():
            try:
                place, judgement = self._waiting.popleft()
            except IndexError:
                return
            judgement.set_result(self._grade(place))
