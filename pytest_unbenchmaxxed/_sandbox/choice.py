"""Turns the user's choice of sandbox into a command that starts a server."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._sandbox.bundle import PYTHON_ARGUMENTS
from pytest_unbenchmaxxed._sandbox.inside.wire import ServerError
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._sandbox.limits import MEMORY_BYTES
from pytest_unbenchmaxxed._sandbox.pool import Pool
from pytest_unbenchmaxxed._sandbox.server import Launch
from pytest_unbenchmaxxed._turns import IMPORTING_OR_PARSING

if TYPE_CHECKING:
    from pytest_unbenchmaxxed._sandbox.workspace import Workspaces

DEFAULT_IMAGE = "python:3.13-slim"
_ENGINES = ("docker", "podman")
_RUN_OPTIONS = (
    "--rm",
    "--interactive",
    "--network=none",
    "--ipc=none",
    "--read-only",
    "--user=65534:65534",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    # Room for the server and for paused children beside the one that runs.
    f"--memory={3 * MEMORY_BYTES}",
    "--pids-limit=512",
    # The engine would write results to its log, outside the private folder.
    "--log-driver=none",
    "--entrypoint=python3",
)


def open_sandbox(
    choice: str,
    *,
    image: str | None = None,
    run_options: Sequence[str] = (),
    engine: str | None = None,
    hidden: Sequence[str] = (),
) -> Sandbox:
    """Starts nothing yet. `hidden` are folders to keep out of workspaces, besides the usual ones."""

    def workspaces() -> "Workspaces":
        with IMPORTING_OR_PARSING:
            from pytest_unbenchmaxxed._sandbox.workspace import open_workspaces

        folders = [Path(folder) for folder in hidden]
        return open_workspaces(choice, image=image, run_options=run_options, engine=engine, hidden=folders)

    return Pool(_launch(choice, image, run_options, engine), workspaces)


def _launch(choice: str, image: str | None, run_options: Sequence[str], engine: str | None) -> Launch:
    """`auto` is `native` where that can work, else `container`, and never `none`."""
    if choice not in ("auto", "native", "container", "none"):
        raise UsageError(f"there is no sandbox {choice!r}: use auto, native, container or none")
    if choice == "none":
        if os.name != "posix":
            raise UsageError("--ubx-sandbox none needs Linux or macOS: use --ubx-sandbox container, or WSL")
        return _local("none")
    obstacle = None if choice == "container" else _native_obstacle()
    if choice != "container" and not obstacle:
        return _local("native")
    if choice == "native":
        raise UsageError(f"the native sandbox cannot run here, since {obstacle}: use --ubx-sandbox container")
    program = shutil.which(engine) if engine else _find_engine()
    if not program:
        reason = f"the native sandbox cannot run here, since {obstacle}, and " if obstacle else ""
        raise UsageError(
            f"{reason}{engine or 'a container engine'} was not found: install Docker or Podman, "
            "or run untrusted code unconfined with --ubx-sandbox none"
        )
    command = [program, "run", *_RUN_OPTIONS, *run_options, image or DEFAULT_IMAGE, *PYTHON_ARGUMENTS]
    return Launch("container", command, None)


def _find_engine() -> str | None:
    """Docker's client is often installed without a running engine, so with both, the one that answers."""
    installed = list(filter(None, map(shutil.which, _ENGINES)))
    answering = filter(_answers, installed) if len(installed) > 1 else ()
    return next(chain(answering, installed), None)


def _answers(program: str) -> bool:
    try:
        return subprocess.run([program, "version"], capture_output=True, timeout=20).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _native_obstacle() -> str | None:
    if sys.platform != "linux":
        return "it needs Linux"
    from pytest_unbenchmaxxed._sandbox.inside.confinement import Confinement  # Imports only on POSIX.

    try:
        Confinement("native")
    except ServerError as error:
        return str(error)
    return None


def _local(kind: str) -> Launch:
    # The interpreter behind a virtual environment, whose own path would point at the project.
    python = getattr(sys, "_base_executable", sys.executable)
    environment = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
    return Launch(kind, [python, *PYTHON_ARGUMENTS], environment)
