import pytest

from pytest_unbenchmaxxed._sandbox import open_sandbox


@pytest.fixture(scope="session")
def sandbox():
    sandbox = open_sandbox("native")
    yield sandbox
    sandbox.close()
