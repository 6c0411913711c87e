"""Takes a data set's tasks from an earlier suite, since running every reference can take minutes."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._sandbox.interface import Sandbox
from pytest_unbenchmaxxed._seeds import derive
from pytest_unbenchmaxxed._sources.datasets import Dataset, read_dataset
from pytest_unbenchmaxxed._store import Reading, Store, Suite

VERSION = 2
"""Goes up whenever a file could give other tasks."""


def read_once(path: Path, settings: Settings, sandbox: Sandbox) -> tuple[Dataset, Callable[[Suite], None]]:
    """With the function to tell which suite then holds its tasks."""
    store, key = Store(settings.private_dir), _key(path, settings, sandbox)
    dataset = _earlier(store, key) or read_dataset(path, sandbox, settings.n)
    unread = tuple(sorted(dataset.unread))

    def remember(suite: Suite) -> None:
        # Twins change a suite's tasks.
        if not settings.variants and key == _key(path, settings, sandbox):
            store.save_reading(key, Reading(suite=suite.id, unread=unread))

    return dataset, remember


def _key(path: Path, settings: Settings, sandbox: Sandbox) -> str:
    """All that expected results depend on."""
    content = ""
    with suppress(OSError), path.open("rb") as file:  # Reading the rows names the cause.
        content = hashlib.file_digest(file, "sha256").hexdigest()
    return derive(VERSION, content, settings.n, sys.version, sandbox.kind, settings.container_image)


def _earlier(store: Store, key: str) -> Dataset | None:
    with suppress(UsageError):  # That suite is gone, or damaged.
        if reading := store.reading(key):
            suite = store.suite(reading.suite)
            manifest = suite.manifest()
            tasks = [(slot.name, suite.task(slot.number).task) for slot in manifest.slots]
            return Dataset(tasks, manifest.left_out, set(reading.unread))
    return None
