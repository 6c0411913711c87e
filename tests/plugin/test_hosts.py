"""Tasks go only where the user sent them, and the model that answers is the one that was named."""

from contextlib import closing

import pytest

from pytest_unbenchmaxxed._config.sources import Sources
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import endpoints
from pytest_unbenchmaxxed._llm.catalog import is_listed
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.hosts import unlisted
from pytest_unbenchmaxxed._run.plan import draw_up, missing_work
from pytest_unbenchmaxxed._run.preflight import preflight
from pytest_unbenchmaxxed._run.resuming import settle
from tests.support import scorecards
from tests.support.model_server import ModelServer, Say
from tests.support.project import KEY, TAUGHT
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


@pytest.fixture
def before_paying(project, monkeypatch):
    """What a command says before its first call, on a suite that has been sent to the endpoints in `seen`."""
    monkeypatch.setitem(endpoints._SHIPPED, "openrouter", (project.server.url, "OPENROUTER_API_KEY"))

    def means_of(flags, environment):
        variables = {"OPENROUTER_API_KEY": KEY, **environment}
        return closing(Means(settle(Sources(flags, variables, {}, (), project.path))))

    def said(seen=(), environment=(), **flags):
        with means_of({"generate": "true", "n": "1"}, {}) as means:
            means.store.create()
            (made := draw_up(means)).save()
        for name, url in dict(seen).items():
            made.suite.mark_seen(name, url, data_collection=False)
        lines = []
        with means_of({"suite": made.suite.id, "models": "acme/good", **flags}, dict(environment)) as means:
            plan = draw_up(means)
            preflight(work := missing_work(plan, plan.seats()), Board(lines.append, means.budget))
            return "\n".join([*lines, *unlisted(work)])

    return said


OWN = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize(
    ("command", "refusal"),
    [
        ({"seen": {"openrouter": OWN}}, r"run with \$OPENROUTER_BASE_URL, and without it acme/good"),
        ({"seen": {"openai": OWN}}, "to keep them on your server, write openai:acme/good"),
        ({"seen": {"lab": OWN}, "models": "lab:x"}, r"url under \[endpoints.lab\] in ubx.toml"),
        ({"environment": {"UBX_BASE_URL": ""}}, "UBX_BASE_URL is empty, so the tasks would go to OpenRouter"),
        ({"environment": {"UBX_PROVIDER": ""}}, "UBX_PROVIDER is empty, so any provider"),
        ({"environment": {"UBX_BASELINE": ""}}, "UBX_BASELINE is empty, so no gate"),
    ],
)
def test_a_setting_that_got_lost_takes_no_task_elsewhere_and_lifts_no_gate(before_paying, command, refusal):
    with pytest.raises(UsageError, match=refusal):
        before_paying(**command)


def test_a_chosen_host_is_named_with_its_terms_and_harmless_empty_variables_pass(project, before_paying):
    variables = {"OPENROUTER_BASE_URL": project.server.url, "UBX_BUDGET": "", "UBX_BASELINE": ""}
    flags = {"provider": "x,y", "allow_data_collection": "true", "min_score": "0.5"}
    said = before_paying({"openrouter": OWN}, variables, **flags)
    assert "(OpenRouter, and only x, y, which may train on them): acme/good" in said
    assert "warning: $UBX_BUDGET is empty, so nothing caps" in said
    assert "UBX_" not in before_paying({}, {"UBX_BASE_URL": "", "UBX_BUDGET": ""}, models="control:mutant")


def test_one_listed_model_is_not_taken_for_both_sides_of_a_gate(before_paying):
    with ModelServer(cast, catalog=[{"id": "/models/m-Q4_K_M.gguf"}]) as own:
        gate = {"base_url": own.url, "models": "m,m-q4_k_m", "baseline": "m"}
        assert "lists one model, /models/m-q4_k_m.gguf, for both m and m-q4_k_m" in before_paying(**gate)
        own.catalog.append({"id": "m"})
        assert "for both" not in before_paying(**gate)


@pytest.mark.heavy
def test_two_names_that_one_model_answers_pass_no_minimum_and_rows_show_the_cap_that_was_sent(project):
    with ModelServer(lambda request: Say(cast(request), model="old")) as own:
        flags = ("--ubx-base-url", own.url, "--ubx-min-score", "0", "-n0")
        result = project.run(*project.tasks(1), "--ubx-models", "old,new", *flags)
    assert result.ret == 11 and "old and new were answered by one model (old)" in result.outlines[-1]
    assert project.run("--ubx-suite", "latest", "--ubx-models", "openrouter:acme/good", "-n0").ret == 0
    notes = {row["label"]: row["notes"] for row in project.report["contestants"]}
    assert (notes["old"], notes["openrouter:acme/good"]) == (["default output cap"], ["output cap 32,000"])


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
        ("qwen3-8b", "/models/Qwen3-8B/", True),
        ("qwen3-8b", "qwen/qwen3-8b@q4_k_m", True),
        ("oss-20b", "oss-20b-mxfp4.gguf", True),
        ("new", "/cache/llama.cpp/team_new-GGUF_new-Q8_0.gguf", True),
        ("new", "old", False),
        ("new", "not_new", False),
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


def test_plain_names_that_went_to_different_hosts_say_so():
    own = scorecards.identity("b", endpoint="base-url")
    card = scorecards.scorecard(scorecards.result("a", [10]), scorecards.result(own, [5]))
    assert [row.notes for row in card.contestants] == [("at openrouter",), ("at base-url",)]
