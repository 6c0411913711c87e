"""Bad input gives one line that names the fix, exit status 4, and costs nothing."""

import pytest

from tests.support.project import TAUGHT

GOOD = ("--ubx-models", "acme/good")


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (("--ubx-modls", "a"), "did you mean --ubx-models"),
        ((*GOOD, "\u2014ubx_budget=1"), "did you mean --ubx-budget"),
        (("--ubx-n", "3"), "add --ubx-models"),
        ((*GOOD, "--ubx-n", "many"), "--ubx-n is 'many': it should be a whole number from 1 to 10000"),
        (("--ubx-models", "acme/good,", "bolt/good"), "without spaces"),
        (("--ubx-models", "control:best"), "control:reference"),
        (("--ubx-models", "acme/god"), "acme/good"),
        (("--ubx-models", "openai:gpt"), "OPENAI_API_KEY"),
        ((*GOOD, "--ubx-suite", "2020-01-01-abc"), "--ubx-generate"),
        ((*GOOD, *TAUGHT[:2]), "--ubx-reviewer MODEL (or $REVIEWER_MODEL), or pass --ubx-no-review"),
        ((*GOOD, "--ubx-category", "cobol"), "python"),
        ((*GOOD, "--ubx-baseline", "cog/bad"), "add it to --ubx-models"),
        ((*GOOD, "--ubx-tasks=nowhere"), "does not exist"),
        ((*GOOD, "--ubx-tasks=~nobody-here/tasks"), "does not exist"),
        ((*GOOD, "--ubx-tasks=a.md", "--ubx-tasks=b.md"), "one folder"),
        (("--ubx-generate", "--ubx-min-score", "0.5"), "could not gate"),
        (("--ubx-generate", "--ubx-category", "python,", "worlds"), "without spaces"),
        ((*GOOD, "-p", "no:terminal"), "leave out"),
        ((*GOOD, "--lf"), "--ubx-suite"),
        ((*GOOD, "-n2", "--dist=each"), "leave it out"),
        ((*GOOD, "--ubx-report-dir=/dev/null/reports"), "--ubx-report-dir"),
    ],
)
def test_bad_usage(project, arguments, fix):
    result = project.run(*arguments)
    (line,) = filter(None, result.errlines)
    assert result.ret == 4
    assert fix in line
    assert not project.server.requests and not (project.path / ".private").exists()


def test_a_missing_key_names_its_variable(project, monkeypatch):
    monkeypatch.delenv("OPENROUTER_API_KEY")
    result = project.run(*GOOD)
    assert result.ret == 4
    assert "OPENROUTER_API_KEY" in result.errlines[0] and not result.outlines


def test_an_empty_budget_is_warned_of_before_paying(project, monkeypatch):
    monkeypatch.setenv("UBX_BUDGET", "")
    project.run(*GOOD, "--ubx-dry-run").stdout.fnmatch_lines(
        ["ubx: warning: $UBX_BUDGET is empty*", "*dry run*"]
    )


def test_a_rejected_key_stops_the_run_at_once(project):
    project.server.key = "another"
    result = project.run(*project.tasks(8), *GOOD, "--ubx-concurrency", "1", "-n", "2")
    assert result.ret == 4
    assert "OPENROUTER_API_KEY" in result.errlines[0]
    assert len(project.server.requests) == 1


def test_task_files_from_a_shell_pattern_are_not_silently_dropped(project):
    project.tasks(2)
    result = project.run(*GOOD, "--ubx-tasks", "tasks/002.md", "tasks/003.md")
    assert result.ret == 4 and "one folder" in result.errlines[0]


@pytest.mark.parametrize("addopts", ["--ubx-sandbox none", "--ubx-ask-again", "--ubx-agent-login=auth.json"])
def test_what_is_risky_cannot_stand_in_the_ini(project, addopts):
    project.write("pytest.ini", f"[pytest]\naddopts = {addopts}")
    result = project.run(*GOOD)
    assert result.ret == 4 and "must be typed" in result.errlines[0]


def test_a_bug_at_the_start_is_no_failed_gate_and_quotes_nothing(project):
    project.write(
        "conftest.py",
        "from pytest_unbenchmaxxed._run import plan\nplan._outline = lambda *_: {}['SECRET']",
    )
    result = project.run(*GOOD)
    assert (result.ret, result.errlines) == (3, ["ubx: internal error: KeyError in conftest.py, line 2"])


def test_ctrl_c_at_the_start_is_an_interruption(project):
    project.write(
        "conftest.py",
        "import signal\nfrom pytest_unbenchmaxxed._run import plan\n"
        "plan._outline = lambda *_: signal.raise_signal(signal.SIGTERM)",
    )
    result = project.run(*GOOD)
    assert (result.ret, result.errlines) == (2, [])


def test_a_private_dir_that_has_another_use_keeps_it(project):
    project.write("data/mine.txt", "")
    (project.path / "data").chmod(0o755)
    assert project.run(*project.tasks(1), "--ubx-generate", "--ubx-private-dir=data").ret == 0
    modes = [(project.path / name).stat().st_mode & 0o777 for name in ("data", "data/suites")]
    assert modes == [0o755, 0o700]
    assert [path.parent.name for path in project.path.glob("data/**/.gitignore")] == ["suites"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "pytest.ini",
            '[pytest]\nubx_n = "1" ; quick\nubx_models =\n  local:a,  # old\n  b#1  # c\n'
            "ubx_endpoints = local url=http://127.0.0.1:9/v1  # the lab's\n",
        ),
        pytest.param(
            "pytest.toml",
            '[pytest]\nubx_n = 1\nubx_models = "local:a, b#1"  # c\n',
            marks=pytest.mark.skipif(pytest.version_tuple < (9,), reason="pytest reads it from 9.0 on"),
        ),
    ],
)
def test_a_comment_in_the_ini_names_no_contestant(project, name, text):
    project.write(name, text)
    result = project.run("--ubx-tests", "5", "--collect-only", "-q")
    assert {line.split("::")[1] for line in result.outlines if "::" in line} == {"local:a", "b_1"}
    assert "10 tests collected" in result.stdout.str()
