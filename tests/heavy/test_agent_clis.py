"""The real CLIs against a scripted model. Run `install-agent-clis.sh`, then this under `loopback-only.sh`.

With RECORD_AGENT_CLIS=1 it rewrites tests/agents/recorded/, which the ordinary tests read.
"""

import json
import os
import re
import shlex
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._categories.protocol import Workspace
from pytest_unbenchmaxxed._contestants.agents import load_harnesses, proxy
from pytest_unbenchmaxxed._contestants.agents.profiles import Fields
from pytest_unbenchmaxxed._errors import Fault
from pytest_unbenchmaxxed._records import Recipe
from pytest_unbenchmaxxed._sandbox.workspace import open_workspaces
from tests.support.agents import KEY, MODEL, RECORDED, served_agent
from tests.support.apis import PRICES
from tests.support.categories import installed as installed_category
from tests.support.model_server import HttpError, Say, in_turn
from tests.support.sandboxes import opened

pytestmark = pytest.mark.heavy

TOOLS = Path(__file__).parents[2] / ".tools"
SHELLS = {
    "claude-code": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "opencode": ("bash", "command"),
    "pi": ("bash", "command"),
    "gemini-cli": ("run_shell_command", "command"),
}
PROMPT = "- Double the number in \"n.txt\",\ninto 'out.txt'. Café {{model}}"
TASK = Workspace(prompt=PROMPT, files={"n.txt": "21"})
COMMANDS = ["expr 2 '*' `cat n.txt` > out.txt; echo doubled", "env > env.txt; id -u > uid.txt"]
THOUGHT = {"type": "reasoning.encrypted", "data": "signed", "index": 0}
each_cli = pytest.mark.parametrize("name", SHELLS)


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this through loopback-only.sh"
    for name in SHELLS:
        assert (TOOLS / "agents/bin" / load_harnesses()[name].argv[0]).exists(), "run install-agent-clis.sh"
    monkeypatch.setenv("PATH", f"{TOOLS}/agents/bin:{TOOLS}/node/bin:{os.environ['PATH']}")
    monkeypatch.setattr(proxy, "KEEP_ALIVE_SECONDS", 0.05)


@pytest.fixture
def seen(monkeypatch):
    """What the CLI sent and printed."""
    seen = {"requests": []}
    body, read = proxy._Handler._read, Fields.read

    def spy_body(handler):
        method, path, data = body(handler)
        if method == "POST":
            seen["requests"].append({"path": path, "body": json.loads(data)})
        return method, path, data

    def spy_read(fields, stdout):
        seen["stdout"] = stdout
        return read(fields, stdout)

    monkeypatch.setattr(proxy._Handler, "_read", spy_body)
    monkeypatch.setattr(Fields, "read", spy_read)
    return seen


def shell(name, *commands, **more):
    tool, key = SHELLS[name]
    extra = {"description": "work"} if name == "opencode" else {}
    return Say("Working.", tool_calls=[(tool, {key: command} | extra) for command in commands], **more)


def running(name, *behaviours, **options):
    return served_agent(load_harnesses()[name], in_turn(*behaviours), open_workspaces("native"), **options)


@each_cli
def test_solves_a_task(name, seen):
    first = shell(name, *COMMANDS, reasoning_details=[THOUGHT], delay=0.3, input_tokens=100, output_tokens=10)
    last = Say("All done.", input_tokens=200, output_tokens=20)
    with running(name, first, last, model=f"{MODEL}@high") as (agent, server):
        agent.check()
        submission = agent.solve(TASK)

    files, usage = submission.answer.files, submission.usage
    assert (submission.cut, submission.answer.text, files["out.txt"]) == (None, "All done.", "42\n")
    assert set(files) == {"n.txt", "out.txt", "env.txt", "uid.txt"}
    assert KEY not in files["env.txt"] and files["uid.txt"] != "0\n"
    assert (usage.input_tokens, usage.output_tokens, usage.tool_calls) == (300, 30, 2)
    assert usage.cost_usd == pytest.approx(server.billed)
    assert f"@{agent.version()}\n" in (TOOLS / "agents/installed.txt").read_text()

    opening, closing = (request.body for request in server.requests)
    assert PROMPT in server.requests[0].prompt
    assert (opening["model"], opening["reasoning"]) == (MODEL, {"effort": "high"})
    assert opening["provider"]["data_collection"] == "deny"
    assert not [tool for tool in opening["tools"] if re.search("web.?search", tool["function"]["name"], re.I)]
    [turn] = [message for message in closing["messages"] if message["role"] == "assistant"]
    results = {m["tool_call_id"]: m["content"] for m in closing["messages"] if m["role"] == "tool"}
    assert turn["reasoning_details"] == [THOUGHT]
    assert set(results) == {call["id"] for call in turn["tool_calls"]}
    assert "doubled" in results[turn["tool_calls"][0]["id"]]

    own = agent.profile.fields.read(seen["stdout"]).usage
    assert (own.input_tokens, own.output_tokens, own.tool_calls) == (300, 30, 2)
    record(name, version=agent.version(), request=seen["requests"][-1], solved=events(seen["stdout"]))


@pytest.mark.parametrize(
    ("model", "tool", "text"),
    [
        ("openai/gpt-5.5", "apply_patch", "*** Begin Patch\n*** Add File: out.txt\n+42\n*** End Patch\n"),
        ("openai/gpt-6.2-sol", "exec", 'text(await tools.exec_command({cmd: "echo 42 > out.txt"}))'),
    ],
    ids=["patch", "code"],
)
def test_codex_uses_its_free_text_tools_with_its_makers_models(model, tool, text):
    with running("codex", Say(tool_calls=[(tool, {"input": text})]), "Done.", model=model) as (agent, server):
        assert agent.solve(TASK).answer.files["out.txt"] == "42\n"
    assert [message["role"] for message in server.requests[-1].body["messages"][-2:]] == ["assistant", "tool"]


@each_cli
@pytest.mark.parametrize("kind", ["anthropic", "responses"])
def test_plays_a_tools_task_on_a_makers_own_api_with_its_reasoning_and_cache_intact(name, kind):
    category, recipe = installed_category("tools"), Recipe(seed="clis", difficulty="easy")
    with closing(opened("native")) as sandbox:
        task = category.build(category.compose(recipe), recipe, 8, sandbox)
        [reference] = category.control("reference", task, "", sandbox).transcript
        calls = [call["function"] for call in reference["tool_calls"]]
        steps = [
            shell(name, shlex.join(["./tool", call["name"], call["arguments"]]), reasoning=f"Step {number}.")
            for number, call in enumerate(calls)
        ]
        with running(name, *steps, "Done.", kind=kind, model="claude-x@high") as (agent, server):
            submission = agent.play(partial(category.pose, task, sandbox=sandbox))
        assert {outcome.verdict for outcome in category.grade(task, submission.answer, sandbox)} == {"pass"}

    thoughts = [
        block for block in server.requests[-1].blocks if block.get("type") in ("thinking", "reasoning")
    ]
    assert (len(thoughts), len(server.requests), submission.usage.notes) == (len(steps), len(steps) + 1, ())
    assert submission.usage.cost_usd == pytest.approx(server.cost(**PRICES))
    cached, uncached = server.cost(3, 0, 0.3, 3.75), server.cost(3, 0, 3, 3)
    print(f"{name} on {kind}, {len(server.requests)} calls: input at {cached / uncached:.0%} of its price")
    assert cached < uncached / 2


def test_codex_finds_a_deferred_tool():
    search = Say(tool_calls=[("tool_search", {"query": "create goal"})])
    with running("codex", search, "Done.", model="openai/gpt-5.5") as (agent, server):
        agent.solve(TASK)
    before, after = ({t["function"]["name"] for t in request.body["tools"]} for request in server.requests)
    assert "goals__create_goal" in after - before


@each_cli
def test_an_outage_is_a_fault(name):
    with running(name, shell(name, "true"), HttpError(500)) as (agent, server):
        with pytest.raises(Fault, match="HTTP 500"):
            agent.solve(TASK)
        assert len(server.requests) == 2


@each_cli
def test_a_trial_that_is_resumed_on_another_day_pays_only_for_the_rest(name, tmp_path):
    task = Workspace(
        prompt="Go.",
        files={"test_a.py": "def test_a(): assert object() == 1\n"},
        setup="git init -q && git add . && git -c user.name=a -c user.email=a@example.invalid commit -qm one",
    )
    steps = [
        shell(
            name, "echo 1 >> out.txt; ls -l; date; mktemp", "git log", reasoning_details=[THOUGHT], cost=0.25
        ),
        shell(name, "echo 2 >> out.txt; time pytest -p no:cacheprovider", cost=0.25),
    ]

    def on_day(zone, *behaviours):
        """These zones are 26 hours apart, so never on the same date."""
        profile = load_harnesses()[name]
        profile = profile.model_copy(update={"env": profile.env | {"TZ": zone}})
        return served_agent(profile, in_turn(*behaviours), open_workspaces("native"), private=tmp_path)

    with (
        on_day("Etc/GMT+12", *steps, HttpError(500)) as (agent, before),
        pytest.raises(Fault, match="HTTP 500"),
    ):
        agent.solve(task)
    with on_day("Etc/GMT-14", Say("Done.", cost=0.5)) as (agent, after):
        submission = agent.solve(task)
    assert (len(before.requests), len(after.requests)) == (3, 1)
    assert (submission.answer.files["out.txt"], submission.usage.cost_usd) == ("1\n2\n", 1)
    assert before.requests[-1].body["messages"] != (messages := after.requests[0].body["messages"])
    assert next(m for m in messages if m["role"] == "assistant")["reasoning_details"] == [THOUGHT]


@pytest.mark.timeout(900)
def test_a_queue_longer_than_the_time_limit_makes_no_cli_late(monkeypatch):
    """It is also longer than five minutes, a common time-out of HTTP clients. The CLIs wait together."""
    monkeypatch.setattr(proxy, "KEEP_ALIVE_SECONDS", 5)

    def solve(name):
        with running(name, Say("Done.", delay=320), timeout=200, call_timeout=600) as (agent, server):
            submission = agent.solve(TASK)
        return submission.cut, submission.answer.text, len(server.requests)

    with ThreadPoolExecutor(len(SHELLS)) as pool:
        results = dict(zip(SHELLS, pool.map(solve, SHELLS), strict=True))
    assert results == dict.fromkeys(SHELLS, (None, "Done.", 1))


@each_cli
def test_a_failure_that_only_the_cli_saw_is_read_from_its_output(name, monkeypatch):
    monkeypatch.setattr(proxy._Handler, "_answer", lambda handler, *_: handler._refuse(400, "scripted"))
    with running(name, "unused") as (agent, _):
        with pytest.raises(Fault, match=rf"logs/{name}\.log"):
            agent.solve(TASK)
        log = (agent.suite.folder / f"logs/{name}.log").read_text()
    assert agent.profile.fields.read(log).failed
    record(name, failed=events(log))


@each_cli
@pytest.mark.parametrize(
    ("ending", "cut"),
    [(Say("so", finish="length"), "truncated"), (Say(""), None)],
    ids=["truncated", "silent"],
)
def test_a_models_bad_ending_is_no_fault(name, ending, cut):
    with running(name, shell(name, "true"), ending, max_requests=12) as (agent, _):
        assert agent.solve(TASK).cut in (cut, "truncated")


@each_cli
def test_broken_arguments_go_back_to_the_model(name):
    broken = Say(tool_calls=[(SHELLS[name][0], '{"command": "ech')])
    with running(name, broken, shell(name, "echo 42 > out.txt"), "Done.") as (agent, _):
        assert agent.solve(TASK).answer.files["out.txt"] == "42\n"


def events(stdout):
    noise = ("system", "message_start", "message_update", "tool_execution_update")
    lines = [json.loads(line) for line in stdout.split("\n") if line.startswith("{")]
    return [line for line in lines if line["type"] not in noise]


def trimmed(value, key=""):
    """Keeps the shape and our own words. The makers' prompts and descriptions are theirs."""
    if isinstance(value, dict):
        dropped = ("metadata", "client_metadata", "responseHeaders", "modelUsage", "sections", "toolsAdded")
        if key in ("parameters", "input_schema", "parametersJsonSchema"):
            return {"type": "object"}
        return {name: trimmed(item, name) for name, item in value.items() if name not in dropped}
    if isinstance(value, list):
        wanted = {tool for tool, _ in SHELLS.values()}
        if key in ("tools", "functionDeclarations") and len(value) > 1:
            value = [tool for tool in value if tool.get("function", tool).get("name") in wanted]
        return [trimmed(item) for item in value]
    if not isinstance(value, str):
        return value
    if ours := [text for text in (PROMPT, *COMMANDS[:1]) if text in value and key != "arguments"]:
        return ours[0]
    if key == "arguments" or (key != "description" and len(value) <= 48):
        return value
    return "doubled" if "doubled" in value else "(trimmed)"


def record(name, **parts):
    if os.environ.get("RECORD_AGENT_CLIS"):
        path = RECORDED / f"{name}.json"
        known = json.loads(path.read_text()) if path.exists() else {}
        known |= {part: trimmed(value) for part, value in parts.items()}
        if "request" in parts:
            known["request"]["path"] = parts["request"]["path"]
        lines = [f"{json.dumps(part)}: {json.dumps(value)}" for part, value in known.items()]
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
