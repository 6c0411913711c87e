import json

import pytest

from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sources.datasets import read_dataset


@pytest.fixture(scope="session")
def twin_sandbox():
    sandbox = open_sandbox("native")
    yield sandbox
    sandbox.close()


@pytest.fixture
def sandbox(twin_sandbox):
    return twin_sandbox


@pytest.fixture(scope="session")
def public(twin_sandbox, tmp_path_factory):
    """Turns a row of a data set into a task."""

    def read(row):
        path = tmp_path_factory.mktemp("data") / "problems.jsonl"
        path.write_text(json.dumps(row))
        [(_, task)] = read_dataset(path, twin_sandbox).tasks
        return task

    return read
