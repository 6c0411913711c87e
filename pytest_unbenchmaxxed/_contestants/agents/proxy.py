"""The server behind a workspace's one way out. It takes only messages and tools from a request.

It also takes the calls of a task's own tools, if there are any.
Its `Meter` caps and counts a CLI's model calls in one trial, and ends them at the first fault.
"""

import itertools
import json
import re
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

import h11

from pytest_unbenchmaxxed._contestants.agents.wires import (
    ChatCompletionsWire,
    GenerateContentWire,
    MessagesWire,
    ResponsesWire,
    Wire,
)
from pytest_unbenchmaxxed._errors import Fault, Halt
from pytest_unbenchmaxxed._records import Cut, Message, Reply

Complete = Callable[[Sequence[Message], Sequence[dict[str, Any]]], Reply]
CallTool = Callable[[str], str]
_OUR_ID = re.compile(r"call_ubx\d{6}")
_HANG_UP_PAUSES = (0.02, 0.05, 0.2, 0.0)
_CARRIED = ("role", "content", "tool_calls")

MAX_REQUEST_BYTES = 32 << 20
KEEP_ALIVE_SECONDS = 5.0
BYTES_PER_TOKEN = 4
WIRES: dict[str, type[Wire]] = {
    "/chat/completions": ChatCompletionsWire,
    "/messages": MessagesWire,
    "/responses": ResponsesWire,
    ":generateContent": GenerateContentWire,
    ":streamGenerateContent": GenerateContentWire,
}
TOOL_PATH = "/tool"
TOKEN_COUNTS = {"/messages/count_tokens": "input_tokens", ":countTokens": "totalTokens"}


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

    def allow_another(self) -> None:
        with self._changed:
            self._requests_left += 1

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
            self.cut = "out-of-requests"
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


def serve(meter: Meter | None, connection: socket.socket, call_tool: CallTool | None = None) -> None:
    """Answer one request. There is no `meter` where the CLI reaches its model by itself."""
    with connection, suppress(OSError):
        _Handler(meter, connection, call_tool).handle()


class _Handler:
    def __init__(self, meter: Meter | None, connection: socket.socket, call_tool: CallTool | None) -> None:
        self._meter = meter
        self._call_tool = call_tool
        self._connection = connection

    def handle(self) -> None:
        try:
            method, target, body = self._read()
            path = target.partition("?")[0] if method == "POST" else ""
            kind = next((kind for end, kind in WIRES.items() if path.endswith(end)), None)
            wire = kind(path, json.loads(body)) if kind else None
            if wire and not wire.messages:
                raise ValueError("no messages")
        except OverflowError:
            return self._refuse(413, f"a request may hold {MAX_REQUEST_BYTES >> 20} MiB")
        except (h11.ProtocolError, LookupError, TypeError, AttributeError, ValueError, RecursionError):
            return self._refuse(400, "the request is malformed")
        if wire and self._meter:
            return self._answer(self._meter, wire)
        if path == TOOL_PATH and self._call_tool:
            self._start(200, "text/plain")
            return self._connection.sendall(
                self._call_tool(body.decode(errors="replace")).encode(errors="replace")
            )
        if name := next((name for end, name in TOKEN_COUNTS.items() if path.endswith(end)), None):
            return self._send_json(200, {name: len(body) // BYTES_PER_TOKEN})
        return self._refuse(404, "only model calls are served")

    def _read(self) -> tuple[str, str, bytes]:
        """The method, the target and the body."""
        parser, body = h11.Connection(h11.SERVER), bytearray()
        if not isinstance(request := self._next_event(parser), h11.Request):
            raise ConnectionError
        if int(dict(request.headers).get(b"content-length", 0)) > MAX_REQUEST_BYTES:
            raise OverflowError
        if parser.they_are_waiting_for_100_continue:
            self._write("HTTP/1.1 100 Continue\r\n\r\n")
        while isinstance(event := self._next_event(parser), h11.Data):
            body += event.data
            if len(body) > MAX_REQUEST_BYTES:
                raise OverflowError
        return request.method.decode(), request.target.decode(), bytes(body)

    def _next_event(self, parser: h11.Connection) -> object:
        while (event := parser.next_event()) is h11.NEED_DATA:
            parser.receive_data(self._connection.recv(1 << 16))
        return event

    def _answer(self, meter: Meter, wire: Wire) -> None:
        self._start(200, "text/event-stream" if wire.streams else "application/json")
        self._write(wire.opening() if wire.streams else "")
        with self._repeating(wire.keep_alive if wire.streams else " "):
            reply = meter.ask(wire.messages, wire.tools, self._hung_up)
        if reply:
            self._write(wire.stream(reply) if wire.streams else json.dumps(wire.whole(reply)))

    def _hung_up(self) -> bool:
        try:
            return not self._connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    @contextmanager
    def _repeating(self, text: str) -> Iterator[None]:
        """A reply comes whole, and a CLI gives up on a silent connection."""
        done = threading.Event()

        def repeat() -> None:
            with suppress(OSError):
                while not done.wait(KEEP_ALIVE_SECONDS):
                    self._write(text)

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _refuse(self, status: int, message: str) -> None:
        error = {"type": "invalid_request_error", "code": status, "message": message}
        self._send_json(status, {"type": "error", "error": error})

    def _send_json(self, status: int, payload: dict[str, Any]) -> None:
        self._start(status, "application/json")
        self._write(json.dumps(payload))

    def _start(self, status: int, content_type: str) -> None:
        """The body ends when the connection does, which every client can read."""
        status_line = f"HTTP/1.0 {status} {HTTPStatus(status).phrase}"
        self._write(f"{status_line}\r\nContent-Type: {content_type}\r\nConnection: close\r\n\r\n")

    def _write(self, text: str) -> None:
        self._connection.sendall(text.encode())
