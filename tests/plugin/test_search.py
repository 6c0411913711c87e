"""`search` through the command line."""

import json
import os
import shlex

import pytest

from tests.support.agents import fake_cli, native_workspaces
from tests.support.model_server import Say

pytestmark = pytest.mark.heavy


def test_a_gate_on_workers_stops_early_at_a_candidate_that_only_matches_greedy(project):
    gate = ("--ubx-baseline", "control:reference", "--ubx-stop-early", "--ubx-n", "100", "-n", "2")
    result = project.run(
        "--ubx-category", "search", "--ubx-models", "control:reference,control:textbook", *gate
    )
    assert result.ret == 1
    assert project.scores == {"control:reference": 1, "control:textbook": 0.125}
    assert all(row["tasks"] < 25 for row in project.report["contestants"])


def test_an_agent_hands_in_its_program_as_a_file(project, tmp_path_factory, monkeypatch):
    native_workspaces()
    fake_cli(folder := tmp_path_factory.mktemp("cli"))
    monkeypatch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    assert (
        project.run("--ubx-category", "search", "--ubx-n", "1", "--ubx-models", "control:textbook").ret == 0
    )
    code = shlex.quote(
        json.loads((project.suite / "tasks/t01.json").read_text())["record"]["task"]["data"]["textbook"]
    )
    write = Say(tool_calls=[("run", {"line": f"printf %s {code} > solution.py"})])
    project.server.respond = lambda request: "Saved." if len(request.body["messages"]) > 1 else write
    agent = ("--ubx-models", "seventh:acme/good", f"--ubx-harnesses={folder / 'harnesses.toml'}")
    assert project.run("--ubx-suite", "latest", *agent, "--ubx-trials", "1").ret == 0
    assert [row["score"] for row in project.report["contestants"]] == [0.125, 0.125]
