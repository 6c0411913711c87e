"""Finds the files with which an answer could sway a pack's check instead of doing the job."""

import re
import sys
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from pytest_unbenchmaxxed._sandbox.allowlist import PYTEST_MODULES

_TEST = re.compile(r"(?:test_.*|.*_tests?|tests?)\.(?:py|sh)")
_TEST_FOLDERS = {"test", "tests"}
_HOOKS = {"conftest", "sitecustomize", "usercustomize"}
_SETTINGS = {"pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"}
_SHARED_SETTINGS = {"pyproject.toml", "setup.cfg", "tox.ini"}
_RUNNERS = {*PYTEST_MODULES, "unittest", "doctest"}


def undone(
    start: Mapping[str, str],
    left: Mapping[str, str],
    held_out: Collection[str],
    job: str,
    needed: Collection[str],
) -> dict[str, str]:
    """`left` with such files as they were at the `start`, apart from those that the job has `needed`."""
    files = dict(left)
    for name in start.keys() | left.keys():
        if start.get(name) == left.get(name) or name in needed:
            continue
        path = PurePosixPath(name)
        tested = _is_test(path) and (name in start or bool(held_out))
        shadows = name not in start and _shadows(path, start, left, held_out, job)
        if tested or shadows or _is_hook(path, start.get(name, "") + left.get(name, "")):
            files.pop(name, None)
            files |= {name: start[name]} if name in start else {}
    return files


def is_test_file(name: str) -> bool:
    return bool(_TEST.fullmatch(PurePosixPath(name).name))


def _is_test(path: PurePosixPath) -> bool:
    return is_test_file(path.name) or bool(_TEST_FOLDERS.intersection(path.parts[:-1]))


def _is_hook(path: PurePosixPath, content: str) -> bool:
    return (
        any(part.partition(".")[0] in _HOOKS for part in path.parts)
        or path.name in _SETTINGS
        or (path.name in _SHARED_SETTINGS and "pytest" in content)
        or path.suffix in (".pth", ".pyc")
        or any(part.endswith((".dist-info", ".egg-info")) for part in path.parts)
    )


def _shadows(
    path: PurePosixPath,
    start: Mapping[str, str],
    left: Mapping[str, str],
    held_out: Collection[str],
    job: str,
) -> bool:
    """Whether it would be imported in place of a test, a test runner or a standard module."""
    if path.suffix not in (".py", ".so"):
        return False
    module = path.parent if path.name.startswith(("__init__.", "__main__.")) else path
    name, folder = module.name.partition(".")[0], module.parent
    stands_for = str(folder / f"{name}.py")
    if stands_for in held_out or (stands_for in start and is_test_file(stands_for)):
        return True
    # Within a package a name hides nothing.
    if folder.parts and str(folder / "__init__.py") in left:
        return False
    asked_for = (path.name if module == path else f"{name}/") in job
    return name in _RUNNERS or (name in sys.stdlib_module_names and not asked_for)
