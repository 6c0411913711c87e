import pytest

from pytest_unbenchmaxxed._categories.javascript.category import JavaScriptCategory
from pytest_unbenchmaxxed._sandbox import open_sandbox


@pytest.fixture(scope="session")
def node_sandbox():
    sandbox = open_sandbox("native")
    yield sandbox
    sandbox.close()


@pytest.fixture
def javascript():
    return JavaScriptCategory()
