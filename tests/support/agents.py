"""Shared by the tests of workspaces and coding agents."""

import contextlib
import functools
import json
import tempfile
from pathlib import Path

from pytest_unbenchmaxxed._budget import Budget
from pytest_unbenchmaxxed._contestants.agents import Agent, AgentOptions, load_harnesses
from pytest_unbenchmaxxed._llm import Client, Endpoints, RequestOptions
from pytest_unbenchmaxxed._sandbox.workspace import open_workspaces
from pytest_unbenchmaxxed._store import Store
from tests.support.api_server import ApiServer
from tests.support.journals import journalled_calls
from tests.support.model_server import ModelServer, catalog_row
from tests.support.programs import need

KEY = "sk-real-key-marker"
MODEL = "acme/one"
RECORDED = Path(__file__).parents[1] / "agents" / "recorded"
SEVENTH = """
[seventh]
argv = ["seventh", "--server", "{{url}}"]
env = { KEY = "{{key}}" }
files."~/.seventh/model" = "{{model}}"
files."~/.seventh/patience" = "{{timeout}}"

[seventh.login]
paths = [".seventh/login.json"]

[seventh.fields]
text = "[-1].said"
finished = "[?said != null]"
failed = "[?broke]"
input_tokens = "[].read"
"""
SEVENTH_CLI = """#!/usr/bin/env python3
import json, os, socket, subprocess, sys, time, uuid

if sys.argv[1] == "--version":
    print("Seventh v7.0.1-beta (fake)")
    sys.exit()
prompt = sys.stdin.read()
if prompt.startswith("!"):
    os.execvp("bash", ["bash", "-c", prompt[1:]])
messages = [{"role": "user", "content": prompt}]
if prompt.startswith("Dated."):
    messages.insert(0, {"role": "system", "content": f"{time.ctime()} {time.time()} {uuid.uuid4()}"})
model = open(os.path.expanduser("~/.seventh/model")).read()
while True:
    body = json.dumps({"model": model, "messages": messages})
    with socket.create_connection(("127.0.0.1", int(sys.argv[2].rpartition(":")[2]))) as server:
        head = f"POST /chat/completions HTTP/1.0\\r\\nContent-Length: {len(body)}"
        server.sendall(f"{head}\\r\\n\\r\\n{body}".encode())
        if prompt.startswith("Impatient."):
            server.makefile().read(120)  # The headers, and some keep-alives.
            if prompt.endswith("Give up."):
                sys.exit(print(json.dumps({"said": "Sorry."})))
            prompt = ""
            continue
        reply = server.makefile().read().partition("\\n\\n")[2]
    if not reply:
        continue  # Like the real ones, it retries without end.
    messages.append(message := json.loads(reply)["choices"][0]["message"])
    for call in message.get("tool_calls", ()):
        output = subprocess.getoutput(json.loads(call["function"]["arguments"])["line"])
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
    if "tool_calls" not in message:
        print(json.dumps({"said": message["content"], "broke": message["content"] in ("", "break")}))
        break
"""


def fake_cli(folder):
    """A made-up CLI in `folder`/bin, and its profile. It runs a prompt that starts with ! as a script."""
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/seventh").write_text(SEVENTH_CLI)
    (folder / "bin/seventh").chmod(0o755)
    (folder / "harnesses.toml").write_text(SEVENTH)
    return load_harnesses(folder / "harnesses.toml")["seventh"]


@functools.cache
def native_workspaces():
    need("bubblewrap")
    return open_workspaces("native")


def recorded(name):
    return json.loads((RECORDED / f"{name}.json").read_text(encoding="utf-8"))


class ServedAgent(Agent):
    def __init__(self, profile, model, options, workspaces, client, store):
        super().__init__(profile, model, options, workspaces, store.add_to_log)
        store.create()
        self.client, self.suite = client, store.suite("s")
        self.suite.folder.mkdir(exist_ok=True)

    def solve(self, workspace):
        return self._once(super().solve, workspace)

    def play(self, pose):
        return self._once(super().play, pose)

    def _once(self, work, task):
        journal = journalled_calls(self.client, self.suite)
        submission = work(task, journal, self.suite.add_to_log)
        journal.forget()
        return submission


@contextlib.contextmanager
def served_agent(
    profile,
    respond,
    workspaces,
    *,
    model=MODEL,
    budget=None,
    retries=0,
    private=None,
    call_timeout=300,
    kind=None,
    **options,
):
    """An agent whose OpenRouter is a scripted loopback server; yields both. `private` is its store.

    With a `kind`, the server is an endpoint of that kind instead.
    """
    catalog = [catalog_row(model.partition("@")[0], efforts=["high", "low"])]
    serving = ApiServer if kind else ModelServer
    with serving(respond, catalog=catalog, key=KEY) as server, tempfile.TemporaryDirectory() as scratch:
        variables = {"OPENROUTER_BASE_URL": server.url, "OPENROUTER_API_KEY": KEY}
        lines = [f"own url={server.url} kind={kind} key=KEY input=3 output=15 cached=0.3"] if kind else []
        model = Endpoints(variables | {"KEY": KEY}, None, lines).model(f"own:{model}" if kind else model)
        with contextlib.closing(
            Client(RequestOptions(retries=retries, timeout=call_timeout), Budget(budget))
        ) as client:
            store = Store(private or Path(scratch))
            yield ServedAgent(profile, model, AgentOptions(**options), workspaces, client, store), server
