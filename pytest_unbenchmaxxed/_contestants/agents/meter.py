"""A CLI's model calls in one trial: capped, counted, and ended at the first fault."""

import itertools
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from pytest_unbenchmaxxed._errors import Fault, Halt
from pytest_unbenchmaxxed._records import Cut, Message, Reply

Complete = Callable[[Sequence[Message], Sequence[dict[str, Any]]], Reply]
_OUR_ID = re.compile(r"call_ubx\d{6}")
_HANG_UP_PAUSES = (0.02, 0.05, 0.2, 0.0)
_CARRIED = ("role", "content", "tool_calls")


@dataclass(eq=False, repr=False)
class _Undelivered:
    messages: Sequence[Message]
    tools: Sequence[dict[str, Any]]
    hung_up: Callable[[], bool]
    reply: Future[Reply | None] = field(default_factory=Future)


class Meter:
    """`stop` is called when the trial is decided, since a CLI would go on retrying."""

    def __init__(
        self, complete: Complete, max_requests: int, stop: Callable[[], None], is_late: Callable[[], bool]
    ) -> None:
        self.replies: list[Reply] = []
        self.last: Reply | None = None
        """The last reply that reached the CLI."""
        self.fault: BaseException | None = None
        self.cut: Cut | None = None
        self._complete = complete
        self._requests_left = max_requests
        self._stop = stop
        self._is_late = is_late
        self._history = _History()
        self._changed = threading.Condition()
        self._undelivered: list[_Undelivered] = []
        self._running = 0
        self._closed = False

    @property
    def gave_up(self) -> bool:
        """The CLI lacks a reply, and the model had not finished."""
        return bool(self._undelivered) and (self.last is None or "tool_calls" in self.last.message)

    def ask(
        self, messages: Sequence[Message], tools: Sequence[dict[str, Any]], hung_up: Callable[[], bool]
    ) -> Reply | None:
        """None if the trial is over. `hung_up` tells whether the CLI has stopped waiting."""
        with self._changed:
            call = self._take_over(messages, tools, hung_up)
            if new := call is None and self._admit():
                self._undelivered.append(call := _Undelivered(messages, tools, hung_up))
        if call and new:
            call.reply.set_result(self._call(messages, tools))
        reply = call.reply.result() if call else None
        if call is None or reply is None or self.fault or self.cut or self._is_late():
            self._stop()
            return None
        with self._changed:
            if call.hung_up is hung_up and not hung_up():
                self._undelivered.remove(call)
                self.last = reply
        return reply

    def close(self) -> None:
        """Take no more calls, and wait for the running ones: they are paid for."""
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._running)

    def _take_over(
        self, messages: Sequence[Message], tools: Sequence[dict[str, Any]], hung_up: Callable[[], bool]
    ) -> _Undelivered | None:
        """A CLI that tires of a queue and asks again gets the reply to its first request."""
        # The new request may overtake the news that the first was dropped.
        for pause in _HANG_UP_PAUSES:
            same = [call for call in self._undelivered if (call.messages, call.tools) == (messages, tools)]
            if not same:
                break
            if call := next((call for call in same if call.hung_up()), None):
                call.hung_up = hung_up
                return call
            self._changed.wait(pause)
        return None

    def _admit(self) -> bool:
        if self._closed or self.fault or self.cut or self._is_late():
            return False
        if not self._requests_left:
            self.cut = "truncated"
            return False
        self._requests_left -= 1
        self._running += 1
        return True

    def _call(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> Reply | None:
        try:
            reply = self._complete([self._history.restore(message) for message in messages], tools)
            with self._changed:
                self.replies.append(reply)
                # A CLI can recover from a truncated reply by asking the model to go on.
                self.cut = self.cut or (None if reply.cut == "truncated" else reply.cut)
            return reply.model_copy(update={"message": self._history.remember(reply.message)})
        except Exception as error:  # Raised again in the trial's own thread.
            if not isinstance(self.fault, Halt) or not isinstance(error, Fault):
                self.fault = error
            return None
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()


class _History:
    """Keeps what a model wants back later and a CLI's wire cannot carry, such as signed reasoning."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._calls: dict[str, tuple[Message, Message]] = {}
        self._by_text: dict[str, Message] = {}

    def remember(self, message: Message) -> Message:
        """The message for the CLI. Its calls get ids of our own, since some servers repeat theirs."""
        extras = {key: value for key, value in message.items() if key not in _CARRIED}
        text, calls = message.get("content") or "", []
        for call in message.get("tool_calls", ()):
            ours = f"call_ubx{next(self._numbers):06}"
            self._calls[ours] = (call, extras)
            calls.append({"id": ours, "type": "function", "function": call["function"]})
        if not calls:
            self._by_text[text.strip()] = extras
        return {"role": "assistant", "content": text} | ({"tool_calls": calls} if calls else {})

    def restore(self, message: Message) -> Message:
        if message["role"] == "tool":
            call, _ = self._find(message["tool_call_id"])
            return message | {"tool_call_id": call["id"]}
        if message["role"] != "assistant":
            return message
        if "tool_calls" not in message:
            return message | self._by_text.get(message["content"].strip(), {})
        found = [self._find(call["id"]) for call in message["tool_calls"]]
        # The CLI's arguments stand: it may have shortened them, or mended broken ones.
        calls = [
            sent | original | {"function": sent["function"]}
            for sent, (original, _) in zip(message["tool_calls"], found, strict=True)
        ]
        return message | found[0][1] | {"tool_calls": calls}

    def _find(self, identifier: str) -> tuple[Message, Message]:
        """A CLI may add a prefix to an id."""
        match = _OUR_ID.search(identifier)
        return self._calls.get(match[0] if match else "", ({"id": identifier}, {}))
