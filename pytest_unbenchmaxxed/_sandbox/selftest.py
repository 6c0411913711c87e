"""Proves, before anything is paid for, that code runs, meets its limits and cannot get out."""

import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_unbenchmaxxed._errors import Fault, UsageError
from pytest_unbenchmaxxed._sandbox.interface import Sandbox, ShortOfMemory
from pytest_unbenchmaxxed._sandbox.launchers import source_of
from pytest_unbenchmaxxed._sandbox.limits import MEMORY_BYTES, RECURSION_LIMIT
from pytest_unbenchmaxxed._values import encode

_PROBES = {"python": "probe.py", "javascript": "probe.js"}


def check(sandbox: Sandbox, language: str, advice: str) -> None:
    """Raises `UsageError`. `advice` says what to do about a sandbox that does not start."""
    try:
        problem = next(_problems(sandbox, language), None)
    except Fault as fault:
        raise UsageError(f"{fault}; {advice}") from None
    if problem:
        raise UsageError(f"in the {sandbox.kind} sandbox, {problem}")


def _problems(sandbox: Sandbox, language: str) -> Iterator[str]:
    code = source_of(_PROBES[language])
    fix = (
        "use another image or other options" if sandbox.kind == "container" else "use --ubx-sandbox container"
    )

    def run(probes: dict[str, object], limit: float = 10) -> list[str]:
        """Each probe's value, or else its status."""
        inputs = [encode(list(probe)) for probe in probes.items()]
        calls = sandbox.run(code, "probe", inputs, [limit] * len(inputs), language=language)
        try:
            return [call.value or call.status for call in calls]
        except ShortOfMemory:
            return ["memory"] * len(inputs)

    echoed, allocated, reached = run({"echo": [1], "allocate": MEMORY_BYTES // 2, "recurse": RECURSION_LIMIT})
    if echoed not in ("[1]", "memory"):
        yield f"correct code does not run; {fix}"
    if allocated != str(MEMORY_BYTES // 2):
        yield f"code gets too little memory; raise `ulimit -v` and `ulimit -d`, or {fix}"
    if reached != str(RECURSION_LIMIT):
        yield f"deep recursion fails; raise `ulimit -Hs`, or {fix}"
    if run({"spin": None}, limit=0.005) != ["timeout"]:
        yield f"an endless loop is not stopped; {fix}"
    if sandbox.kind == "none":
        return
    if run({"allocate": 2 * MEMORY_BYTES}) != ["memory"]:
        yield f"memory has no limit; {fix}"
    with _escapes() as escapes:
        for action, outcome in zip(escapes, run(escapes), strict=True):
            if outcome != "crash":
                yield f"code can {action}; {fix}"


@contextmanager
def _escapes() -> Iterator[dict[str, object]]:
    """Targets made for the purpose, which unconfined code would reach."""
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.socket(type=socket.SOCK_DGRAM) as receiver,
    ):
        receiver.bind(("127.0.0.1", 0))
        Path(folder, "bait").touch()
        yield {
            "read a file": str(Path(folder, "bait")),
            "write a file": str(Path(folder, "new")),
            "connect over TCP": listener.getsockname()[1],
            "send over UDP": receiver.getsockname()[1],
            "start a process": None,
            "signal a process": None,
            "read the environment": None,
        }
