"""Bad input gives one line that names the fix, exit status 4, and costs nothing."""

import pytest

from tests.support.project import TAUGHT

GOOD = ("--ubx-models", "acme/good")


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (("--ubx-modls", "a"), "did you mean --ubx-models"),
        (("--ubx-n", "3"), "add --ubx-models"),
        ((*GOOD, "--ubx-n", "many"), "--ubx-n is 'many': it should be a valid integer"),
        (("--ubx-models", "acme/good,", "bolt/good"), "without spaces"),
        (("--ubx-models", "control:best"), "control:reference"),
        (("--ubx-models", "acme/god"), "acme/good"),
        (("--ubx-models", "openai:gpt"), "OPENAI_API_KEY"),
        ((*GOOD, "--ubx-suite", "2020-01-01-abc"), "--ubx-generate"),
        ((*GOOD, *TAUGHT[:2]), "--ubx-reviewer MODEL (or $REVIEWER_MODEL), or pass --ubx-no-review"),
        ((*GOOD, "--ubx-category", "cobol"), "python"),
        ((*GOOD, "--ubx-baseline", "cog/bad"), "add it to --ubx-models"),
        ((*GOOD, "--ubx-tasks=nowhere"), "does not exist"),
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


def test_a_rejected_key_stops_the_run_at_once(project):
    project.server.key = "another"
    result = project.run(*project.tasks(8), *GOOD, "--ubx-concurrency", "1", "-n", "2")
    assert result.ret == 4
    assert "OPENROUTER_API_KEY" in result.errlines[0]
    assert len(project.server.requests) == 1
