"""Starts `child.py`, listens to it, and kills it with all that it started."""

import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_unbenchmaxxed._errors import Fault, Halt

IMPORT_SECONDS = 120
EXIT_SECONDS = 5
"""After its answer, for exit handlers such as a tracer's."""
MAX_ANSWER_BYTES = 32 << 20
MAX_PRINTED_BYTES = 1 << 20
_CHECK_SECONDS = 0.1
_CHILD = str(Path(__file__).with_name("child.py"))


@dataclass(repr=False)
class Call:
    """What came of one process."""

    said: dict[str, Any] = field(default_factory=dict)
    """The lines of `child.py`, merged."""
    printed: bytearray = field(default_factory=bytearray)
    """Only its end, if there was much."""
    seconds: float = 0.0
    """Without the import."""
    timed_out: bool = False
    status: int = 0


def run_function(
    target: str,
    prompt: str | None,
    folder: Path,
    environment: Mapping[str, str],
    timeout: float,
    cancelled: threading.Event,
) -> Call:
    """Without a prompt the function is only imported. Raises `Halt` once `cancelled` is set."""
    ours, theirs = socket.socketpair()
    with ours:
        try:
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-u", _CHILD, str(theirs.fileno()), target],
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
        except OSError as error:
            raise Fault(f"cannot start a process for {target}: {error.strerror}") from None
        with process:
            try:
                with suppress(ConnectionError):  # Its status will tell why it is gone.
                    ours.sendall(json.dumps(prompt).encode() + b"\n")
                call = _listen(process, ours, timeout, cancelled)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
    call.status = process.returncode
    return call


def _listen(
    process: subprocess.Popen[bytes], channel: socket.socket, timeout: float, cancelled: threading.Event
) -> Call:
    assert process.stdout
    call, heard, began = Call(), bytearray(), time.monotonic()
    deadline = began + max(IMPORT_SECONDS, timeout)
    with selectors.DefaultSelector() as selector:
        selector.register(channel, selectors.EVENT_READ, heard)
        selector.register(process.stdout, selectors.EVENT_READ, call.printed)
        while selector.get_map():
            # A process that it started may hold both open after it has gone.
            ended = process.poll() is not None
            ready = selector.select(0 if ended else _CHECK_SECONDS)
            for key, _ in ready:
                chunk = b""
                with suppress(ConnectionError):
                    chunk = os.read(key.fd, 1 << 16)
                key.data.extend(chunk)
                if not chunk:
                    selector.unregister(key.fileobj)
            del call.printed[:-MAX_PRINTED_BYTES]
            now = time.monotonic()
            while (end := heard.find(b"\n")) >= 0:
                call.said |= json.loads(heard[:end])
                del heard[: end + 1]
                if "done" in call.said:
                    call.seconds, deadline = now - began, now + EXIT_SECONDS
                else:
                    began, deadline = now, now + timeout
            if len(heard) > MAX_ANSWER_BYTES:
                call.said |= {"done": True, "shapeless": f"text of over {MAX_ANSWER_BYTES >> 20} MiB"}
                break
            if cancelled.is_set() and "done" not in call.said:
                raise Halt("the run was interrupted")
            if now > deadline and "done" not in call.said:
                call.seconds, call.timed_out = now - began, True
            if now > deadline or (ended and not ready):
                break
    return call
