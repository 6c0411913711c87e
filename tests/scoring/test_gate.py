import numpy as np
import pytest

from pytest_unbenchmaxxed import UsageError
from pytest_unbenchmaxxed._scorecard import GateRules
from pytest_unbenchmaxxed._scoring.gate import add_own_verdicts, too_few_tasks
from tests.support.scorecards import attempt, graded, identity, result, scorecard, with_verdicts

RULES = GateRules(baseline="old")
OLD = result("old", [10] * 40 + [0] * 10)
SAME = result("same", [10] * 40 + [0] * 10)
BETTER = result("better", [10] * 50)
CLOSE = result("close", [0] * 3 + [10] * 39 + [0] * 8)
WORSE = result("worse", [10] * 15 + [0] * 35)
TWO_MODELS = [graded(n + 1, 10, usage={"served_models": (f"v{n % 2}",)}) for n in range(50)]


def gate(*results, rules=RULES, **fields):
    return scorecard(*results, rules=rules, **fields).gate


@pytest.mark.parametrize(
    ("candidates", "verdict", "words"),
    [
        ([SAME], "pass", "Pass: same scores about the same (between 7 points worse and 7 better)."),
        ([BETTER], "pass", "Pass: better is 20 points better (between 7 and 34). You allow 10 worse"),
        (
            [CLOSE, BETTER],
            "inconclusive",
            "Undecided: close is 2 points worse (between 10 better and 14 worse).",
        ),
        (
            [BETTER, WORSE, CLOSE],
            "fail",
            "Fail: worse is 50 points worse (between 32 and 64). You allow 10, so it should not replace old.",
        ),
    ],
)
def test_the_worst_candidate_decides(candidates, verdict, words):
    found = gate(OLD, *candidates)
    assert (found.verdict, found.blocks) == (verdict, verdict != "pass")
    assert [each.label for each in found.comparisons] == [each.contestant.label for each in candidates]
    assert found.sentence.startswith(words)


def test_no_rule_is_no_gate():
    assert gate(OLD, rules=None) is None
    assert gate(OLD, rules=GateRules()) is None


def test_comparisons_are_paired():
    shuffled = result("shuffled", [0] * 10 + [10] * 40)
    assert [each.verdict for each in gate(OLD, SAME, shuffled).comparisons] == ["pass", "inconclusive"]


def test_more_trials_are_not_more_tasks():
    once = gate(result("old", [10] * 12), result("new", [10] * 12))
    often = gate(result("old", [[10] * 5] * 12), result("new", [[10] * 5] * 12))
    assert once.comparisons[0].ci == often.comparisons[0].ci


def test_an_inconclusive_gate_says_what_would_decide_it():
    attempts = [attempt(n + 1, cost=0.08) for n in range(12)]
    found = gate(result("old", [10] * 12), result("new", [10] * 12), attempts=attempts)
    more = found.growth.tasks - 12
    assert more >= 67 - 12 and found.growth.cost_usd == pytest.approx(more * (0.08 + 2 * 0.01))
    assert found.sentence.endswith(f"About 640 more (${more / 10:.0f}) would settle it.")
    unpriced = [graded(n + 1, 10, usage={}) for n in range(12)]
    assert gate(result("old", [10] * 12), result("new", unpriced)).sentence.endswith("more would settle it.")


def test_letting_inconclusive_through_keeps_the_verdict_and_still_blocks_the_rest():
    lenient = GateRules(baseline="old", on_inconclusive="pass")
    found = gate(OLD, CLOSE, rules=lenient)
    assert (found.verdict, found.blocks) == ("inconclusive", False)
    assert gate(OLD, WORSE, rules=lenient).blocks
    assert gate(OLD, SAME, rules=lenient, partial=True).blocks


def test_the_solved_rate_gives_no_partial_credit():
    pair = result("old", [10] * 200), result("new", [10] * 100 + [9] * 100)
    assert gate(*pair).verdict == "pass"
    assert gate(*pair, rules=GateRules(baseline="old", metric="solved-rate")).verdict == "fail"


@pytest.mark.parametrize(
    ("least", "verdict"), [(0, "pass"), (0.6, "pass"), (0.75, "inconclusive"), (0.95, "fail")]
)
def test_a_minimum_is_judged_by_the_interval(least, verdict):
    found = gate(OLD, rules=GateRules(min_score=least))
    assert (found.verdict, found.minimums[0].value) == (verdict, 0.8)


def test_the_minimum_does_not_bind_the_baseline():
    assert gate(OLD, BETTER, rules=GateRules(baseline="old", min_score=0.9)).verdict == "pass"


def test_rows_of_earlier_runs_are_not_judged():
    assert gate(OLD, WORSE, SAME, current=[OLD, SAME]).verdict == "pass"


def test_the_baseline_is_found_by_id_and_named_by_label():
    assert gate(result(identity("typed", id="old"), [10] * 50), BETTER).baseline == "typed"


@pytest.mark.parametrize(
    ("current", "fields", "why"),
    [
        ([OLD, BETTER], {"problems": ["a worker crashed"]}, "a worker crashed"),
        ([OLD, BETTER], {"partial": True}, "partial"),
        ([OLD, result("better", [10], partial=True)], {}, "partial"),
        ([OLD, result("better", [10] * 49 + [with_verdicts(50, ("fault",))])], {}, "1 fault"),
        ([OLD, result("better", TWO_MODELS)], {}, "different models (v0, v1)"),
        ([result("old", TWO_MODELS), BETTER], {}, "different models"),
        ([BETTER], {}, "the baseline was not graded"),
        ([OLD], {}, "no candidate"),
        ([], {}, "not graded"),
    ],
)
def test_a_flawed_run_is_invalid_even_beside_complete_earlier_rows(current, fields, why):
    card = scorecard(OLD, BETTER, rules=RULES, current=current, **fields)
    assert (card.gate.verdict, card.gate.blocks) == ("invalid", True)
    assert why in card.gate.sentence
    assert all(each.verdict == "invalid" and each.ci is None for each in card.gate.comparisons)
    assert add_own_verdicts(card, [True]).gate.verdict == "invalid"


@pytest.mark.parametrize(
    ("candidate", "rules", "answers", "verdict"),
    [
        (SAME, None, [True, None], "pass"),
        (SAME, None, ["pass", False], "fail"),
        (SAME, None, ["fail", "invalid"], "invalid"),
        (SAME, RULES, ["inconclusive"], "inconclusive"),
        (SAME, RULES, [False], "fail"),
        (SAME, RULES, [np.False_], "fail"),
        (WORSE, RULES, [True], "fail"),
    ],
)
def test_own_verdicts_only_make_it_worse(candidate, rules, answers, verdict):
    found = add_own_verdicts(scorecard(OLD, candidate, rules=rules), answers).gate
    assert (found.verdict, found.blocks) == (verdict, verdict != "pass")
    assert "own gate" in found.sentence


def test_abstaining_sets_no_gate():
    assert add_own_verdicts(scorecard(OLD), [None]).gate is None


@pytest.mark.parametrize(
    "card",
    [
        scorecard(OLD, partial=True),
        scorecard(OLD, problems=["interrupted"]),
        scorecard(result("a", TWO_MODELS)),
    ],
)
def test_an_own_gate_cannot_pass_a_flawed_run(card):
    assert add_own_verdicts(card, [True]).gate.verdict == "invalid"


@pytest.mark.parametrize("answer", [1, 0, 0.9, "", "PASS", [], np.float64(1)])
def test_other_answers_are_refused(answer):
    with pytest.raises(UsageError, match=r"pytest_ubx_gate returned .*; return True"):
        add_own_verdicts(scorecard(OLD), [answer])


def test_the_warning_before_paying():
    assert "--ubx-n 36" in too_few_tasks(35, RULES)
    assert too_few_tasks(36, RULES) is None
    assert "--ubx-n 72" in too_few_tasks(40, GateRules(baseline="old", min_score=0.95))
    assert "however many" in too_few_tasks(999, GateRules(baseline="old", margin=0))
    assert "however many" in too_few_tasks(999, GateRules(min_score=1))
    assert too_few_tasks(1, GateRules(min_score=0)) is None
    assert too_few_tasks(1, GateRules()) is None
