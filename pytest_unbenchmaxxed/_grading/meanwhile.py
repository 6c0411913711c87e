"""Grades answers as they arrive, while the run waits for others."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

from pytest_unbenchmaxxed._grading.grader import Judgement
from pytest_unbenchmaxxed._records import Seat

MAX_OUTCOMES = 200_000
"""They stay in memory until their items run."""


class Meanwhile:
    """It holds nothing up: what is unfinished at the end, or met a fault, is left for the usual grading."""

    def __init__(self, grade: Callable[[Seat, threading.Event], Judgement], width: int) -> None:
        self._grade = grade
        self._width = width
        self._waiting: SimpleQueue[Seat | None] = SimpleQueue()
        self._judged: dict[Seat, Judgement] = {}
        self._room = MAX_OUTCOMES
        self._lock = threading.Lock()
        self._stop = threading.Event()
        for _ in range(width):
            threading.Thread(target=self._work, daemon=True).start()

    def offer(self, seat: Seat) -> None:
        self._waiting.put(seat)

    def finish(self) -> dict[Seat, Judgement]:
        with self._lock:
            self._room = 0
            self._stop.set()
            for _ in range(self._width):
                self._waiting.put(None)
            return dict(self._judged)

    def _work(self) -> None:
        while (seat := self._waiting.get()) and self._room > 0:
            judgement = self._grade(seat, self._stop)
            if judgement.outcomes and all(each.verdict != "fault" for each in judgement.outcomes):
                with self._lock:
                    self._judged[seat] = judgement
                    self._room -= len(judgement.outcomes)
