"""The adapter, with a seventh CLI that only a config file describes."""

import os
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_unbenchmaxxed._categories.protocol import Workspace
from pytest_unbenchmaxxed._contestants.agents import check_logins, load_harnesses, proxy, trial
from pytest_unbenchmaxxed._contestants.agents.proxy import Meter
from pytest_unbenchmaxxed._contestants.agents.trial import Clock
from pytest_unbenchmaxxed._errors import Fault, Halt, KeyRejected, UsageError
from pytest_unbenchmaxxed._llm import Client
from pytest_unbenchmaxxed._sandbox.workspace import open_workspaces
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
def solve(profile, tmp_path):
    """Each call is one run on the same store."""

    def solve(*behaviours, task=TASK, **options):
        options["private"] = tmp_path / ".private"
        with served_agent(profile, in_turn(*behaviours), UNCONFINED, **options) as (agent, server):
            solve.requests, solve.suite = server.requests, agent.suite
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
    assert (submission.cut, submission.usage.tool_calls, len(solve.requests)) == ("out-of-requests", 3, 3)
    assert solve(sh("true"), sh("true"), "Done.", max_requests=3).cut is None


@pytest.mark.parametrize(("finish", "cut"), [("length", "truncated"), ("content_filter", "refused")])
def test_a_last_reply_that_is_cut_short_is_a_miss(solve, finish, cut):
    assert solve(Say("so", finish=finish)).cut == cut


def test_an_overflow_in_mid_trial_is_a_miss(solve):
    overflow = HttpError(400, {"error": {"code": "context_length_exceeded", "message": "too long"}})
    assert (solve(sh("true"), overflow).cut, len(solve.requests)) == ("overflow", 2)


class TestTime:
    """Replies claim long times, so that no test waits for them or depends on the machine's speed."""

    @pytest.fixture
    def took(self, monkeypatch):
        complete = Client.complete

        def took(seconds, waited):
            def slow(*arguments, **options):
                reply = complete(*arguments, **options)
                usage = reply.usage.model_copy(update={"seconds": seconds, "waited": waited})
                return reply.model_copy(update={"usage": usage})

            monkeypatch.setattr(Client, "complete", slow)

        return took

    def test_a_slow_model_is_late_and_its_last_call_is_counted(self, solve, took):
        took(200, waited=10)
        submission = solve(sh("true", cost=0.25))
        assert (submission.cut, submission.usage.cost_usd, submission.timeout) == ("late", 0.5, 300)

    def test_a_slow_command_is_late(self, solve, monkeypatch):
        advance = Clock.advance
        monkeypatch.setattr(Clock, "advance", lambda clock, *_, **__: advance(clock, 299.7 - clock.seconds))
        assert solve(sh("sleep 600")).cut == "late"

    def test_a_queue_is_not_the_agents_time(self, solve, took):
        took(1000, waited=990)
        submission = solve(sh("cp ~/.seventh/patience ."), "Done.")
        assert submission.cut is None and submission.usage.waited == 1980
        assert 20 < submission.usage.seconds - submission.usage.waited < 300
        assert int(submission.answer.files["patience"]) > 24 * 3600

    def test_neither_is_a_retry(self, profile, monkeypatch):
        def respond(request):
            if len(server.requests) > 1:
                return "Done."
            passed.append(1000)
            return HttpError(429, retry_after=0)

        passed = []
        monkeypatch.setattr(trial, "time", SimpleNamespace(monotonic=lambda: sum(passed)))
        with served_agent(profile, respond, UNCONFINED, retries=1) as (agent, server):
            assert agent.solve(TASK).cut is None
        assert len(server.requests) == 2

    def test_replayed_calls_take_their_time_again(self, solve, took):
        took(120, waited=0)
        with pytest.raises(Fault, match="HTTP 500"):
            solve(sh("true"), sh("true"), HttpError(500))
        assert (solve(sh("true")).cut, len(solve.requests)) == ("late", 1)

    @pytest.fixture
    def queued(self, monkeypatch):
        """The model's reply waits until the CLI has asked again or ended."""
        released, complete = threading.Event(), Client.complete
        take_over, close = Meter._take_over, Meter.close
        monkeypatch.setattr(proxy, "KEEP_ALIVE_SECONDS", 0.001)
        monkeypatch.setattr(Client, "complete", lambda *args: released.wait(60) and complete(*args))
        monkeypatch.setattr(Meter, "close", lambda meter: released.set() or close(meter))

        def watched(meter, *request):
            again, call = meter._undelivered[:], take_over(meter, *request)
            if again:
                released.set()
            return call

        monkeypatch.setattr(Meter, "_take_over", watched)

    def test_a_cli_that_asks_again_gets_the_reply_to_its_first_request(self, solve, queued):
        submission = solve("Done.", task=Workspace(prompt="Impatient."), max_requests=1)
        assert (submission.answer.text, len(solve.requests)) == ("Done.", 1)

    def test_a_cli_that_gives_up_waiting_is_a_fault_and_the_reply_is_kept(self, solve, queued):
        with pytest.raises(Fault, match="stopped waiting for the model"):
            solve("Done.", task=Workspace(prompt="Impatient. Give up."))
        assert [call.reply.text for call in solve.suite.journal("key")] == ["Done."]


class TestResuming:
    TASK = Workspace(prompt="Dated. Go.")
    STEPS = (
        sh("echo 1 >> out; ls -l; date", cost=0.25),
        sh("echo 2 >> out; mktemp -u /tmp/x.XXXXXX", cost=0.25),
    )

    def test_pays_only_for_the_rest_and_counts_it_all(self, solve):
        with pytest.raises(Halt):
            solve(*self.STEPS, HttpError(402), task=self.TASK)
        submission = solve(Say("Done.", cost=0.5), task=self.TASK)
        assert (submission.answer.files, len(solve.requests)) == ({"out": "1\n2\n"}, 1)
        assert (submission.usage.cost_usd, submission.usage.tool_calls) == (1, 2)

    def test_replayed_calls_count_towards_the_cap(self, solve):
        with pytest.raises(Fault):
            solve(*self.STEPS, HttpError(500), task=self.TASK, max_requests=3)
        assert (solve(sh("true"), task=self.TASK, max_requests=3).cut, len(solve.requests)) == (
            "out-of-requests",
            1,
        )

    def test_replies_that_lead_to_the_same_fault_are_given_up(self, solve):
        with pytest.raises(Fault, match="ended without a result"):
            solve(sh("kill -9 $PPID"))
        assert (solve("Done.").answer.text, len(solve.requests)) == ("Done.", 1)

    def test_what_a_setup_script_made_must_be_the_same(self, solve):
        task = Workspace(prompt="Go.", setup="python3 -c 'import uuid; print(uuid.uuid4())' > secret")
        with pytest.raises(Fault):
            solve(sh("cat secret"), sh("echo worked-out-from-it > out"), HttpError(500), task=task)
        assert "out" not in solve("Done.", task=task).answer.files


@pytest.mark.parametrize(
    ("task", "name"),
    [
        (Workspace(prompt="!echo SECRET-out; echo SECRET-err >&2; exit 3"), "seventh"),
        (Workspace(prompt="Go.", setup="echo SECRET-out; echo SECRET-err >&2; exit 3"), "setup"),
    ],
    ids=["harness", "setup"],
)
@pytest.mark.parametrize("inside", [True, False])
def test_a_failed_programs_output_is_saved_and_only_its_path_is_told(
    solve, task, name, inside, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path if inside else tmp_path / "bin")
    with pytest.raises(Fault) as caught:
        solve("unused", task=task)
    path = f"suites/s/logs/{name}.log"
    assert str(caught.value).endswith(
        f"is in .private/{path}" if inside else f"is in {path} in the private folder"
    )
    assert "SECRET" not in str(caught.value)
    saved = (tmp_path / ".private" / path).read_text()
    assert "SECRET-out" in saved and "SECRET-err" in saved and "exit status 3" in saved


def test_so_is_that_of_a_later_failure_and_of_a_version_check(solve, profile, tmp_path):
    with pytest.raises(Fault, match=r"logs/seventh\.log"):
        solve("break")
    assert '"said": "break"' in (solve.suite.folder / "logs/seventh.log").read_text()
    broken = profile.model_copy(update={"version": ("bash", "-c", "echo no $((6 * 7)) >&2")})
    with (
        served_agent(broken, in_turn(""), UNCONFINED, private=tmp_path) as (agent, _),
        pytest.raises(UsageError, match=r"suites/seventh-version\.log"),
    ):
        agent.check()
    assert "no 42" in (tmp_path / "suites/seventh-version.log").read_text()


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
