"""Chooses how workspaces are confined, proves that it works, and makes them."""

import contextlib
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pytest_unbenchmaxxed._errors import Fault, Halt, UsageError
from pytest_unbenchmaxxed._sandbox import allowlist
from pytest_unbenchmaxxed._sandbox.launchers import (
    DISK,
    PROCESSES,
    SYSTEM_PATH,
    Bubblewrap,
    Direct,
    Launcher,
    Needs,
    containers,
    last_complaint,
)
from pytest_unbenchmaxxed._sandbox.workspace.channel import Channel
from pytest_unbenchmaxxed._sandbox.workspace.space import Space

MEMORY = 4 << 30
SITE = "/opt/ubx"
_GUEST = Path(__file__).with_name("guest.py")
_IS_CONFINED = '[ $(id -u) != 0 ] && [ $PPID = 1 ] && [ ! -e "$0" ]'


class Workspaces:
    """Safe to share between threads. Raises `Fault` when it, not a command, is what failed."""

    def __init__(self, candidates: Sequence[Launcher]) -> None:
        self._candidates = candidates
        self._launcher: Launcher | None = None
        self._choosing = threading.Lock()
        self._open: set[Channel] = set()
        self._closed = False

    @property
    def kind(self) -> str:
        return self._chosen().kind

    def check(self) -> None:
        """Prove that commands run and are confined, or raise `UsageError`."""
        self._chosen()

    @contextlib.contextmanager
    def create(
        self, files: Mapping[str, str], *, programs: Sequence[str] = (), network: bool = False
    ) -> Iterator[Space]:
        """A new workspace and HOME. `programs` are put on its PATH; a container has only its image's."""
        with self._start(self._chosen(), programs, network) as space:
            space.write(files)
            yield space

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
    def _start(self, launcher: Launcher, programs: Sequence[str], network: bool) -> Iterator[Space]:
        found = {} if launcher.kind == "container" else allowlist.find_programs(programs)
        packages = {f"{SITE}/{package.name}": package for package in allowlist.pytest_packages()}
        needs = Needs(
            ("-I", "-S", "-X", "utf8"),
            _GUEST.read_text(encoding="utf-8"),
            container_memory=MEMORY,
            container_user=1000,
            writable=("/sandbox", "/tmp"),
            mounts=packages,
            # They point into the writable part, where the first process writes them.
            links={f"/etc/{name}": f"/sandbox/etc/{name}" for name in ("passwd", "group", "hosts")},
            programs=list(found.values()),
            network=network,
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
) -> Workspaces:
    """Starts nothing yet. `hidden` names more to keep out than the current folder, HOME and this package."""
    engines, native = containers(engine, image, run_options), Bubblewrap(hidden)
    candidates: dict[str, Sequence[Launcher]] = {
        "auto": [native, *engines],
        "native": [native],
        "container": engines,
        "none": [Direct("none")],
    }
    return Workspaces(candidates[choice])
