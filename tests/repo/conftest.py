import pytest

from pytest_unbenchmaxxed._sandbox import open_sandbox
from tests.support.programs import need


@pytest.fixture(scope="session")
def sandbox():
    need("bubblewrap")
    sandbox = open_sandbox("native")
    yield sandbox
    sandbox.close()
