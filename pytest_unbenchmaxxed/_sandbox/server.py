"""The host's end of one server."""

import select
import subprocess
import tempfile
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedReader
from typing import Any, cast

from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._sandbox.bundle import greeting
from pytest_unbenchmaxxed._sandbox.inside import wire
from pytest_unbenchmaxxed._sandbox.interface import Call

_EXIT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Launch:
    kind: str
    command: list[str]
    environment: dict[str, str] | None
    """None inherits the user's, which a container engine needs."""


class Server:
    """Starts on its first request. One thread at a time may ask; any thread may close."""

    def __init__(self, launch: Launch) -> None:
        self.is_closed = False
        self.abandoned: deque[int] = deque()
        self._launch = launch
        self._process: subprocess.Popen[bytes] | None = None
        self._has_answered = False
        self._lock = threading.Lock()

    def ask(self, request: dict[str, Any], patience: float) -> list[Call]:
        abandoned = [self.abandoned.popleft() for _ in range(len(self.abandoned))]
        try:
            reply = self._exchange(wire.pack({**request, "abandoned": abandoned}), patience)
        except (OSError, EOFError, ValueError) as error:
            reply = self._explain(error)
        except BaseException:  # Interrupted: the reply would go to the next request.
            self.close()
            raise
        if isinstance(reply, str):
            self.close()
            raise Fault(f"the {self._launch.kind} sandbox failed: {reply}")
        self._has_answered = True
        return [Call(*outcome) for outcome in reply]

    def _exchange(self, message: bytes, patience: float) -> Any:
        with self._lock:
            if self.is_closed:
                raise EOFError
            if not self._process:
                self._process = self._start()
                message = greeting(self._launch.kind) + message
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):  # It may have said why it stopped listening.
            self._process.stdin.write(message)
            self._process.stdin.flush()
        if hasattr(select, "poll"):
            events = select.poll()
            events.register(self._process.stdout, select.POLLIN)
            if not events.poll(min(patience, 86_400) * 1000):
                return "its server stopped answering"
        return wire.unpack(cast(BufferedReader, self._process.stdout))

    def _start(self) -> subprocess.Popen[bytes]:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            # In a session of its own, out of reach of Ctrl-C. It ends when its input does.
            return subprocess.Popen(
                self._launch.command,
                env=self._launch.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError:
            self._errors.close()
            raise

    def _explain(self, error: Exception) -> str:
        if not self._process and isinstance(error, OSError):
            return f"{self._launch.command[0]} would not start: {error.strerror}"
        with self._lock:
            # Children have no hold of this stream, but only a failed start is sure to quote no job.
            if self._has_answered or self.is_closed:
                return "its server ended"
            self._errors.seek(0)
            lines = self._errors.read().decode(errors="replace").splitlines()
        reasons = [line.strip() for line in lines if line.strip() and "--help" not in line]
        return f"its server would not start: {reasons[-1][:300]}" if reasons else "its server ended"

    def close(self) -> None:
        with self._lock:
            was_closed, self.is_closed = self.is_closed, True
            if was_closed or not self._process:
                return
            assert self._process.stdin and self._process.stdout
            with suppress(OSError):
                self._process.stdin.close()
            try:
                self._process.wait(_EXIT_SECONDS)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
            self._process.stdout.close()
            self._errors.close()
