"""One live workspace, and its files as text that JSON can hold, whatever their bytes."""

import socket
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from pytest_unbenchmaxxed._sandbox.workspace.channel import Channel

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


def to_text(data: bytes) -> str:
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
        self._write("home", files, dict.fromkeys(files, mode))

    def read(self) -> dict[str, str]:
        """The regular files, without `.git`, caches and environments.

        Past `MAX_FILES` or `MAX_BYTES`, the deepest and then the largest are left out.
        """
        found = self._channel.ask("read", max_files=MAX_FILES, max_bytes=MAX_BYTES)["files"]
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
