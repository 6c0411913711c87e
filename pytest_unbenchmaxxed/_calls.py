"""Paid calls: a few at a time, and each reply saved before it is used."""

import itertools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from pytest_unbenchmaxxed._llm import Client, Crowded, Model, sendable
from pytest_unbenchmaxxed._llm.pace import Pace, Turns
from pytest_unbenchmaxxed._records import Message, Reply
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._store import PaidCall, Suite


class Turnstile:
    """Lets in `places` callers at once. Writing a task is urgent, since its answers all wait for it."""

    def __init__(self, places: int | Pace) -> None:
        self.pace = places if isinstance(places, Pace) else None
        self._places = places
        self._inside = 0
        self._urgent_waiting = 0
        self._changed = threading.Condition()

    @property
    def places(self) -> int:
        return self._places.limit if isinstance(self._places, Pace) else self._places

    @contextmanager
    def place(self, *, urgent: bool = False) -> Iterator[None]:
        with self._changed:
            self._urgent_waiting += urgent
            self._changed.wait_for(
                lambda: self._inside < self.places and (urgent or not self._urgent_waiting)
            )
            self._urgent_waiting -= urgent
            self._inside += 1
            if self._inside < self.places:
                self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()


class Buyer:
    """What all the paid calls of a run share."""

    def __init__(
        self, suite: Suite, client: Client, places: int, own: Mapping[str, Turnstile] | None = None
    ) -> None:
        """`own` has the turnstiles of the endpoints that keep their own pace, by address."""
        self.suite = suite
        self.client = client
        self.turnstile = Turnstile(places)
        self._own = own or {}

    def turnstile_for(self, model: Model | None) -> Turnstile:
        return self._own.get(model.endpoint.url, self.turnstile) if model and self._own else self.turnstile

    def expose_to(self, model: Model) -> None:
        """Records, before sending, that this model's endpoint gets to see some of the suite."""
        endpoint = model.endpoint
        relaxed = self.client.options.allow_data_collection and endpoint.is_openrouter
        self.suite.mark_seen(endpoint.name, endpoint.url, data_collection=relaxed)


class Journal:
    """The calls for one task or answer. After a crash, the same requests get the replies already paid for."""

    def __init__(self, buyer: Buyer, key: str, *, urgent: bool = False) -> None:
        self._buyer = buyer
        self._suite = buyer.suite
        self._key = key
        self._urgent = urgent
        self._holds_place = False
        self.saved = self._suite.journal(key)
        """The calls of earlier runs, oldest first."""
        self._numbers = itertools.count(len(self.saved))
        self.replies: list[Reply] = []

    def complete(
        self, model: Model, messages: Sequence[Message], tools: Sequence[dict[str, Any]] = ()
    ) -> Reply:
        """The next reply of a conversation whose requests are the same in every run. Raises `Fault`."""
        request = derive(len(self.replies), model.label, messages, tools)
        # Some saved journals know a history with a malformed call by its mended form.
        mended = derive(len(self.replies), model.label, sendable(messages, tools), tools)
        call = next((call for call in self.saved if call.request in (request, mended)), None)
        call = call or self.buy(model, messages, tools, lambda reply: PaidCall(request=request, reply=reply))
        self.replies.append(call.reply)
        return call.reply

    def buy(
        self,
        model: Model,
        messages: Sequence[Message],
        tools: Sequence[dict[str, Any]],
        entry: Callable[[Reply], PaidCall],
    ) -> PaidCall:
        """Pay for a call, and save what `entry` makes of its reply. Safe to call from several threads."""
        self._buyer.expose_to(model)
        turnstile, turns = self._buyer.turnstile_for(model), Turns()
        while True:
            complete = partial(self._buyer.client.complete, model, messages, tools)
            if turnstile.pace:
                complete = partial(complete, pace=turnstile.pace, turns=turns)
            urgent = self._urgent or turns.taken > 0
            place = nullcontext() if self._holds_place else turnstile.place(urgent=urgent)
            # The place is given up only after the save, so that the next in line knows how that went.
            with suppress(Crowded), place:
                self._suite.halt_after_failed_save()
                call = entry(complete())
                self._suite.add_to_journal(self._key, next(self._numbers), call)
                return call

    @contextmanager
    def holding_place(self) -> Iterator[None]:
        """Take one place at the turnstile for all the calls made meanwhile."""
        with self._buyer.turnstile.place(urgent=self._urgent):
            self._suite.halt_after_failed_save()
            self._holds_place = True
            try:
                yield
            finally:
                self._holds_place = False

    def forget(self) -> None:
        """Call when the replies lead nowhere."""
        self._suite.abandon_journal(self._key)
        self.saved = []

    def finish(self) -> None:
        """Call once what the replies led to is saved."""
        self._suite.drop_journal(self._key)
