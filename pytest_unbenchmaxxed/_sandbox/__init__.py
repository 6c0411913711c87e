"""The only code that runs untrusted code. `open_sandbox` turns the user's choice into a `Sandbox`.

`pool` calls functions and `workspace` runs commands. Both start their processes through `launchers`, and what
runs there lies in `inside`. It may import only `_errors` and `_values`.
"""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.launchers import Bubblewrap, Container, Direct, Launcher, containers
from pytest_unbenchmaxxed._sandbox.pool import ServerPool
from pytest_unbenchmaxxed._sandbox.workspace import open_workspaces


def open_sandbox(
    choice: str,
    *,
    image: str | None = None,
    run_options: Sequence[str] = (),
    engine: str | None = None,
    hidden: Sequence[str] = (),
    python: str | None = None,
) -> Sandbox:
    """Starts no server yet, and raises `UsageError` if `choice` cannot work on this machine.

    `hidden` are folders to keep out of workspaces, besides the usual ones. `python` replaces the interpreter
    of any task that has one of its own.
    """
    folders = [Path(folder) for folder in hidden]
    launcher = _launcher(choice, Bubblewrap(folders), containers(engine, image, run_options))
    workspaces = open_workspaces(
        choice, image=image, run_options=run_options, engine=engine, hidden=folders, python=python
    )
    return ServerPool(launcher, workspaces)


def _launcher(choice: str, bubblewrap: Bubblewrap, engines: list[Container]) -> Launcher:
    """`auto` is `native` where that can work, else `container`, and never `none`."""
    if choice not in ("auto", "native", "container", "none"):
        raise UsageError(f"there is no sandbox {choice!r}: use auto, native, container or none")
    if choice == "none":
        if os.name != "posix":
            raise UsageError("--ubx-sandbox none needs Linux or macOS: use --ubx-sandbox container, or WSL")
        return Direct("none")
    preface = ""
    if choice != "container":
        try:
            return _native(bubblewrap)
        except UsageError as obstacle:
            preface = f"the native sandbox cannot run here, since {obstacle}. "
        if choice == "native":
            raise UsageError(f"{preface}Or use --ubx-sandbox container")
    if not shutil.which(engines[0].engine):
        raise UsageError(
            f"{preface}For a container, {engines[0].engine} was not found: install Docker or Podman, "
            "or run untrusted code unconfined with --ubx-sandbox none"
        )
    answering = filter(Container.answers, engines if len(engines) > 1 else ())
    return next(answering, engines[0])


def _native(bubblewrap: Bubblewrap) -> Launcher:
    """Seccomp limits what code does. Landlock, or else bubblewrap, keeps it from this machine's files."""
    if sys.platform != "linux":
        raise UsageError("it needs Linux")
    from pytest_unbenchmaxxed._sandbox.inside import confinement  # Imports only on POSIX.

    if not confinement.has_seccomp():
        raise UsageError("it needs 64-bit Python on x86_64 or aarch64")
    if confinement.has_landlock():
        return Direct("native")
    if obstacle := bubblewrap.obstacle():
        raise UsageError(
            f"this kernel has no Landlock, and its stand-in did not start ({obstacle}): {bubblewrap.advice}"
        )
    return bubblewrap
