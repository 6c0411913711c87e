"""Stopping early and growing as CI sees them, in real calls to a scripted server."""

import os
import random
import shlex
import shutil
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from junitparser import Skipped

from benchmarks import stopping_simulation as simulation
from tests.support.model_server import Say
from tests.support.project import TAUGHT, wait_until
from tests.support.scripted import cast, factor_in, solution

GATE = ("--ubx-models", "acme/good,bolt/good", "--ubx-baseline", "acme/good")
SMALL_TASKS = (*TAUGHT[:2], "--ubx-no-review", "--ubx-difficulty", "easy", "--ubx-tests", "5")
EARLY = (*GATE, *SMALL_TASKS, "--ubx-seed", "s", "--ubx-stop-early")
heavy = [pytest.mark.heavy, pytest.mark.timeout(1800)]


def disagreeing(wins, losses):
    """The candidate alone solves the share `wins` of the tasks, and the baseline alone `losses`."""

    def respond(request):
        if request.model.endswith("teacher"):
            return cast(request)
        draw = random.Random(factor_in(request.prompt)).random()
        misses = draw < wins if request.model == "acme/good" else wins <= draw < wins + losses
        return "```python\ndef solve(xs):\n    return -1\n```" if misses else solution(request.prompt)

    return respond


@pytest.mark.parametrize(
    "more", [("-n", "2"), pytest.param(("--ubx-items", "answers"), marks=heavy)], ids=["xdist", "answers"]
)
def test_what_was_not_needed_is_skipped_and_the_run_is_complete(project, more):
    result = project.run(*EARLY, "--ubx-n", "10", "--ubx-margin", "0.8", "--junitxml=junit.xml", *more)
    report = project.report
    assert (result.ret, report["complete"], report["partial"], report["tasks"]) == (0, True, False, 4)
    assert set(project.calls().values()) == {4}
    skips = [each.message for case in project.cases() for each in case.result if isinstance(each, Skipped)]
    assert skips == ["not needed: the gate was sure without it"] * (60 if "-n" in more else 12)
    stopping = report["gate"]["stopping"]
    assert stopping["answers_saved"] == 12
    assert stopping["saved_usd"] == pytest.approx(report["cost_usd"] * 6 / 4)
    assert "bolt/good against the baseline: pass after" in result.stdout.str()


@pytest.mark.parametrize(
    ("served", "reason"),
    [
        (lambda request: f"{request.model}-{factor_in(request.prompt)}", "was answered by different models"),
        pytest.param(lambda _: "loaded", "were answered by one model", marks=heavy),
    ],
    ids=["changing", "one"],
)
def test_nothing_more_is_bought_once_the_served_models_void_the_gate(project, served, reason):
    def respond(request):
        if request.model.endswith("teacher"):
            return cast(request)
        return Say(solution(request.prompt), model=served(request))

    project.server.respond = respond
    project.run(*EARLY, "--ubx-n", "10")
    gate = project.report["gate"]
    assert gate["verdict"] == "invalid"
    assert reason in gate["invalid_because"][0]
    assert set(project.calls().values()) == {4}


@pytest.mark.heavy
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    "name",
    [
        "Identical",
        "Equal, disagree on 10%",
        "0.1 better, disagree on 20%",
        "0.4 worse, disagree on 50%",
        "Always wrong, against 0.8",
    ],
)
def test_real_calls_are_those_that_the_simulation_counts(project, name):
    wins, losses, verdict, _, _ = simulation.CASES[name]
    project.server.respond = disagreeing(wins, losses)
    project.run(*EARLY, "--ubx-n", "400", "--ubx-items", "answers")
    rows = {row["label"]: np.array(row["task_scores"]) for row in project.report["contestants"]}
    found = simulation.judge(rows["bolt/good"], rows["acme/good"], simulation.EARLY).finding
    print(f"\n{name}: {found.verdict} after {found.tasks} tasks; calls: {dict(project.calls())}")
    assert project.report["gate"]["verdict"] == found.verdict == verdict
    assert set(project.calls().values()) == {simulation.bought(found.tasks)}


@pytest.mark.heavy
@pytest.mark.timeout(1800)
def test_a_run_that_is_killed_in_mid_wave_resumes_to_the_same_verdict(project):
    flags = (*EARLY, "--ubx-n", "400", "--ubx-margin", "0.25", "--ubx-items", "answers")
    project.server.respond = respond = disagreeing(0.05, 0.05)
    project.run(*flags, "--ubx-private-dir=clean")
    clean, calls = project.report["gate"], project.calls().total()
    project.server.requests.clear()
    killed = threading.Event()

    def stall(request):
        if len(project.server.requests) > 18:
            killed.wait(600)
        return respond(request)

    project.server.respond = stall
    with project.start(*flags) as process:
        wait_until(lambda: len(project.server.requests) > 18 or process.poll() is not None)
        os.killpg(process.pid, signal.SIGKILL)
        killed.set()
    assert project.run("--ubx-suite", "latest", "--ubx-items", "answers").ret == 0
    assert project.report["gate"]["comparisons"] == clean["comparisons"]
    assert calls < project.calls().total() <= calls + 4


@pytest.mark.heavy
@pytest.mark.timeout(1800)
def test_the_printed_command_settles_an_inconclusive_gate(project):
    result = project.run(*GATE, *SMALL_TASKS, "--ubx-n", "12", "--ubx-items", "answers")
    assert result.ret == 10
    published = shlex.split(project.report["gate"]["growth"]["command"])[1:]
    assert project.run(*shlex.split(result.outlines[-1].partition("would settle it: pytest ")[2])).ret == 0
    assert set(project.calls().values()) == {68}
    assert project.run(*published, "--ubx-items", "answers").ret == 0
    assert set(project.calls().values()) == {68}
    assert [each["verdict"] for each in project.report["gate"]["earlier"]] == ["inconclusive", "pass"]


@pytest.mark.heavy
def test_a_suite_of_the_first_release_grows_and_its_report_counts_as_a_look(project, monkeypatch):
    shutil.copytree(Path(__file__).parent / "format-1-varied", project.path / ".private")
    monkeypatch.setenv("HTTP_PROXY", project.server.url.removesuffix("/v1"))
    monkeypatch.setenv("OPENROUTER_BASE_URL", "http://router.test/v1")
    suite = ("--ubx-suite", "2026-12-30-a5ffdf75")
    assert project.run(*suite).ret == 0
    shutil.rmtree(project.path / ".private/suites" / suite[1] / "looks")
    project.server.requests.clear()
    assert project.run(*suite, "--ubx-n", "3", "--ubx-min-score", "0.9").ret == 10
    assert project.calls() == {"acme/teacher": 2, "zen/reviewer": 4, "bolt/good": 2}
    assert project.report["gate"]["minimums"][0]["confidence"] == 0.99
