"""The command lines that start a workspace's first process."""

import os
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._sandbox.workspace import allowlist

MEMORY = 4 << 30
DISK = 1 << 30
PROCESSES = 512
LIMITS = {"RLIMIT_CORE": 0, "RLIMIT_FSIZE": DISK}
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
SITE = "/opt/ubx"
SPARE_USERS = range(60578, 61184)
"""Ids that neither Debian nor systemd gives out."""


@dataclass(frozen=True)
class Launch:
    command: list[str]
    env: dict[str, str] | None
    packages: list[str]
    limits: dict[str, int]
    programs: dict[str, Path] = field(default_factory=dict)
    path: str = ""
    """Empty for the image's own."""


class Launcher(Protocol):
    @property
    def kind(self) -> str: ...

    @property
    def advice(self) -> str:
        """What to do when it does not work."""

    def launch(self, programs: Sequence[str], network: bool) -> Launch: ...


def _guest() -> list[str]:
    return ["-I", "-S", "-X", "utf8", "-c", Path(__file__).with_name("guest.py").read_text(encoding="utf-8")]


def _packages() -> dict[str, Path]:
    return {f"{SITE}/{package.name}": package for package in allowlist.pytest_packages()}


@dataclass(frozen=True)
class Bubblewrap:
    hidden: Sequence[Path]
    kind = "native"
    advice = "on Linux, install bubblewrap 0.7 or later and allow it user namespaces"

    def launch(self, programs: Sequence[str], network: bool) -> Launch:
        if not (bwrap := shutil.which("bwrap")):
            raise Fault("bwrap was not found")
        found = allowlist.find_programs(programs)
        shown = [*map(Path, allowlist.SYSTEM + (allowlist.NETWORK if network else ()))]
        shown += allowlist.python_paths()
        shown += [path for program in found.values() for path in allowlist.program_paths(program)]
        command = [bwrap, "--as-pid-1", "--new-session", "--hostname", "sandbox"]
        command += ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
        command += [] if network else ["--unshare-net"]
        command += ["--proc", "/proc", "--dev", "/dev", "--dir", "/etc", "--dir", "/opt", "--dir", SITE]
        for folder in ("/sandbox", "/tmp", "/dev/shm"):
            command += ["--perms", "1777", "--size", str(DISK), "--tmpfs", folder]
        command += self._mounts(shown)
        for target, package in _packages().items():
            command += ["--ro-bind", str(package), target]
        # They point into the writable part, where the first process writes them.
        for name in ("passwd", "group", "hosts"):
            command += ["--symlink", f"/sandbox/etc/{name}", f"/etc/{name}"]
        command += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", *self._user()]
        command += [str(allowlist.PYTHON), *_guest()]
        limits = LIMITS | {"RLIMIT_DATA": MEMORY, "RLIMIT_NPROC": PROCESSES}
        return Launch(command, {"PATH": SYSTEM_PATH}, list(_packages()), limits, found, SYSTEM_PATH)

    def _mounts(self, wanted: list[Path]) -> list[str]:
        """Outermost first, so that a cover hides part of a mount, and a program can lie under a cover."""
        secret = allowlist.secret_paths(self.hidden, wanted)
        shown = {path for path in wanted if path.exists() and path.resolve() not in secret}
        options: list[str] = []
        covers: list[str] = []
        for path in sorted(shown | secret):
            nearest = next((folder for folder in path.parents if folder in shown | secret), None)
            if path in secret and nearest in shown and path.is_dir():
                options += ["--tmpfs", str(path)]
                covers += ["--remount-ro", str(path)]
            elif path in secret and nearest in shown:
                options += ["--ro-bind", os.devnull, str(path)]
            elif path in shown and path.is_symlink() and path.parent == Path("/"):
                options += ["--symlink", os.readlink(path), str(path)]
            elif path in shown and nearest not in shown:
                # Parents made on the way would be closed to all but root.
                options += ["--dir", str(path.parent), "--ro-bind", str(path), str(path)]
        return options + covers

    def _user(self) -> list[str]:
        if os.geteuid():
            return ["--unshare-user", "--uid", "1000", "--gid", "1000", "--"]
        # Root under another name would still own the machine's files and escape the process limit.
        user = secrets.choice(SPARE_USERS)
        drop = [f"--reuid={user}", f"--regid={user}", "--clear-groups", "--inh-caps=-all", "--no-new-privs"]
        return ["--", "setpriv", *drop]


@dataclass(frozen=True)
class Container:
    engine: str
    image: str
    run_options: Sequence[str]
    kind = "container"

    @property
    def advice(self) -> str:
        return f"start {self.engine} and give it the image {self.image}, with Python 3.10 or later and bash"

    def launch(self, programs: Sequence[str], network: bool) -> Launch:
        command = [self.engine, "run", "--rm", "--interactive", "--read-only", "--user=1000:1000"]
        command += ["--cap-drop=ALL", "--security-opt=no-new-privileges", "--log-driver=none", "--init=false"]
        command += [f"--memory={MEMORY}", f"--pids-limit={PROCESSES}", "--workdir=/", "--entrypoint=python3"]
        command += [] if network else ["--network=none"]
        command += [f"--tmpfs={folder}:rw,exec,mode=1777,size={DISK}" for folder in ("/sandbox", "/tmp")]
        command += [f"--volume={package}:{target}:ro" for target, package in _packages().items()]
        command += [*self.run_options, self.image, *_guest()]
        return Launch(command, None, list(_packages()), LIMITS)


class Unconfined:
    kind = "none"
    advice = "install bash, or use --ubx-sandbox container"

    def launch(self, programs: Sequence[str], network: bool) -> Launch:
        path = os.environ.get("PATH", SYSTEM_PATH)
        packages = [str(package) for package in allowlist.pytest_packages()]
        found = allowlist.find_programs(programs)
        return Launch([str(allowlist.PYTHON), *_guest()], {"PATH": path}, packages, LIMITS, found, path)
