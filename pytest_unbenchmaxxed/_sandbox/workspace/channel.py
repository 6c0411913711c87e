"""The pipe to a workspace's first process. It carries requests, and connections made inside."""

import contextlib
import functools
import json
import queue
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable
from typing import Any

from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._sandbox.launchers import Launch, last_complaint

MAX_LINE = 256 << 20
GRACE = 120.0
"""Seconds allowed for anything but a command itself, a container's start included."""
NO_THREAD = (
    "no thread could be started for a workspace: raise `ulimit -v` and `-u`, or lower --ubx-concurrency"
)


class Channel:
    def __init__(self, launch: Launch) -> None:
        self.serve: Callable[[socket.socket], None] = socket.socket.close
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                launch.command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                env=launch.environment,
                start_new_session=True,
            )
        except OSError as error:
            self._errors.close()
            raise Fault(f"the workspace sandbox did not start: {error.strerror}") from None
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._sending = threading.Lock()
        self._replies: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._connections: dict[int, socket.socket] = {}
        try:
            threading.Thread(target=self._receive, daemon=True).start()
        except RuntimeError:
            self._output.close()
            self.close()
            raise Fault(NO_THREAD) from None

    def ask(self, do: str, wait: float = 0.0, /, **arguments: Any) -> dict[str, Any]:
        self._send(do=do, **arguments)
        try:
            reply = self._replies.get(timeout=wait + GRACE)
        except queue.Empty:
            raise Fault("the workspace sandbox stopped answering") from None
        if "ended" in reply:
            self._replies.put(reply)
            # Once anything private has gone in, what the sandbox says may quote it.
            raise Fault(reply["ended"] + (self._complaint() if do == "start" else ""))
        if "error" in reply:
            raise Fault(f"the workspace sandbox could not {do}: {reply['error']}")
        return reply

    def interrupt(self) -> None:
        self._send(interrupt=True)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._input.close()
        try:
            self._process.wait(30)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._errors.close()

    def _complaint(self) -> str:
        self._errors.seek(0)
        complaint = last_complaint(self._errors.read())
        return f" ({complaint})" if complaint else ""

    def _send(self, **message: Any) -> None:
        # A closed pipe is reported by the receiving side.
        with self._sending, contextlib.suppress(OSError, ValueError):
            self._input.write(json.dumps(message).encode() + b"\n")
            self._input.flush()

    def _receive(self) -> None:
        cause = "the workspace sandbox ended"
        try:
            with self._output, contextlib.suppress(ValueError):
                while line := self._output.readline(MAX_LINE):
                    message = json.loads(line)
                    if "connection" in message:
                        self._deliver(message["connection"], message["data"].encode("latin-1"))
                    else:
                        self._replies.put(message)
        except RuntimeError:
            cause = NO_THREAD
        finally:
            for number in list(self._connections):
                self._deliver(number, b"")
            self._replies.put({"ended": cause})

    def _deliver(self, number: int, data: bytes) -> None:
        if data and number not in self._connections:
            self._connections[number], theirs = socket.socketpair()
            _in_background(self.serve, theirs)
            _in_background(functools.partial(self._relay, number), self._connections[number].dup())
        with contextlib.suppress(KeyError, OSError):
            if data:
                self._connections[number].sendall(data)
            else:
                with self._connections.pop(number) as ours:
                    ours.shutdown(socket.SHUT_RDWR)

    def _relay(self, number: int, replies: socket.socket) -> None:
        with replies, contextlib.suppress(OSError):
            while chunk := replies.recv(1 << 16):
                self._send(connection=number, data=chunk.decode("latin-1"))
        self._send(connection=number, data="")


def _in_background(use: Callable[[socket.socket], None], connection: socket.socket) -> None:
    try:
        threading.Thread(target=use, args=[connection], daemon=True).start()
    except RuntimeError:
        connection.close()
        raise
