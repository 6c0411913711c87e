"""The adapter, with a seventh CLI that only a config file describes."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._categories.protocol import Workspace
from pytest_unbenchmaxxed._contestants.agents import agent as agent_module
from pytest_unbenchmaxxed._contestants.agents import check_logins, load_harnesses
from pytest_unbenchmaxxed._errors import Fault, Halt, KeyRejected, UsageError
from pytest_unbenchmaxxed._sandbox.workspace import Space, open_workspaces
from tests.support.agents import KEY, MODEL, fake_cli, native_workspaces, served_agent
from tests.support.model_server import HttpError, Say, in_turn

TASK = Workspace(prompt="private prompt")
UNCONFINED = open_workspaces("none")


def sh(line, **more):
    return Say(tool_calls=[("sh", {"line": line})], **more)


@pytest.fixture
def profile(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return fake_cli(tmp_path)


@pytest.fixture
def solve(profile):
    def solve(*behaviours, task=TASK, **options):
        with served_agent(profile, in_turn(*behaviours), UNCONFINED, **options) as (agent, server):
            solve.requests = server.requests
            return agent.solve(task)

    return solve


@pytest.fixture
def login(tmp_path):
    path = tmp_path / ".seventh/login.json"
    path.parent.mkdir()
    path.write_text("made-up token")
    return path


def test_a_cli_from_a_config_file_solves_a_task(profile):
    work = sh("cat given made > out; env > env; cp ~/.seventh/model .", input_tokens=5, output_tokens=1)
    script = in_turn(work, Say("Done.", input_tokens=7, output_tokens=2))
    with served_agent(profile, script, native_workspaces(), model=f"{MODEL}@low") as (agent, server):
        agent.check()
        submission = agent.solve(Workspace(prompt="Go.", files={"given": "4"}, setup="echo 2 > made"))
    files, usage = submission.answer.files, submission.usage
    assert (agent.version(), agent.notes, agent.tool_access) == ("7.0.1-beta", (), "shell, files")
    assert (submission.answer.text, files["out"], files["model"]) == ("Done.", "42\n", "one")
    assert "KEY=ubx-dummy-key" in files["env"] and KEY not in submission.model_dump_json()
    assert (usage.input_tokens, usage.output_tokens, usage.tool_calls) == (12, 3, 1)
    assert usage.cost_usd == pytest.approx(server.billed)
    for request in server.requests:
        assert (request.model, request.body["reasoning"]) == (MODEL, {"effort": "low"})
        assert request.body["provider"]["data_collection"] == "deny"


@pytest.mark.parametrize(("line", "text"), [("echo code > a.py", "code\n"), ("ln -s ~/.profile a.py", "")])
def test_an_answer_file_becomes_the_answers_text(solve, line, text):
    answer = solve(sh(line), "Done.", task=Workspace(prompt="Go.", answer_file="a.py")).answer
    assert (answer.text, answer.files) == (text, {})


@pytest.mark.parametrize(("status", "kind"), [(500, Fault), (402, Halt), (401, KeyRejected)])
def test_an_api_failure_ends_the_trial_at_once(solve, status, kind):
    with pytest.raises(Fault) as caught:
        solve(sh("true"), HttpError(status, "private body"))
    assert type(caught.value) is kind and "private" not in str(caught.value)
    assert len(solve.requests) == 2


def test_the_budget_holds(solve):
    with pytest.raises(Halt):
        solve(sh("true", cost=0.04), budget=0.11)
    assert len(solve.requests) == 2


def test_a_failure_that_the_cli_reports_at_exit_0_is_a_fault(solve):
    with pytest.raises(Fault, match=r"reported a failure \(exit status 0\)"):
        solve("break")


def test_a_failure_caused_by_the_models_silence_is_no_fault(solve):
    assert solve(sh("echo 1 > out"), "").answer.files == {"out": "1\n"}


def test_a_cli_that_dies_is_a_fault(solve):
    with pytest.raises(Fault, match="ended without a result"):
        solve(sh("kill -9 $PPID"))


@pytest.mark.parametrize("script", ["""!echo '{"said": "42"}'""", "!sleep 600"])
def test_a_cli_that_never_calls_the_model_is_a_fault(solve, script):
    with pytest.raises(Fault, match="before it had called the model"):
        solve("unused", task=Workspace(prompt=script), timeout=0.3)


def test_a_failed_setup_is_a_fault_and_costs_nothing(solve):
    with pytest.raises(Fault, match="setup script failed"):
        solve("unused", task=Workspace(prompt="Go.", setup="false"))
    assert not solve.requests


def test_running_out_of_requests_is_a_miss(solve):
    submission = solve(sh("true"), max_requests=3)
    assert (submission.cut, submission.usage.tool_calls, len(solve.requests)) == ("truncated", 3, 3)
    assert solve(sh("true"), sh("true"), "Done.", max_requests=3).cut is None


@pytest.mark.parametrize(("finish", "cut"), [("length", "truncated"), ("content_filter", "refused")])
def test_a_last_reply_that_is_cut_short_is_a_miss(solve, finish, cut):
    assert solve(Say("so", finish=finish)).cut == cut


class TestRunningOutOfTime:
    """The limit strikes once the model has been called, however slowly the CLI starts."""

    @pytest.fixture
    def expire(self, monkeypatch):
        spaces, run = [], Space.run

        def timed_out(space, *arguments, **options):
            spaces.append(space)
            return replace(run(space, *arguments, **options), timed_out=True)

        monkeypatch.setattr(Space, "run", timed_out)
        return lambda: spaces[-1].interrupt()

    def solve(self, profile, expire, *behaviours, **options):
        script = in_turn(*behaviours)
        with served_agent(profile, lambda r: expire() or script(r), UNCONFINED, **options) as (agent, _):
            return agent.solve(TASK)

    def test_is_a_miss_and_the_running_call_is_counted(self, profile, expire):
        submission = self.solve(profile, expire, sh("sleep 600", cost=0.5, delay=0.3))
        assert (submission.cut, submission.usage.cost_usd, submission.timeout) == ("late", 0.5, 300)

    def test_is_a_fault_if_the_running_call_fails(self, profile, expire):
        with pytest.raises(Fault, match="HTTP 503"):
            self.solve(profile, expire, HttpError(503))

    def test_is_a_fault_if_retries_took_the_time(self, profile, expire, monkeypatch):
        monkeypatch.setattr(agent_module, "MAX_SHARE_LOST", 0.1 / 300)
        with pytest.raises(Fault, match="while calls were retried"):
            self.solve(profile, expire, HttpError(429, retry_after=0.2), sh("sleep 600"), retries=1)


@pytest.mark.parametrize(
    ("change", "model", "message"),
    [
        (
            {"argv": ("absent", "{{url}}"), "install": "npm i x"},
            MODEL,
            "command absent; install it with npm i x",
        ),
        ({"argv": ("absent", "{{url}}"), "version": ("echo", "1.0")}, MODEL, "needs the command absent"),
        ({"version": ("true",)}, MODEL, "gave no version"),
        ({"argv": ("seventh",)}, MODEL, "would find no model"),
        ({}, f"{MODEL}:online", "searches the web"),
    ],
)
def test_what_cannot_work_stops_before_any_call(profile, change, model, message):
    with (
        served_agent(profile.model_copy(update=change), in_turn(""), UNCONFINED, model=model) as (
            agent,
            server,
        ),
        pytest.raises(UsageError, match=message),
    ):
        agent.check()
    assert not server.requests


def test_rows_say_what_is_unverified_or_unconfined():
    with served_agent(load_harnesses()["antigravity"], in_turn(""), UNCONFINED) as (agent, _):
        assert agent.notes == ("unverified", "network open")


def test_a_login_is_a_read_only_copy_and_opens_the_network(profile, login, tmp_path):
    other = tmp_path / ".codex/auth.json"
    with served_agent(profile, in_turn(""), native_workspaces(), logins=(login, other)) as (agent, server):
        agent.check()
        port = server.url.split(":")[2].removesuffix("/v1")
        script = f"""!cp ~/.seventh/login.json seen; ls -A ~ > home
            echo x > ~/.seventh/login.json || touch shut; rm -f ~/.seventh/login.json
            : > /dev/tcp/127.0.0.1/{port} && echo '{{"said": "out", "read": 9}}'"""
        submission = agent.solve(Workspace(prompt=script))
    assert submission.answer.files == {"seen": "made-up token", "home": ".profile\n.seventh\n", "shut": ""}
    assert (submission.answer.text, submission.usage.input_tokens) == ("out", 9)
    assert login.read_text() == "made-up token" and not server.requests
    assert "network open" in agent.notes and agent.tool_access == "shell, files, network"


@pytest.mark.parametrize("script", ["""!echo '{"said": "401", "broke": true}'""", "!true", "!sleep 600"])
def test_a_login_that_does_not_work_is_a_fault(solve, login, script):
    with pytest.raises(Fault):
        solve("unused", task=Workspace(prompt=script), logins=(login,), timeout=0.3)


def test_another_harnesss_login_changes_nothing(profile, login):
    def agent_with(*logins):
        with served_agent(profile, in_turn(""), native_workspaces(), logins=logins) as (agent, _):
            return agent

    plain, other = agent_with(), agent_with(Path("made-up/.codex/auth.json"))
    assert (other.uses_login, other.notes, other.settings) == (False, (), plain.settings)
    assert agent_with(login).settings != plain.settings


def test_bad_logins_are_refused(profile, login, tmp_path):
    check_logins([profile], [login])
    with pytest.raises(UsageError, match=r"must end in \.seventh/login\.json"):
        check_logins([profile], [tmp_path / "login.json"])
    with served_agent(profile, in_turn(""), UNCONFINED, logins=(login,), model=f"{MODEL}@low") as (agent, _):
        with pytest.raises(UsageError, match="leave out the @effort"):
            agent.check()
        login.unlink()
        with pytest.raises(UsageError, match="cannot read"):
            agent.check()
