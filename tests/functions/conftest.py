import pytest

from pytest_unbenchmaxxed._sandbox import open_sandbox
from tests.support.categories import installed
from tests.support.function_tasks import recipe, task_file


@pytest.fixture(scope="session")
def function_sandbox():
    sandbox = open_sandbox("native")
    yield sandbox
    sandbox.close()


@pytest.fixture
def sandbox(function_sandbox):
    return function_sandbox


@pytest.fixture
def python():
    return installed("python")


@pytest.fixture(scope="session")
def toll_task(function_sandbox):
    return installed("python").build(task_file(), recipe("medium"), 30, function_sandbox)
