"""A user's own interpreter in a workspace: with its packages, and without any copy of the project."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._sandbox.copies import Originals
from pytest_unbenchmaxxed._sandbox.launchers import PACKAGE, SYSTEM, last_complaint, source_of

OLDEST = (3, 7)
_ADVICE = "name the project's interpreter with --ubx-repo-python"
_DESCRIBING_SECONDS = 120


@dataclass(frozen=True, repr=False)
class Environment:
    """What a task asks for. It is hashable, so that each is looked into once."""

    python: str
    project: str = ""
    """The folder of this machine whose code the workspace stands in for."""
    roots: tuple[str, ...] = ()
    """The workspace's folders that are on the import path."""
    modules: tuple[tuple[str, str], ...] = ()
    """The project's own, each with its text, by their paths from those folders."""


@dataclass(frozen=True, repr=False)
class Interpreter:
    """Its paths hold no symlink."""

    version: tuple[int, ...]
    executable: Path
    prefix: Path
    base: Path
    stdlib: Sequence[Path]
    sites: Sequence[Path]
    """The folders that packages are installed in."""
    linked: Sequence[Path]
    """Other folders on its path, which editable installs put there."""
    mapped: Mapping[str, Path]
    """The packages and modules of editable installs that put no folder there."""

    @cached_property
    def entries(self) -> dict[str, Path]:
        """All that it can import beyond the standard library, with the metadata, by file name."""
        found = [path for folder in self.sites for path in sorted(folder.iterdir()) if _is_wanted(path)]
        # The rest of a project's folder may hold its history and its keys.
        found += [path for folder in self.linked for path in sorted(folder.iterdir()) if _is_code(path)]
        named = [(path.name, path.resolve()) for path in found] + list(self.mapped.items())
        return dict(reversed(named))

    @property
    def scripts(self) -> Path | None:
        """The folder of its packages' commands, unless the whole machine shares that."""
        return self.prefix / "bin" if _is_environment(self.prefix) else None


def locate(given: Path | None) -> str | None:
    """The user may name an interpreter, its environment's folder, or a command. A link is not followed."""
    if given is None:
        return None
    command = None if os.path.lexists(given) or given.parent != Path.cwd() else shutil.which(given.name)
    return os.path.abspath(command or (given / "bin/python" if given.is_dir() else given))


def own_python(project: Path) -> str | None:
    return locate(project / ".venv") if (project / ".venv").is_dir() else None


@cache
def interpreter(python: str) -> Interpreter:
    """Raises `Fault`. The user's own program runs unconfined here, on no code but ours."""
    told = _describe(python)
    if tuple(told["version"]) < OLDEST:
        raise Fault(
            "the interpreter is Python {}.{}, and {}.{} or later is needed".format(*told["version"], *OLDEST)
        )
    stdlib, sites, path = (
        [Path(each).resolve() for each in told[key]] for key in ("stdlib", "sites", "path")
    )
    sites = [each for each in path if each in sites or each.name.endswith(("-packages", ".egg"))]
    mapped = {}
    for name, place in told["mapped"].items():
        target = next((each for each in (Path(place), Path(f"{place}.py")) if each.exists()), None)
        if target and name.isidentifier():
            mapped[name + (target.suffix if target.is_file() else "")] = target.resolve()
    return Interpreter(
        version=tuple(told["version"]),
        executable=Path(told["executable"]).resolve(),
        prefix=Path(told["prefix"]).resolve(),
        base=Path(told["base"]).resolve(),
        stdlib=stdlib,
        sites=sites,
        linked=[each for each in path if not any(map(each.is_relative_to, (*stdlib, *sites)))],
        mapped=mapped,
    )


def _describe(python: str) -> Any:
    # What the command's own shell adds to the path would not be there when the suite is graded again.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    try:
        with tempfile.TemporaryDirectory() as nowhere:
            done = subprocess.run(
                [python, "-B", "-c", source_of("describe.py")],
                cwd=nowhere,
                env=variables,
                input=b"",
                capture_output=True,
                timeout=_DESCRIBING_SECONDS,
            )
        return json.loads(done.stdout.rstrip().rpartition(b"\n")[2])
    except OSError as error:
        why = error.strerror
    except subprocess.TimeoutExpired:
        why = "it does not end"
    except ValueError:
        why = (
            "it is no Python 3.7 or later"
            if last_complaint(done.stderr) or not done.returncode
            else "it fails"
        )
    raise Fault(f"the interpreter does not run ({why}): {_ADVICE}")


def _is_environment(prefix: Path) -> bool:
    return (prefix / "pyvenv.cfg").exists() or (prefix / "conda-meta").is_dir()


def _is_ours(name: str) -> bool:
    return PACKAGE.name in name.replace("-", "_")


def _is_wanted(path: Path) -> bool:
    """Not what points the import system at other folders: those are taken one by one."""
    if "editable" in path.name and not path.name.startswith("editables"):
        return False
    if path.suffix == ".pth":
        with suppress(OSError):
            text = path.read_text(encoding="utf-8", errors="replace")
            return "import " in text and "editable" not in text
    return path.suffix not in (".pth", ".egg-link") and not _is_ours(path.name)


def _is_code(path: Path) -> bool:
    if _is_ours(path.name) or path.name in ("setup.py", "conftest.py", "tests", "test"):
        return False
    is_package = (path / "__init__.py").exists() or (path.parent.name == "src" and path.name.isidentifier())
    return is_package or path.suffix in (".py", ".so", ".egg-info")


@dataclass(frozen=True, repr=False)
class Furnishing:
    """How a sandbox gets an environment."""

    orders: dict[str, Any]
    """For the workspace's first process."""
    shown: list[Path]
    covered: list[Path]
    exposed: set[str] = field(default_factory=set)
    """The project's modules that have a copy which cannot be taken away, as in the standard library."""


def furnish(environment: Environment) -> Furnishing:
    """Reads through all that the sandbox will show, which takes a second or two. Raises `Fault`."""
    python, modules = interpreter(environment.python), dict(environment.modules)
    project = Path(environment.project).resolve() if environment.project else None
    packages = {_package(module, modules) for module in modules}
    # Some projects install their tests too, and those would hold the hidden ones.
    packages |= {"test", "tests"} if modules else set()

    def is_own(name: str, path: Path) -> bool:
        installed = any(map(path.is_relative_to, python.sites))
        stem = name.partition(".")[0]
        is_module = path.is_dir() or path.suffix in (".py", ".so", ".pyc")
        return (is_module and "-" not in name and not packages.isdisjoint((stem, f"{stem}.py"))) or bool(
            project and not installed and path.is_relative_to(project)
        )

    entries = {name: path for name, path in python.entries.items() if not is_own(name, path)}
    shown = [*_parts(python), *(path for path in entries.values() if path.parent not in python.sites)]
    covered = [
        path for name, path in python.entries.items() if name not in entries and path.parent in python.sites
    ]
    covered += [*_private_parts(python, packages), *([project] if project else [])]
    covered += [folder / ".git" for folder in (project.parents if project else ())]
    exposed = set()
    for copy, module in Originals(modules).search(
        _outermost([*shown, *map(Path, SYSTEM)]) if modules else ()
    ):
        if any(copy.is_relative_to(path) for path in covered if path != project):
            continue
        if (
            project
            and copy.is_relative_to(project)
            and not any(map(copy.is_relative_to, _inside(shown, project)))
        ):
            continue
        standard = any(map(copy.is_relative_to, python.stdlib)) and "site-packages" not in copy.parts
        if module is None:
            covered.append(copy)
        elif standard or not copy.as_posix().endswith(f"/{module}"):
            exposed.add(module)
        else:
            covered.append(Path(str(copy).removesuffix(module), _package(module, modules)))
    covered += [each for path in covered if path.suffix == ".py" for each in _compiled(path)]
    orders = {
        "python": str(python.executable),
        "home": str(python.base / "bin"),
        "library": python.stdlib[0].name,
        "packages": {name: str(path) for name, path in entries.items()},
        "scripts": str(python.scripts or ""),
        "roots": environment.roots,
    }
    return Furnishing(orders, shown, covered, exposed)


def _package(module: str, modules: Mapping[str, str]) -> str:
    """The module's outermost package that is no namespace, or else itself."""
    folders = reversed(PurePosixPath(module).parents[:-1])
    return next((str(folder) for folder in folders if f"{folder}/__init__.py" in modules), module)


def _parts(python: Interpreter) -> list[Path]:
    """Never a whole prefix, which may be as wide as HOME."""
    parts = [python.executable, *python.stdlib, *python.sites, *python.base.glob("lib/libpython*")]
    for prefix in filter(_is_environment, (python.prefix, python.base)):
        parts += [prefix / name for name in ("bin", "lib", "share", "ssl")]
    return parts


def _private_parts(python: Interpreter, packages: set[str]) -> Iterator[Path]:
    for folder in python.stdlib:
        if folder / "site-packages" not in python.sites:
            yield folder / "site-packages"
    # People export their keys in these.
    for prefix in (python.prefix, python.base):
        yield from prefix.glob("bin/*[aA]ctivate*") if _is_environment(prefix) else ()
    for folder in python.sites:
        yield from (path for path in folder.iterdir() if _is_ours(path.name))
        # Its digests would tell which file was changed.
        for record in folder.glob("*.dist-info/RECORD") if packages else ():
            listed = f"\n{record.read_text(encoding='utf-8', errors='replace')}"
            if any(f"\n{name}/" in listed or f"\n{name}," in listed for name in packages):
                yield record


def _compiled(module: Path) -> Iterator[Path]:
    return module.parent.glob(f"__pycache__/{module.stem}.*.pyc")


def _inside(paths: Sequence[Path], folder: Path) -> list[Path]:
    return [path for path in paths if path.is_relative_to(folder)]


def _outermost(paths: Sequence[Path]) -> list[Path]:
    folders = {path.resolve() for path in paths if path.is_dir()}
    return sorted(folder for folder in folders if folders.isdisjoint(folder.parents))
