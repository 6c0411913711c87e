import pytest

from tests.support.model_server import ModelServer
from tests.support.project import KEY, Project
from tests.support.scripted import CATALOG, cast


@pytest.fixture
def project(pytester, monkeypatch):
    with ModelServer(cast, catalog=CATALOG, key=KEY) as server:
        monkeypatch.setenv("OPENROUTER_BASE_URL", server.url)
        monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
        monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
        monkeypatch.setenv("COLUMNS", "80")
        # Our development tools' plugins, which would only slow down every run's start.
        monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:hypothesispytest -p no:anyio")
        yield Project(pytester, server)
