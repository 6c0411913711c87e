"""The sandbox for agents and shell checks: a throwaway folder in which processes may run.

`Workspaces` makes each `Space`, which speaks to its first process, `inside/guest.py`, over a `Channel`.
"""

import contextlib
import functools
import json
import os
import queue
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_unbenchmaxxed._errors import Fault, Halt, UsageError
from pytest_unbenchmaxxed._sandbox.environments import Environment, Furnishing, furnish
from pytest_unbenchmaxxed._sandbox.launchers import (
    DISK,
    PROCESSES,
    SYSTEM_PATH,
    Bubblewrap,
    Direct,
    Launch,
    Launcher,
    Needs,
    containers,
    find_programs,
    last_complaint,
    pytest_packages,
    source_of,
)

MAX_LINE = 256 << 20
GRACE = 120.0
"""Seconds allowed for anything but a command itself, a container's start included."""
NO_THREAD = (
    "no thread could be started for a workspace: raise `ulimit -v` and `-u`, or lower --ubx-concurrency"
)

MAX_OUTPUT = 1 << 20
MAX_FILES = 2000
MAX_BYTES = 16 << 20
EXECUTABLES = ".ubx-executables"
"""In a mapping of files, this entry is no file: it lists the executable ones, one a line."""

# Lone surrogates cannot be saved as JSON, so a stray byte becomes one of the last private-use characters.
_BASE = 0x10FF00
_HIGH = range(0x80, 0x100)
_TO_TEXT = {0xDC00 + byte: chr(_BASE + byte) for byte in _HIGH} | {
    _BASE + byte: "".join(chr(_BASE + part) for part in chr(_BASE + byte).encode()) for byte in _HIGH
}
_TO_BYTES = {_BASE + byte: 0xDC00 + byte for byte in _HIGH}

MEMORY = 4 << 30
SITE = "/opt/ubx"
_IS_CONFINED = '[ $(id -u) != 0 ] && [ $PPID = 1 ] && [ ! -e "$0" ]'


class Channel:
    """The pipe to a workspace's first process. It carries requests, and connections made inside."""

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


def to_text(data: bytes) -> str:
    """A file as text that JSON can hold, whatever its bytes. `to_bytes` gives them back."""
    return data.decode("utf-8", "surrogateescape").translate(_TO_TEXT)


def to_bytes(text: str) -> bytes:
    return text.translate(_TO_BYTES).encode("utf-8", "surrogateescape")


def is_inside(name: str) -> bool:
    """Whether `name` is a relative path that stays within its folder."""
    path = PurePosixPath(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts and "\0" not in name


@dataclass(frozen=True)
class Finished:
    status: int
    """The exit status; minus the signal's number if killed; 127 if the program could not be started."""
    stdout: str = field(repr=False)
    stderr: str = field(repr=False)
    timed_out: bool


class Space:
    """Files last until it is closed; processes only until their command ends. For one thread at a time."""

    def __init__(self, channel: Channel, home: str) -> None:
        self._channel = channel
        self.home = home

    def run(
        self,
        argv: Sequence[str],
        *,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float,
        max_output: int = MAX_OUTPUT,
    ) -> Finished:
        """Run a command in the workspace. An output past `max_output` bytes loses its middle."""
        if any("\0" in argument for argument in argv):
            return Finished(127, "", "an argument holds a NUL byte", timed_out=False)
        reply = self._channel.ask(
            "run",
            timeout,
            argv=[argument.encode(errors="replace").decode() for argument in argv],
            stdin=stdin.encode(errors="replace").decode("latin-1"),
            env=dict(env or {}),
            timeout=timeout,
            max_output=max_output,
        )
        out, err = (reply[name].encode("latin-1").decode(errors="replace") for name in ("stdout", "stderr"))
        return Finished(reply["status"], out, err, reply["timed_out"])

    def interrupt(self) -> None:
        """Kill the running command, from any thread."""
        self._channel.interrupt()

    def write(self, files: Mapping[str, str]) -> None:
        """Put files in place, replacing whatever is in their way, symlinks included."""
        executable = set(files.get(EXECUTABLES, "").split("\n"))
        modes = {name: 0o755 if name in executable else 0o644 for name in files if name != EXECUTABLES}
        self._write("workspace", files, modes)

    def write_home(self, files: Mapping[str, str], mode: int = 0o600) -> None:
        """Like `write`, for paths relative to HOME."""
        self._write("home", files, dict.fromkeys(files, mode))

    def read(self, *, changed: bool = False) -> dict[str, str]:
        """The regular files, without `.git`, caches and environments; or only those `changed` since `write`.

        Past `MAX_FILES` or `MAX_BYTES`, the deepest and then the largest are left out; changed modules last.
        """
        found = self._channel.ask("read", max_files=MAX_FILES, max_bytes=MAX_BYTES, changed=changed)["files"]
        entries = {to_text(name.encode("latin-1")): found[name] for name in sorted(found)}
        entries.pop(EXECUTABLES, None)
        files = {name: to_text(content.encode("latin-1")) for name, (content, _) in entries.items()}
        if executable := [name for name, (_, runs) in entries.items() if runs]:
            files[EXECUTABLES] = "\n".join(executable)
        return files

    def listen(self, serve: Callable[[socket.socket], None]) -> int:
        """Open the one way out: each connection to this loopback port reaches `serve`, in a thread."""
        self._channel.serve = serve
        return int(self._channel.ask("listen")["port"])

    def _write(self, folder: str, files: Mapping[str, str], modes: Mapping[str, int]) -> None:
        if not all(map(is_inside, modes)):
            raise ValueError("a file's path leaves the workspace")
        entries = {
            to_bytes(name).decode(errors="surrogateescape"): (to_bytes(files[name]).decode("latin-1"), mode)
            for name, mode in modes.items()
        }
        self._channel.ask("write", folder=folder, files=entries)


class Workspaces:
    """Safe to share between threads. Raises `Fault` when it, not a command, is what failed."""

    def __init__(self, candidates: Sequence[Launcher], python: str | None = None) -> None:
        self._candidates = candidates
        self._python = python
        self._furnishings: dict[Environment, Furnishing] = {}
        self._furnishing = threading.Lock()
        self._launcher: Launcher | None = None
        self._choosing = threading.Lock()
        self._open: set[Channel] = set()
        self._closed = False

    @property
    def kind(self) -> str:
        return self._chosen().kind

    @property
    def unconfined(self) -> bool:
        """Known even on a machine where no workspace can be opened."""
        return [launcher.kind for launcher in self._candidates] == ["none"]

    def check(self) -> None:
        """Prove that commands run and are confined, or raise `UsageError`."""
        self._chosen()

    @contextlib.contextmanager
    def create(
        self,
        files: Mapping[str, str],
        *,
        programs: Sequence[str] = (),
        network: bool = False,
        environment: Environment | None = None,
    ) -> Iterator[Space]:
        """A new workspace and HOME. `programs` are put on its PATH; a container has only its image's.

        Without an `environment`, its Python has pytest and nothing else.
        """
        furnishing = self.furnishing(environment) if environment else None
        with self._start(self._chosen(), programs, network, furnishing) as space:
            space.write(files)
            yield space

    def furnishing(self, environment: Environment) -> Furnishing:
        if self.kind == "container":
            raise Fault(
                "a container cannot hold this machine's interpreter: use --ubx-sandbox native, "
                "which needs Linux and bubblewrap"
            )
        with self._furnishing:
            if environment not in self._furnishings:
                chosen = replace(environment, python=self._python or environment.python)
                self._furnishings[environment] = furnish(chosen)
            return self._furnishings[environment]

    def close(self) -> None:
        """End every workspace, as when a run is cancelled."""
        self._closed = True
        for channel in list(self._open):
            channel.close()

    def _chosen(self) -> Launcher:
        with self._choosing:
            if self._launcher is None:
                self._launcher = self._first_working()
            return self._launcher

    def _first_working(self) -> Launcher:
        problems = []
        for launcher in self._candidates:
            if not (problem := self._probe(launcher)):
                return launcher
            problems.append(f"{launcher.kind}: {problem}")
        raise UsageError(f"Agents and shell checks need a sandbox. {'. '.join(problems)}.")

    def _probe(self, launcher: Launcher) -> str | None:
        """What is wrong, and the fix. Nothing private has gone in, so its words may be quoted."""
        try:
            with self._start(launcher, (), network=False) as space:
                confined = space.run(["bash", "-c", _IS_CONFINED, __file__], timeout=120)
                imported = space.run(["python3", "-c", "import pytest; pytest.main"], timeout=120)
        except Halt:
            raise
        except Fault as fault:
            return f"{fault}; {launcher.advice}"
        if confined.status == 127:
            place = "the image" if launcher.kind == "container" else "this machine"
            return f"{place} has no bash; install it"
        if confined.status and launcher.kind != "none":
            return "commands are not confined; use another --ubx-sandbox, or other container options"
        if imported.status:
            return (
                f"this machine's pytest does not run inside ({last_complaint(imported.stderr.encode())}); "
                "its files must be readable by all users, and within reach of a container's engine"
            )
        return None

    @contextlib.contextmanager
    def _start(
        self, launcher: Launcher, programs: Sequence[str], network: bool, furnishing: Furnishing | None = None
    ) -> Iterator[Space]:
        found = {} if launcher.kind == "container" else find_programs(programs)
        packages = {
            f"{SITE}/{package.name}": package for package in (() if furnishing else pytest_packages())
        }
        needs = Needs(
            ("-I", "-S", "-X", "utf8"),
            source_of("guest.py"),
            container_memory=MEMORY,
            container_user=1000,
            writable=("/sandbox", "/tmp"),
            mounts=packages,
            # They point into the writable part, where the first process writes them.
            links={f"/etc/{name}": f"/sandbox/etc/{name}" for name in ("passwd", "group", "hosts")},
            programs=list(found.values()),
            network=network,
            shown=furnishing.shown if furnishing else (),
            covered=furnishing.covered if furnishing else (),
        )
        limits = {"RLIMIT_CORE": 0, "RLIMIT_FSIZE": DISK}
        if launcher.kind == "native":  # A container's engine limits these.
            limits |= {"RLIMIT_DATA": MEMORY, "RLIMIT_NPROC": PROCESSES}
        is_direct = launcher.kind == "none"
        channel = Channel(launcher.launch(needs))
        self._open.add(channel)
        try:
            if self._closed:
                raise Halt("the run was cancelled")
            started = channel.ask(
                "start",
                packages=list(map(str, packages.values() if is_direct else packages)),
                programs={name: str(path) for name, path in found.items()},
                path=os.environ.get("PATH", SYSTEM_PATH) if is_direct else "",
                limits=limits,
                environment=furnishing.orders if furnishing else {},
            )
            yield Space(channel, started["home"])
        finally:
            self._open.discard(channel)
            channel.close()


def open_workspaces(
    choice: str,
    *,
    image: str | None = None,
    run_options: Sequence[str] = (),
    engine: str | None = None,
    hidden: Sequence[Path] = (),
    python: str | None = None,
) -> Workspaces:
    """Starts nothing yet. `hidden` names more to keep out than the current folder, HOME and this package."""
    engines, native = containers(engine, image, run_options), Bubblewrap(hidden)
    candidates: dict[str, Sequence[Launcher]] = {
        "auto": [native, *engines],
        "native": [native],
        "container": engines,
        "none": [Direct("none")],
    }
    return Workspaces(candidates[choice], python)
