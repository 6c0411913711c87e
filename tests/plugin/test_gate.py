"""The gate as CI sees it: an exit status, a last line and a JUnit case."""

import re
import shutil
from pathlib import Path

import pytest
from junitparser import Error, Failure

from tests.support.model_server import HttpError, Say
from tests.support.scripted import cast, factor_in

EQUAL = ("--ubx-models", "acme/good,bolt/good", "--ubx-baseline", "acme/good")
WIDE = ("--ubx-margin", "0.7")


@pytest.fixture
def eight_tasks(project, tmp_path_factory):
    """The flags that grade on a saved suite. It is validated once, and copied for each test."""
    kept, private = tmp_path_factory.getbasetemp() / "eight-tasks", project.path / ".private"
    if kept.exists():
        shutil.copytree(kept, private)
    else:
        assert project.run(*project.tasks(8), "--ubx-generate").ret == 0
        shutil.copytree(private, kept)
    return "--ubx-suite", "latest"


def gate_case(project):
    (case,) = (case for case in project.cases() if case.name == "test_gate")
    return case


@pytest.mark.parametrize(
    ("flags", "verdict", "status", "ending"),
    [
        ((*EQUAL, *WIDE, "-n", "2"), "pass", 0, None),
        (EQUAL, "inconclusive", 10, Failure),
        ((*EQUAL, "--ubx-on-inconclusive", "pass"), "inconclusive", 0, None),
        (("--ubx-models", "acme/good,cog/bad,bolt/good", "--ubx-baseline", "acme/good"), "fail", 1, Failure),
        (
            ("--ubx-models", "bolt/half", "--ubx-min-score", "0.4", "--ubx-metric", "solved-rate"),
            "fail",
            1,
            Failure,
        ),
        ((*EQUAL, *WIDE, "-k", "not h01"), "invalid", 11, Error),
        (
            ("--ubx-models", "cog/bad,acme/good", "--ubx-baseline", "cog/bad", "-x", "-n2"),
            "invalid",
            11,
            Error,
        ),
    ],
)
def test_verdict_status_and_junit_case(project, eight_tasks, flags, verdict, status, ending):
    result = project.run(*eight_tasks, *flags, "--junitxml=junit.xml")
    assert (result.ret, project.report["gate"]["verdict"]) == (status, verdict)
    # The terminal's command also repeats what was typed.
    assert result.outlines[-1].startswith(project.report["gate"]["sentence"].split(" --ubx-suite")[0])
    assert [type(each) for each in gate_case(project).result] == ([ending] if ending else [])
    assert ("The gate can hardly pass" in result.stdout.str()) == (
        "--ubx-baseline" in flags and WIDE[0] not in flags
    )


@pytest.mark.parametrize("trouble", ["fault", "another model"])
def test_it_is_invalid_when_one_answer_is_in_doubt(project, eight_tasks, trouble):
    def respond(request):
        if request.model == "bolt/good" and factor_in(request.prompt) == 2:
            return HttpError(500) if trouble == "fault" else Say(cast(request), model="bolt/newer")
        return cast(request)

    project.server.respond = respond
    assert project.run(*eight_tasks, *EQUAL, *WIDE, "--ubx-retries", "0").ret == 11
    assert project.report["gate"]["verdict"] == "invalid"


def test_it_is_invalid_when_one_model_answered_for_both_sides(project, eight_tasks):
    project.server.respond = lambda request: Say(cast(request), model="loaded.gguf")
    result = project.run(*eight_tasks, *EQUAL, *WIDE)
    assert result.ret == 11
    assert "answered by one model (loaded.gguf)" in result.outlines[-1]
    two_routes = ("--ubx-models", "acme/good,acme/good:nitro,acme/good@low", "--ubx-baseline", "acme/good")
    assert project.run("--ubx-suite", "latest", *two_routes, *WIDE).ret == 0


def test_a_gate_with_nobody_to_grade_does_not_exit_0(project):
    assert project.run(*project.tasks(1), "--ubx-generate").ret == 0
    result = project.run("--ubx-suite", "latest", "--ubx-min-score", "0.5")
    assert result.ret == 4 and "add --ubx-models" in result.errlines[0]


CRASH = """
import os

def pytest_runtest_logstart(nodeid):
    if "bolt/good-t03-r1-h02" in nodeid and "PYTEST_XDIST_WORKER" in os.environ:
        os._exit(1)
"""
MISMATCH = """
import os

def pytest_configure(config):
    if os.environ.get("PYTEST_XDIST_WORKER") == "gw1":
        config.option.keyword = "t01"
"""
STOP = """
import pytest

def pytest_runtest_logfinish(nodeid):
    if "t08" in nodeid:
        pytest.exit("enough", returncode=0)
"""


@pytest.mark.parametrize(
    ("conftest", "workers"), [(CRASH, "2"), (MISMATCH, "2"), (STOP, "0")], ids=["crash", "mismatch", "exit"]
)
def test_it_never_passes_when_pytest_itself_goes_wrong(project, eight_tasks, conftest, workers):
    project.write("conftest.py", conftest)
    result = project.run(*eight_tasks, *EQUAL, *WIDE, "-n", workers, "--junitxml=junit.xml")
    assert (result.ret, project.report["gate"]["verdict"]) == (11, "invalid")
    assert not project.report["complete"]
    if conftest == CRASH:
        faults = [name for name, verdict in project.verdicts().items() if verdict == "fault"]
        assert faults == ["test_hidden[bolt/good-t03-r1-h02]"]
        assert len(project.cases()) == 8 * 6 * 2 + 1
        assert project.scores == {"acme/good": 1, "bolt/good": None}


def test_the_documented_hook_gates_a_run(project, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "gate.md").read_text()
    project.write("conftest.py", re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    project.write("summary.md", "earlier step\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    result = project.run(*project.tasks(2), "--ubx-models", "acme/good")
    assert result.ret == 0 and "pytest_ubx_gate in conftest.py will judge" in result.stdout.str()
    assert project.report["gate"]["own_verdicts"] == ["pass"]
    summary = (project.path / "summary.md").read_text()
    assert summary.startswith("earlier step\n") and project.suite.name in summary
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "outside/the/container.md")
    result = project.run("--ubx-suite", "latest", "--ubx-models", "cog/bad")
    assert result.ret == 1 and "cannot append to $GITHUB_STEP_SUMMARY" in result.stdout.str()


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("assert scorecard.tasks > 5", 1),
        ("1 / 0", 11),
        ("return 7", 11),
        ("raise SystemExit(0)", 11),
        ("pytest.skip()", 11),
    ],
)
def test_a_hook_that_breaks_blocks_and_leaves_the_reports(project, body, status):
    project.write("conftest.py", f"import pytest\ndef pytest_ubx_gate(scorecard):\n    {body}")
    assert project.run(*project.tasks(1), "--ubx-models", "acme/good").ret == status
    assert project.scores == {"acme/good": 1}


def test_a_shared_maker_is_warned_about_before_paying(project):
    taught = ("--ubx-teacher", "acme/teacher", "--ubx-reviewer", "acme/good", "--ubx-dry-run")
    project.run(*EQUAL, *taught).stdout.fnmatch_lines(
        ["*reviewer acme/good has the same maker as the teacher*", "*acme/good has the same maker*gate"]
    )
