"""Several kinds of task in one run, and a kind from another package."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._categories import registry
from tests.support.model_server import Say, catalog_row

CONTROLS = ("--ubx-models", "control:reference,control:examples,control:mutant")
EXAMPLE = Path(__file__).parents[2] / "docs" / "example-category"


def test_the_documented_category_installs_and_runs(project, tmp_path, monkeypatch):
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check")
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "-t", tmp_path, EXAMPLE], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    project.run("--ubx-list", "categories").stdout.fnmatch_lines(
        ["python*coding*", "tracing*reasoning*Say what*"]
    )
    assert project.run("--ubx-category", "tracing", *CONTROLS, "--ubx-n", "3", "-n", "2").ret == 0
    scores = project.scores
    assert (scores["control:reference"], scores["control:mutant"]) == (1, pytest.approx(0.9))
    assert scores["control:examples"] < 0.35

    replies = {"acme/teacher": "```python\ndef f(n):\n    return n * n\n```", "zen/reviewer": "YES"}
    project.server.respond = lambda r: (
        replies.get(r.model) or "\n".join(f"f({n}) = {n * n}" for n in range(100))
    )
    taught = ("--ubx-teacher", "acme/teacher", "--ubx-reviewer", "zen/reviewer", "--ubx-n", "1")
    assert project.run("--ubx-category", "tracing", *taught, "--ubx-models", "bolt/good").ret == 0
    assert project.scores == {"bolt/good": 1}


@pytest.mark.needs("bubblewrap", "node")
@pytest.mark.heavy
def test_every_shipped_category_in_one_run(project):
    def idle(request):
        """Calls the first tool that it is offered, once, and then gives up."""
        tools = request.body.get("tools")
        if tools and request.body["messages"][-1]["role"] == "user":
            return Say(tool_calls=[(tools[0]["function"]["name"], {"command": "ls"})])
        return "I give up."

    project.server.respond = idle
    shipped = registry.shipped()
    flags = ("--ubx-category", ",".join(shipped), "--ubx-n", str(len(shipped)), "--ubx-difficulty", "easy")
    assert (
        project.run(*flags, "--ubx-models", "control:reference,cog/bad", "--ubx-seed", "all", "-n", "2").ret
        == 0
    )
    reference, model = project.report["contestants"]
    assert {name: part["score"] for name, part in reference["by_category"].items()} == dict.fromkeys(
        shipped, 1
    )
    assert reference["by_group"].keys() == {"agentic", "coding", "reasoning"}
    assert (model["harness"], model["solved_rate"], model["tool_calls"]) == ("shell-loop", 0, 2)
    assert len(project.server.requests) == len(shipped) + 2


def test_a_model_without_tool_support_is_refused_before_paying(project):
    project.server.catalog = [catalog_row("acme/plain", tools=False)]
    result = project.run("--ubx-category", "tools", "--ubx-models", "acme/plain")
    assert result.ret == 4 and "tool" in result.errlines[0]
    assert not project.server.requests
