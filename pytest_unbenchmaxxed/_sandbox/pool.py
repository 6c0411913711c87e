"""The sandbox for function calls: a few servers, shared among any number of threads and unfinished runs.

A server's code is sent down its pipe, so it needs no file of this package.
"""

import itertools
import marshal
import os
import select
import subprocess
import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from importlib.machinery import SourceFileLoader
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

from pytest_unbenchmaxxed._errors import Fault, UsageError
from pytest_unbenchmaxxed._sandbox import selftest
from pytest_unbenchmaxxed._sandbox.inside import node_files, wire
from pytest_unbenchmaxxed._sandbox.interface import Call, ShortOfMemory
from pytest_unbenchmaxxed._sandbox.launchers import Bubblewrap, Launcher, Needs, last_complaint, source_of
from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES, MEMORY_BYTES
from pytest_unbenchmaxxed._sandbox.workspace import Workspaces
from pytest_unbenchmaxxed._values import MAX_DEPTH, NotAValue, decode, encode

_EXIT_SECONDS = 10
_NOBODY = 65534
_ROOT = Path(__file__).parent.parent
_INSIDE = _ROOT / "_sandbox" / "inside"
_PACKAGES = (_ROOT, _ROOT / "_sandbox", _INSIDE)
_SERVER_MODULES = ("supervisor", "children", "zygote", "runner", "confinement", "linux", "node_files", "wire")

_LANGUAGES = ("python", "javascript")
_REQUEST_BYTES = 2**16
_REQUEST_TESTS = 256


def _name(path: Path) -> str:
    return ".".join(path.relative_to(_ROOT.parent).with_suffix("").parts)


@cache
def _greeting(kind: str) -> bytes:
    """The first message. Only a container's Python may be of another version, and so needs source text."""
    modules: dict[str, object] = dict.fromkeys(map(_name, _PACKAGES), "")
    own = (_INSIDE / f"{name}.py" for name in _SERVER_MODULES)
    for path in (_ROOT / "_values.py", _ROOT / "_sandbox" / "limits.py", *own):
        name = _name(path)
        loader = SourceFileLoader(name, str(path))
        # Compiled code is wrapped in this Python's own format: the pipe's older one cannot hold all of it.
        modules[name] = (
            loader.get_source(name) if kind == "container" else marshal.dumps(loader.get_code(name))
        )
    settings = {"kind": kind, "node_runner": [source_of("runner.js"), str(MAX_VALUE_BYTES), str(MAX_DEPTH)]}
    return wire.pack((modules, "supervisor", settings))


class Server:
    """Starts on its first request. One thread at a time may ask; any thread may close."""

    def __init__(self, launcher: Launcher, node_files: Sequence[str]) -> None:
        self.is_closed = False
        self.abandoned: deque[int] = deque()
        self._kind = launcher.kind
        self._confinement = "bubblewrap" if isinstance(launcher, Bubblewrap) else launcher.kind
        needs = Needs(
            ("-S", "-s", "-B", "-X", "utf8"),
            # On one line, which every shell and engine passes on unchanged.
            f"exec({source_of('bootstrap.py')!r})",
            # Room for the server and for paused children beside the one that runs.
            container_memory=3 * MEMORY_BYTES,
            container_user=_NOBODY,
            programs=[Path(os.path.normpath(name)) for name in node_files],
        )
        self._launch = launcher.launch(needs)
        self._process: subprocess.Popen[bytes] | None = None
        self._has_answered = False
        self._lock = threading.Lock()

    def ask(self, request: dict[str, Any], patience: float) -> tuple[list[Call], str]:
        """The calls that it got to, and what keeps their memory below the stated limit, if anything does."""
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
            raise Fault(f"the {self._kind} sandbox failed: {reply}")
        self._has_answered = True
        outcomes, shortage = reply
        return [Call(*outcome) for outcome in outcomes], shortage

    def _exchange(self, message: bytes, patience: float) -> Any:
        with self._lock:
            if self.is_closed:
                raise EOFError
            if not self._process:
                self._process = self._start()
                message = _greeting(self._confinement) + message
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
            complaint = last_complaint(self._errors.read())
        return f"its server would not start: {complaint}" if complaint else "its server ended"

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


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ServerPool:
    """The `Sandbox`. A run holds a server only while it awaits a reply. In between, its child is paused."""

    def __init__(self, launcher: Launcher, workspaces: Workspaces) -> None:
        self.kind = launcher.kind
        self.workspaces = workspaces
        self._launcher = launcher
        self._size = cores()
        self._runs: dict[Server, set[int]] = {}
        self._busy: set[Server] = set()
        self._change = threading.Condition()
        self._numbers = itertools.count()
        self._checking = threading.Lock()
        self._checked: set[str] = set()
        self._is_closed = False
        self._close_servers = weakref.finalize(self, _close_all, self._runs)

    def check(self, language: str = "python") -> None:
        if language == "javascript" and self.kind != "container" and not self._node:
            raise UsageError(
                f"{node_files.MISSING}: install it on the PATH, or leave out the javascript category. "
                "If it is installed, see that `node -e 0` works; a `ulimit -v` under 4194304 can stop it"
            )
        with self._checking:
            if language not in self._checked:
                selftest.check(self, language, self._launcher.advice)
                self._checked.add(language)

    def evaluate(
        self,
        code: str,
        function: str,
        argument_lists: Sequence[Sequence[object]],
        *,
        seconds: float = 1.0,
        language: str = "python",
    ) -> list[tuple[str, Any]]:
        inputs = [encode(list(arguments)) for arguments in argument_lists]
        return list(map(_plain, self.run(code, function, inputs, [seconds] * len(inputs), language=language)))

    def run(
        self,
        code: str,
        function: str,
        inputs: Sequence[str],
        limits: Sequence[float],
        *,
        language: str = "python",
        hash_seed: int = 0,
        batched: bool = False,
    ) -> Generator[Call, None, None]:
        if language not in _LANGUAGES:
            raise ValueError(f"the sandbox has no runner for {language}")
        node = self._node if language == "javascript" and self.kind != "container" else None
        if node == []:
            raise Fault(node_files.MISSING)
        # `str` and `float`, since the pipe takes no subclass.
        program = {"code": str(code), "function": str(function), "language": language}
        tests = list(zip(inputs, map(float, limits), strict=True))
        return self._run({**program, "hash_seed": hash_seed, "node": node, "batched": batched}, tests)

    def close(self) -> None:
        with self._change:
            self._is_closed = True
            self._change.notify_all()
        self._close_servers()
        self.workspaces.close()

    @cached_property
    def _node(self) -> list[str]:
        return node_files.find()

    def _run(self, program: dict[str, object], tests: list[tuple[str, float]]) -> Generator[Call, None, None]:
        number, done = next(self._numbers), 0
        server: Server | None = None
        runs: set[int] = set()
        try:
            while done < len(tests):
                batch = _batch(tests, done)
                request = {
                    "number": number,
                    "program": program,
                    "tests": batch,
                    "remaining": len(tests) - done,
                }
                with self._hold(server, number) as (server, runs):
                    calls, shortage = server.ask(request, _patience(batch))
                done += len(calls)
                for call in calls:
                    if call.status == "memory" and shortage:
                        raise ShortOfMemory(f"code ran out of memory, and {shortage}")
                    yield call
        finally:
            # No lock: the garbage collector may get here in a thread that holds one.
            runs.discard(number)
            if server and done < len(tests):
                server.abandoned.append(number)

    @contextmanager
    def _hold(self, own: Server | None, number: int) -> Iterator[tuple[Server, set[int]]]:
        with self._change:
            while not (server := self._choose(own)):
                self._change.wait()
            self._busy.add(server)
            runs = self._runs[server]
            runs.add(number)
        try:
            yield server, runs
        finally:
            with self._change:
                self._busy.remove(server)
                if server.is_closed:
                    del self._runs[server]
                self._change.notify_all()

    def _choose(self, own: Server | None) -> Server | None:
        if self._is_closed:
            raise Fault("the sandbox was closed")
        if own in self._runs:
            return None if own in self._busy else own
        idle = [server for server in self._runs if server not in self._busy]
        best = min(idle, key=lambda server: len(self._runs[server]), default=None)
        if (best is None or self._runs[best]) and len(self._runs) < self._size:
            # Bubblewrap must be shown Node before any job asks for it.
            best = Server(self._launcher, self._node if isinstance(self._launcher, Bubblewrap) else ())
            self._runs[best] = set()
        return best


def _plain(call: Call) -> tuple[str, Any]:
    try:
        return call.status, decode(call.value) if call.status == "ok" else None
    except NotAValue:
        return "invalid", None


def _close_all(servers: dict[Server, set[int]]) -> None:
    for server in list(servers):
        server.close()


def _batch(tests: list[tuple[str, float]], start: int) -> list[tuple[str, float]]:
    """What the server does not get to is sent again, so big inputs go one at a time."""
    batch = tests[start : start + _REQUEST_TESTS]
    totals = itertools.accumulate(len(text) for text, _ in batch)
    return batch[: max(sum(total <= _REQUEST_BYTES for total in totals), 1)]


def _patience(batch: list[tuple[str, float]]) -> float:
    """A backstop for a frozen server, long enough for an engine to pull its image."""
    return 900 + 200 * max(limit for _, limit in batch)
