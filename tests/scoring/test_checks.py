"""No verdict rests on nothing, and looking again and again keeps the error rate."""

import numpy as np
import pytest

from benchmarks import stopping_simulation as simulation
from pytest_unbenchmaxxed._records import Look
from pytest_unbenchmaxxed._scoring.checks import Looking
from pytest_unbenchmaxxed._scoring.intervals import TAIL, Sample, fewest_tasks
from tests.support.scorecards import NOW, graded, result, scorecard

DEFAULTS = {
    "truncated": "--ubx-max-tokens",
    "late": "--ubx-timeout",
    "out-of-requests": "--ubx-agent-requests",
}
RULES = {"baseline": "old"}
both_ways = pytest.mark.parametrize("stop_early", [False, True])


def played(name, pattern, tasks=120, limits=DEFAULTS):
    """`pattern` repeats. Each of its items is a number of tests passed, or the verdict of all."""
    items = (pattern[index % len(pattern)] for index in range(tasks))
    answers = [graded(n, 0, miss=x) if isinstance(x, str) else graded(n, x) for n, x in enumerate(items, 1)]
    return result(name, answers, default_limits=limits)


def gate(old, new, stop_early=False, tasks=120, limits=DEFAULTS, looks=(), **rules):
    pair = played("old", old, tasks, limits), played("new", new, tasks, limits)
    return scorecard(*pair, rules=RULES | rules | {"stop_early": stop_early}, looks=looks).gate


@both_ways
@pytest.mark.parametrize(("tasks", "limits"), [(6, DEFAULTS), (60, {})])
@pytest.mark.parametrize("nothing", ["truncated", "late", "no-code", "refused", "filtered", "crash", 0, 2])
def test_two_models_that_give_nothing_are_no_gate(nothing, limits, tasks, stop_early):
    found = gate([nothing], [nothing], stop_early, tasks, limits, on_inconclusive="pass")
    assert (found.verdict, found.blocks, found.comparisons[0].ci) == ("invalid", True, None)


@both_ways
@pytest.mark.parametrize("limits", [DEFAULTS, {}])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["late"], [10, 0]),
        (["no-code"], [10, 0]),
        (["late", "late", 10, 10, 10], [10, 10, 10, 0, 0]),
        (["truncated"] * 9 + [10], ["truncated"] * 9 + [10]),
    ],
)
def test_a_baseline_that_does_not_answer_lets_nobody_pass(old, new, limits, stop_early):
    found = gate(old, new, stop_early, limits=limits)
    assert found.verdict == "invalid" and "the baseline old gave too few answers" in found.sentence


@both_ways
@pytest.mark.parametrize("broken", ["no-code", "refused", "crash", "overflow", 0])
def test_a_broken_candidate_fails_against_a_working_baseline(broken, stop_early):
    assert gate([10, 10, 10, 0], [broken], stop_early).verdict == "fail"
    assert gate([10, 10, "late", 10], [broken], stop_early).verdict == "fail"


@both_ways
def test_a_candidate_that_no_baseline_could_beat_passes_a_silent_one(stop_early):
    assert gate(["late"], [10], stop_early).verdict == "pass"
    assert gate([0], [10], stop_early).verdict == "pass"


@both_ways
@pytest.mark.parametrize("cut", DEFAULTS)
def test_only_a_limit_that_the_user_set_decides(cut, stop_early):
    found = gate([10], [10, cut], stop_early)
    assert found.verdict == "invalid" and f"set {DEFAULTS[cut]}" in found.sentence
    assert gate([10], [10, cut], stop_early, limits={}).verdict == "fail"
    assert gate([10], [0, 0, cut], stop_early).verdict == "fail"
    least = {"min_score": 0.8, "stop_early": stop_early}
    assert scorecard(played("new", [10, cut]), rules=least).gate.verdict == "invalid"
    assert scorecard(played("new", [10, cut], limits={}), rules=least).gate.verdict == "fail"


@both_ways
def test_a_few_cut_answers_on_either_side_still_let_equal_models_pass(stop_early):
    old, new = ["late"] + [10] * 39, [10] * 20 + ["truncated"] + [10] * 19
    card = scorecard(
        played("old", old, 240), played("new", new, 240), rules=RULES | {"stop_early": stop_early}
    )
    assert card.gate.verdict == "pass"
    assert any("6 answers of old met a limit" in note for note in card.notes)


def test_advice_allows_for_the_noise_in_what_was_seen():
    found = gate([0] + [10] * 19, [10, 0, 0, 0] + [10] * 16, tasks=20)
    assert found.comparisons[0].difference == -0.1
    assert 400 < found.growth.tasks == found.comparisons[0].tasks_to_decide <= 10_000


def test_the_advised_size_decides_about_four_times_in_five():
    rng, decided = np.random.default_rng(0), []
    for _ in range(100):
        losses = rng.uniform(0, 0.3)
        draws = rng.random(10_000)
        new, old = 1.0 * (draws > losses), 1.0 * (draws < 0.95)
        first = simulation.judge(new[:30], old[:30], Looking(30))
        if first.finding.verdict == "inconclusive" and (size := first.tasks_to_decide()):
            decided.append(simulation.judge(new[:size], old[:size], Looking(30, True)).finding.final)
    assert len(decided) > 50 and 0.7 < np.mean(decided) < 0.95


def test_growth_gets_only_what_the_first_look_left():
    fixed, early = (Look(made=NOW, tasks={"old": 12, "new": 12}, stop_early=each) for each in (False, True))
    others = Look(made=NOW, tasks={"old": 12, "third": 12})
    needed = [
        gate([10], [10], True, looks=looks).comparisons[0] for looks in ([others], [early], [fixed, early])
    ]
    assert [(each.tasks, each.confidence) for each in needed] == [(49, 0.95), (49, 0.95), (67, 0.99)]
    assert gate([10], [10], tasks=40).verdict == "pass"
    assert gate([10], [10], tasks=40, looks=[fixed]).verdict == "inconclusive"
    assert gate([10], [10], tasks=40, looks=[early]).verdict == "inconclusive"
    assert [fewest_tasks(0.1, tail) for tail in (None, TAIL, 0.005)] == [36, 49, 67]


@pytest.mark.parametrize("least", [0, 1])
def test_a_minimum_at_the_end_of_the_scale(least):
    found = scorecard(played("new", [10]), rules={"min_score": least, "stop_early": True}).gate
    assert found.verdict == ("inconclusive" if least else "pass")


def test_the_interval_agrees_with_the_verdict_and_is_wider_than_a_fixed_one():
    for new, old in simulation.one_margin_worse(0.8, "partial", False, 20):
        for better in (np.minimum(1, new + 0.2), new / 2):
            check = simulation.judge(better, old, simulation.EARLY)
            (low, high), verdict = check.interval, check.finding.verdict
            assert (low >= -0.1, high < -0.1) == (verdict == "pass", verdict == "fail")
            fixed = Sample.of_differences(*(each[: check.finding.tasks] for each in (better, old))).interval()
            assert low < fixed[0] and fixed[1] < high


@pytest.mark.parametrize("name", ["Identical", "Equal, disagree on 10%", "Always wrong, against 0.8"])
def test_a_small_simulation_meets_the_targets(name):
    wins, losses, verdict, most_tasks, least_right = simulation.CASES[name]
    tasks, right = simulation.savings(wins, losses, verdict, 100)
    assert tasks.mean() <= most_tasks and right >= least_right


def test_the_simulation_counts_the_passes_that_the_gate_gives():
    lookings = [Looking(tasks, stop_early=True) for tasks in (None, *simulation.FIRST_LOOKS)]
    seen = set()
    for new, old in simulation.one_margin_worse(0.8, "partial", True, 20):
        better = new + 0.4 * (old - new)
        passes = [simulation.judge(better, old, each).finding.verdict == "pass" for each in lookings]
        assert simulation.ever_passes(better, old) == passes
        seen.update(passes)
    assert seen == {True, False}
