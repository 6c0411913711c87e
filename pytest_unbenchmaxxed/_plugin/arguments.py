"""What was typed, as against what the ini's `addopts` adds. Every pytest run loads this, so it is cheap."""

import argparse
import os
import shlex
from collections.abc import Callable

import pytest

PARSER = pytest.StashKey[pytest.Parser]()
INSTALLED = pytest.StashKey[frozenset[str]]()
"""The options of pytest and its installed plugins, without those of the project's conftest.py."""
JOB = pytest.StashKey[Callable[[], int]]()
"""Work that needs no test session."""
ON_EXIT = pytest.StashKey[Callable[[int], None]]()
"""Is told the exit status, however the command ends."""
UNPARSED = pytest.StashKey[bool]()
"""The command is meant for this plugin, and pytest has not got through its arguments and conftest.py."""
WORKER_KEY = "ubx"
"""Under which an xdist worker finds its orders."""


def standing_arguments() -> list[str]:
    return shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))


def typed_arguments(config: pytest.Config) -> list[str]:
    """`PYTEST_ADDOPTS` and the command line, without the ini's `addopts`. A worker is sent both."""
    standing = [] if hasattr(config, "workerinput") else standing_arguments()
    return [*standing, *map(str, config.invocation_params.args)]


def typed_options(config: pytest.Config) -> argparse.Namespace:
    return config.stash[PARSER].parse_known_args(typed_arguments(config))
