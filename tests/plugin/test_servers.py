"""What servers do wrong, as a user sees it: the exit status, the verdicts and the cost."""

import pytest

from tests.support.model_server import BrokenStream, HttpError, Raw, Say
from tests.support.scripted import cast, factor_in


def test_a_wrong_address_exits_4_with_the_likely_one(project, monkeypatch):
    monkeypatch.setenv("UBX_API_KEY", project.server.key)
    project.server.any_path = True
    project.server.respond = lambda request: Raw(b'{"error": "MARKER"}', "application/json")
    address = ("--ubx-base-url", project.server.url.removesuffix("/v1"))
    result = project.run(*project.tasks(2), "--ubx-models", "m", *address, "--ubx-concurrency", "1")
    assert (result.ret, len(project.server.requests)) == (4, 1)
    assert project.server.url in result.stderr.str() and "MARKER" not in result.stderr.str()


def test_failed_attempts_stay_in_the_total_and_each_miss_has_its_cause(project):
    project.server.respond = lambda request: BrokenStream()
    flags = ("--ubx-models", "acme/good@max", "--ubx-retries", "0", "--ubx-max-tokens", "1000")
    result = project.run(*project.tasks(3), *flags)
    lost = project.report["assumed_cost_usd"]
    assert result.ret == 11 and lost > 3 * 1000 * 2e-6
    assert project.report["cost_usd"] == lost == pytest.approx(project.report["run_cost_usd"])
    assert project.report["contestants"][0]["cost_usd"] is None
    assert "Cost: up to $" in result.stdout.str()

    replies = {2: HttpError(400, {"error": {"code": "content_filter"}}), 3: Say("", reasoning="return 3")}
    project.server.respond = lambda request: replies.get(factor_in(request.prompt)) or cast(request)
    result = project.run("--ubx-suite", "latest")
    report = project.report
    assert result.ret == 0
    assert report["contestants"][0]["verdicts"] == {"pass": 6, "no-code": 6, "filtered": 6}
    assert report["run_cost_usd"] == pytest.approx(project.server.billed)
    assert report["cost_usd"] == pytest.approx(lost + project.server.billed)
    shown = " ".join(result.stdout.str().split())
    assert "effort=high (asked: max)" in shown and "reasoning parser" in shown


def test_a_resumed_run_knows_that_the_server_bills_past_the_cap(project):
    project.server.respond = lambda request: Say(cast(request), cost=0.2)
    flags = ("--ubx-models", "acme/good", "--ubx-max-tokens", "100", "--ubx-budget", "0.3")
    assert project.run(*project.tasks(3), *flags).ret == 11
    assert project.run("--ubx-suite", "latest", "--ubx-budget", "0.1").ret == 11
    assert project.server.billed == project.report["cost_usd"] == 0.2
    assert "beyond its output cap" in project.report["problems"][0]
