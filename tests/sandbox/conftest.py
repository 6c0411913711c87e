import pytest

from tests.support.sandboxes import KINDS, opened


@pytest.fixture(scope="session", params=KINDS)
def sandbox(request):
    sandbox = opened(request.param)
    yield sandbox
    sandbox.close()
