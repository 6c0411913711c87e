"""The first process inside a workspace. It is passed as source, so it uses the standard library alone.

It takes one JSON request a line and ends, with everything it started, when its input closes. As process 1 it
takes no signals from the commands it runs. Bytes travel as Latin-1 text.
"""

import contextlib
import ctypes
import hashlib
import itertools
import json
import os
import queue
import resource
import select
import shlex
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

SKIPPED = {
    ".git",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    "node_modules",
}
MAX_CONNECTIONS = 32
MAX_ENTRIES = 100_000
PR_SET_DUMPABLE = 4
MFD_CLOEXEC = 1

sending = threading.Lock()


def send(**message: Any) -> None:
    with sending:
        sys.stdout.write(json.dumps(message) + "\n")
        sys.stdout.flush()


def background(function: Callable[..., None], *arguments: Any) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()


def file_in_memory() -> IO[bytes]:
    """Commands may have filled every disk. Portable builds of Python lack `os.memfd_create`."""
    return os.fdopen(ctypes.CDLL(None).memfd_create(b"stdin", MFD_CLOEXEC), "w+b")


def restore_access(path: Path) -> None:
    with contextlib.suppress(OSError):
        mode = path.lstat().st_mode
        if not stat.S_ISLNK(mode):
            path.chmod(mode | (0o700 if stat.S_ISDIR(mode) else 0o600))


def make_folder(path: Path) -> None:
    if path.is_symlink() or path.is_file() or path.is_fifo() or path.is_socket():
        path.unlink()
    path.mkdir(exist_ok=True)
    restore_access(path)


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    restore_access(path)
    for child in path.iterdir():
        remove(child)
    path.rmdir()


def regular_files(root: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Breadth first, so that a cut-off loses the deepest."""
    folders = [root]
    for folder in folders:
        restore_access(folder)
        with contextlib.suppress(OSError):
            for path in folder.iterdir():
                status = path.lstat()
                if stat.S_ISREG(status.st_mode):
                    yield path, status
                elif stat.S_ISDIR(status.st_mode) and path.name not in SKIPPED:
                    restore_access(path)
                    if not os.path.lexists(path / "pyvenv.cfg"):
                        folders.append(path)


def adopt(command: Path, folder: Path) -> None:
    """Puts another environment's command in `folder`, where it runs on the Python beside it."""
    ours = folder / command.name
    if os.path.lexists(ours) or not os.access(command, os.X_OK):
        return
    with command.open("rb") as file:
        first, rest = file.readline(500), file.read(500)
        # Installers start Python through a shell where its path is long.
        if first.startswith(b"#!") and (b"python" in first or rest.startswith(b"'''exec")):
            ours.write_bytes(os.fsencode(f"#!{folder}/python3\n") + rest + file.read())
            ours.chmod(0o755)
        else:
            ours.symlink_to("python3" if command.name.startswith("python3.") else command)


class Capture:
    """Keeps the start and the end of an output, since a verdict or a final message comes last."""

    def __init__(self, limit: int) -> None:
        self.half = limit // 2
        self.data = bytearray()
        self.cut = False

    def add(self, chunk: bytes) -> None:
        self.data += chunk
        if len(self.data) > 2 * self.half:
            del self.data[self.half : -self.half]
            self.cut = True

    def text(self) -> str:
        gap = b"\n[output cut]\n" if self.cut else b""
        return (self.data[: self.half] + gap + self.data[self.half :]).decode("latin-1")


def drain(captures: dict[IO[bytes], Capture], wait: float) -> bool:
    ready = select.select(list(captures), [], [], wait)[0]
    for pipe in ready:
        if chunk := os.read(pipe.fileno(), 1 << 16):
            captures[pipe].add(chunk)
        else:
            del captures[pipe]
    return bool(ready)


class Guest:
    def __init__(self) -> None:
        self.confined = os.getpid() == 1
        self.root = Path("/sandbox" if self.confined else tempfile.mkdtemp(prefix="ubx-")).resolve()
        self.running: subprocess.Popen[bytes] | None = None
        self.interrupted = False
        self.connections: dict[int, socket.socket] = {}
        self.written: dict[Path, tuple[int, bytes]] = {}

    def start(
        self,
        packages: list[str],
        programs: dict[str, str],
        path: str,
        limits: dict[str, int],
        environment: dict[str, Any],
    ) -> dict[str, Any]:
        for name in ("workspace", "home", "tools", "etc"):
            (self.root / name).mkdir()
        self.name_user()
        self.install(
            programs, **{"packages": {os.path.basename(each): each for each in packages}, **environment}
        )
        self.limits = limits
        path = path or os.environ.get("PATH", os.defpath)
        self.env = {
            "PATH": f"{self.root}/tools/bin:{path}",
            "HOME": str(self.root / "home"),
            "LANG": "C.UTF-8",
            "SHELL": shutil.which("bash", path=path) or "/bin/sh",
            "TERM": "dumb",
            "USER": "agent",
            **{name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"},
        }
        # A login shell resets PATH.
        (self.root / "home/.profile").write_text(f"export PATH={shlex.quote(self.env['PATH'])}\n")
        return {"home": self.env["HOME"]}

    def name_user(self) -> None:
        """Stand-ins for the machine's own lists, without which `whoami` and `localhost` fail."""
        user, group, etc = os.getuid(), os.getgid(), self.root / "etc"
        (etc / "passwd").write_text(f"agent:x:{user}:{group}::{self.root}/home:/bin/bash\n")
        (etc / "group").write_text(f"agent:x:{group}:\n")
        (etc / "hosts").write_text("127.0.0.1 localhost sandbox\n")

    def install(
        self,
        programs: dict[str, str],
        packages: dict[str, str],
        python: str = os.path.realpath(sys.executable),
        home: str = "",
        library: str = f"python{sys.version_info[0]}.{sys.version_info[1]}",
        scripts: str = "",
        roots: Sequence[str] = (),
    ) -> None:
        """Make a virtual environment that holds the packages, and imports from the workspace's `roots`."""
        tools = self.root / "tools"
        site = tools / "lib" / library / "site-packages"
        site.mkdir(parents=True)
        (tools / "lib64").symlink_to("lib")
        (tools / "bin").mkdir()
        (tools / "pyvenv.cfg").write_text(
            f"home = {home or os.path.dirname(python)}\ninclude-system-site-packages = false\n"
        )
        for name, package in packages.items():
            (site / name).symlink_to(package)
        if roots:
            (site / "0-workspace.pth").write_text(
                "".join(f"{self.root}/workspace/{each}\n" for each in roots)
            )
        for name, target in {**programs, "python": python, "python3": python}.items():
            (tools / "bin" / name).symlink_to(target)
        script = tools / "bin/pytest"
        script.write_text(f"#!{tools}/bin/python3\nimport pytest\nraise SystemExit(pytest.main())\n")
        script.chmod(0o755)
        if scripts:
            (tools / "share").symlink_to(Path(scripts).with_name("share"))
            for command in Path(scripts).iterdir():
                with contextlib.suppress(OSError):
                    adopt(command, tools / "bin")

    def write(self, folder: str, files: dict[str, tuple[str, int]]) -> dict[str, Any]:
        for name, (content, mode) in files.items():
            path = self.root
            for part in (folder, *Path(name).parent.parts):
                path /= part
                make_folder(path)
            path /= Path(name).name
            remove(path)
            path.write_bytes(data := content.encode("latin-1"))
            self.written[path] = len(data), hashlib.sha256(data).digest()
            path.chmod(mode)
        return {}

    def is_as_written(self, path: Path, size: int) -> bool:
        length, digest = self.written.get(path, (-1, b""))
        restore_access(path)
        return size == length and hashlib.sha256(path.read_bytes()).digest() == digest

    def read(self, max_files: int, max_bytes: int, changed: bool) -> dict[str, Any]:
        root = self.root / "workspace"
        make_folder(root)
        found = itertools.islice(regular_files(root), MAX_ENTRIES)
        files: dict[str, tuple[str, bool]] = {}

        def rank(entry: tuple[Path, os.stat_result]) -> tuple[object, ...]:
            """What a run of the tests leaves, such as a coverage report, must not crowd out an edit."""
            path, status = entry
            return changed and path.suffix != ".py", len(path.parts), status.st_size, path

        for path, status in sorted(found, key=rank):
            if changed and self.is_as_written(path, status.st_size):
                continue
            if len(files) < max_files and status.st_size <= max_bytes:
                max_bytes -= status.st_size
                restore_access(path)
                name = os.fsencode(path.relative_to(root)).decode("latin-1")
                files[name] = (path.read_bytes().decode("latin-1"), bool(status.st_mode & stat.S_IXUSR))
        return {"files": files}

    def run(
        self, argv: list[str], stdin: str, env: dict[str, str], timeout: float, max_output: int
    ) -> dict[str, Any]:
        make_folder(self.root / "workspace")
        try:
            process = self.running = self.spawn(argv, stdin, env)
        except OSError as error:
            return {"status": 127, "stdout": "", "stderr": ascii(error.strerror), "timed_out": False}
        assert process.stdout and process.stderr
        out, err = Capture(max_output), Capture(max_output)
        with process:
            captures = {process.stdout: out, process.stderr: err}
            deadline = time.monotonic() + timeout
            while process.poll() is None and time.monotonic() < deadline and not self.interrupted:
                drain(captures, 0.05 if captures else 0.002)
            timed_out = process.poll() is None and not self.interrupted
            self.stop()
            deadline = time.monotonic() + 1
            while drain(captures, 0) and time.monotonic() < deadline:
                pass
        return {"status": process.wait(), "stdout": out.text(), "stderr": err.text(), "timed_out": timed_out}

    def spawn(self, argv: list[str], stdin: str, env: dict[str, str]) -> "subprocess.Popen[bytes]":
        with file_in_memory() if self.confined else tempfile.TemporaryFile() as given:
            given.write(stdin.encode("latin-1"))
            given.seek(0)
            return subprocess.Popen(
                argv,
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=self.root / "workspace",
                env={**self.env, **env},
                start_new_session=True,
                preexec_fn=self.limit,
            )

    def limit(self) -> None:
        for name, value in self.limits.items():
            # A hard limit that is already lower cannot be raised, and need not be.
            with contextlib.suppress(ValueError):
                resource.setrlimit(getattr(resource, name), (value, value))

    def stop(self) -> None:
        """End the running command and everything that it left behind."""
        if not (process := self.running):
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(-1 if self.confined else -process.pid, signal.SIGKILL)
        process.wait()
        with contextlib.suppress(ChildProcessError):
            while self.confined:
                os.wait()
        self.running = None

    def listen(self) -> dict[str, Any]:
        server = socket.create_server(("127.0.0.1", 0))
        background(self.accept, server)
        return {"port": server.getsockname()[1]}

    def accept(self, server: socket.socket) -> None:
        free = threading.Semaphore(MAX_CONNECTIONS)
        for number in itertools.count():
            free.acquire()
            self.connections[number] = server.accept()[0]
            try:
                background(self.relay, number, free)
            except RuntimeError:  # The commands have used up the processes.
                self.connections.pop(number).close()
                free.release()

    def relay(self, number: int, free: threading.Semaphore) -> None:
        with self.connections[number] as connection, contextlib.suppress(OSError):
            while chunk := connection.recv(1 << 16):
                send(connection=number, data=chunk.decode("latin-1"))
        del self.connections[number]
        send(connection=number, data="")
        free.release()

    def deliver(self, connection: int, data: str) -> None:
        with contextlib.suppress(KeyError, OSError):
            if data:
                self.connections[connection].sendall(data.encode("latin-1"))
            else:
                self.connections[connection].shutdown(socket.SHUT_WR)

    def serve(self, requests: "queue.SimpleQueue[dict[str, Any]]") -> None:
        while True:
            request = requests.get()
            try:
                send(**getattr(self, request.pop("do"))(**request))
            except Exception as error:
                send(
                    error=os.strerror(code) if (code := getattr(error, "errno", 0)) else type(error).__name__
                )


def main() -> None:
    guest = Guest()
    if guest.confined:
        # Commands run as the same user; this keeps them out of our memory and pipes.
        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    requests: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    deliveries: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()

    def deliver() -> None:
        while True:
            guest.deliver(**deliveries.get())

    background(guest.serve, requests)
    background(deliver)
    try:
        # This thread never waits on a command, so it always sees the input close.
        for line in sys.stdin:
            message = json.loads(line)
            if "interrupt" in message:
                guest.interrupted = True
            else:
                guest.interrupted &= "connection" in message
                (deliveries if "connection" in message else requests).put(message)
    finally:
        if not guest.confined:
            guest.stop()
            with contextlib.suppress(OSError):
                remove(guest.root)
        os._exit(0)


if __name__ == "__main__":
    main()
