"""The server behind a workspace's one way out. It takes only messages and tools from a request."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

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
        _Handler(meter, connection)


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, meter: Meter, connection: socket.socket) -> None:
        self.meter = meter
        super().__init__(connection, ("", 0), None)  # type: ignore[arg-type]

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        self._refuse(404, "only model calls are served")

    def do_POST(self) -> None:
        path = self.path.partition("?")[0]
        try:
            body = self._body()
            kind = next((kind for end, kind in WIRES.items() if path.endswith(end)), None)
            wire = kind(path, json.loads(body)) if kind else None
            if wire and not wire.messages:
                raise ValueError("no messages")
        except OverflowError:
            return self._refuse(413, f"a request may hold {MAX_REQUEST_BYTES >> 20} MiB")
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            return self._refuse(400, "the request is malformed")
        if wire:
            return self._answer(wire)
        if name := next((name for end, name in TOKEN_COUNTS.items() if path.endswith(end)), None):
            return self._send_json(200, {name: len(body) // BYTES_PER_TOKEN})
        return self.do_GET()

    def _body(self) -> bytes:
        body = bytearray()
        chunked = self.headers.get("Transfer-Encoding", "").lower() == "chunked"
        while size := int(self.rfile.readline(100), 16) if chunked else int(self.headers["Content-Length"]):
            if not 0 < size <= MAX_REQUEST_BYTES - len(body):
                raise OverflowError
            body += self.rfile.read(size)
            if not chunked:
                break
            self.rfile.readline(2)
        return bytes(body)

    def _answer(self, wire: Wire) -> None:
        self._start(200, "text/event-stream" if wire.streams else "application/json")
        self._write(wire.opening() if wire.streams else "")
        with self._repeating(wire.keep_alive if wire.streams else " "):
            reply = self.meter.ask(wire.messages, wire.tools)
        if reply:
            self._write(wire.stream(reply) if wire.streams else json.dumps(wire.whole(reply)))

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
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Connection", "close")
        self.end_headers()

    def _write(self, text: str) -> None:
        self.wfile.write(text.encode())
