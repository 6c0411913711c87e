"""Tasks go only where the user sent them, and the model that answers is the one that was named."""

import pytest

from pytest_unbenchmaxxed._llm.listing import is_listed
from tests.support.model_server import ModelServer
from tests.support.project import TAUGHT
from tests.support.scripted import cast


def host(server):
    return server.url.split("/")[2]


def test_a_suite_on_the_users_server_does_not_stray_to_openrouter(project):
    with ModelServer(cast) as own:
        flags = ("--ubx-base-url", own.url, "--ubx-n", "1", "--ubx-tests", "5", *TAUGHT)
        first = project.run(*flags, "--ubx-models", "x/good,control:reference")
        readers = "the teacher acme/teacher, the reviewer zen/reviewer, x/good"
        first.stdout.fnmatch_lines([f"ubx: tasks go to {host(own)}: {readers}", "*accepted"])

        added = project.run("--ubx-suite", "latest", "--ubx-models", "acme/good@high")
        assert added.ret == 4
        assert f"--ubx-base-url {own.url}" in added.errlines[0]
        assert "write openrouter:acme/good@high" in added.errlines[0]
        assert not project.server.requests and not project.server.catalog_requests

        chosen = project.run("--ubx-suite", "latest", "--ubx-models", "openrouter:acme/good")
        chosen.stdout.fnmatch_lines([f"ubx: tasks go to {host(project.server)} (OpenRouter*acme/good"])
        # The last command had no --ubx-base-url, but the suite remembers.
        assert project.run("--ubx-suite", "latest", "--ubx-models", "bolt/good").ret == 4
    assert project.calls() == {"acme/good": 1}


def test_a_forgotten_prefix_or_an_unfollowed_gateway_sends_nothing(project, monkeypatch):
    with ModelServer(cast) as own:
        project.write("pytest.ini", f"[pytest]\nubx_endpoints = lab url={own.url}")
        assert project.run(*project.tasks(1), "--ubx-models", "lab:x/good").ret == 0
        result = project.run("--ubx-suite", "latest", "--ubx-models", "acme/good")
        assert result.ret == 4 and "write lab:acme/good" in result.errlines[0]

        monkeypatch.setenv("OPENAI_API_KEY", "key")
        monkeypatch.setenv("OPENAI_BASE_URL", own.url)
        result = project.run("--ubx-suite", "latest", "--ubx-models", "openai:good")
        assert result.ret == 4 and "$OPENAI_BASE_URL names another server" in result.errlines[0]
    assert (len(own.requests), project.server.requests) == (1, [])


def test_a_model_that_its_server_does_not_list_passes_no_gate(project):
    with ModelServer(cast, catalog=[{"id": "old/good"}]) as own:
        models = ("--ubx-base-url", own.url, "--ubx-models", "old/good,new/good")
        gate = (*models, "--ubx-baseline", "old/good", "--ubx-margin", "1")
        result = project.run(*project.tasks(3), *gate)
        assert (result.ret, project.report["gate"]["verdict"], own.requests) == (11, "invalid", [])
        assert "new/good lists only old/good" in result.outlines[-1]

        assert project.run("--ubx-suite", "latest", *models).ret == 0
        assert [row["listed_instead"] for row in project.report["contestants"]] == [["old/good"], []]
        result = project.run("--ubx-suite", "latest", *gate)
        assert (result.ret, len(own.requests)) == (11, 6) and "lists only old/good" in result.outlines[-1]

        own.catalog.append({"id": "new/good"})
        result = project.run("--ubx-suite", "latest", *gate)
        result.stdout.fnmatch_lines(["*3 saved answers of new/good cannot be reused*did not list it then*"])
        assert (result.ret, len(own.requests)) == (0, 9)


@pytest.mark.parametrize(
    ("name", "listed", "found"),
    [
        ("qwen3", "qwen3:latest", True),
        ("qwen3:latest", "qwen3", True),
        ("Qwen3-8B", "qwen/qwen3-8b", True),
        ("gemini-pro", "models/gemini-pro", True),
        ("new", "/models/New-Q4_K_M.gguf", True),
        ("new", "C:\\models\\new-00001-of-00003.gguf", True),
        ("sonnet-4-5", "sonnet-4-5-20250929", True),
        ("openai/anything", "openai/*", True),
        ("new", "old", False),
        ("qwen3", "qwen3:8b", False),
        ("qwen3:14b", "qwen3:8b", False),
        ("gpt-4", "gpt-4o", False),
        ("model", "model-old", False),
        ("model-tuned", "model", False),
        ("m-2026-02-01", "m-2026-01-01", False),
        ("m-q8_0", "m-q4_0.gguf", False),
        ("team-b/m", "team-a/m", False),
    ],
)
def test_which_names_a_list_holds(name, listed, found):
    assert is_listed(name, [listed]) == found
