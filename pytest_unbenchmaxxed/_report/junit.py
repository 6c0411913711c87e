"""The gate as JUnit, with one case a candidate, and the figures that JUnit files carry as properties."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from pytest_unbenchmaxxed._scorecard import Gate, Row, Scorecard
from pytest_unbenchmaxxed._wording import plain

Properties = list[tuple[str, object]]


@dataclass(frozen=True)
class Case:
    name: str
    ending: Literal["passed", "failure", "error"]
    message: str
    properties: Sequence[tuple[str, object]] = ()


def judged_cases(card: Scorecard, gate: Gate) -> list[Case]:
    """Of a run that the gate's verdict ended. One of them is red exactly when the gate blocks."""
    allowed = {"pass", "inconclusive"} if gate.on_inconclusive == "pass" else {"pass"}
    rows = {row.label: row for row in card.contestants if row.this_run}
    verdicts = {label: list(gate.own_verdicts) for label in rows if label != gate.baseline}
    for check in (*gate.comparisons, *gate.minimums):
        verdicts.setdefault(check.label, list(gate.own_verdicts)).append(check.verdict)
    blocked = {label for label, own in verdicts.items() if gate.blocks and not allowed.issuperset(own)}
    if gate.blocks and not blocked:
        blocked = set(verdicts)
    return [
        Case(
            label,
            "failure" if label in blocked else "passed",
            gate.sentence,
            [("verdict", _worst(own or [gate.verdict])), *_against(gate, label), *_figures(rows.get(label))],
        )
        for label, own in verdicts.items()
    ]


def run_properties(card: Scorecard) -> Properties:
    """For a whole file. A contestant's figures follow its label and a dot."""
    whole = [("suite", card.suite), ("cost_usd", card.cost_usd), ("run_cost_usd", card.run_cost_usd)]
    rows = [
        (f"{plain(row.label)}.{name}", value)
        for row in card.contestants
        if row.this_run
        for name, value in _figures(row)
    ]
    return [(name, value) for name, value in (*whole, *rows) if value is not None]


def render(cases: Sequence[Case], properties: Properties) -> str:
    endings = [case.ending for case in cases]
    counts = {"tests": len(cases), "failures": endings.count("failure"), "errors": endings.count("error")}
    totals = {name: str(number) for name, number in counts.items()}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name="ubx gate", skipped="0", time="0")
    _add_properties(suite, properties)
    for case in cases:
        element = ElementTree.SubElement(
            suite, "testcase", classname="ubx.gate", name=plain(case.name), time="0"
        )
        _add_properties(element, case.properties)
        message = plain(case.message)
        if case.ending == "passed":
            ElementTree.SubElement(element, "system-out").text = message
        else:
            ElementTree.SubElement(element, case.ending, message=message).text = message
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _add_properties(element: ElementTree.Element, properties: Sequence[tuple[str, object]]) -> None:
    if known := [(name, value) for name, value in properties if value is not None]:
        holder = ElementTree.SubElement(element, "properties")
        for name, value in known:
            ElementTree.SubElement(holder, "property", name=name, value=plain(str(value)))


def _worst(verdicts: Sequence[str]) -> str:
    return max(verdicts, key=["pass", "inconclusive", "fail", "invalid"].index)


def _against(gate: Gate, label: str) -> Iterator[tuple[str, object]]:
    for comparison in gate.comparisons:
        if comparison.label == label:
            yield from (("baseline", gate.baseline), ("difference", comparison.difference))
            yield from zip(("difference_ci_low", "difference_ci_high"), comparison.ci or (), strict=False)


def _figures(row: Row | None) -> Properties:
    if row is None:
        return []
    bounds = zip(("ci_low", "ci_high"), row.ci or (), strict=False)
    return [("score", row.score), *bounds, ("solved_rate", row.solved_rate), ("cost_usd", row.cost_usd)]
