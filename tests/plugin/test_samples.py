"""`--ubx-samples`, pass@k and `--ubx-items answers`, through real pytest runs."""

import json

import pytest

from tests.support.datasets import plus

RIGHT, WRONG, HALF = "    return x + {n}\n", "    return -1\n", "    return x + {n} if x < 2 else 1 // 0\n"
DATA = "--ubx-tasks=set.jsonl"


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def project(project):
    problems = [
        plus(f"x + {n}", [[0], [1]], [[2], [3]], name=f"f{n}") | {"task_id": f"HumanEval/{n}"}
        for n in range(3)
    ]
    project.write("set.jsonl", lines(problems))
    for label, bodies in (("old", [RIGHT, RIGHT]), ("new", [RIGHT, WRONG, HALF, WRONG])):
        rows = [{"task_id": f"HumanEval/{n}", "completion": b.format(n=n)} for b in bodies for n in range(3)]
        project.write(f"{label}.jsonl", lines(rows))
    return project


def rows(project):
    kept = (
        "score",
        "ci",
        "solved_rate",
        "verdicts",
        "task_scores",
        "pass_at",
        "pass_at_ci",
        "trials",
        "notes",
    )
    return {row["label"]: {name: row[name] for name in kept} for row in project.report["contestants"]}


def test_files_are_contestants_and_both_kinds_of_item_agree(project, monkeypatch):
    # Both are meant for models, in the first run and when it is resumed.
    monkeypatch.setenv("UBX_MODELS", "acme/good")
    monkeypatch.setenv("UBX_TRIALS", "2")
    run = project.run(DATA, "--ubx-samples=old.jsonl,new.jsonl", "--ubx-baseline", "old")
    by_test, gate = rows(project), project.report["gate"]
    assert not project.calls()
    assert gate["baseline"] == "old"
    assert by_test["old"]["pass_at"] == {"1": 1, "2": 1}
    assert by_test["new"]["pass_at"] == {"1": 0.25, "2": 0.5, "3": 0.75, "4": 1}
    assert by_test["new"]["verdicts"] == {"pass": 18, "wrong": 24, "crash": 6}
    assert "evalplus's time limits" in by_test["new"]["notes"]
    run.stdout.fnmatch_lines(["*pass@1*pass@4*", "*new*25.0% (*100% (*"])

    again = project.run("--ubx-suite", "latest", "--ubx-items", "answers", "-n", "2", "--junitxml=junit.xml")
    assert (again.ret, rows(project), project.report["gate"]["comparisons"]) == (
        run.ret,
        by_test,
        gate["comparisons"],
    )
    verdicts = project.verdicts()
    assert len(verdicts) == 3 * 6 + 1
    assert [verdicts[f"test_hidden[new-t01-r{trial}]"] for trial in (1, 2, 3)] == ["pass", "wrong", "crash"]

    project.run(
        "--ubx-suite", "latest", "--lf", "--ubx-items", "tests", "--collect-only"
    ).stdout.fnmatch_lines(["*36/72 tests collected*"])
    (project.path / "new.jsonl").unlink()
    project.run("--ubx-suite", "latest", "--ubx-show", "t02").stdout.fnmatch_lines(
        ["=== new, trial 3 ===", "*x + 1 if x < 2*", "2 of 4 hidden tests fail*"]
    )


def test_folders_are_contestants_and_the_baseline_may_be_a_path(project):
    for folder, body in (("old_0.8", RIGHT), ("new_0.8", WRONG)):
        for n in range(3):
            project.write(f"{folder}/HumanEval_{n}/0.py", f"def f{n}(x):\n{body.format(n=n)}")
    project.run(DATA, "--ubx-samples", "old_0.8", "new_0.8").stderr.fnmatch_lines(["*commas between them*"])
    old = f"../{project.path.name}/old_0.8/"
    project.run(DATA, f"--ubx-samples={old},new_0.8", "--ubx-baseline", old)
    assert {label: row["score"] for label, row in rows(project).items()} == {"old_0.8": 1, "new_0.8": 0}
    assert project.report["gate"]["baseline"] == "old_0.8"


def test_a_run_too_large_for_memory_names_the_flag_before_it_starts(project):
    # Had the reference run, its failure would be the error.
    project.write("set.jsonl", lines([plus("1 // 0", [[n] for n in range(500)])]))
    project.write("many.jsonl", lines([{"task_id": 1, "completion": ""}] * 4001))
    run = project.run(DATA, "--ubx-samples=many.jsonl")
    assert run.ret == pytest.ExitCode.USAGE_ERROR
    run.stderr.fnmatch_lines(["*2,000,500 hidden tests*--ubx-items answers*"])
