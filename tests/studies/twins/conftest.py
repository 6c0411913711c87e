import json

import pytest

from pytest_unbenchmaxxed._sources.datasets import read_dataset


@pytest.fixture(scope="session")
def public(sandbox, tmp_path_factory):
    """Turns a row of a data set into a task."""

    def read(row):
        path = tmp_path_factory.mktemp("data") / "problems.jsonl"
        path.write_text(json.dumps(row))
        [(_, task)] = read_dataset(path, sandbox).tasks
        return task

    return read
