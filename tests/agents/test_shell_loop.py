import json
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_unbenchmaxxed._categories.protocol import Workspace
from pytest_unbenchmaxxed._contestants.agents import AgentOptions, shell, shell_loop
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._records import Reply, Usage
from pytest_unbenchmaxxed._sandbox.workspace import open_workspaces
from pytest_unbenchmaxxed._store import Suite
from tests.support.clients import rig
from tests.support.journals import journalled_calls
from tests.support.model_server import HttpError, Say, in_turn

TASK = Workspace(prompt="Go.", files={"given": "4"}, setup="echo 2 > made")
WORKSPACES = open_workspaces("none")
DONE = Reply(message={"role": "assistant", "content": "Done."})


def calls(*arguments, name="shell", seconds=0.0):
    made = [{"id": str(n), "function": {"name": name, "arguments": text}} for n, text in enumerate(arguments)]
    return Reply(message={"role": "assistant", "tool_calls": made}, usage=Usage(seconds=seconds))


def run(*replies, **options):
    """Gives the submission, and the tool results that the model last saw."""
    rest, sent = iter(replies), []

    def call(model, messages, tools):
        sent[:] = [message["content"] for message in messages if message["role"] == "tool"]
        if isinstance(reply := next(rest), Exception):
            raise reply
        return reply

    return loop(SimpleNamespace(complete=call), None, **options), sent


def loop(client, model, **options):
    with tempfile.TemporaryDirectory() as folder:
        suite = Suite(Path(folder))
        journal = journalled_calls(client, suite)
        return shell_loop(TASK, model, WORKSPACES, AgentOptions(**options), journal, suite.add_to_log)


def test_a_model_works_until_it_calls_no_tool():
    work = calls('{"command": "cat given made | tee out"}', '{"command": "cat; echo no >&2; exit 3"}')
    submission, results = run(work, DONE, max_requests=2)
    assert (submission.cut, submission.answer.text, submission.answer.files["out"]) == (None, "Done.", "42\n")
    assert results == ["42\n\n[exit status 0]", "no\n\n[exit status 3]"]


@pytest.mark.parametrize(
    ("reply", "mistake"),
    [
        (calls("{"), "not a valid JSON object"),
        (calls('{"command": 1}'), "is not a string"),
        (calls('{"command": "ls"}', name="x"), "no such tool"),
    ],
)
def test_a_bad_call_is_explained(reply, mistake):
    (result,) = run(reply, DONE)[1]
    assert "The only tool is shell" in result and mistake in result


def test_the_loop_goes_on_at_a_server_that_rejects_malformed_calls_and_histories():
    script = in_turn(
        Say(tool_calls=[("shell", '{"command": "echo no > out')]),
        HttpError(400, {"error": {"code": "tool_use_failed"}}),
        Say(tool_calls=[("shell", {"command": "cat given > out"})]),
        "Done.",
    )

    def strict(request):
        for message in request.body["messages"]:
            for call in message.get("tool_calls", ()):
                json.loads(call["function"]["arguments"])
        return script(request)

    with rig(strict) as it:
        submission = loop(it.client, it.endpoints.model("local:m"))
    results = [each["content"] for each in it.server.requests[-1].body["messages"] if each["role"] == "tool"]
    assert ["not a valid JSON object" in result for result in results] == [True, True, False]
    assert (submission.cut, submission.answer.files["out"]) == (None, "4")


def test_waiting_for_the_server_is_not_the_models_time():
    queued = calls('{"command": "true"}').model_copy(update={"usage": Usage(seconds=200, waited=199)})
    assert run(queued, queued, DONE)[0].cut is None


def test_a_command_that_hangs_is_killed(monkeypatch):
    monkeypatch.setattr(shell, "COMMAND_SECONDS", 0.05)
    submission, [result] = run(calls('{"command": "sleep 600"}'), DONE)
    assert "killed after" in result and submission.cut is None


def test_running_out_is_a_miss():
    work = '{"command": "true"}'
    assert run(calls(work), calls(work), max_requests=2)[0].cut == "out-of-requests"
    assert run(calls(work, seconds=200), calls(work, seconds=200))[0].cut == "late"
    assert run(calls('{"command": "sleep 600"}'), timeout=0.05)[0].cut == "late"
    assert run(DONE.model_copy(update={"cut": "refused"}))[0].cut == "refused"


def test_a_fault_passes():
    with pytest.raises(Fault, match="outage"):
        run(calls('{"command": "true"}'), Fault("outage"))
