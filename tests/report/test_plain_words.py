"""What a reader is told: the verdict, where and why a candidate lost, and what `search` tasks change."""

import random

import pytest

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._report import findings, markdown, page, terminal
from pytest_unbenchmaxxed._scorecard import Comparison, Gate, Growth, Minimum
from pytest_unbenchmaxxed._scoring.losses import worse_families
from pytest_unbenchmaxxed._scoring.sentence import sentence
from pytest_unbenchmaxxed._scoring.sheets import score_result
from tests.support.scorecards import PRIVATE, attempt, graded, identity, manifest, result, scorecard

FAMILIES = ("ledger", "routing", "scheduling", "expressions")
SEARCH = (("search", "coding"),)
GATE = {"baseline": "old"}


def with_families(*results, **fields):
    attempts = [
        attempt(answer.slot).model_copy(update={"features": {"family": FAMILIES[(answer.slot - 1) % 4]}})
        for answer in results[0].answers
    ]
    return scorecard(*results, attempts=attempts, rules=GATE, **fields)


def reports(card):
    return terminal.render(card, width=120, color=False), markdown.render(card), page.render(card)


def said(verdict, difference, ci, gate=(), **fields):
    check = Comparison(label="new", verdict=verdict, difference=difference, ci=ci, tasks=40, **fields)
    settings = {"baseline": "old", "margin": 0.1, "metric": "score", "comparisons": (check,)} | dict(gate)
    return sentence(Gate(verdict=verdict, blocks=verdict != "pass", sentence="", **settings))


def test_an_undecided_gate_ends_on_what_would_settle_it():
    growth = Growth(tasks=270, cost_usd=21.3, command="pytest --ubx-suite x")
    assert said("inconclusive", -0.2, (-0.38, -0.01), {"growth": growth}, tasks_to_decide=270) == (
        "Undecided: new is 20 points worse (between 1 and 38). You allow 10. "
        "It takes more than 40 tasks to decide. "
        "Up to about 230 more ($21), stopping once it is sure, would settle it: pytest --ubx-suite x"
    )


def test_a_range_that_widened_says_why():
    assert "widens the range" in said("inconclusive", -0.2, (-0.5, 0.1), confidence=0.99)


def test_a_verdict_that_came_before_the_last_task_says_when():
    results = result("old", [10] * 32), result("new", [0] * 32)
    card = scorecard(*results, rules=GATE | {"stop_early": True})
    tasks = card.gate.comparisons[0].tasks
    assert card.gate.sentence.endswith(f"That verdict came after {tasks} of the 32 tasks.")
    assert findings.of_losses(card)[0].startswith(
        f"In the {tasks} of its 32 tasks that the verdict rests on, new lost {tasks} tasks"
    )
    assert "came after" not in scorecard(*results, rules=GATE).gate.sentence


def test_the_page_draws_misses_to_scale_and_names_the_viewer():
    card = scorecard(result("old", [10] * 12), result("new", [7] * 12), rules=GATE | {"margin": 0})
    text = page.render(card)
    assert 'class="wrong" style="width:30.00%"' in text and "any loss, since you allow none" in text
    assert text.count(f"pytest --ubx-suite {card.suite} --ubx-view") == 1


@pytest.mark.parametrize(
    ("verdict", "difference", "ci", "words"),
    [
        ("pass", -0.03, (-0.06, -0.01), "3 points worse (between 1 and 6). You allow 10, so it may replace"),
        ("pass", 0.01, (-0.04, 0.06), "1 point better (between 4 worse and 6 better)"),
        ("fail", -0.2, (-0.3, -0.1004), "20 points worse (between 10.04 and 30)"),
        ("inconclusive", -0.05, (-0.102, -0.01), "(between 1 and 10.2)"),
    ],
)
def test_rounding_never_contradicts_the_verdict(verdict, difference, ci, words):
    assert words in said(verdict, difference, ci)


def test_a_solved_rate_is_never_called_points():
    text = said("fail", -0.3, (-0.4, -0.2), {"metric": "solved-rate"}, confidence=0.99)
    assert "fully solves 30 fewer tasks in 100 (between 20 and 40, with 99% confidence)" in text
    assert "point" not in text


def test_a_lower_bound_next_to_nothing_reads_as_0():
    assert wording.interval((0.0001, 0.27)) == "0 to 27"


def test_a_minimum_is_told_in_points():
    check = Minimum(label="new", verdict="fail", value=0.5, ci=(0.4, 0.6))
    gate = Gate(verdict="fail", blocks=True, sentence="", min_score=0.8, minimums=(check,))
    assert sentence(gate) == "Fail: new scores 50 points (between 40 and 60). You require 80."


def test_the_family_in_which_a_candidate_is_worse_is_named_with_the_causes():
    # It is too slow on every routing task, and slips once on a ledger task.
    new = [5, *(graded(n + 1, 0, miss="timeout") if n % 4 == 1 else 10 for n in range(1, 40))]
    card = with_families(result("old", [10] * 40), result("new", new))
    parts = card.contestant("new").by_family
    assert {name: (part.tasks, part.score) for name, part in parts.items()} == {
        "expressions": (10, 1),
        "ledger": (10, 0.95),
        "routing": (10, 0),
        "scheduling": (10, 1),
    }
    (finding,) = findings.of_losses(card)
    assert finding == (
        "new lost 11 tasks to old and won 0. Why it lost: code too slow (10), wrong result (1). "
        "It is clearly worse in routing (by 100 points: lost 10 of 10 tasks, won 0)."
    )
    for text in reports(card):
        assert "Points by family" in text and text.count("worse: 0 (0-31)") == 1
    assert all(finding in text for text in reports(card)[1:])


def test_a_few_losses_name_no_family():
    card = with_families(result("old", [10] * 12), result("new", [0, 10, 10, 10] * 3))
    assert findings.of_losses(card)[0].endswith(
        "up to 3 tasks in each, no family of tasks stands out from chance."
    )


def test_small_losses_that_large_wins_outweigh_name_no_family():
    card = with_families(
        result("old", [10] * 76 + [0] * 4), result("new", [[10, 10, 10, 9]] * 76 + [[10] * 4] * 4)
    )
    assert card.gate.comparisons[0].losses == 76 and not card.gate.comparisons[0].worse_families


def test_equal_models_are_seldom_told_of_a_worse_family():
    rng, slots = random.Random(1), manifest(160).slots
    families = {slot.number: str(slot.number % 8) for slot in slots}
    sheets = [score_result(result("a", rng.choices((0, 5, 10), k=160)), slots) for _ in range(30)]
    found = [bool(worse_families(a, b, families, 1)) for a in sheets for b in sheets if a is not b]
    assert 0 < sum(found) <= 0.05 * len(found)


def test_a_family_that_a_model_named_stays_private():
    rows = result("old", [10] * 4), result("new", [0] * 4)
    card = scorecard(*rows, manifest=manifest(4, teacher="m"), attempts=[attempt(n + 1) for n in range(4)])
    assert not card.contestant("new").by_family and PRIVATE not in card.model_dump_json()


def test_an_agent_that_ran_out_of_requests_has_its_own_cause():
    for text in reports(scorecard(result("a", [graded(1, 0, miss="out-of-requests")]))):
        assert "out-of-requests" in text and "truncated" not in text.rpartition("</style>")[2]


def test_a_gate_on_easy_tasks_says_so_and_gives_the_harder_ones():
    rows = (result(identity(name, endpoint="base-url"), [10] * 50) for name in ("old", "new"))
    card = scorecard(*rows, rules=GATE)
    command = "pytest --ubx-models new,old --ubx-baseline old --ubx-base-url URL --ubx-category search"
    assert card.gate.sentence.endswith(f"too easy to rank new, old. For harder ones: {command}")
    assert f"`{command}`" in markdown.render(card)
    assert any(note.endswith("--ubx-category search") for note in card.notes)
    assert not scorecard(result("old", [8] * 50), result("new", [8] * 50), rules=GATE).gate.too_easy


@pytest.mark.parametrize(
    ("kinds", "old", "new", "verdict"),
    [
        (SEARCH, 1, 3, "pass"),
        (SEARCH, 3, 1, "fail"),
        (SEARCH, 1, 1, "pass"),
        (SEARCH, 0, 0, "invalid"),
        ((("python", "coding"),), 1, 3, "invalid"),
    ],
)
def test_two_working_solvers_are_no_floor_on_search_tasks(kinds, old, new, verdict):
    rows = result("old", [old] * 120), result("new", [new] * 120)
    card = scorecard(*rows, rules=GATE, manifest=manifest(120, kinds))
    assert card.gate.verdict == verdict
    assert any("too hard" in note for note in card.notes) == (old == new == 0)


def test_search_tasks_are_never_judged_by_the_solved_rate():
    bound = identity("control:reference", harness="control", family=None)
    rows = result(bound, [[10, 10]] * 40), result("a", [[6, 6]] * 40), result("b", [[1, 1]] * 40)
    card = scorecard(*rows, manifest=manifest(40, SEARCH))
    for text in reports(card):
        assert "solved" not in text.lower() and "pass@" not in text
        assert text.count("a bound, not a solver") == 2
    assert findings.standing(card) == "Done: a scores 60 points (between 55 and 64), clearly ahead of b (10)."
    mixed = scorecard(result("a", [5, 10, 5, 4]), manifest=manifest(4, (*SEARCH, ("python", "coding"))))
    assert all("50%" in text and "other than search" in text for text in reports(mixed))


def test_a_lead_that_may_be_chance_is_not_called_one():
    card = scorecard(result("a", [10, 10, 0]), result("b", [10, 0, 0]))
    assert findings.standing(card).endswith("too few to show it ahead of b (33).")
    assert findings.standing(scorecard(result("a", [10]), partial=True)) is None
