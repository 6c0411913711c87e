"""One trial's model calls: capped, counted, and ended at the first fault."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from pytest_unbenchmaxxed._contestants.agents.history import History
from pytest_unbenchmaxxed._errors import Fault, Halt
from pytest_unbenchmaxxed._records import Cut, Message, Reply

Complete = Callable[[Sequence[Message], Sequence[dict[str, Any]]], Reply]


class Meter:
    """`stop` is called when the trial is decided, since a CLI would go on retrying."""

    def __init__(self, complete: Complete, max_requests: int, stop: Callable[[], None]) -> None:
        self.replies: list[Reply] = []
        self.fault: BaseException | None = None
        self.cut: Cut | None = None
        self.seconds_lost = 0.0
        """Spent on retries, and in waiting for room in the budget."""
        self._complete = complete
        self._requests_left = max_requests
        self._stop = stop
        self._history = History()
        self._changed = threading.Condition()
        self._running = 0
        self._closed = False

    def ask(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> Reply | None:
        """None if the trial is over."""
        reply = self._call(messages, tools) if self._admit() else None
        if reply is None or self.fault or self.cut:
            self._stop()
            return None
        return reply.model_copy(update={"message": self._history.remember(reply.message)})

    def close(self) -> None:
        """Take no more calls, and wait for the running ones: they are paid for."""
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._running)

    def _admit(self) -> bool:
        with self._changed:
            if self._closed or self.fault or self.cut:
                return False
            if not self._requests_left:
                self.cut = "truncated"
                return False
            self._requests_left -= 1
            self._running += 1
            return True

    def _call(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> Reply | None:
        started = time.monotonic()
        try:
            reply = self._complete([self._history.restore(message) for message in messages], tools)
            with self._changed:
                self.replies.append(reply)
                self.seconds_lost += time.monotonic() - started - reply.usage.seconds
                # A CLI can recover from a truncated reply by asking the model to go on.
                self.cut = self.cut or (None if reply.cut == "truncated" else reply.cut)
            return reply
        except Exception as error:  # Raised again in the trial's own thread.
            if not isinstance(self.fault, Halt) or not isinstance(error, Fault):
                self.fault = error
            return None
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()
