import subprocess
import sys
from datetime import timedelta

import pytest

from tests.support.scorecards import (
    MIXED,
    NOW,
    attempt,
    graded,
    identity,
    manifest,
    result,
    scorecard,
    with_verdicts,
)

FAULT = with_verdicts(2, ("fault",) * 10, fault="server error")


def test_a_score_is_the_mean_over_trials_then_tasks():
    row = scorecard(result("a", [[10, 10], [10, 5], [0, 3]])).contestant("a")
    assert row.task_scores == (1, 0.75, 0.15)
    assert row.score == pytest.approx(1.9 / 3)
    assert (row.solved_rate, row.always_solved_rate) == (0.5, pytest.approx(1 / 3))
    assert row.verdicts == {"pass": 38, "wrong": 22}
    assert [part.score for part in row.by_difficulty.values()] == [1, 0.75, 0.15]


def test_every_task_weighs_the_same_however_many_tests_it_has():
    assert scorecard(result("a", [10, with_verdicts(2, ("crash",))])).contestant("a").score == 0.5


@pytest.mark.parametrize(
    ("tasks", "points"),
    [
        ([[10, 10, 0]] + [[0, 0, 0]] * 19, 3.33),
        ([10, 10, 0], 66.66),
        ([10] * 29 + [0] * 71, 29),
        ([[10, 0, 0]] * 3 + [[0, 0, 0]] * 2, 20),
    ],
)
def test_points_are_never_rounded_up_nor_lost_to_float_dust(tasks, points):
    assert scorecard(result("a", tasks)).contestant("a").points == points


def test_scores_by_category_and_group():
    row = scorecard(result("a", [10, 4, 0, 10]), manifest=manifest(4, MIXED)).contestant("a")
    assert {name: part.score for name, part in row.by_group.items()} == {
        "agentic": 1,
        "coding": 0.7,
        "reasoning": 0,
    }
    assert row.by_category["javascript"].score == 0.4


def test_a_fault_is_never_a_score():
    card = scorecard(result("broken", [10, FAULT, 10]), result("whole", [1, 1, 1]))
    whole, broken = card.contestants
    assert (broken.score, broken.ci, broken.solved_rate, broken.points, broken.rank) == (None,) * 5
    assert (broken.by_difficulty, broken.task_scores) == ({}, (None,) * 3)
    assert (broken.verdicts, broken.faults) == ({"pass": 20, "fault": 10}, {"server error": 10})
    assert (whole.rank, whole.complete, broken.complete, card.complete) == (1, True, False, False)
    assert card.problems == ("broken has 10 faults, where a test could not be judged (server error)",)


@pytest.mark.parametrize(
    "gappy",
    [
        result("a", [10]),
        result("a", [[10, 10], [10]]),
        result("a", [10, with_verdicts(2, ("pass", None))]),
    ],
)
def test_a_whole_row_with_a_gap_has_no_score(gappy):
    card = scorecard(gappy, manifest=manifest(2))
    assert (card.complete, card.contestant("a").score) == (False, None)


def test_a_partial_row_is_scored_on_what_was_graded_and_never_ranked():
    some = with_verdicts(1, ("pass", "pass", "pass", "wrong") + (None,) * 6)
    card = scorecard(result("some", [some], partial=True), result("all", [1, 1, 1]))
    whole, partial = card.contestants
    assert (partial.score, partial.rank, partial.task_scores) == (0.75, None, (0.75, None, None))
    assert (whole.rank, card.partial, card.complete) == (1, True, True)


def test_complete_is_about_this_run():
    earlier, now = result("a", [10, FAULT]), result("b", [10, 10])
    card = scorecard(earlier, now, current=[now])
    assert card.complete
    assert [(row.label, row.this_run) for row in card.contestants] == [("b", True), ("a", False)]
    assert not scorecard(now, current=[earlier]).complete
    assert not scorecard(now, problems=["a worker crashed"]).complete


def test_ranks_share_ties_and_name_only_clear_leads():
    results = [
        result("low", [0] * 30),
        result("twin", [10] * 30),
        result("top", [10] * 30),
        result("near", [10] * 29 + [0]),
    ]
    card = scorecard(*results)
    assert [(row.label, row.rank, row.clearly_above) for row in card.contestants] == [
        ("top", 1, ("low",)),
        ("twin", 1, ("low",)),
        ("near", 3, ("low",)),
        ("low", 4, ()),
    ]
    assert scorecard(*reversed(results)) == card


def test_a_label_finds_this_runs_row():
    old = result(identity("a", id="a1"), [10], finished=NOW - timedelta(days=1))
    new = result(identity("a", id="a2"), [0])
    card = scorecard(old, new, current=[new])
    assert card.contestant("a").id == "a2"
    with pytest.raises(KeyError, match="no contestant is labelled 'b'"):
        card.contestant("b")


def test_cost_covers_the_suite_and_the_answers():
    attempts = [attempt(1, "too easy", 0.5), attempt(1, cost=0.25), attempt(2, cost=0.25)]
    assert scorecard(result("a", [10, 10]), attempts=attempts).cost_usd == 1.02
    card = scorecard(result("a", [10, graded(2, 10, usage={"seconds": 4})]), attempts=attempts)
    assert (card.cost_usd, card.known_cost_usd, card.contestant("a").cost_usd) == (None, 1.01, None)
    assert (card.validation.cost_per_task_usd, card.contestant("a").median_seconds) == (0.5, 3)


def test_validation_sums_up_accepted_tasks_only():
    checks = {"mutants": 10, "mutants_caught": 9, "blind_solve": "agreed"}
    attempts = [attempt(1, "weak", checks=checks), attempt(1, checks=checks), attempt(2, checks=checks)]
    made = scorecard(result("a", [10, 10]), attempts=attempts).validation
    assert (made.accepted, made.rejected, made.mutants, made.mutants_caught) == (2, {"weak": 1}, 20, 18)
    assert made.checks == {"blind_solve": {"agreed": 2}}


def test_authors_and_their_makers_are_flagged():
    people = [
        identity("t@low", model="t", family="T"),
        identity("kin", family="T"),
        identity("r"),
        identity("x"),
    ]
    card = scorecard(
        *(result(who, [10]) for who in (*people, identity("control", family=None))),
        manifest=manifest(1, teacher="t@high", reviewer="r"),
        authors={"t@high": identity("t@high", model="t", family="T"), "r": identity("r")},
    )
    assert {
        r.label: (r.authored_tasks, r.reviewed_tasks, r.shares_author_family) for r in card.contestants
    } == {
        "t@low": (True, False, True),
        "kin": (False, False, True),
        "r": (False, True, True),
        "x": (False, False, False),
        "control": (False, False, False),
    }


@pytest.mark.parametrize(
    ("maker", "ours", "theirs", "flagged"),
    [
        ("other", ("x", "y"), ("z", "y"), True),
        ("a", ("x", "y"), ("x", "y"), False),
        (None, ("x", "y"), ("x", "y"), False),
        ("other", ("x", "y"), ("y", "x"), False),
        ("other", ("", ""), ("", ""), False),
    ],
)
def test_agreement_needs_two_makers_one_test_and_one_result(maker, ours, theirs, flagged):
    def answers(digests):
        return [graded(1, 8, fingerprints=("same",) * 8 + digests)]

    card = scorecard(result("a", answers(ours)), result(identity("b", family=maker), answers(theirs)))
    assert card.slots[0].flagged is flagged
    assert [row.score for row in card.contestants] == [0.8, 0.8]


def test_the_public_types_load_without_numpy():
    code = "import sys, pytest_unbenchmaxxed._scorecard; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
