"""Several teachers, twins, subsets, and suites that cannot rank."""

import json
from pathlib import Path

import jsonschema
import pytest
from rich.cells import cell_len

from pytest_unbenchmaxxed import Scorecard
from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._report import markdown, page, terminal
from pytest_unbenchmaxxed._scoring.gate import add_own_verdicts
from tests.support.scorecards import (
    AWKWARD_LABELS,
    NOW,
    PRIVATE,
    attempt,
    identity,
    manifest,
    result,
    scorecard,
    with_verdicts,
)

SCHEMA = Path(__file__).parents[2] / "docs" / "report.schema.json"
EACH = 200
FAULT = with_verdicts(1, ("fault",), fault="server error")


def control(name):
    return identity(f"control:{name}", family=None, harness="control")


def reshaped(tasks, change, **fields):
    plain = manifest(tasks, **fields)
    return plain.model_copy(
        update={"slots": tuple(s.model_copy(update=change(s.number)) for s in plain.slots)}
    )


def solving(*rates, each=EACH):
    """That share of each teacher's tasks."""
    return [10 * (task < round(rate * each)) for rate in rates for task in range(each)]


def tournament(teachers, *results, each=EACH):
    suite = reshaped(len(teachers) * each, lambda number: {"teacher": teachers[(number - 1) // each]})
    authors = {name: identity(name) for name in teachers if name != "builtin"}
    return scorecard(*results, manifest=suite, authors=authors)


def with_twins(kinds, *results, teachers=("t",), **fields):
    """The originals come first, then one twin of each kind."""
    originals = len(results[0].answers) - len(kinds)

    def change(number):
        twin = {"twin_of": number - originals, "teacher": teachers[number % len(teachers)]}
        return twin if number > originals else {}

    suite = reshaped(originals + len(kinds), change, teacher="files", origin="public")
    attempts = [
        attempt(number).model_copy(update={"features": {"twin": kind}})
        for number, kind in enumerate(kinds, originals + 1)
    ]
    return scorecard(*results, manifest=suite, attempts=attempts, **fields)


def in_every_report(card, words):
    texts = (terminal.render(card, width=80, color=False), markdown.render(card), page.render(card))
    return all("".join(words.split()) in "".join(text.split()) for text in texts)


def noted(card, words):
    return any(words in note for note in card.notes)


def test_a_home_advantage_is_shown_and_does_not_spill_onto_rivals():
    card = tournament(
        ["a", "b", "c"],
        result("a", solving(0.65, 0.5, 0.5)),
        result("b", solving(0.5, 0.5, 0.5)),
        result("c", solving(0.5, 0.5, 0.5)),
    )
    row = card.contestant("a")
    assert {name: part.score for name, part in row.by_teacher.items()} == {"a": 0.65, "b": 0.5, "c": 0.5}
    assert (row.without_own_family.tasks, row.without_own_family.score) == (2 * EACH, 0.5)
    assert (row.home_advantage.tasks, row.home_advantage.joint) == (EACH, False)
    assert 0 < row.home_advantage.ci[0] < 0.15 < row.home_advantage.ci[1]
    advantages = [card.contestant(name).home_advantage.difference for name in "abc"]
    assert advantages == pytest.approx([0.15, 0, 0], abs=0.001)
    for words in ("Points by teacher", "Home advantage", "+15", "65 (58-72)", "50 (45-55)"):
        assert in_every_report(card, words)


def test_an_easy_teacher_lifts_a_weak_contestant_most_and_that_is_no_advantage():
    card = tournament(["a", "builtin"], result("a", solving(0.75, 0.5)), result("b", solving(0.9, 0.75)))
    assert card.contestant("a").home_advantage.difference == pytest.approx(0, abs=0.005)
    assert card.contestant("b").home_advantage is None
    assert card.contestant("b").without_own_family.score == card.contestant("b").score


def test_relatives_are_at_home_and_are_no_yardstick():
    cousin = result(identity("cousin", family="a"), solving(0.7, 0.5))
    alone = tournament(["a", "builtin"], result("a", solving(0.7, 0.5)), cousin)
    assert [row.home_advantage for row in alone.contestants] == [None, None]
    assert noted(alone, "No home advantage can be measured")
    card = tournament(["a", "builtin"], cousin, result("b", solving(0.5, 0.5)))
    assert card.contestant("cousin").home_advantage.difference == pytest.approx(0.2, abs=0.001)
    assert not noted(card, "No home advantage")


def test_two_makers_alone_share_one_advantage():
    rivals = result("a", solving(0.65, 0.5)), result("b", solving(0.5, 0.5))
    card = tournament(["a", "b"], *rivals)
    assert all(row.home_advantage.joint and row.home_advantage.ci[0] > 0 for row in card.contestants)
    assert in_every_report(card, "either may own it")
    settled = tournament(["a", "b"], *rivals, result("c", solving(0.5, 0.5)))
    assert settled.contestant("b").home_advantage.difference == pytest.approx(0, abs=0.001)
    assert not noted(settled, "joint")


def test_controls_and_unfinished_rows_are_no_yardstick():
    card = tournament(
        ["a", "builtin"],
        result("a", solving(0.7, 0.5)),
        result(control("mutant"), solving(0.5, 0.5)),
        result("faulty", [FAULT]),
        result("partial", [10], partial=True),
    )
    assert not any(row.home_advantage for row in card.contestants)
    assert [len(row.by_teacher) for row in card.contestants] == [2, 2, 1, 0]
    assert in_every_report(card, "Points by teacher")


@pytest.mark.parametrize("passed", [0, 4, 10])
def test_a_few_identical_results_leave_a_wide_interval(passed):
    card = tournament(["a", "b", "builtin"], *(result(name, [passed] * 6) for name in "ab"), each=2)
    home = card.contestant("a").home_advantage
    assert home.difference == 0
    assert -1 <= home.ci[0] < -0.3 < 0.3 < home.ci[1] <= 1


def test_an_ordinary_suite_shows_none_of_this():
    card = scorecard(result("a", [10, 0]), result("b", [10, 5]))
    row = card.contestants[0]
    assert (row.by_teacher, row.without_own_family, row.benchmaxxing, card.twins) == ({}, None, None, None)
    assert not any(
        word in markdown.render(card) for word in ("advantage", "Benchmaxxing", "subset", "to rank")
    )


def test_the_index_is_the_drop_from_originals_to_twins():
    card = with_twins(
        ["rewritten"] * 50,
        result("memoriser", solving(1, 0.4, each=50)),
        result("solver", solving(0.6, 0.6, each=50)),
        result("faulty", [FAULT]),
    )
    memoriser, solver = (card.contestant(name).benchmaxxing for name in ("memoriser", "solver"))
    assert (memoriser.index, memoriser.originals.score, memoriser.twins.score) == (0.6, 1, 0.4)
    assert 0.4 < memoriser.ci[0] < 0.6 < memoriser.ci[1]
    assert solver.ci[0] < solver.index == 0 < solver.ci[1]
    assert card.contestant("faulty").benchmaxxing is None
    assert card.slots[50].twin_of == 1
    assert in_every_report(card, "rewritten twins, over 50 pairs") and in_every_report(card, "+60")
    assert not noted(card, "renamed")
    assert not card.contestants[0].by_teacher


def test_renamed_twins_count_only_when_none_was_rewritten():
    answers = result("a", [10, 10, 10, 0, 10, 10])
    mixed = with_twins(["rewritten", "renamed", "renamed"], answers)
    assert (mixed.twins.rewritten, mixed.twins.renamed, mixed.contestants[0].benchmaxxing.index) == (1, 2, 1)
    assert in_every_report(mixed, "leaves out 2") and not noted(mixed, "weaker")
    renamed = with_twins(["renamed"] * 3, answers)
    assert renamed.contestants[0].benchmaxxing.index == pytest.approx(1 / 3)
    assert in_every_report(renamed, "weaker test")
    assert noted(mixed, "No reviewer") and not noted(renamed, "No reviewer")


def test_a_partial_row_has_an_index_over_its_whole_pairs():
    unselected = with_verdicts(4, (None,) * 10)
    card = with_twins(["renamed"] * 2, result("a", [10, 0, 5, unselected], partial=True))
    drop = card.contestants[0].benchmaxxing
    assert (drop.index, drop.originals.tasks) == (0.5, 1)


def test_a_twin_that_goes_as_its_original_adds_no_certainty():
    old, new = [10] * 14 + [0] * 6, [10] * 18 + [3] * 2
    rules = {"baseline": "old", "min_score": 0.8, "margin": 0.01}
    single = scorecard(result("old", old), result("new", new), rules=rules)
    double = with_twins(["renamed"] * 20, result("old", old * 2), result("new", new * 2), rules=rules)
    for one, two in zip(single.contestants, double.contestants, strict=True):
        assert (one.ci, one.solved_rate_ci, one.clearly_above) == (
            two.ci,
            two.solved_rate_ci,
            two.clearly_above,
        )
    assert double.gate.comparisons[0].ci == single.gate.comparisons[0].ci
    assert double.gate.comparisons[0].wins == 12
    one, two = single.gate.minimums[0], double.gate.minimums[0]
    assert one.ci == two.ci
    assert two.tasks_to_decide == pytest.approx(2 * one.tasks_to_decide, rel=0.1)


def test_an_original_without_a_twin_keeps_its_weight_in_the_score():
    assert with_twins(["renamed"], result("a", [10, 0, 0, 6])).contestants[0].score == 0.4


def test_the_teachers_of_twins_are_compared_on_twins_alone():
    authors = {name: identity(name) for name in "ab"}
    card = with_twins(["rewritten"] * 4, result("a", [10] * 4 + [0] * 4), teachers="ab", authors=authors)
    assert set(card.contestants[0].by_teacher) == {"a", "b"}


def test_a_subset_says_so_and_no_gate_judges_those_who_chose_it():
    suite = manifest(60, subset={"suite": "whole", "made": NOW, "chosen_by": ("a",)})
    a, b, c = (result(name, [10] * 60) for name in "abc")
    fair = scorecard(a, b, c, current=[b, c], manifest=suite, rules={"baseline": "b"})
    assert fair.gate.verdict == "pass"
    assert in_every_report(fair, "a subset of whole")
    assert fair.subset_of.chosen_by == ("a",)
    built_in = scorecard(a, b, manifest=suite, rules={"baseline": "a"})
    own = add_own_verdicts(scorecard(a, b, manifest=suite), [True])
    for card in (built_in, own):
        assert card.gate.invalid_because == ("these tasks were chosen by the results of a",)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([("a", [10] * 12), ("b", [10] * 11 + [5]), ("c", [0] * 12)], "too easy to rank a, b:"),
        ([("a", [2] * 12), ("b", [0] * 12)], "too hard to rank a, b:"),
        ([("a", [10] * 300), ("b", [10] * 275 + [0] * 25)], None),
        ([("a", [8] * 12), ("b", [8] * 12)], None),
        ([("a", [10] * 12), (control("reference"), [10] * 12), (control("mutant"), [10] * 12)], None),
        ([(control("examples"), [0] * 12), (control("mutant"), [0] * 12)], None),
    ],
    ids=["easy", "hard", "high but ranked", "level", "one model", "controls"],
)
def test_a_suite_that_cannot_rank_says_so(rows, words):
    card = scorecard(*(result(*row) for row in rows))
    assert in_every_report(card, words) if words else not noted(card, "to rank")


@pytest.mark.parametrize("label", AWKWARD_LABELS, ids=range(len(AWKWARD_LABELS)))
def test_a_teachers_name_stays_text_and_the_json_follows_the_schema(label):
    def card_of(name):
        authors = {each: identity(each) for each in (name, "b")}
        rows = (result(each, [10, 0, 5, 10] * 2) for each in authors)
        return with_twins(["rewritten"] * 4, *rows, teachers=list(authors), authors=authors)

    card = card_of(label)
    assert page.render(card).count("<") == page.render(card_of("a")).count("<")
    text = terminal.render(card, width=80, color=False)
    assert all(line.isprintable() and cell_len(line) <= 80 for line in text.split("\n"))
    assert "".join(wording.plain(label).split()) in "".join(text.split())
    dumped = card.model_dump_json()
    jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text())).validate(json.loads(dumped))
    assert Scorecard.model_validate_json(dumped).model_dump() == card.model_dump()
    assert PRIVATE not in dumped + text
