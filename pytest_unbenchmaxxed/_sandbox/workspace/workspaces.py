"""Chooses how workspaces are confined, proves that it works, and makes them."""

import contextlib
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pytest_unbenchmaxxed._errors import Fault, Halt, UsageError
from pytest_unbenchmaxxed._sandbox.workspace.channel import Channel
from pytest_unbenchmaxxed._sandbox.workspace.launchers import Bubblewrap, Container, Launcher, Unconfined
from pytest_unbenchmaxxed._sandbox.workspace.space import Space

DEFAULT_IMAGE = "python:3.13-slim"
PROBE = (
    "python3 -c 'import pytest' || exit 1; [ $(id -u) != 0 ] && [ $PPID = 1 ] && [ ! -e \"$0\" ] || exit 2"
)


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
            problems.append(f"{launcher.kind}: {problem}; {launcher.advice}")
        raise UsageError(f"Agents and shell checks need a sandbox. {'. '.join(problems)}.")

    def _probe(self, launcher: Launcher) -> str | None:
        try:
            with self._start(launcher, (), network=False) as space:
                status = space.run(["bash", "-c", PROBE, __file__], timeout=120).status
        except Halt:
            raise
        except Fault as fault:
            return str(fault)
        if status == 2:
            return None if launcher.kind == "none" else "commands are not confined"
        return "bash, python3 or pytest does not run inside" if status else None

    @contextlib.contextmanager
    def _start(self, launcher: Launcher, programs: Sequence[str], network: bool) -> Iterator[Space]:
        launch = launcher.launch(programs, network)
        channel = Channel(launch.command, launch.env)
        self._open.add(channel)
        try:
            if self._closed:
                raise Halt("the run was cancelled")
            links = {name: str(path) for name, path in launch.programs.items()}
            started = channel.ask(
                "start", packages=launch.packages, programs=links, path=launch.path, limits=launch.limits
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
    engines = [engine] if engine else [name for name in ("docker", "podman") if shutil.which(name)]
    containers = [Container(name, image or DEFAULT_IMAGE, run_options) for name in engines or ["docker"]]
    native = Bubblewrap(hidden)
    candidates: dict[str, Sequence[Launcher]] = {
        "auto": [native, *containers],
        "native": [native],
        "container": containers,
        "none": [Unconfined()],
    }
    return Workspaces(candidates[choice])
