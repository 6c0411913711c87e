import pytest

from pytest_unbenchmaxxed._categories.protocol import Workspace
from pytest_unbenchmaxxed._contestants.agents import AgentOptions, shell, shell_loop
from pytest_unbenchmaxxed._contestants.conversation import Conversation
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._records import Reply, Usage
from pytest_unbenchmaxxed._sandbox.workspace import open_workspaces

TASK = Workspace(prompt="Go.", files={"given": "4"}, setup="echo 2 > made")
WORKSPACES = open_workspaces("none")
DONE = Reply(message={"role": "assistant", "content": "Done."})


def calls(*arguments, name="shell", seconds=0.0):
    made = [{"id": str(n), "function": {"name": name, "arguments": text}} for n, text in enumerate(arguments)]
    return Reply(message={"role": "assistant", "tool_calls": made}, usage=Usage(seconds=seconds))


def run(*replies, **options):
    """Gives the submission, and the tool results that the model last saw."""
    rest, sent = iter(replies), []

    def call(messages, tools):
        sent[:] = [message["content"] for message in messages if message["role"] == "tool"]
        if isinstance(reply := next(rest), Exception):
            raise reply
        return reply

    return shell_loop(TASK, Conversation(call), WORKSPACES, AgentOptions(**options)), sent


def test_a_model_works_until_it_calls_no_tool():
    work = calls('{"command": "cat given made | tee out"}', '{"command": "cat; echo no >&2; exit 3"}')
    submission, results = run(work, DONE, max_requests=2)
    assert (submission.cut, submission.answer.text, submission.answer.files["out"]) == (None, "Done.", "42\n")
    assert results == ["42\n\n[exit status 0]", "no\n\n[exit status 3]"]


@pytest.mark.parametrize("reply", [calls("{"), calls('{"command": 1}'), calls('{"command": "ls"}', name="x")])
def test_a_bad_call_is_explained(reply):
    assert "The only tool is shell" in run(reply, DONE)[1][0]


def test_a_command_that_hangs_is_killed(monkeypatch):
    monkeypatch.setattr(shell, "COMMAND_SECONDS", 0.05)
    submission, [result] = run(calls('{"command": "sleep 600"}'), DONE)
    assert "killed after" in result and submission.cut is None


def test_running_out_is_a_miss():
    work = '{"command": "true"}'
    assert run(calls(work), calls(work), max_requests=2)[0].cut == "truncated"
    assert run(calls(work, seconds=200), calls(work, seconds=200))[0].cut == "late"
    assert run(calls('{"command": "sleep 600"}'), timeout=0.05)[0].cut == "late"
    assert run(DONE.model_copy(update={"cut": "refused"}))[0].cut == "refused"


def test_a_fault_passes():
    with pytest.raises(Fault, match="outage"):
        run(calls('{"command": "true"}'), Fault("outage"))
