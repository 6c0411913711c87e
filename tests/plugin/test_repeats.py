"""Commands that would pay for what is saved already, or for a verdict that could mean nothing."""

import shlex

HINT = "an earlier run like it saved: pytest "


def test_a_repeated_command_gives_the_one_that_reuses_the_saved_suite(project):
    command = (*project.tasks(1), "--ubx-models", "acme/good")
    assert HINT not in project.run(*command).stdout.str()
    (line,) = (line for line in project.run(*command, "--ubx-dry-run").outlines if HINT in line)
    assert project.run(*shlex.split(line.partition(HINT)[2])[:-1]).ret == 0
    assert project.calls() == {"acme/good": 1}
    task = project.path / "tasks/002.md"
    project.tasks(2)
    (project.path / "tasks/003.md").replace(task)
    assert HINT not in project.run(*command, "--ubx-dry-run").stdout.str()


def test_the_solved_rate_is_refused_on_search_tasks(project):
    gate = ("--ubx-min-score", "0.5", "--ubx-metric", "solved-rate")
    result = project.run("--ubx-models", "acme/good", "--ubx-category", "python,search", *gate)
    assert result.ret == 4 and "use --ubx-metric score" in result.stderr.str()
    assert not project.calls()
