"""The server behind a workspace's one way out. It takes only messages and tools from a request."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any

import h11

from pytest_unbenchmaxxed._contestants.agents.meter import Meter
from pytest_unbenchmaxxed._contestants.agents.wires import (
    ChatCompletions,
    GenerateContent,
    Messages,
    Responses,
    Wire,
)

MAX_REQUEST_BYTES = 32 << 20
KEEP_ALIVE_SECONDS = 5.0
BYTES_PER_TOKEN = 4
WIRES: dict[str, type[Wire]] = {
    "/chat/completions": ChatCompletions,
    "/messages": Messages,
    "/responses": Responses,
    ":generateContent": GenerateContent,
    ":streamGenerateContent": GenerateContent,
}
TOKEN_COUNTS = {"/messages/count_tokens": "input_tokens", ":countTokens": "totalTokens"}


def serve(meter: Meter, connection: socket.socket) -> None:
    """Answer one request."""
    with connection, suppress(OSError):
        _Handler(meter, connection).handle()


class _Handler:
    def __init__(self, meter: Meter, connection: socket.socket) -> None:
        self._meter = meter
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
        if wire:
            return self._answer(wire)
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

    def _answer(self, wire: Wire) -> None:
        self._start(200, "text/event-stream" if wire.streams else "application/json")
        self._write(wire.opening() if wire.streams else "")
        with self._repeating(wire.keep_alive if wire.streams else " "):
            reply = self._meter.ask(wire.messages, wire.tools, self._hung_up)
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
