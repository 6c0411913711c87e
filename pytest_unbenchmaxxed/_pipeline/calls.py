"""Paid calls: a few at a time, and each reply saved before it is used."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._pipeline.run import Run
from pytest_unbenchmaxxed._records import Message, Reply
from pytest_unbenchmaxxed._seeds import derive


class Turnstile:
    """Lets in `places` callers at once. Writing a task is urgent, since its answers all wait for it."""

    def __init__(self, places: int) -> None:
        self._free = places
        self._urgent_waiting = 0
        self._changed = threading.Condition()

    @contextmanager
    def turn(self, *, urgent: bool = False) -> Iterator[None]:
        with self._changed:
            self._urgent_waiting += urgent
            self._changed.wait_for(lambda: self._free and (urgent or not self._urgent_waiting))
            self._urgent_waiting -= urgent
            self._free -= 1
            if self._free:
                self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._free += 1
                self._changed.notify_all()


class Calls:
    """The calls for one task or answer. After a crash, the same requests get the replies already paid for."""

    def __init__(self, run: Run, turnstile: Turnstile, key: str, *, urgent: bool = False) -> None:
        self._run = run
        self._turnstile = turnstile
        self._key = key
        self._urgent = urgent
        self._journal = run.suite.journal(key)
        self.replies: list[Reply] = []

    def complete(
        self, model: Model, messages: Sequence[Message], tools: Sequence[dict[str, Any]] = ()
    ) -> Reply:
        request = derive(len(self.replies), model.label, messages, tools)
        if request not in self._journal:
            self._run.expose_to(model)
            with self._turnstile.turn(urgent=self._urgent):
                self._journal[request] = self._run.means.client.complete(model, messages, tools)
            self._run.suite.save_journal(self._key, self._journal)
        self.replies.append(self._journal[request])
        return self.replies[-1]

    def forget(self) -> None:
        """Call once what the replies led to is saved."""
        if self._journal:
            self._run.suite.drop_journal(self._key)
