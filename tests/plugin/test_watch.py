import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.heavy.environments import CHECKOUT, conda_forge, run
from tests.support.model_server import HttpError
from tests.support.project import KEY
from tests.support.scripted import cast

WATCH = ("--ubx-watch", "nightly", "-n0")
OUTAGE, GONE = HttpError(503), HttpError(404, "model_not_found")
WRONG = "```python\ndef solve(xs):\n    return -1\n```"


def history(project):
    return [
        json.loads(line) for line in (project.path / "reports/history/nightly.jsonl").read_text().splitlines()
    ]


def test_a_collapse_alarms_on_the_third_night_with_nothing_kept_but_the_history(project):
    command = (
        "--ubx-models",
        "acme/good,bolt/good",
        *project.tasks(5, tests=5),
        *WATCH,
        "--junitxml=junit.xml",
    )
    first = project.run(*command)
    assert first.ret == 0 and "a new history begins" in first.stdout.str()
    with (project.path / "reports/history/nightly.jsonl").open("a") as file:
        file.writelines(json.dumps(line | {"suite": "second"}) + "\n" for line in history(project))
    shutil.rmtree(project.path / ".private")

    project.server.respond = lambda request: WRONG if request.model == "acme/good" else cast(request)
    third = project.run(*command)
    assert third.ret == 1
    assert third.outlines[-1].startswith("WATCH nightly: acme/good dropped from 100 to 0.0 points")
    assert f"(night 3, suite {project.suite.name})" in third.outlines[-1]
    assert project.report["watch"]["dropped"] == ["acme/good"]
    assert project.verdicts()["test_watch"] == "fail"
    assert [line["score"] for line in history(project)] == [1, 1, 1, 1, 0, 1]
    seed = re.search(r'"seed": ?"(\w+)"', (project.suite / "manifest.json").read_text())[1]
    for name in ("nightly.jsonl", "nightly.html"):
        published = (project.path / "reports/history" / name).read_text()
        assert not re.search(f"factor|solve\\(|{seed}|127.0.0.1|{project.path}", published)


@pytest.mark.heavy
def test_partial_nights_are_gaps_until_they_are_resumed(project):
    command = ("--ubx-models", "acme/good", *project.tasks(8), *WATCH, "--ubx-retries", "0")
    assert [project.run(*command).ret for _ in range(2)] == [0, 0]
    project.server.respond = lambda request: WRONG
    assert project.run(*command, "-k", "t01 or t02 or t03 or t04 or t05 or t06").ret == 0
    assert project.run(*command, "-x").ret == 0
    project.server.respond = lambda request: OUTAGE if "factor 5" in request.prompt else WRONG
    assert project.run(*command).ret == 11
    assert [line["score"] for line in history(project)] == [1, 1, None, None, None]

    calls = project.calls().total()
    project.server.respond = lambda request: WRONG
    assert [project.run("--ubx-suite", "latest").ret for _ in range(2)] == [1, 1]
    assert project.run("--ubx-suite", "latest", "-k", "t01").ret == 0
    assert [line["score"] for line in history(project)] == [1, 1, None, None, 0]
    assert project.calls().total() == calls + 1

    project.server.respond = lambda request: GONE
    assert project.run(*command).ret == 4
    assert [line["score"] for line in history(project)] == [1, 1, None, None, 0, None]


@pytest.mark.heavy
def test_a_drop_outranks_another_contestants_outage(project):
    command = ("--ubx-models", "acme/good,bolt/good", *project.tasks(5), *WATCH, "--ubx-retries", "0")
    assert [project.run(*command).ret for _ in range(2)] == [0, 0]
    project.server.respond = lambda request: WRONG if request.model == "acme/good" else OUTAGE
    assert project.run(*command).ret == 1


@pytest.mark.heavy
def test_what_starts_a_stretch(project):
    def settings(*flags):
        assert project.run("--ubx-models", "acme/good", *WATCH, *flags).ret == 0
        return history(project)[-1]["settings"]

    tasks = project.tasks(2)
    first, file = settings(*tasks), project.path / "tasks/002.md"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert settings(*tasks, "--ubx-trials", "2", "--ubx-timeout", "300.0") == first
    assert settings(*tasks, "--ubx-temperature", "0.5") != first
    fewer = settings(*tasks, "--ubx-n", "1")
    assert first != fewer != settings("--ubx-suite", "latest", "--ubx-n", "2")
    file.write_text(file.read_text().replace("range(1, 25)", "range(2, 25)"))
    assert settings(*tasks) != first

    project.server.respond = lambda request: WRONG
    fresh = settings("--ubx-n", "1", "--ubx-tests", "5")
    assert settings("--ubx-n", "2", "--ubx-tests", "5") == fresh
    assert settings("--ubx-suite", "latest") == fresh
    assert settings("--ubx-n", "1", "--ubx-tests", "5", "--ubx-difficulty", "easy") != fresh


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--ubx-watch", "acme/good"), "letters, digits"),
        (("--ubx-watch", ".."), "letters, digits"),
        ((*WATCH, "--ubx-difficulty", "auto"), "does not go with"),
        ((*WATCH, "--ubx-min-score", "0.5", "--ubx-stop-early"), "does not go with"),
        (("--ubx-watch", "other"), "is not a history"),
    ],
)
def test_a_bad_watch_stops_before_paying(project, flags, words):
    project.write("reports/history/other.jsonl", "notes\n")
    result = project.run("--ubx-models", "acme/good", *flags)
    assert result.ret == 4 and words in result.stderr.str() and not project.calls()


WORKFLOW = re.search(
    r"```yaml\n(.*?)```", (CHECKOUT / "docs/watch.md").read_text(encoding="utf-8"), re.DOTALL
)[1]


@pytest.mark.heavy
@pytest.mark.needs("git")
def test_the_scheduled_job_keeps_its_history_on_a_branch(project, tmp_path):
    subprocess.run(["git", "init", "--quiet", "--bare", tmp_path / "origin"], check=True)
    project.tasks(5)
    steps = [step for step in yaml.safe_load(WORKFLOW)["jobs"]["watch"]["steps"] if "id" in step]
    variables = {"GITHUB_SERVER_URL": str(tmp_path), "GITHUB_REPOSITORY": "origin", "HOME": str(tmp_path)}
    variables |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "OPENROUTER_API_KEY": KEY}

    def job(number):
        (folder := tmp_path / str(number)).mkdir()
        for step in steps:
            script = step["run"].replace("gh auth setup-git", "").replace("vendor/model", "acme/good")
            script = script.replace("--ubx-n 30", f"--ubx-tasks={project.path}/tasks --ubx-tests 5")
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
            yield subprocess.run(command, cwd=folder, env=os.environ | variables).returncode

    assert [*job(1), *job(2)] == [0] * 6
    project.server.respond = lambda request: WRONG
    assert list(job(3)) == [0, 1, 0]
    git = ["git", "-C", tmp_path / "origin"]
    assert run(*git, "ls-tree", "--name-only", "model-watch").split() == ["nightly.html", "nightly.jsonl"]
    assert len(run(*git, "show", "model-watch:nightly.jsonl").splitlines()) == 3


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_actionlint_accepts_the_scheduled_job(tmp_path):
    tools = conda_forge(tmp_path / "tools", "actionlint", "shellcheck") / "bin"
    (tmp_path / "model-watch.yml").write_text(WORKFLOW)
    assert run(tools / "actionlint", "-shellcheck", tools / "shellcheck", tmp_path / "model-watch.yml") == ""
