"""Whole runs on the makers' own APIs."""

import re

import pytest

from tests.support.api_server import ApiServer
from tests.support.apis import PRICES
from tests.support.model_server import Say
from tests.support.scripted import solution, task_file


@pytest.fixture
def server(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "own-key")
    monkeypatch.setenv("OPENAI_API_KEY", "own-key")
    with ApiServer(None, key="own-key") as server:
        own = f"url={server.url} input=3 output=15 cached=0.3"
        lines = [
            f"anthropic {own}",
            f"openai kind=responses {own}",
            f"corp kind=azure key=OPENAI_API_KEY {own}",
        ]
        project.write("pytest.ini", "\n    ".join(["[pytest]\nubx_endpoints =", *lines]))
        yield server


@pytest.mark.heavy
def test_a_teacher_a_reviewer_and_contestants_each_speak_their_own_api(project, server):
    def respond(request):
        if request.model == "teacher":
            return Say(task_file(7), reasoning="Hm.")
        return (
            "VERDICT: CLEAR"
            if "VERDICT" in request.prompt
            else Say(solution(request.prompt), reasoning="Hm.")
        )

    server.respond = respond
    authors = (
        "--ubx-teacher",
        "anthropic:teacher",
        "--ubx-reviewer",
        "openai:reviewer",
        "--ubx-difficulty",
        "easy",
    )
    models = (
        "--ubx-models",
        "anthropic:a@high,openai:b,corp:c",
        "--ubx-budget",
        "5",
        "--ubx-max-tokens",
        "4000",
    )
    assert project.run(*authors, *models, "--ubx-n", "1", "--ubx-tests", "6").ret == 0
    assert set(project.scores.values()) == {1}
    assert {(request.model, request.api) for request in server.requests} == {
        *(("teacher", "messages"), ("reviewer", "responses")),
        *(("a", "messages"), ("b", "responses"), ("c", "completions")),
    }
    assert project.report["cost_usd"] == pytest.approx(server.cost(**PRICES), abs=1e-6)


@pytest.mark.heavy
@pytest.mark.needs("bubblewrap")
def test_the_loops_are_cached_and_the_next_estimate_knows_it(project, server):
    def respond(request):
        call = request.body["tools"][0]["name"], {"command": "cat *.py */*.py"}
        return Say(reasoning="Look.", tool_calls=[call]) if len(request.turns) < 15 else "Done."

    server.respond = respond
    flags = ("--ubx-models", "anthropic:a@high", "--ubx-category", "repo,tools", "--ubx-n", "2")
    assert project.run(*flags).ret == 0
    cost = server.cost(**PRICES)
    assert project.report["cost_usd"] == pytest.approx(cost, abs=1e-6) and cost < server.cost(3, 15, 3, 3) / 2
    estimate = re.search(r"estimated cost \$([\d.]+)", project.run(*flags, "--ubx-dry-run").stdout.str())
    assert float(estimate[1]) == pytest.approx(cost, rel=0.25)


def test_a_gateway_that_only_anthropics_own_client_would_follow_stops_the_run(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", project.server.url)
    result = project.run(*project.tasks(1), "--ubx-models", "anthropic:good")
    assert result.ret == 4 and "$ANTHROPIC_BASE_URL names another server" in result.errlines[0]
