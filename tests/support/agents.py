"""Shared by the tests of workspaces and coding agents."""

import contextlib
import functools
import json
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._budget import Budget
from pytest_unbenchmaxxed._contestants.agents import Agent, AgentOptions
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Client, Endpoints, RequestOptions
from pytest_unbenchmaxxed._sandbox.workspace import open_workspaces
from tests.support.model_server import ModelServer, catalog_row

KEY = "sk-real-key-marker"
MODEL = "acme/one"
RECORDED = Path(__file__).parents[1] / "agents" / "recorded"


@functools.cache
def _native():
    workspaces = open_workspaces("native")
    with contextlib.suppress(UsageError):
        workspaces.check()
        return workspaces
    return None


def native_workspaces():
    return _native() or pytest.skip("needs a working bubblewrap")


def recorded(name):
    return json.loads((RECORDED / f"{name}.json").read_text(encoding="utf-8"))


@contextlib.contextmanager
def served_agent(profile, respond, workspaces, *, model=MODEL, budget=None, retries=0, **options):
    """An agent whose OpenRouter is a scripted loopback server; yields both."""
    catalog = [catalog_row(model.partition("@")[0], efforts=["high", "low"])]
    with ModelServer(respond, catalog=catalog, key=KEY) as server:
        variables = {"OPENROUTER_BASE_URL": server.url, "OPENROUTER_API_KEY": KEY}
        model = Endpoints(variables, None, ()).model(model)
        with contextlib.closing(Client(RequestOptions(retries=retries), Budget(budget))) as client:
            yield Agent(profile, model, AgentOptions(**options), client, workspaces), server
