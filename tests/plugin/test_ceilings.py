"""What commands may buy on a suite whose size is a ceiling, and what a watch makes of it."""

import json
import shlex
from collections import Counter

import pytest

from tests.support.model_server import ModelServer
from tests.support.project import TAUGHT
from tests.support.runs import whole_run
from tests.support.scripted import cast

GATE = ("--ubx-models", "acme/good,bolt/good", "--ubx-baseline", "acme/good")
SMALL = (*TAUGHT[:2], "--ubx-no-review", "--ubx-difficulty=easy", "--ubx-tests=5")
EARLY = ("--ubx-stop-early", "--ubx-margin=0.8")
SAVED = ("--ubx-suite", "latest")
MINIMUM = {"models": "acme/good,cog/bad", "baseline": "acme/good", "min_score": "0.9", "stop_early": "true"}


@pytest.mark.heavy
def test_tasks_that_were_written_ahead_do_not_count_as_needed(project):
    assert project.run("--ubx-generate", *SMALL, "--ubx-n=6").ret == 0
    assert project.run(*SAVED, *GATE, *EARLY).ret == 0
    assert project.run(*SAVED, "--ubx-models=cog/bad").ret == 0
    assert project.calls()["cog/bad"] == 4
    watched = project.run(*SAVED, "--ubx-models=cog/bad", "--ubx-watch=nightly")
    assert watched.ret == 4 and "that stopped early" in watched.stderr.str()


def test_samples_are_graded_whole_and_make_nobody_else_pay_for_more(project):
    problems = [
        {
            "task_id": f"HumanEval/{factor}",
            "prompt": f'def scale(number):\n    """Return number times the factor {factor}."""\n',
            "entry_point": "scale",
            "canonical_solution": f"    return number * {factor}\n",
            "test": f"def check(candidate):\n    assert candidate(1) == {factor}\n",
        }
        for factor in range(2, 8)
    ]
    samples = [{"task_id": each["task_id"], "completion": each["canonical_solution"]} for each in problems]
    for name, rows in (("public", problems), ("old", samples), ("other", samples[::-1])):
        project.write(f"{name}.jsonl", "\n".join(map(json.dumps, rows)))

    def run(**flags):
        return whole_run(project.path, project.server, **flags)

    gate = {"baseline": "old", "stop_early": "true", "margin": "0.8"}
    assert run(tasks="public.jsonl", samples="old.jsonl", models="control:reference", **gate).tasks == 4
    assert run(suite="latest", samples="other.jsonl").contestant("other").tasks == 6
    assert run(suite="latest", models="control:reference").contestant("control:reference").tasks == 4


@pytest.mark.heavy
def test_the_command_that_settles_a_nights_gate_leaves_the_night_alone(project):
    night = project.run(*GATE, *SMALL, "--ubx-n=2", "--ubx-margin=0.6", "--ubx-watch", "nightly")
    history = project.path / "reports/history/nightly.jsonl"
    before = history.read_text()
    assert night.ret == 10
    command = night.outlines[-1].partition("would settle it: pytest ")[2]
    assert project.run(*shlex.split(command)).ret == 0
    assert history.read_text() == before


@pytest.mark.heavy
def test_stopping_early_as_a_standing_setting_does_not_hinder_a_watch_without_a_gate(project):
    project.write("ubx.toml", "stop_early = true")
    assert project.run("--ubx-models=acme/good", *project.tasks(1), "--ubx-watch=nightly").ret == 0
    assert (project.path / "reports/history/nightly.jsonl").exists()


@pytest.mark.heavy
def test_a_budget_that_runs_out_in_mid_wave_loses_no_answer(project):
    flags = (*GATE, *project.tasks(10), "--ubx-stop-early", "--ubx-margin=0.5", "--ubx-max-tokens=100")
    assert project.run(*flags, "--ubx-private-dir=clean").ret == 0
    clean, calls = project.report, project.calls()
    project.server.requests.clear()
    assert project.run(*flags, f"--ubx-budget={clean['cost_usd'] * 0.9:.9f}").ret == 11
    assert 0 < project.calls().total() < calls.total()
    assert project.run(*SAVED, "--ubx-budget=5").ret == 0
    assert project.report["gate"]["comparisons"] == clean["gate"]["comparisons"]
    assert len({(each.model, each.prompt) for each in project.server.requests}) == project.calls().total()


def test_a_candidate_that_misses_the_minimum_on_saved_answers_fails(project):
    project.tasks(5)
    with ModelServer(cast) as server:
        whole_run(project.path, server, tasks="tasks", tests="5", models="cog/bad")
        assert whole_run(project.path, server, suite="latest", **MINIMUM).gate.verdict == "fail"
    assert Counter(request.model for request in server.requests) == {"cog/bad": 5, "acme/good": 4}


@pytest.mark.heavy
def test_a_baselines_bad_start_does_not_void_a_missed_minimum(project):
    def respond(request):
        return cast(request) if len(server.requests) > 8 else "```python\ndef solve(xs):\n    return -1\n```"

    project.tasks(8)
    with ModelServer(respond) as server:
        assert whole_run(project.path, server, tasks="tasks", tests="5", **MINIMUM).gate.verdict == "fail"
