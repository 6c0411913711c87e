import csv

import pytest
from junitparser import JUnitXml

from pytest_unbenchmaxxed._report import empty_latest, junit, spreadsheet, write_gate, write_reports
from pytest_unbenchmaxxed._scoring.gate import add_own_verdicts
from tests.support.project import properties
from tests.support.scorecards import AWKWARD_LABELS, PRIVATE, manifest, result, scorecard, with_verdicts


def rows_of(*results, **suite):
    shape = manifest(2, **suite)
    slots = [slot.model_copy(update={"name": f"HumanEval/1{slot.number}"}) for slot in shape.slots]
    text = spreadsheet.render(scorecard(*results, manifest=shape), spreadsheet.Answers(slots, [], results))
    assert PRIVATE not in text
    return list(csv.DictReader(text.splitlines()))


def test_the_csv_has_a_row_an_answer():
    rows = rows_of(result("a", [[10, 4], [0, 10]]))
    assert [(row["task"], row["trial"], row["verdict"], row["score"], row["solved"]) for row in rows] == [
        ("t01", "1", "pass", "1.0", "1"),
        ("t01", "2", "wrong", "0.4", "0"),
        ("t02", "1", "wrong", "0.0", "0"),
        ("t02", "2", "pass", "1.0", "1"),
    ]


@pytest.mark.parametrize(("origin", "name"), [("public", "HumanEval/11"), ("files", "t01")])
def test_only_a_public_task_is_named(origin, name):
    assert rows_of(result("a", [10, 10]), origin=origin)[0]["task"] == name


def test_a_fault_has_no_score_and_an_unasked_answer_no_row():
    answers = [with_verdicts(1, ("fault",) * 10, "outage"), with_verdicts(2, (None,) * 10)]
    (row,) = rows_of(result("a", answers, partial=True))
    assert (row["verdict"], row["score"], row["solved"], row["cost_usd"]) == ("fault", "", "", "")


@pytest.mark.parametrize(
    ("label", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+a", "'+a"),
        ("-a", "'-a"),
        (" @a", "' @a"),
        ("a;=1", "a;'=1"),
        ("\t=1", "\\t=1"),
        ('acme/m-1@high,"x"', 'acme/m-1@high,"x"'),
    ],
)
def test_no_cell_is_a_formula(label, cell):
    assert rows_of(result(label, [10, 10]))[0]["contestant"] == cell


def cases_of(card):
    xml = junit.render(junit.judged_cases(card, card.gate), junit.run_properties(card))
    (suite,) = JUnitXml.fromstring(xml.encode())
    assert (suite.tests, suite.failures) == (len(list(suite)), sum(not case.is_passed for case in suite))
    return {case.name: case for case in suite}


@pytest.mark.parametrize(
    ("leniency", "own", "red"),
    [
        ("block", [], {"worse", "near"}),
        ("pass", [], {"worse"}),
        ("pass", ["fail"], {"same", "worse", "near"}),
    ],
)
def test_a_candidates_case_is_red_if_it_blocks(leniency, own, red):
    scores = {"old": [10] * 80, "same": [10] * 80, "worse": [0] * 80, "near": [10] * 72 + [0] * 8}
    rules = {"baseline": "old", "on_inconclusive": leniency}
    card = scorecard(*(result(label, tasks) for label, tasks in scores.items()), rules=rules)
    cases = cases_of(add_own_verdicts(card, own))
    assert cases.keys() == {"same", "worse", "near"}
    assert {label for label, case in cases.items() if not case.is_passed} == red
    figures = {
        name: properties(cases["near"])[name] for name in ("score", "ci_low", "difference", "cost_usd")
    }
    expected = [0.9, card.contestant("near").ci[0], -0.1, 0.8]
    assert [float(text) for text in figures.values()] == pytest.approx(expected)


def test_awkward_labels_leave_the_xml_well_formed():
    card = scorecard(*(result(label, [10]) for label in AWKWARD_LABELS), rules={"min_score": 0.5})
    assert len(cases_of(card)) == len(AWKWARD_LABELS)


def test_emptying_latest_spares_what_is_not_ours(tmp_path):
    card = scorecard(answers := result("a", [10]))
    write_reports(card, tmp_path, spreadsheet.Answers(manifest(1).slots, [], [answers]))
    write_gate("<testsuites/>", tmp_path)
    (own := tmp_path / "latest/notes.txt").write_text("mine")
    empty_latest(tmp_path)
    assert list(own.parent.iterdir()) == [own]
