"""The three ways to start a Python that will run untrusted code: directly, in bubblewrap, in a container.

The server of function calls and a workspace's first process both start this way. Each says what it `Needs`.
The functions at the end say what of this machine a process in bubblewrap may see, and what it never may.
"""

import importlib.util
import os
import secrets
import shutil
import site
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from pytest_unbenchmaxxed._errors import Fault

DEFAULT_IMAGE = "python:3.13-slim"
DISK = 1 << 30
PROCESSES = 512
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
SPARE_USERS = range(60578, 61184)
"""Ids that neither Debian nor systemd gives out."""
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")

# Comes before the source, which an older Python would fail on in some obscure way.
_VERSION_CHECK = (
    "import sys; sys.version_info >= (3, 11) or "
    "sys.exit('the image has Python %d.%d, and 3.11 or later is needed' % sys.version_info[:2]); "
)

PACKAGE = Path(__file__).resolve().parents[1]
# The interpreter behind a virtual environment, whose own path would point at the project.
PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
PYTEST_MODULES = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
NETWORK = ("/etc/resolv.conf", "/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust")


@dataclass(frozen=True)
class Needs:
    """A Python program, and what must be there for it."""

    python_options: Sequence[str]
    source: str
    container_memory: int
    container_user: int
    writable: Sequence[str] = ()
    """Folders that start empty and hold `DISK` bytes each. All else is read-only."""
    mounts: Mapping[str, Path] = field(default_factory=dict)
    """This machine's files and folders, by their place inside."""
    links: Mapping[str, str] = field(default_factory=dict)
    """Symlinks to make in place of files that an image would have."""
    programs: Sequence[Path] = ()
    """This machine's programs. A container has only its image's."""
    network: bool = False
    shown: Sequence[Path] = ()
    """More of this machine, each in its own place, even where that is otherwise kept out."""
    covered: Sequence[Path] = ()
    """More to keep out. A container has neither."""


@dataclass(frozen=True)
class Launch:
    command: list[str]
    environment: dict[str, str] | None
    """None inherits the user's, which a container engine needs."""


class Launcher(Protocol):
    @property
    def kind(self) -> str:
        """`native`, `container` or `none`, as in `--ubx-sandbox`."""

    @property
    def advice(self) -> str:
        """What to do when it does not start."""

    def launch(self, needs: Needs) -> Launch:
        """How to start `needs.source`. Starts nothing, and raises `Fault` if that cannot work."""


def source_of(name: str) -> str:
    """The text of a file in `inside`."""
    return (Path(__file__).parent / "inside" / name).read_text(encoding="utf-8")


def last_complaint(errors: bytes) -> str:
    """Why a launch failed, from its standard error."""
    lines = map(str.strip, errors.decode(errors="replace").splitlines())
    reasons = [line for line in lines if line and "--help" not in line]
    return reasons[-1][:300] if reasons else ""


def _python(needs: Needs) -> list[str]:
    return [str(PYTHON), *needs.python_options, "-c", needs.source]


def _library_path() -> dict[str, str]:
    """Some builds of Python find their own library only through it."""
    return {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}


@dataclass(frozen=True)
class Direct:
    """Confines nothing. As `native`, it starts a server that confines its children itself."""

    kind: str
    advice = "use --ubx-sandbox container"

    def launch(self, needs: Needs) -> Launch:
        return Launch(_python(needs), _library_path())


@dataclass(frozen=True)
class Bubblewrap:
    hidden: Sequence[Path]
    kind = "native"

    @property
    def advice(self) -> str:
        if not (bwrap := shutil.which("bwrap")):
            return "on Linux, install bubblewrap 0.7 or later (`apt install bubblewrap`)"
        if APPARMOR_SWITCH.exists() and APPARMOR_SWITCH.read_text().strip() == "1":
            profile = f"abi <abi/4.0>, profile bwrap {Path(bwrap).resolve()} flags=(unconfined) {{ userns, }}"
            return (
                f"AppArmor denies bubblewrap its user namespaces, so allow them with `echo '{profile}' "
                "| sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`"
            )
        return (
            "bubblewrap must be 0.7 or later and may need `sudo sysctl user.max_user_namespaces=10000`, "
            "or, inside a container, privileged mode"
        )

    def launch(self, needs: Needs) -> Launch:
        if not (bwrap := shutil.which("bwrap")):
            raise Fault("bwrap was not found")
        shown = [*map(Path, SYSTEM + (NETWORK if needs.network else ()))]
        shown += python_paths()
        shown += [path for program in needs.programs for path in program_paths(program)]
        command = [bwrap, "--as-pid-1", "--new-session", "--hostname", "sandbox"]
        command += ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
        command += [] if needs.network else ["--unshare-net"]
        command += ["--proc", "/proc", "--dev", "/dev", "--dir", "/etc", "--dir", "/opt"]
        for folder in (*needs.writable, "/dev/shm") if needs.writable else ():
            command += ["--perms", "1777", "--size", str(DISK), "--tmpfs", folder]
        command += self._mounts(shown, needs)
        for target, source in needs.mounts.items():
            command += ["--dir", os.path.dirname(target), "--ro-bind", str(source), target]
        for link, target in needs.links.items():
            command += ["--symlink", target, link]
        command += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", *self._user()]
        return Launch([*command, *_python(needs)], {"PATH": SYSTEM_PATH, **_library_path()})

    def obstacle(self) -> str | None:
        """Why it cannot start here, if it cannot."""
        try:
            launch = self.launch(Needs(["-S"], "", container_memory=0, container_user=0))
        except Fault as fault:
            return str(fault)
        done = subprocess.run(launch.command, env=launch.environment, input=b"", capture_output=True)
        return (last_complaint(done.stderr) or "bwrap failed") if done.returncode else None

    def _mounts(self, wanted: list[Path], needs: Needs) -> list[str]:
        """Outermost first, so that a cover hides part of a mount, and a program can lie under a cover."""
        secret = secret_paths([*self.hidden, *needs.covered], wanted).difference(needs.shown)
        shown = {path for path in (*wanted, *needs.shown) if path.exists() and path.resolve() not in secret}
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
        if not shutil.which(self.engine):
            return f"install and start {self.engine}, or name another engine with --ubx-container-engine"
        return (
            f"check that {self.engine} is running, and that the image {self.image} has Python 3.11 or later"
        )

    def launch(self, needs: Needs) -> Launch:
        command = [shutil.which(self.engine) or self.engine, "run", "--rm", "--interactive", "--init=false"]
        command += ["--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
        command += [f"--user={needs.container_user}:{needs.container_user}", "--workdir=/"]
        command += [f"--memory={needs.container_memory}", f"--pids-limit={PROCESSES}"]
        # The engine would write results to its log, outside the private folder.
        command += ["--log-driver=none", "--entrypoint=python3"]
        command += [] if needs.network else ["--network=none"]
        command += [] if needs.writable else ["--ipc=none"]
        command += [f"--tmpfs={folder}:rw,exec,mode=1777,size={DISK}" for folder in needs.writable]
        command += [f"--volume={source}:{target}:ro" for target, source in needs.mounts.items()]
        command += [*self.run_options, self.image, *needs.python_options, "-c", _VERSION_CHECK + needs.source]
        return Launch(command, None)

    def answers(self) -> bool:
        """Docker's client is often installed without a running engine."""
        try:
            return subprocess.run([self.engine, "version"], capture_output=True, timeout=20).returncode == 0
        except (OSError, subprocess.TimeoutExpired):
            return False


def containers(engine: str | None, image: str | None, run_options: Sequence[str]) -> list[Container]:
    """One for the engine that was named, or else for each that is installed. Never empty."""
    engines = [engine] if engine else [name for name in ("docker", "podman") if shutil.which(name)]
    return [Container(name, image or DEFAULT_IMAGE, run_options) for name in engines or ["docker"]]


def pytest_packages() -> list[Path]:
    """pytest and what it imports, one by one: their folder holds this package too."""
    specs = [importlib.util.find_spec(name) for name in PYTEST_MODULES]
    origins = [Path(spec.origin) for spec in specs if spec and spec.origin]
    packages = [origin.parent if origin.name == "__init__.py" else origin for origin in origins]
    # pytest reads versions from this metadata as it prints its header.
    return packages + [info for path in packages for info in path.parent.glob(f"{path.name}-[0-9]*-info")]


def python_paths() -> list[Path]:
    """The interpreter's own parts; its prefix may be as wide as HOME."""
    prefix = Path(sys.base_prefix)
    base = {"base": sys.base_prefix, "platbase": sys.base_exec_prefix}
    library = [Path(sysconfig.get_path(name, vars=base)) for name in ("stdlib", "platstdlib")]
    return [path.resolve() for path in library] + program_paths(PYTHON) + list(prefix.glob("lib/libpython*"))


def find_programs(names: Iterable[str]) -> dict[str, Path]:
    """Those that are installed, with the interpreters that their first lines name."""
    found: dict[str, Path] = {}
    for name in names:
        if location := shutil.which(name):
            path = found[os.path.basename(name)] = Path(location).resolve()
            with path.open("rb") as file:
                words = file.readline(200).decode(errors="replace").split()
            if words and words[0].startswith("#!") and words[0].endswith("env"):
                wanted = [word for word in words[1:] if not word.startswith("-")][:1]
                found |= find_programs(word for word in wanted if not word.startswith("python"))
    return found


def program_paths(program: Path) -> list[Path]:
    """A program with its npm packages or conda libraries, and never the folder that they lie in."""
    if modules := [folder for folder in program.parents if folder.name == "node_modules"]:
        return [modules[-1]]
    prefix = program.parent.parent
    return [program, prefix / "lib"] if (prefix / "conda-meta").is_dir() else [program]


def secret_paths(hidden: Iterable[Path], shown: Iterable[Path]) -> set[Path]:
    """Where any of these lies within something allowed, it is covered."""
    here = Path.cwd()
    projects = [folder for folder in here.parents if (folder / ".git").exists()]
    sites = [*site.getsitepackages([sys.prefix, sys.base_prefix]), site.getusersitepackages()]
    copies = [
        copy
        for folder in shown
        for within in ("", "lib*/", "local/lib*/")
        for copy in folder.glob(f"{within}python*/*-packages/{PACKAGE.name}")
    ]
    paths = [here, *projects, Path.home(), Path("/usr/src"), PACKAGE, *map(Path, sites), *copies, *hidden]
    paths += [here / ".env", here / ".private"]  # Either may be a link to elsewhere.
    return {path.resolve() for path in paths if path.exists()}
