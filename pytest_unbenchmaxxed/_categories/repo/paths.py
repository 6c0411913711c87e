"""Which paths a task may name."""

from collections.abc import Collection
from pathlib import PurePosixPath

from pytest_unbenchmaxxed._categories.protocol import Rejected
from pytest_unbenchmaxxed._sandbox.workspace import EXECUTABLES, is_inside

_LONGEST = 200


def checked(path: str) -> str:
    """The path as a workspace reports it."""
    if not is_inside(path) or path.startswith("~") or "\\" in path:
        raise Rejected(
            "a file's path leaves the workspace", f"Use a relative path with `/` and no `..`, not {path!r}."
        )
    plain = str(PurePosixPath(path))
    if plain == EXECUTABLES or not plain.isprintable() or len(plain.encode()) > _LONGEST:
        raise Rejected("a file's name cannot be used", f"Give {path[:_LONGEST]!r} a short, plain name.")
    return plain


def refuse_clashes(paths: Collection[str]) -> None:
    for path in paths:
        if any(str(folder) in paths for folder in PurePosixPath(path).parents):
            raise Rejected("a path is both a file and a folder", f"A folder of {path!r} is also a file.")
