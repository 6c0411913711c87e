"""Outages, budgets, interruptions and damage: never a score, and nothing is lost or paid for twice."""

import os
import shlex
import shutil
import signal
import threading
from pathlib import Path

import pytest
from junitparser import Error

from pytest_unbenchmaxxed._store import Suite
from tests.support.model_server import HttpError, Say, Trickle
from tests.support.project import TAUGHT, wait_until
from tests.support.scripted import cast, factor_in


def resume_command(output):
    return shlex.split(output.rpartition(": pytest ")[2].splitlines()[0])


@pytest.mark.parametrize("status", [429, pytest.param(402, marks=pytest.mark.heavy)])
def test_an_outage_is_no_score_and_a_rerun_asks_only_for_what_is_missing(project, status):
    project.server.respond = lambda r: cast(r) if len(project.server.requests) <= 2 else HttpError(status)
    flags = ("--ubx-models", "acme/good", "--ubx-retries", "0", "--ubx-concurrency", "1")
    result = project.run(*project.tasks(4), *flags, "--junitxml=junit.xml")
    assert result.ret == 11
    (row,) = project.report["contestants"]
    assert (row["score"], row["ci"], row["verdicts"]) == (None, None, {"pass": 12, "fault": 12})
    assert sum(isinstance(each, Error) for case in project.cases() for each in case.result) == 12
    assert len(project.server.requests) == (4 if status == 429 else 3)

    project.server.requests.clear()
    project.server.respond = cast
    assert project.run(*resume_command(result.stdout.str())).ret == 0
    assert len(project.server.requests) == 2
    assert project.scores == {"acme/good": 1}


def test_the_budget_holds_under_concurrency_and_the_run_can_be_finished(project):
    project.server.respond = lambda request: Say(cast(request), output_tokens=1000, delay=0.02)
    flags = ("--ubx-models", "acme/good,bolt/good", "--ubx-max-tokens", "1000", "--ubx-concurrency", "8")
    result = project.run(*TAUGHT, "--ubx-n", "4", "--ubx-tests", "5", *flags, "--ubx-budget", "0.03")
    assert result.ret == 11
    assert 0.01 < project.server.billed <= 0.03
    assert "--ubx-budget" in project.report["problems"][0]
    assert project.run("--ubx-suite", "latest", "--ubx-budget", "1").ret == 0
    assert len(project.server.requests) == 4 * 5
    assert project.scores == {"acme/good": 1, "bolt/good": 1}


@pytest.mark.heavy
def test_a_bare_resume_keeps_the_last_command_until_the_standing_models_change(project, monkeypatch):
    monkeypatch.setenv("UBX_MODELS", "cog/bad")
    flags = ("--ubx-models", "bolt/half", "--ubx-max-tokens", "999", "--ubx-min-score", "0.99")
    assert project.run(*project.tasks(2), *flags).ret == 1
    assert project.run("--ubx-suite", "latest", "--ubx-generate").ret == 0
    assert project.run("--ubx-suite", "latest").ret == 1
    assert project.calls() == {"bolt/half": 2}
    monkeypatch.setenv("UBX_MODELS", "acme/good")
    assert project.run("--ubx-suite", "latest").ret == 0
    assert project.calls() == {"bolt/half": 2, "acme/good": 2}


def test_a_graded_task_that_is_lost_is_not_written_anew(project):
    assert project.run(*TAUGHT, "--ubx-n", "1", "--ubx-tests", "5", "--ubx-models", "acme/good").ret == 0
    (project.suite / "tasks/t01.json").unlink()
    result = project.run("--ubx-suite", "latest", "--ubx-models", "bolt/good")
    assert result.ret == 4 and "task 1 is missing" in result.errlines[0]


def test_a_half_written_suite_does_not_move_to_another_endpoint(project, monkeypatch):
    monkeypatch.setenv("UBX_API_KEY", project.server.key)
    project.server.respond = lambda request: HttpError(400)
    private = ("--ubx-base-url", project.server.url, "--ubx-n", "1", "--ubx-tests", "5")
    assert project.run("--ubx-generate", *TAUGHT, *private).ret == 11
    project.server.respond = cast
    result = project.run("--ubx-suite", "latest", "--ubx-models", "acme/good")
    assert (result.ret, len(project.server.requests)) == (4, 1)
    assert project.run(*shlex.split(result.errlines[0].split("`")[1])[1:]).ret == 0


def test_a_run_that_waits_for_another_can_be_cancelled(project):
    project.run(*project.tasks(1), "--ubx-generate")
    waiting = ("--ubx-suite", "latest", "--ubx-models", "acme/good")
    with Suite(project.suite).locked("paying"), project.start(*waiting) as process:
        assert any("waiting for another run" in line for line in process.stdout)
        process.terminate()
        process.communicate(timeout=60)
    assert process.returncode == 2


def processes_of(session):
    """Sandbox servers may start sessions of their own, so a marker in the environment would not do."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = stat.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if fields[0] != "Z":
            parents[int(stat.parent.name)] = int(fields[1])
    family = {session}
    while children := {pid for pid, parent in parents.items() if parent in family} - family:
        family |= children
    return family, set(parents)


@pytest.mark.parametrize(
    ("stop", "workers"),
    [
        (signal.SIGINT, "0"),
        pytest.param(signal.SIGINT, "2", marks=pytest.mark.heavy),
        pytest.param(signal.SIGTERM, "0", marks=pytest.mark.heavy),
        (signal.SIGKILL, "0"),
    ],
)
def test_a_run_stopped_while_generating_resumes_and_pays_only_for_the_rest(project, stop, workers):
    release = threading.Event()

    def respond(request):
        if len(project.server.requests) == 7:
            release.wait(60)
        return cast(request)

    project.server.respond = respond
    flags = (
        "--ubx-n",
        "3",
        "--ubx-tests",
        "5",
        "--ubx-seed",
        "hush",
        "--ubx-concurrency",
        "1",
        "-n",
        workers,
    )
    with project.start(*TAUGHT, "--ubx-models", "acme/good", *flags) as process:
        wait_until(lambda: len(project.server.requests) == 7)
        wait_until(lambda: saved_replies(project) == 6)
        family, _ = processes_of(process.pid)
        if stop == signal.SIGINT:
            os.killpg(process.pid, stop)
        else:
            # The kernel may hand a signal to any thread, and Python acts on it in the main one only.
            threads = {int(each.name) for each in Path(f"/proc/{process.pid}/task").iterdir()}
            os.kill(min(threads - {process.pid}), stop)
        output = process.communicate()[0]
    release.set()
    assert len(family) > 1
    wait_until(lambda: not family & processes_of(process.pid)[1])
    assert "hush" not in output and "Traceback" not in output
    if stop == signal.SIGKILL:
        command = ["--ubx-suite", project.suite.name]
        assert " ".join(command) in output
    else:
        assert process.returncode == 2
        command = resume_command(output)
    assert project.run(*command).ret == 0
    assert project.scores == {"acme/good": 1}
    assert len(project.server.requests) == 3 * 4 + 1


def saved_replies(project):
    try:
        unfinished = len(list(project.suite.glob("journals/*/*.json")))
    except FileNotFoundError:
        return None
    finished = 3 * len(list(project.suite.glob("tasks/*.json"))) + len(
        list(project.suite.glob("answers/*.json"))
    )
    return finished + unfinished


@pytest.mark.heavy
def test_a_kill_while_grading_an_endless_loop_leaves_no_process(project):
    project.server.respond = lambda request: "```python\ndef solve(xs):\n    while True: pass\n```"
    with project.start(*project.tasks(4, tests=30), "--ubx-models", "cog/bad", "-n", "2") as process:
        wait_until(lambda: len(list(project.path.glob(".private/suites/*/answers/*.json"))) == 4)
        before = processes_of(process.pid)[0]
        wait_until(lambda: len(processes_of(process.pid)[0] - before) >= 3)
        family, _ = processes_of(process.pid)
        process.kill()
    wait_until(lambda: not family & processes_of(process.pid)[1])


# On a busy machine the control could miss any limit that is short enough to wait for.
UNTIMED_CONTROL = """
def pytest_timeout_set_timer(item):
    return True if "control" in item.nodeid else None
"""


def test_the_backstop_gives_a_fault(project):
    project.write("conftest.py", UNTIMED_CONTROL)
    project.server.respond = lambda request: "```python\ndef solve(xs):\n    while True: pass\n```"
    result = project.run(
        *project.tasks(1, tests=30), "--ubx-models", "cog/bad,control:examples", "--timeout", "0.5"
    )
    assert result.ret == 11
    assert project.scores["cog/bad"] is None and project.scores["control:examples"] is not None


FULL_DISK = """
import errno, os

def pytest_configure():
    replace = os.replace

    def fail(source, target):
        if "answers" in str(target) and len(os.listdir(os.path.dirname(target))) > 1:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    os.replace = fail
"""


def test_a_full_disk_stops_the_spending_and_loses_nothing_saved(project):
    project.write("conftest.py", FULL_DISK)
    result = project.run(*project.tasks(12), "--ubx-models", "acme/good", "--ubx-concurrency", "1")
    assert result.ret == 11 and "No space left" in result.stdout.str()
    assert len(project.server.requests) < 12
    assert not list(project.suite.rglob("*.tmp"))
    (project.path / "conftest.py").unlink()
    assert project.run("--ubx-suite", "latest").ret == 0
    assert len(project.server.requests) == 12


def test_two_runs_on_one_suite_pay_once_and_keep_both_rows(project):
    project.run(*project.tasks(3), "--ubx-generate")
    project.server.respond = lambda request: Say(cast(request), delay=0.3)
    runs = [
        project.start("--ubx-suite", "latest", "--ubx-models", f"acme/good,{m}")
        for m in ("cog/bad", "bolt/good")
    ]
    for process in runs:
        output = process.communicate()[0]
        assert process.returncode == 0, output
    assert project.calls() == {"acme/good": 3, "cog/bad": 3, "bolt/good": 3}
    assert project.scores == {"acme/good": 1, "bolt/good": 1, "cog/bad": 0}


def test_a_late_answer_is_asked_again_only_with_more_time(project):
    project.server.respond = lambda request: Trickle()
    project.run(*project.tasks(1), "--ubx-models", "acme/good", "--ubx-timeout", "1")
    assert project.report["contestants"][0]["verdicts"] == {"late": 6}
    project.server.respond = cast
    project.run("--ubx-suite", "latest")
    assert project.scores == {"acme/good": 0}
    project.run("--ubx-suite", "latest", "--ubx-timeout", "60")
    assert project.scores == {"acme/good": 1}
    assert [factor_in(request.prompt) for request in project.server.requests] == [2, 2]


@pytest.fixture
def stored(project):
    shutil.copytree(Path(__file__).parent / "format-1", project.path / ".private")
    return project


def test_a_format_1_store_opens_whole(stored, monkeypatch):
    monkeypatch.setenv("OPENROUTER_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.delenv("OPENROUTER_API_KEY")
    assert stored.run("--ubx-suite", "latest", "--ubx-models", "bolt/half").ret == 0
    report = stored.report
    assert stored.scores == {"acme/good@high": 1, "bolt/half": pytest.approx(1 / 3)}
    assert (report["reused_answers"], report["validation"]["accepted"], report["endpoints_seen"]) == (2, 2, 1)


@pytest.mark.parametrize(
    ("pattern", "content", "cause"),
    [
        ("answers/*", b'{"format": 1, "rec', "is damaged"),
        ("tasks/t02.json", b'{"format": 1, "record": {"task": "SECRET"}}', "is damaged"),
        ("results/*", b"\xff\xfe", "is damaged"),
        ("manifest.json", b'{"format": 2}', "upgrade"),
    ],
)
def test_a_damaged_or_newer_store_is_named_before_paying(stored, monkeypatch, pattern, content, cause):
    monkeypatch.setenv("OPENROUTER_BASE_URL", "http://127.0.0.1:9/v1")
    files = list(stored.suite.glob(pattern))
    for file in files:
        file.write_bytes(content)
    result = stored.run("--ubx-suite", "latest", "--ubx-models", "bolt/half,cog/bad")
    assert result.ret == 4
    assert cause in result.errlines[0] and any(str(file) in result.errlines[0] for file in files)
    assert "SECRET" not in result.stderr.str()
