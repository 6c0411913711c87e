"""Runs that stop early, suites that grow, and gates on saved answers, counted in real calls."""

import json
from collections import Counter

import pytest

from pytest_unbenchmaxxed import UsageError
from tests.support.model_server import HttpError, ModelServer, Say
from tests.support.runs import whole_run
from tests.support.scripted import cast, factor_in, task_file

TAUGHT = {"teacher": "x/teacher", "no_review": "true", "difficulty": "easy", "tests": "5"}
PAIR = {"models": "x/good,y/good", "baseline": "x/good"}
EARLY = {"stop_early": "true", "margin": "0.5", "retries": "0"}
SAVED = {"suite": "latest"}


@pytest.fixture
def server():
    with ModelServer(cast) as server:
        yield server


@pytest.fixture
def run(tmp_path, server):
    def run(**flags):
        """Gives the scorecard, and the calls that this run made."""
        before = len(server.requests)
        card = whole_run(tmp_path, server, **flags)
        return card, Counter(request.model for request in server.requests[before:])

    return run


@pytest.fixture
def files(tmp_path):
    (tmp_path / "tasks").mkdir()
    for factor in range(2, 14):
        (tmp_path / f"tasks/{factor:02}.md").write_text(task_file(factor))
    return {"tasks": "tasks", "tests": "5", "seed": "s"}


@pytest.mark.heavy
def test_a_decided_candidate_stops_costing_and_a_regrade_is_free(run):
    models = {"models": "x/good,y/good,z/bad", "baseline": "x/good", "margin": "0.3"}
    card, calls = run(**TAUGHT, **EARLY | models, n="400")
    assert calls == {"x/teacher": 16, "x/good": 16, "y/good": 16, "z/bad": 12}
    assert (card.complete, card.partial, card.tasks, card.gate.stopping.ceiling) == (True, False, 16, 400)
    assert [each.verdict for each in card.gate.comparisons] == ["pass", "fail"]
    again, calls = run(**SAVED, concurrency="64")
    assert (again.gate.comparisons, again.reused_answers, calls) == (card.gate.comparisons, 44, {})


@pytest.mark.heavy
def test_a_later_command_does_not_buy_what_stopping_saved(run):
    run(**TAUGHT, **PAIR, **EARLY | {"margin": "0.8"}, n="6")
    assert run(**SAVED, **PAIR, margin="0.9")[1] == {}
    card, calls = run(**SAVED, models="z/half")
    assert (card.complete, card.tasks, calls) == (True, 4, {"z/half": 4})
    assert run(**SAVED, models="z/half", n="6")[1] == {"x/teacher": 2, "z/half": 2}


@pytest.mark.heavy
def test_the_baseline_is_not_asked_once_only_the_minimum_is_open(run):
    card, calls = run(**TAUGHT, **EARLY | {"margin": "0.8"}, **PAIR, n="400", min_score="0.6", trials="2")
    assert (card.gate.verdict, calls) == ("pass", {"x/teacher": 12, "x/good": 8, "y/good": 24})
    assert card.contestant("x/good").notes == ("on 4 tasks",)


@pytest.mark.heavy
def test_a_fault_ends_the_buying_and_one_beyond_the_deciding_task_is_no_matter(run, server, files, tmp_path):
    run(**files, **EARLY, **PAIR)
    order = [factor_in(request.prompt) for request in server.requests if request.model == "y/good"]
    assert len(order) == 8 and sorted(order) != list(range(2, 10))
    (tmp_path / ".private").rename(tmp_path / "first")
    server.respond = lambda each: HttpError(500) if factor_in(each.prompt) == order[0] else cast(each)
    card, calls = run(**files, **EARLY, **PAIR)
    assert (card.gate.verdict, calls.total()) == ("invalid", 8)
    server.respond = lambda each: cast(each) if factor_in(each.prompt) in order[:4] else HttpError(402)
    card, calls = run(**SAVED, concurrency="8", margin="0.8")
    assert (card.gate.verdict, card.complete, card.tasks) == ("pass", True, 4)


@pytest.mark.heavy
def test_growing_pays_only_for_the_new_tasks_and_keeps_the_earlier_verdict(run):
    first, _ = run(**TAUGHT, models="x/good,y/good,z/bad", baseline="x/good", n="2", margin="0.5")
    assert first.gate.growth.command.startswith(f"pytest --ubx-suite {first.suite} --ubx-n ")
    card, calls = run(**SAVED, **PAIR, n="12", margin="0.6")
    assert (card.gate.verdict, card.gate.comparisons[0].confidence) == ("pass", 0.99)
    assert calls == {"x/teacher": 10, "x/good": 10, "y/good": 10}
    assert [(each.verdict, each.tasks, each.margin) for each in card.gate.earlier] == [
        ("inconclusive", 2, 0.5)
    ]
    left = card.contestant("z/bad")
    assert (left.complete, left.score, left.tasks) == (True, 0, 2)
    with pytest.raises(UsageError, match="can only grow"):
        run(**SAVED, n="3")


@pytest.mark.heavy
def test_an_imported_suite_grows_from_its_source(run, files, tmp_path):
    run(**files, **PAIR, n="2")
    card, calls = run(**SAVED, n="4")
    assert (card.tasks, calls.total(), {slot.tests for slot in card.slots}) == (4, 4, {5})
    (tmp_path / "tasks").rename(tmp_path / "moved")
    with pytest.raises(UsageError, match="add --ubx-tasks=PATH"):
        run(**SAVED, n="5")
    assert run(**SAVED, n="5", tasks="moved")[1].total() == 2


@pytest.mark.heavy
def test_a_twin_pair_is_one_outcome_and_grows_as_one(run, tmp_path):
    problems = [
        {
            "task_id": f"HumanEval/{factor}",
            "prompt": f'def scale(number):\n    """Return number times {factor}."""\n',
            "entry_point": "scale",
            "canonical_solution": f"    return number * {factor}\n",
            "test": "def check(candidate):\n"
            + "".join(f"    assert candidate({n}) == {n * factor}\n" for n in range(1, 5)),
        }
        for factor in range(2, 10)
    ]
    (tmp_path / "public.jsonl").write_text("\n".join(map(json.dumps, problems)))
    gate = {"models": "control:reference", "min_score": "0.2", "stop_early": "true"}
    card, _ = run(tasks="public.jsonl", variants="true", n="2", **gate)
    assert (card.gate.verdict, card.tasks) == ("inconclusive", 4)
    card, _ = run(**SAVED, n="16")
    assert (card.gate.verdict, card.gate.minimums[0].tasks, card.tasks) == ("pass", 2 * 3, 8)
    assert card.contestants[0].benchmaxxing.twins.tasks == 4


def test_asking_again_is_kept_until_it_is_met(run, server, files):
    assert run(**files, **PAIR, n="3", margin="0.9")[0].gate.verdict == "pass"
    server.respond = lambda request: HttpError(500)
    assert run(**SAVED, ask_again="true", retries="0")[0].gate.verdict == "invalid"
    server.respond = lambda request: cast(request) if request.model == "x/good" else "No idea."
    card, calls = run(**SAVED)
    assert (card.contestant("y/good").score, calls.total()) == (0, 6)
    assert [(each.verdict, each.same_answers) for each in card.gate.earlier] == [("pass", False)]
    assert not run(**SAVED)[1]


def test_a_baseline_that_was_given_more_time_makes_no_gate(run, server, files):
    server.respond = lambda request: Say(cast(request), delay=0.3)
    run(**files, models="x/good", n="2")
    card, calls = run(**SAVED, **PAIR, timeout="0.2")
    assert (card.gate.verdict, calls) == ("invalid", {})
    assert "use --ubx-timeout 300" in card.gate.sentence


def test_fewer_trials_hide_none_that_were_seen(run, files):
    run(**files, models="x/good", n="1", trials="3")
    assert run(**SAVED, models="x/good", trials="1")[0].contestant("x/good").trials == 3
    assert run(**SAVED, models="y/good", trials="1")[0].contestant("x/good").trials == 3


def test_stopping_early_needs_a_gate(run):
    with pytest.raises(UsageError, match="needs a gate"):
        run(models="x/good", stop_early="true")
