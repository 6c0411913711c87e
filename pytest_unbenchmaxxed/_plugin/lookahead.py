"""In a run without workers, grades the next answers while pytest reports on this one."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future

from pytest_unbenchmaxxed._plugin.grader import Judgement
from pytest_unbenchmaxxed._plugin.plan import Place


class Lookahead:
    def __init__(self, grade: Callable[[Place], Judgement], order: Iterable[Place], width: int) -> None:
        """At most `width` answers are graded at once."""
        self._grade = grade
        self._waiting = deque(order)
        self._width = width
        self._started: dict[Place, Future[Judgement]] = {}

    def __call__(self, place: Place) -> Judgement:
        self._top_up()
        if place not in self._started:
            return self._grade(place)
        judgement = self._started.pop(place).result()
        self._top_up()
        return judgement

    def _top_up(self) -> None:
        while self._waiting and len(self._started) < self._width:
            place = self._waiting.popleft()
            self._started[place] = future = Future[Judgement]()
            # No pool: an answer that pytest-timeout gave up on must not hold up the others, or the exit.
            threading.Thread(target=self._work, args=(place, future), daemon=True).start()

    def _work(self, place: Place, future: Future[Judgement]) -> None:
        future.set_result(self._grade(place))
