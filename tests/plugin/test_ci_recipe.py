"""The GitHub action. Its shell steps run for real; a stand-in plays the runner, the cache and the install."""

import contextlib
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
import threading
from collections import Counter, defaultdict
from pathlib import Path

import pytest
import yaml

from tests.heavy.environments import CHECKOUT, conda_forge, run
from tests.support.model_server import HttpError
from tests.support.scripted import cast

ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())
STEPS = ACTION["runs"]["steps"]
WORKFLOW = re.search(
    r"## GitHub Actions.*?```yaml\n(.*?)```", (CHECKOUT / "docs/gate.md").read_text("utf-8"), re.S
)[1]
PASSPHRASE = "two words, $HOME and a ' quote"
INPUTS = {"BASELINE": "old", "CANDIDATES": "new", "BUDGET": "", "ARGS": "", "MINUTES": "5", "FOLDER": "/none"}


class Runner:
    """Runs the attempts of one workflow run, each with an empty temporary folder."""

    def __init__(self, project, folder):
        self.workspace, self.temp = project.path, folder / "temp"
        self.inputs = {name: each.get("default") for name, each in ACTION["inputs"].items()}
        suite = " ".join(project.tasks(2))
        self.inputs |= {"baseline": "acme/good", "candidates": "bolt/good", "args": suite}
        self.cache, self.attempts, self.process = {}, 0, None

    def attempt(self, **inputs):
        """Returns the outcomes of the gate and of the encryption."""
        self.attempts += 1
        shutil.rmtree(self.temp, ignore_errors=True)
        self.temp.mkdir()
        (self.temp / "ubx").symlink_to(sys.prefix)
        self.context = defaultdict(
            str, {f"inputs.{name}": text for name, text in (self.inputs | inputs).items()}
        )
        self.context |= {"github.run_id": "7", "github.run_attempt": str(self.attempts)}
        self.uploaded, is_well = [], True
        for step in STEPS:
            condition, outcome = step.get("if", ""), "skipped"
            if (is_well or "always()" in condition) and self.holds(condition):
                outcome = "success" if self.perform(step) else "failure"
            is_well &= outcome != "failure"
            self.context[f"steps.{step.get('id')}.outcome"] = outcome
        return self.context["steps.gate.outcome"], self.context["steps.encrypt.outcome"]

    def output(self, name):
        return self.expand(ACTION["outputs"][name]["value"])

    def cancel(self):
        """With GitHub's signals and pauses."""
        step = self.process
        for number, patience in ((signal.SIGINT, 7.5), (signal.SIGTERM, 2.5), (signal.SIGKILL, None)):
            step.send_signal(number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                step.wait(patience)

    def holds(self, condition):
        tests = [part.split() for part in condition.split(" && ") if part not in ("always()", "")]
        return all((self.context[name] == text.strip("'")) == (sign == "==") for name, sign, text in tests)

    def expand(self, text):
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda match: self.context[match[1]], text)

    def perform(self, step):
        if action := step.get("uses", "").partition("@")[0]:
            self.use(action, {name: self.expand(value) for name, value in step["with"].items()})
        if action or step["name"] == "Install":
            return True
        (outputs := self.temp / "outputs").write_text("")
        variables = {name: self.expand(value) for name, value in step["env"].items()}
        variables |= {"HOME": self.temp, "RUNNER_TEMP": self.temp, "GITHUB_ACTION_PATH": CHECKOUT}
        variables |= {"GITHUB_OUTPUT": outputs, "GITHUB_STEP_SUMMARY": self.temp / "summary"}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        self.process = subprocess.Popen(command, cwd=self.workspace, env={**os.environ, **variables})
        status = self.process.wait()
        for name, _, value in (line.partition("=") for line in outputs.read_text().splitlines()):
            self.context[f"steps.{step['id']}.outputs.{name}"] = value
        return status == 0

    def use(self, action, inputs):
        if action == "actions/cache/save":
            self.cache.setdefault(inputs["key"], Path(inputs["path"]).read_bytes())
        elif action == "actions/cache/restore":
            if matches := [key for key in self.cache if key.startswith(inputs["restore-keys"])]:
                Path(inputs["path"]).write_bytes(self.cache[matches[-1]])
        elif action == "actions/upload-artifact":
            paths = [Path(line) for line in inputs["path"].splitlines()]
            self.uploaded = {
                file.name for path in paths for file in (path, *path.rglob("*")) if file.is_file()
            }


@pytest.mark.needs("gpg")
@pytest.mark.heavy
def test_a_cancelled_job_resumes_from_its_encrypted_store(project, tmp_path, monkeypatch):
    runner, answered, cancelled = Runner(project, tmp_path), Counter(), threading.Event()

    def respond(request):
        if answered.total() == 2 and not cancelled.is_set():
            cancelled.set()
            runner.cancel()
        else:
            answered[request.model, request.prompt] += 1
        return cast(request)

    project.server.respond = respond
    monkeypatch.setenv("UBX_CONCURRENCY", "1")
    assert runner.attempt(passphrase=PASSPHRASE) == ("failure", "success") and answered.total() == 2
    (kept,) = runner.cache.values()
    assert b"suites" not in kept

    assert runner.attempt(passphrase="another passphrase, as long") == ("skipped", "skipped")
    assert list(runner.cache.values()) == [kept]

    assert runner.attempt(passphrase=PASSPHRASE) == ("failure", "success")
    assert list(answered.values()) == [1] * 4 and runner.output("verdict") == "inconclusive"
    reports = {f"report.{suffix}" for suffix in ("md", "json", "html", "csv")}
    assert runner.uploaded == {*reports, "gate.xml", "private.tar.gpg"}
    assert "bolt/good" in (runner.temp / "summary").read_text()
    assert not (project.path / ".private").exists()


@pytest.mark.needs("gpg")
@pytest.mark.heavy
def test_the_time_limit_ends_the_run_and_keeps_what_was_paid_for(project, tmp_path, monkeypatch):
    runner = Runner(project, tmp_path)
    project.server.respond = lambda request: cast(request) if request.model == "acme/good" else HttpError(503)
    monkeypatch.setenv("UBX_RETRIES", "100")
    assert runner.attempt(passphrase=PASSPHRASE, **{"timeout-minutes": "0.3"}) == ("failure", "success")
    assert "exit status 2" in Path(runner.output("reports"), "gate.xml").read_text()
    project.server.respond = cast
    runner.attempt(passphrase=PASSPHRASE)
    assert runner.output("verdict") == "inconclusive" and project.calls()["acme/good"] == 2


@pytest.mark.heavy
def test_inputs_stay_data_and_without_a_strong_secret_nothing_is_kept(project, tmp_path, monkeypatch):
    runner = Runner(project, tmp_path)
    assert runner.attempt(passphrase="short") == ("skipped", "skipped") and not project.calls()
    for name in ("baseline", "candidates", "budget", "args", "timeout-minutes"):
        assert runner.attempt(**{name: "$(touch ran);`touch ran`"}) == ("failure", "skipped")
    assert not runner.cache and not (project.path / "ran").exists()

    lenient = runner.inputs["args"] + " --on-inconclusive pass"
    assert runner.attempt(args=lenient) == ("success", "skipped") and "private.tar.gpg" not in runner.uploaded
    project.write("own_gate.py", "def pytest_ubx_gate(): return False")
    monkeypatch.setenv("PYTHONPATH", ".", prepend=":")
    assert (
        runner.attempt(args=f"{lenient} -p own_gate")[0] == "failure" and runner.output("verdict") == "fail"
    )


def test_no_expression_is_pasted_into_a_script():
    assert not [step["name"] for step in STEPS if "${{" in step.get("run", "")]


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"BASELINE": ""}, "could only pass"),
        ({"CANDIDATES": ""}, "candidates is empty"),
        ({"MINUTES": "0"}, "above 0"),
        ({"ARGS": "--seed 'open"}, "not closed"),
        ({"ARGS": "--private-dir reports"}, "take them out"),
    ],
)
def test_unusable_inputs_are_refused(inputs, said):
    with pytest.raises(ValueError, match=said):
        runpy.run_path(str(CHECKOUT / "action/gate.py"))["command"](INPUTS | inputs)


def test_the_action_runs_out_of_time_before_the_manuals_job():
    (job,) = yaml.safe_load(WORKFLOW)["jobs"].values()
    assert job["steps"][-1]["with"]["timeout-minutes"] <= job["timeout-minutes"] - 10


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_actionlint_accepts_the_action_and_the_manuals_job(tmp_path):
    tools = conda_forge(tmp_path / "tools", "actionlint", "shellcheck") / "bin"
    # actionlint checks a local action's inputs and metadata, but reads steps only in a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: each["value"] for name, each in ACTION["outputs"].items()}
    matrix = {"matrix": {"one": [1]}}
    job = {"runs-on": "ubuntu-24.04", "strategy": matrix, "outputs": outputs, "steps": STEPS}
    (workflows := tmp_path / "repo/.github/workflows").mkdir(parents=True)
    (workflows / "steps.yml").write_text(
        yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}})
    )
    (workflows / "gate.yml").write_text(re.sub(r"OWNER/\S+", "./", WORKFLOW))
    shutil.copy(CHECKOUT / "action.yml", tmp_path / "repo")
    run("git", "init", "--quiet", tmp_path / "repo")
    assert run(tools / "actionlint", "-shellcheck", tools / "shellcheck", cwd=tmp_path / "repo") == ""
