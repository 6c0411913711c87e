"""What of this machine a process in bubblewrap may see, and what it never may."""

import importlib.util
import os
import shutil
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# The interpreter behind a virtual environment, whose own path would point at the project.
PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
PYTEST_MODULES = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
NETWORK = ("/etc/resolv.conf", "/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust")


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
