"""What is kept of a repository: its files, and which of its tests reach which functions."""

import base64
import zlib
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from pytest_unbenchmaxxed._categories.repo.checkout.code import Function, Module, module
from pytest_unbenchmaxxed._records import Record
from pytest_unbenchmaxxed._sandbox.environments import Environment


class Snapshot(Record):
    """All that it takes to run a repository's tests."""

    python: str
    project: str
    """Where the repository was. No sandbox shows that folder."""
    files: dict[str, str]
    folder: str = "."
    """The one that pytest starts in. Tests' ids go from there."""
    roots: tuple[str, ...] = ()
    """The folders on the import path."""
    sources: tuple[str, ...] = ()
    """The project's own modules: no tests, and nothing vendored."""
    preload: tuple[str, ...] = ()
    """Slow imports that every run of its tests needs."""

    def import_path(self, source: str) -> str:
        path = PurePosixPath(source)
        root = max(filter(path.is_relative_to, self.roots), key=len, default=".")
        return str(path.relative_to(root))

    @cached_property
    def environment(self) -> Environment:
        modules = tuple((self.import_path(path), self.files[path]) for path in self.sources)
        return Environment(self.python, self.project, self.roots, modules)

    def module(self, path: str) -> Module:
        return module(path, self.files[path])

    def function(self, key: str) -> Function:
        path, _, name = key.rpartition("::")
        return self.module(path).functions[name]


class Test(Record):
    """One that passed every time."""

    __test__ = False

    id: str
    written: str
    """The key of its function, which tests with other parameters share. Empty if none can be taken out."""
    seconds: float
    reach: dict[str, int]
    """For each function that it reaches, how deep the first call lies: 1 if the test makes it."""


class Survey(Snapshot):
    tests: tuple[Test, ...]
    test_files: tuple[str, ...]
    targets: tuple[str, ...]
    """The keys of the functions that may be damaged."""
    calls: tuple[tuple[str, str], ...]
    """Pairs of functions of which the first calls the second."""
    at_import: tuple[str, ...]
    """The functions that run while the tests are collected."""
    left_out: dict[str, int]
    """How many tests, for each reason. Safe to publish."""
    remarks: tuple[str, ...] = ()
    """Warnings, which are safe to print."""

    def packed(self) -> str:
        return base64.b64encode(zlib.compress(self.model_dump_json().encode())).decode()


@lru_cache(maxsize=2)
def unpacked(text: str) -> Survey:
    return Survey.model_validate_json(zlib.decompress(base64.b64decode(text)))
