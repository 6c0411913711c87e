import pytest

from tests.support.categories import installed
from tests.support.function_tasks import recipe, task_file


@pytest.fixture(scope="session")
def toll_task(sandbox):
    return installed("python").build(task_file(), recipe("medium"), 30, sandbox)
