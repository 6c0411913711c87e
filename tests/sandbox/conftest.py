import pytest

from tests.support.sandboxes import KINDS, WITHOUT_LANDLOCK, opened


@pytest.fixture(scope="session", params=[*KINDS, WITHOUT_LANDLOCK])
def sandbox(request):
    sandbox = opened(request.param)
    yield sandbox
    sandbox.close()
