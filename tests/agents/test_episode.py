"""An agent plays a task that is posed through tools, by a command in its workspace."""

import json
import os
import shlex
from contextlib import closing
from functools import partial

import pytest

from pytest_unbenchmaxxed._contestants.agents.episode import LAST_CALL, NO_MORE_CALLS, Episode
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._records import Answer, Recipe
from tests.support.agents import fake_cli, native_workspaces, served_agent
from tests.support.categories import installed
from tests.support.model_server import HttpError, Say, in_turn
from tests.support.sandboxes import opened

COUNT = {"type": "function", "function": {"name": "count"}}


def sh(line):
    return Say(tool_calls=[("sh", {"line": line})])


def counting(chat, limit=3, error=None):
    """A task whose one tool counts its calls."""
    messages = [{"role": "user", "content": "Count."}]
    for number in range(1, limit + 1):
        messages.append(reply := chat(messages, [COUNT]))
        if "tool_calls" not in reply:
            break
        if error:
            raise error
        messages.append({"role": "tool", "content": f"call {number}"})
    return Answer(transcript=tuple(messages))


@pytest.fixture
def play(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    profile = fake_cli(tmp_path)

    def play(pose, *behaviours, **options):
        options["private"] = tmp_path / ".private"
        with served_agent(profile, in_turn(*behaviours), native_workspaces(), **options) as (agent, server):
            play.requests = server.requests
            return agent.play(pose)

    return play


def results(request):
    return [message["content"] for message in request.body["messages"] if message["role"] == "tool"]


def test_an_agent_is_told_what_a_model_is_and_graded_on_the_same_calls(play):
    category, recipe = installed("tools"), Recipe(seed="episode", difficulty="easy")
    with closing(opened("native")) as sandbox:
        task = category.build(category.compose(recipe), recipe, 8, sandbox)
        [reference] = category.control("reference", task, "", sandbox).transcript
        calls = [call["function"] for call in reference["tool_calls"]]
        line = "; ".join(shlex.join(["./tool", call["name"], call["arguments"]]) for call in calls)
        pose = partial(category.pose, task, sandbox=sandbox)
        answer = play(pose, sh("./tool --help; ls -A; cat *"), sh(line), "Done.").answer
        assert {outcome.verdict for outcome in category.grade(task, answer, sandbox)} == {"pass"}
        told = pose(chat=lambda messages, tools: {} if messages[1:] else reference).transcript
    looked, played = results(play.requests[-1])
    assert played.split("\n") == [message["content"] for message in told if message["role"] == "tool"]
    environment, prompt = task.data["environment"], play.requests[0].prompt
    assert task.prompt in prompt and all(
        json.dumps(tool["description"]) in prompt for tool in environment["tools"]
    )
    assert "No call was made" in looked and environment["seed"] not in looked + prompt and not answer.files


def test_the_tasks_limit_on_calls_holds_and_each_call_earns_a_request(play):
    submission = play(counting, *[sh("./tool count")] * 4, "Done.", max_requests=2)
    assert results(play.requests[-1]) == ["call 1", "call 2", "call 3", NO_MORE_CALLS]
    assert (submission.cut, len(submission.answer.transcript)) == (None, 7)
    assert play(counting, sh("./tool count"), max_requests=2).cut == "out-of-requests"
    assert len(play.requests) == 5


def test_a_fault_of_the_task_stops_the_agent_and_is_no_score(play):
    with pytest.raises(Fault, match="simulation broke"):
        play(partial(counting, error=Fault("simulation broke")), sh("./tool count; sleep 60"), "Done.")
    assert len(play.requests) == 1


def test_a_resumed_episode_pays_only_for_the_rest(play):
    with pytest.raises(Fault, match="HTTP 500"):
        play(counting, sh("cat tool; ./tool count"), sh("./tool count"), HttpError(500))
    transcript = play(counting, "Done.").answer.transcript
    assert (len(play.requests), [each["content"] for each in transcript[2::2]]) == (1, ["call 1", "call 2"])


def test_an_agent_on_its_own_login_has_the_command_too(play, tmp_path):
    def pose(chat):
        script = """!./tool count '{"by": "caf\xe9"}' >&2; echo '{"said": "Done."}'; exit"""
        return Answer(transcript=(chat([{"role": "user", "content": script}], [COUNT]),))

    (login := tmp_path / ".seventh/login.json").parent.mkdir()
    login.write_text("made-up token")
    [reply] = play(pose, "unused", logins=(login,)).answer.transcript
    assert reply["tool_calls"][0]["function"] == {"name": "count", "arguments": '{"by": "caf\xe9"}'}


def test_a_category_may_keep_no_transcript_but_cannot_ask_again():
    with Episode(lambda chat: Answer(text=chat([])["content"])) as episode:
        assert (episode.call("count"), episode.finish("Done.")) == (LAST_CALL, Answer())
    with Episode(lambda chat: chat([]) and chat([])) as episode, pytest.raises(Fault, match="asks again"):
        episode.finish("Done.")
