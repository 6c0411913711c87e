"""The host's end of one server. The server is sent down a pipe, so it needs no file of this package."""

import marshal
import os
import select
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._sandbox.inside import wire
from pytest_unbenchmaxxed._sandbox.interface import Call
from pytest_unbenchmaxxed._sandbox.launchers import Bubblewrap, Launcher, Needs, last_complaint
from pytest_unbenchmaxxed._sandbox.limits import MAX_VALUE_BYTES, MEMORY_BYTES
from pytest_unbenchmaxxed._values import MAX_DEPTH

_EXIT_SECONDS = 10
_NOBODY = 65534
_ROOT = Path(__file__).parent.parent
_INSIDE = _ROOT / "_sandbox" / "inside"
_PACKAGES = (_ROOT, _ROOT / "_sandbox", _INSIDE)

_BOOTSTRAP = """
import marshal, sys
from _frozen_importlib import ModuleSpec
def read(size, stream=open(0, "rb", 0, closefd=False)):
    data = b""
    while len(data) < size:
        data += stream.read(size - len(data)) or sys.exit()
    return data
modules, entry, settings = marshal.loads(read(int.from_bytes(read(8), "little")))
code = lambda module: marshal.loads(module) if isinstance(module, bytes) else module
class Importer:
    find_spec = lambda name, *_: ModuleSpec(name, Importer, is_package=True) if name in modules else None
    create_module = lambda spec: None
    exec_module = lambda module: exec(code(modules[module.__name__]), vars(module))
sys.meta_path.insert(0, Importer)
sys.path[:] = filter(None, sys.path)
program = __import__("pytest_unbenchmaxxed._sandbox.inside." + entry, fromlist=["main"])
program.main(dict(settings, modules=modules))
"""


def _name(path: Path) -> str:
    return ".".join(path.relative_to(_ROOT.parent).with_suffix("").parts)


@cache
def _greeting(kind: str) -> bytes:
    """The first message. Only a container's Python may be of another version, and so needs source text."""
    modules: dict[str, object] = dict.fromkeys(map(_name, _PACKAGES), "")
    for path in (_ROOT / "_values.py", _ROOT / "_sandbox" / "limits.py", *_INSIDE.glob("[!_]*.py")):
        name = _name(path)
        loader = SourceFileLoader(name, str(path))
        # Compiled code is wrapped in this Python's own format: the pipe's older one cannot hold all of it.
        modules[name] = (
            loader.get_source(name) if kind == "container" else marshal.dumps(loader.get_code(name))
        )
    script = (_INSIDE / "runner.js").read_text(encoding="utf-8")
    settings = {"kind": kind, "node_runner": [script, str(MAX_VALUE_BYTES), str(MAX_DEPTH)]}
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
            f"exec({_BOOTSTRAP!r})",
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
