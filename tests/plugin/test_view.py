"""From a gate to its files for CI, and to the viewer's data. The browser has its own tests."""

import csv
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from tests.support import viewer
from tests.support.agents import native_workspaces
from tests.support.model_server import HttpError, Say
from tests.support.project import properties, wait_until
from tests.support.scripted import cast

GATE = ("--ubx-models", "acme/good,cog/bad", "--ubx-baseline", "acme/good")
STORES = Path(__file__).parent


def endings(project):
    cases = project.cases("reports/latest/gate.xml")
    return {case.name: type(case.result[0]).__name__ if case.result else "passed" for case in cases}


def test_a_failed_gate_leads_to_the_failing_input(project, monkeypatch):
    run = project.run(*project.tasks(6), *GATE, "--ubx-margin=0", "--ubx-trials=1", "--junitxml=junit.xml")
    assert run.ret in (1, 10) and endings(project) == {"cog/bad": "Failure"}
    latest, suite = project.path / "reports/latest", project.suite
    for suffix in ("md", "json", "html", "csv"):
        assert (latest / f"report.{suffix}").read_text() == (
            latest.parent / f"{suite.name}.{suffix}"
        ).read_text()
    rows = list(csv.DictReader((latest / "report.csv").read_text().splitlines()))
    assert [row["task"] for row in rows] == [f"t0{number}" for number in range(1, 7)] * 2
    assert "002" not in "".join(row["task"] + row["family"] for row in rows)
    (gate,) = (properties(case) for case in project.cases() if case.name == "test_gate")
    assert (gate["acme/good.score"], gate["cog/bad.ci_low"]) == ("1.0", "0.0")
    assert float(gate["cost_usd"]) == pytest.approx(project.server.billed)

    (command,) = re.findall(r"pytest (--ubx-suite \S+ --ubx-view)", run.stdout.str())
    monkeypatch.delenv("OPENROUTER_API_KEY")
    monkeypatch.setenv("UBX_MODELS", "bolt/good")
    calls = project.calls()
    viewed = project.run(*shlex.split(command))
    assert viewed.ret == 0 and f".private/suites/{suite.name}/view/index.html" in viewed.stdout.str()
    assert project.calls() == calls and "factor" not in viewed.stdout.str()
    assert endings(project) == {"cog/bad": "Failure"}
    shown = viewer.overview(suite)
    assert shown["contestants"][shown["baseline"]]["label"] == "acme/good"
    assert shown["gate"]["sentence"] == project.report["gate"]["sentence"]
    assert (shown["tasks"][0]["name"], shown["tasks"][0]["scores"]) == ("002.md", [1, 0])
    (answer,) = viewer.answers(suite, "t01")["cog/bad"]
    miss = answer["misses"][0]
    assert (int(miss["expected"]), miss["got"]) == (
        2 * sum(map(int, re.findall(r"\d+", miss["input"]))),
        "-1",
    )
    assert answer["read"].strip() == "def solve(xs):\n    return -1" and answer["reply"].startswith("```")
    assert not any(path.stat().st_mode & 0o077 for path in (suite / "view", *suite.glob("view/*")))


@pytest.mark.needs("bubblewrap", "node")
def test_every_category_of_a_format_1_store_is_shown(project):
    shutil.copytree(STORES / "format-1-varied", project.path / ".private")
    suite = project.path / ".private/suites/2026-12-30-329b0e18"
    viewed = project.run("--ubx-suite", suite.name, "--ubx-view")
    assert viewed.ret == 0 and "warning" not in viewed.stdout.str() and not project.server.requests
    tasks = viewer.overview(suite)["tasks"]
    assert len({task["category"] for task in tasks}) == 6
    for task in tasks:
        answers = viewer.answers(suite, task["id"])
        ((good,), (bad,)) = answers["acme/good@high"], answers["cog/bad"]
        assert bad["misses"] and "misses" not in good
        assert good.get("read") or good.get("changes") or good["steps"]


@pytest.mark.heavy
def test_only_changed_tasks_are_written_again_and_a_missing_sandbox_is_not_final(project):
    assert project.run(*project.tasks(2), "--ubx-models", "cog/bad").ret == 0
    engine = ("--ubx-sandbox=container", "--ubx-container-engine=/no/such/engine")
    viewed = project.run("--ubx-view", *engine)
    assert viewed.ret == 0 and "without their failing input" in viewed.stdout.str()
    (answer,) = viewer.answers(project.suite, "t01")["cog/bad"]
    assert answer["trouble"] and answer["read"]

    def pages():
        return {path.name: path.stat().st_mtime_ns for path in project.suite.glob("view/t*.js")}

    project.run("--ubx-view")
    assert viewer.answers(project.suite, "t01")["cog/bad"][0]["misses"]
    before = pages()
    project.run("--ubx-suite=latest", "--ubx-models=acme/good", "-k", "t02")
    project.run("--ubx-view")
    assert len(pages()) == 2 and [name[:3] for name, _ in pages().items() & before.items()] == ["t01"]
    assert viewer.answers(project.suite, "t01")["acme/good"] == []


@pytest.mark.heavy
def test_a_view_never_stands_in_for_a_gate(project):
    assert project.run(*project.tasks(2), *GATE, "--ubx-view").ret == 10
    assert viewer.overview(project.suite)["gate"]["verdict"] == "inconclusive"
    refused = project.run("--ubx-suite=latest", *GATE, "--ubx-view")
    assert refused.ret == 4 and "--ubx-baseline would do nothing" in refused.stderr.str()
    assert project.run("--ubx-suite=latest", "--ubx-models=bolt/good", "--ubx-view").ret == 4
    assert "bolt/good" not in project.calls()


@pytest.mark.heavy
def test_an_agents_steps_and_diff_are_shown(project):
    native_workspaces()

    def respond(request):
        if request.body["messages"][-1]["role"] == "tool":
            return "Done."
        return Say(tool_calls=[("shell", {"command": "echo $((6 * 7)) | tee note.txt"})])

    project.server.respond = respond
    suite = ("--ubx-category=repo", "--ubx-n=1", "--ubx-difficulty=easy", "--ubx-trials=1")
    assert project.run("--ubx-models=acme/good", *suite, "--ubx-view").ret == 0
    (answer,) = viewer.answers(project.suite, "t01")["acme/good"]
    assert [step["role"] for step in answer["steps"]] == ["user", "assistant", "tool", "assistant"]
    assert answer["steps"][1]["calls"][0]["name"] == "shell" and answer["steps"][2]["text"].startswith("42")
    assert answer["changes"] == [{"path": "note.txt", "kind": "added", "diff": "@@ -0,0 +1 @@\n+42"}]


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("flags", "conftest", "status", "ending"),
    [
        ((), "", 10, "Failure"),
        (("-k", "t01"), "", 11, "Error"),
        (("-x",), "", 11, "Error"),
        (("-k", "nothing"), "", 5, "Error"),
        (("--ubx-margin=lots",), "", 4, "Error"),
        (("--ubx-baseline=zen/reviewer",), "", 4, "Error"),
        (("--ubx-on-inconclusive=pass",), "def pytest_ubx_gate(): return False", 1, "Failure"),
        (("--ubx-on-inconclusive=pass",), "def pytest_runtest_logfinish(): 1 / 0", 3, "Error"),
        (("--ubx-on-inconclusive=pass",), "def pytest_unconfigure(): 1 / 0", 3, "Error"),
    ],
)
def test_gate_xml_follows_the_exit_status(project, flags, conftest, status, ending):
    command = (*project.tasks(2), *GATE)
    assert project.run(*command, "--ubx-on-inconclusive=pass").ret == 0
    assert endings(project) == {"cog/bad": "passed"}
    project.write("conftest.py", conftest)
    assert project.run(*command, *flags).ret == status
    assert endings(project)["cog/bad"] == ending and "passed" not in endings(project).values()


@pytest.mark.heavy
def test_latest_never_holds_an_earlier_run(project):
    tasks, latest = project.tasks(2), project.path / "reports/latest"
    project.run(*tasks, *GATE)
    project.run(*tasks, *GATE, "--ubx-dry-run")
    project.run(*tasks, *GATE, "--collect-only")
    assert len(list(latest.iterdir())) == 5
    project.run(*tasks, "--ubx-models=acme/good")
    assert len(list(latest.iterdir())) == 4 and not (latest / "gate.xml").exists()

    project.server.respond = lambda request: HttpError(503)
    asked = len(project.server.requests)
    with project.start(*tasks, *GATE, "--ubx-retries=50") as run:
        wait_until(lambda: len(project.server.requests) > asked)
        assert not list(latest.iterdir())
        project.server.respond = cast
        run.send_signal(signal.SIGTERM)
        run.communicate()
    assert run.returncode == 2 and endings(project) == {"cog/bad": "Error"}
