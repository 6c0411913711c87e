from contextlib import closing

import pytest

from tests.support.categories import installed
from tests.support.sandboxes import opened


@pytest.fixture(scope="session")
def sandbox():
    with closing(opened("native")) as native:
        yield native


@pytest.fixture
def python():
    return installed("python")
