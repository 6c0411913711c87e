"""Takes a snapshot of a repository: its tracked files, less what would leak, and what a build has added."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from pytest_unbenchmaxxed._categories.repo.checkout.survey import Snapshot
from pytest_unbenchmaxxed._categories.repo.project import Files
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._sandbox.copies import TARS, ZIPS, Originals
from pytest_unbenchmaxxed._sandbox.environments import Interpreter, interpreter
from pytest_unbenchmaxxed._sandbox.workspace import EXECUTABLES, to_bytes, to_text
from pytest_unbenchmaxxed._sources.checkout.layout import BUILT, Layout
from pytest_unbenchmaxxed._sources.checkout.own_settings import without_own_settings

MAX_FILE_BYTES = 8 << 20
MAX_BYTES = 100 << 20
MAX_FILES = 20_000

_NEVER = {"__pycache__", ".private", ".env", "ubx.toml", EXECUTABLES}
_VERSION = re.compile(r"_*(?:scm_|static_)?version_*\.py|_version_\w+\.py|VERSION(?:\.txt)?|version\.txt")
_VERSION_BYTES = 4096
_EXTENSION = re.compile(r"(?!.*__mypyc).+\.(?:so(?:\.\d+)*|dylib)")
_METADATA = ("PKG-INFO", "entry_points.txt", "top_level.txt")


def take_snapshot(project: Path, python: str, private: Path) -> tuple[Snapshot, Layout]:
    """Only reads. Raises `UsageError`, or `Fault` if the interpreter does not run."""
    paths = _tracked(project, private)
    files = {name: without_own_settings(name, _read(path)) for name, path in paths.items()}
    layout = Layout(files, project, interpreter(python))
    built = {name: path for name, path in _built(project, layout, interpreter(python)) if name not in files}
    files |= {name: _read(path) for name, path in built.items()}
    files = {name: files[name] for name in sorted(files.keys() - set(_leaks(files, layout)))}
    if executable := [name for name, path in paths.items() if name in files and path.stat().st_mode & 0o100]:
        files[EXECUTABLES] = "\n".join(executable)
    snapshot = Snapshot(
        python=python,
        project=str(project),
        files=files,
        folder=layout.folder,
        roots=layout.roots,
        sources=layout.sources,
    )
    return snapshot, layout


def _tracked(project: Path, private: Path) -> dict[str, Path]:
    """As they are on disk. A link stands for its target, if that is a tracked file or a folder of data."""
    listed = {to_text(name): project / os.fsdecode(name) for name in _list_files(project)}
    environments = {path.parent for path in listed.values() if path.name == "pyvenv.cfg"}
    kept = {
        name: path
        for name, path in listed.items()
        if _NEVER.isdisjoint(PurePosixPath(name).parts) and {private, *environments}.isdisjoint(path.parents)
    }
    allowed = set(kept.values())
    folders = {name: path.resolve() for name, path in kept.items() if path.is_symlink() and path.is_dir()}
    # Modules would be second copies.
    kept |= {
        f"{name}/{to_text(os.fsencode(path.relative_to(folder)))}": path
        for name, folder in folders.items()
        for path in sorted(allowed)
        if folder in path.parents and folder not in kept[name].parents and path.suffix != ".py"
    }
    sizes = {
        name: path.stat().st_size
        for name, path in kept.items()
        if path.is_file() and path.resolve() in allowed
    }
    sizes = {name: size for name, size in sizes.items() if size <= MAX_FILE_BYTES}
    if not sizes:
        raise UsageError("git tracks no file in it: `git add` the code and its tests")
    if len(sizes) > MAX_FILES or sum(sizes.values()) > MAX_BYTES:
        raise UsageError(
            f"it has over {MAX_FILES:,} tracked files or {MAX_BYTES >> 20} MiB: "
            "name the folder of one project in it"
        )
    return {name: kept[name] for name in sizes}


def _list_files(project: Path) -> list[bytes]:
    # A hook of the user's may run this command, with variables that point at another repository.
    variables = {
        name: value
        for name, value in os.environ.items()
        if name not in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    }
    command = [
        "git",
        "-c",
        "core.fsmonitor=false",
        "-C",
        str(project),
        "ls-files",
        "-z",
        "--recurse-submodules",
    ]
    try:
        done = subprocess.run(command, env=variables | {"LC_ALL": "C"}, input=b"", capture_output=True)
    except OSError:
        raise UsageError("git was not found: install it") from None
    complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
    if "not a git repository" in complaint:
        raise UsageError(
            "it is no git repository, and only tracked files are used: run `git init` and `git add` there"
        )
    if done.returncode:
        raise UsageError(f"git cannot list its files ({complaint}): `git status` there says more")
    return done.stdout.split(b"\0")[:-1]


def _read(path: Path) -> str:
    try:
        return to_text(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def _built(project: Path, layout: Layout, python: Interpreter) -> Iterator[tuple[str, Path]]:
    """Version files, extensions and metadata: from an installed copy, and then from the repository itself."""
    for name, root in layout.packages.items():
        for folder in filter(None, (python.entries.get(name), project / root / name)):
            for path in filter(_is_supplied, folder.rglob("*") if folder.is_dir() else ()):
                yield str(root / name / path.relative_to(folder)), path
    for each in layout.roots:
        found = [path for name in _METADATA for path in (project / each).glob(f"*.egg-info/{name}")]
        for path in (*found, *filter(_is_supplied, (project / each).glob("*"))):
            yield path.relative_to(project).as_posix(), path


def _is_supplied(path: Path) -> bool:
    if _VERSION.fullmatch(path.name):
        return path.is_file() and not path.is_symlink() and path.stat().st_size <= _VERSION_BYTES
    return bool(_EXTENSION.fullmatch(path.name)) and path.is_file()


def _leaks(files: Files, layout: Layout) -> Iterator[str]:
    """Compiled files, and copies of the project's modules."""
    originals = Originals({path: files[path] for path in layout.sources})
    own = {*layout.sources, *layout.tests}
    needed = {folder for path in layout.sources for folder in PurePosixPath(path).parents}
    for name, text in files.items():
        path = PurePosixPath(name)
        compiled = (
            path.suffix in (".so", ".c")
            and str(path.with_name(f"{path.name.partition('.')[0] or '_'}.py")) in own
        )
        if name in layout.sources:
            continue
        if (
            path.suffix in (".pyc", ".pyo")
            or (compiled and (path.suffix == ".so" or "Generated by Cython" in text[:200]))
            or any(
                folder.name in BUILT and folder not in needed and {"test", "tests"}.isdisjoint(folder.parts)
                for folder in path.parents
            )
            or originals.copied_by(path.name, text)
            or (name.endswith(ZIPS + TARS) and originals.are_archived_in(name, to_bytes(text)))
        ):
            yield name
