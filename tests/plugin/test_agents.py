"""Coding agents through the command line, with a made-up CLI from a user's own profile."""

import os
import shlex
import signal
import threading

import pytest

from tests.support.agents import fake_cli, native_workspaces
from tests.support.model_server import HttpError, Say
from tests.support.project import wait_until
from tests.support.scripted import cast, factor_in


@pytest.fixture
def seventh(tmp_path_factory, monkeypatch):
    native_workspaces()
    folder = tmp_path_factory.mktemp("cli")
    fake_cli(folder)
    monkeypatch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return f"--ubx-harnesses={folder / 'harnesses.toml'}"


def test_an_agent_and_its_bare_model_get_labelled_rows_over_three_trials(project, seventh, monkeypatch):
    trials = []

    def respond(request):
        if "solution.py" not in request.prompt:
            return cast(request)
        if len(request.body["messages"]) > 1:
            return "Saved."
        trials.append(factor_in(request.prompt))
        factor = 0 if trials.count(2) == 1 and trials[-1] == 2 else trials[-1]
        code = shlex.quote(f"def solve(xs): return {factor} * sum(xs)")
        return Say(tool_calls=[("run", {"line": f"echo {code} > solution.py"})])

    project.server.respond = respond
    flags = ("--ubx-models", "seventh:acme/good@high,acme/good", seventh, "--ubx-concurrency", "1")
    assert project.run(*project.tasks(2), *flags).ret == 0
    plain, agent = project.report["contestants"]
    assert (plain["harness"], plain["tool_access"], plain["points"]) == ("api", "none", 100)
    assert (agent["harness"], agent["harness_version"], agent["effort"]) == ("seventh", "7.0.1-beta", "high")
    assert (agent["trials"], agent["points"], agent["always_solved_rate"]) == (3, 83.33, 0.5)
    assert project.report["cost_usd"] == pytest.approx(project.server.billed)
    assert len(project.server.requests) == 2 * 3 * 3

    # Grading saved answers needs no CLI, while another trial does.
    monkeypatch.setenv("PATH", os.environ["PATH"].partition(os.pathsep)[2])
    assert project.run("--ubx-suite", "latest").ret == 0
    assert [project.report["contestants"][1][key] for key in ("harness_version", "points")] == [
        "7.0.1-beta",
        83.33,
    ]
    refused = project.run("--ubx-suite", "latest", "--ubx-trials", "4")
    assert refused.ret == 4 and "needs the command seventh" in refused.stderr.str() + refused.stdout.str()
    assert len(project.server.requests) == 2 * 3 * 3


def test_an_agents_api_failure_is_a_fault(project, seventh):
    project.server.respond = lambda request: HttpError(500)
    flags = ("--ubx-models", "seventh:acme/good", seventh, "--ubx-trials", "1", "--ubx-retries", "0")
    assert project.run(*project.tasks(1), *flags).ret == 11
    assert project.scores == {"seventh:acme/good": None}


@pytest.mark.parametrize("stop", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.heavy)])
def test_a_trial_that_was_stopped_resumes_and_pays_only_for_the_rest(project, seventh, stop):
    release = threading.Event()
    lines = ["echo 'def solve(xs):' > solution.py; date -Ins", "echo ' return 2 * sum(xs)' >> solution.py"]

    def respond(request):
        if (turn := len(request.body["messages"]) // 2) < len(lines):
            return Say(tool_calls=[("run", {"line": lines[turn]})], cost=0.25)
        release.wait(120)
        return Say("Saved.", cost=0.5)

    project.server.respond = respond
    flags = ("--ubx-models", "seventh:acme/good", seventh, "--ubx-trials", "1", "--ubx-concurrency", "1")
    with project.start(*project.tasks(1), *flags) as process:
        wait_until(lambda: len(project.server.requests) == 3)
        os.killpg(process.pid, stop)
        process.communicate()
    release.set()
    assert project.run("--ubx-suite", "latest").ret == 0
    [row] = project.report["contestants"]
    assert (row["score"], row["cost_usd"], len(project.server.requests)) == (1, 1, 4)
    assert not list(project.suite.glob("journals/*"))


def test_a_harness_that_exits_at_once_leaves_its_output_in_the_private_folder(project):
    native_workspaces()
    project.write("mine.toml", '[quitter]\nargv = ["bash", "-c", "cat; exit 3", "{{url}}"]')
    flags = ("--ubx-models", "quitter:acme/good", "--ubx-harnesses=mine.toml", "--ubx-trials", "1")
    result = project.run(*project.tasks(1), *flags)
    log = project.suite / "logs/quitter.log"
    assert result.ret == 11 and f"is in {log.relative_to(project.path)}" in " ".join(
        result.stdout.str().split()
    )
    assert "quitter:acme/good, t01, trial 1: exit status 3" in log.read_text()
    assert "solution.py" in log.read_text() and "solution.py" not in result.stdout.str()


def test_a_missing_cli_stops_the_run_before_anything_is_paid_for(project):
    native_workspaces()
    project.write("mine.toml", '[ghost]\nargv = ["no-such-cli", "{{url}}"]\ninstall = "get-ghost"')
    result = project.run("--ubx-models", "acme/good,ghost:acme/good", "--ubx-harnesses=mine.toml")
    assert result.ret == 4 and "get-ghost" in result.errlines[0]
    assert not project.server.requests
    listed = project.run("--ubx-list", "harnesses", "--ubx-harnesses=mine.toml")
    listed.stdout.fnmatch_lines(["claude-code*", "antigravity*unverified*", "ghost*"])
