import pytest

from pytest_unbenchmaxxed._sandbox import open_sandbox
from tests.support.categories import installed


@pytest.fixture(scope="session")
def node_sandbox():
    sandbox = open_sandbox("native")
    yield sandbox
    sandbox.close()


@pytest.fixture
def javascript():
    return installed("javascript")
