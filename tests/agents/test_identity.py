"""Answers are saved under a contestant's id, so an id that changes makes users pay for them again."""

from contextlib import closing

import pytest

from pytest_unbenchmaxxed._config.sources import Sources, resolve
from pytest_unbenchmaxxed._contestants.agents import Agent, load_harnesses
from pytest_unbenchmaxxed._contestants.roster import ShellLoopModel, enter
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._sandbox.workspace import Workspaces

# As version 0.1.0 computes them with its default settings: behind the proxy, and then under a login.
RELEASED = {
    "claude-code": ["cd476e4ad76dfaea", "0bfcc739746c8d94"],
    "codex": ["b2be04305857484e", "442af5a2b3fd0ade"],
    "opencode": ["005e211478c660f6", "50921015bcdc38a3"],
    "pi": ["40e1e589522b5517", "cbe7dca130b0faf5"],
    "gemini-cli": ["a59c819a8e706ee2", "1f678b7ec01aaae5"],
    "antigravity": ["b76603109e1164fc"],
}


@pytest.fixture
def means_with(tmp_path, monkeypatch):
    monkeypatch.setattr(Agent, "version", lambda _: "1.2.3")
    monkeypatch.setattr(Workspaces, "kind", "native")
    return lambda **flags: closing(Means(resolve(Sources(flags, {}, {}, (), tmp_path))))


@pytest.mark.parametrize("harness", load_harnesses())
def test_a_shipped_harness_keeps_its_released_id(means_with, harness):
    login, ids = load_harnesses()[harness].login, []
    for flags in [{}, {"agent_login": login.paths[0]}] if login else [{}]:
        with means_with(**flags) as means:
            ids.append(enter(f"{harness}:acme/one", [], means).identity.id)
    assert ids == RELEASED[harness]


def test_the_shell_loop_keeps_its_released_id(means_with):
    with means_with() as means:
        assert (
            ShellLoopModel("one", means.endpoints.model("acme/one"), means).identity.id == "4e67e2e68c080d0b"
        )
