"""The GitHub job of docs/gate.md. Its shell steps run for real; a stand-in plays the runner and the cache."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest
import yaml

from tests.heavy.environments import CHECKOUT, conda_forge, run
from tests.support.project import KEY

WORKFLOW = re.search(
    r"```yaml\n(.*?)```", (CHECKOUT / "docs/gate.md").read_text(encoding="utf-8"), re.DOTALL
)[1]
JOB = yaml.safe_load(WORKFLOW)["jobs"]["gate"]
PASSPHRASE = "two words, $HOME and a ' quote"


class Runner:
    """Runs the attempts of one workflow run, each in an empty folder."""

    def __init__(self, folder):
        self.folder = folder
        self.cache = {}
        self.attempts = 0
        self.process = None

    def attempt(self, passphrase, pytest_stand_in=None):
        """Returns the outcome of each step that has an id."""
        self.attempts += 1
        self.workspace = self.folder / str(self.attempts)
        self.workspace.mkdir()
        self.context = {
            "github.run_id": "7",
            "github.run_attempt": str(self.attempts),
            "inputs.baseline": "acme/good",
            "inputs.candidate": "bolt/good",
            "secrets.OPENROUTER_API_KEY": KEY,
            "secrets.STORE_PASSPHRASE": passphrase,
        }
        self.context |= {f"env.{name}": self.expand(value) for name, value in JOB["env"].items()}
        outcomes, is_well = {}, True
        for step in JOB["steps"]:
            condition = step.get("if", "always()" if is_well else "")
            outcome = "skipped"
            if (is_well or "always()" in condition) and self.evaluate(condition) == "true":
                if pytest_stand_in and step.get("id") == "gate":
                    step = step | {"run": pytest_stand_in}
                outcome = "success" if self.perform(step) else "failure"
            is_well &= outcome != "failure"
            if "id" in step:
                outcomes[step["id"]] = self.context[f"steps.{step['id']}.outcome"] = outcome
        return outcomes

    def cancel(self):
        """With GitHub's signals and pauses."""
        step = self.process
        for number, patience in ((signal.SIGINT, 7.5), (signal.SIGTERM, 2.5), (signal.SIGKILL, None)):
            step.send_signal(number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                step.wait(patience)

    def evaluate(self, expression):
        if expression in self.context:
            return self.context[expression]
        tests = [part.split() for part in expression.split(" && ") if part != "always()"]
        holds = all((self.context[name] == text.strip("'")) == (sign == "==") for name, sign, text in tests)
        return str(holds).lower()

    def expand(self, text):
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda match: self.evaluate(match[1]), text)

    def perform(self, step):
        action = step.get("uses", "").partition("@")[0]
        if action.startswith("actions/cache"):
            self.use_cache(action, {name: self.expand(value) for name, value in step["with"].items()})
        if action or step["name"] == "Install":
            return True
        variables = {name: self.expand(value) for name, value in step["env"].items()}
        variables |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "HOME": str(self.folder)}
        script = step["run"].replace("--ubx-n 200", "--ubx-n 2 --ubx-difficulty easy --ubx-tests 5")
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        self.process = subprocess.Popen(command, cwd=self.workspace, env=os.environ | variables)
        return self.process.wait() == 0

    def use_cache(self, action, inputs):
        path = self.workspace / inputs["path"]
        if action == "actions/cache/save":
            self.cache.setdefault(inputs["key"], path.read_bytes())
        elif matches := [key for key in self.cache if key.startswith(inputs["restore-keys"])]:
            path.write_bytes(self.cache[matches[-1]])


@pytest.mark.needs("gpg")
@pytest.mark.heavy
def test_a_cancelled_job_resumes_from_its_encrypted_store(project, tmp_path, monkeypatch):
    runner, answered, cancelled = Runner(tmp_path), Counter(), threading.Event()

    def respond(request):
        if answered.total() == 2 and not cancelled.is_set():
            cancelled.set()
            runner.cancel()
        else:
            answered[request.model, request.prompt] += 1
        return "```python\ndef solve(*arguments): pass\n```"

    project.server.respond = respond
    monkeypatch.setenv("UBX_CONCURRENCY", "1")
    assert runner.attempt(PASSPHRASE) == {"gate": "failure", "encrypt": "success"}
    assert answered.total() == 2
    (kept,) = runner.cache.values()

    assert runner.attempt("another passphrase") == {"gate": "skipped", "encrypt": "skipped"}
    assert list(runner.cache.values()) == [kept] and not (runner.workspace / ".private").exists()

    runner.attempt(PASSPHRASE)
    assert list(answered.values()) == [1] * 4
    assert len(runner.cache) == 2 and (runner.workspace / "ubx.xml").exists()
    assert len(list(runner.workspace.glob(".private/suites/*/"))) == 1


def test_without_the_secret_nothing_is_kept(tmp_path):
    runner = Runner(tmp_path)
    assert runner.attempt("", "mkdir .private; false") == {"gate": "failure", "encrypt": "skipped"}
    assert not runner.cache and os.listdir(runner.workspace) == [".private"]


def test_the_step_runs_out_of_time_before_the_job():
    (gate,) = (step for step in JOB["steps"] if step.get("id") == "gate")
    assert gate["timeout-minutes"] <= JOB["timeout-minutes"] - 10


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_actionlint_accepts_the_workflow(tmp_path):
    tools = conda_forge(tmp_path / "tools", "actionlint", "shellcheck") / "bin"
    (tmp_path / "model-gate.yml").write_text(WORKFLOW)
    assert run(tools / "actionlint", "-shellcheck", tools / "shellcheck", tmp_path / "model-gate.yml") == ""
