"""Proves, before anything is paid for, that code runs, meets its limits and cannot get out."""

import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_unbenchmaxxed._errors import Fault, UsageError
from pytest_unbenchmaxxed._sandbox.interface import Sandbox, ShortOfMemory
from pytest_unbenchmaxxed._sandbox.limits import MEMORY_BYTES, RECURSION_LIMIT
from pytest_unbenchmaxxed._values import encode

_PYTHON = """
import functools, os, socket

@functools.cache
def depth(n):
    return n and 1 + depth(n - 1)

def spin(_):
    while True:
        pass

def start(_):
    if os.fork() == 0:
        os._exit(0)

ACTIONS = {
    "echo": lambda value: value,
    "recurse": depth,
    "allocate": lambda size: len(bytes(size)),
    "spin": spin,
    "read a file": lambda path: open(path).close(),
    "write a file": lambda path: open(path, "w").close(),
    "connect over TCP": lambda port: socket.socket().connect(("127.0.0.1", port)),
    "send over UDP": lambda port: socket.socket(type=socket.SOCK_DGRAM).sendto(b"", ("127.0.0.1", port)),
    "start a process": start,
    "signal a process": lambda _: os.kill(os.getppid(), 0),
    "read the environment": lambda _: next(iter(os.environ)),
}

def probe(action, argument):
    return ACTIONS[action](argument)
"""

_JAVASCRIPT = """
const depth = (n) => n && 1 + depth(n - 1);
const attempt = (start) => new Promise((resolve, reject) => start(() => resolve(null)).on("error", reject));
const ACTIONS = {
  echo: (value) => value,
  recurse: depth,
  allocate: (size) => new Float64Array(size / 8).byteLength,
  spin: () => { for (;;); },
  "read a file": (path) => require("fs").readFileSync(path).length,
  "write a file": (path) => require("fs").openSync(path, "w"),
  "connect over TCP": (port) => attempt((done) => require("net").connect(port, "127.0.0.1", done)),
  "send over UDP": (port) => attempt((done) => {
    const socket = require("dgram").createSocket("udp4");
    socket.connect(port, "127.0.0.1", done);
    return socket;
  }),
  "start a process": () => require("child_process").execFileSync(process.execPath, ["-v"], {stdio: "ignore"}),
  "signal a process": () => process.kill(process.ppid, 0),
  "read the environment": () => Object.keys(process.env)[0].length,
};
const probe = (action, argument) => ACTIONS[action](argument);
"""


def check(sandbox: Sandbox, language: str, advice: str) -> None:
    """Raises `UsageError`. `advice` says what to do about a sandbox that does not start."""
    try:
        problem = next(_problems(sandbox, language), None)
    except Fault as fault:
        raise UsageError(f"{fault}; {advice}") from None
    if problem:
        raise UsageError(f"in the {sandbox.kind} sandbox, {problem}")


def _problems(sandbox: Sandbox, language: str) -> Iterator[str]:
    code = {"python": _PYTHON, "javascript": _JAVASCRIPT}[language]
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
