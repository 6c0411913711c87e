"""After the last verdict: scorecard, gate, reports and exit status. It runs while JUnit is still open."""

from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._errors import BUG, Halt
from pytest_unbenchmaxxed._plugin.layout import ROOT, Selection
from pytest_unbenchmaxxed._plugin.verdicts import Ending, case_report, closing_report
from pytest_unbenchmaxxed._report import append_summary, write_reports
from pytest_unbenchmaxxed._run.results import score
from pytest_unbenchmaxxed._run.waves import Run
from pytest_unbenchmaxxed._scorecard import Scorecard
from pytest_unbenchmaxxed._scoring.gate import add_own_verdicts
from pytest_unbenchmaxxed._store import Suite

DONE = 0
GATE_FAILED = 1
INTERRUPTED = 2
INTERNAL_ERROR = 3
NOTHING_SELECTED = 5
INCONCLUSIVE = 10
INCOMPLETE = 11
BLOCKED = {"fail": GATE_FAILED, "inconclusive": INCONCLUSIVE, "invalid": INCOMPLETE}
GATE_ID = f"{ROOT}::gate::test_gate"


def unfinished_status(reasons: Iterable[str]) -> int:
    return INTERNAL_ERROR if any(BUG in reason for reason in reasons) else INCOMPLETE


@dataclass(frozen=True)
class Conclusion:
    scorecard: Scorecard
    reports: list[Path]
    troubles: list[str]
    """What the scorecard does not say."""
    status: int


def conclude(config: pytest.Config, run: Run, selection: Selection) -> Conclusion:
    """Saves the results, writes the reports, and reports the gate to pytest as one more test."""
    suite, settings = run.plan.suite, run.plan.settings
    reports: list[Path] = []
    troubles: list[str] = []
    # Under the lock, so that of two runs on one suite the later report holds both.
    with suite.locked("reporting") if suite.exists() else nullcontext():
        scorecard = score(run, selection.ledger)
        _remember_misses(suite, selection)
        scorecard = _with_own_gates(config, scorecard, troubles)
        try:
            reports = write_reports(scorecard, settings.report_dir)
        except OSError as error:
            troubles.append(f"cannot write the reports: {error.strerror}")
    gated = DONE
    if gate := scorecard.gate:
        gated = BLOCKED[gate.verdict] if gate.blocks else DONE
        ending: Ending = "passed" if gated == DONE else "error" if gated == INCOMPLETE else "failure"
        report = case_report(GATE_ID, ending, gate.sentence)
        report.user_properties = [("verdict", gate.verdict)]
        for each in (report, closing_report(report)):
            config.hook.pytest_runtest_logreport(report=each)
    unfinished = [*troubles, *scorecard.problems, *selection.ledger.faults.values()]
    if summary := settings.variables.get("GITHUB_STEP_SUMMARY"):
        try:
            append_summary(scorecard, Path(summary))
        except OSError as error:
            # It leaves the status alone: a job's container often has the variable, but not the file.
            troubles.append(f"cannot append to $GITHUB_STEP_SUMMARY: {error.strerror}")
    return Conclusion(scorecard, reports, troubles, unfinished_status(unfinished) if unfinished else gated)


def _with_own_gates(config: pytest.Config, scorecard: Scorecard, troubles: list[str]) -> Scorecard:
    """A gate that breaks must not pass, nor cost the run its reports."""
    try:
        return add_own_verdicts(scorecard, config.hook.pytest_ubx_gate(scorecard=scorecard))
    except (AssertionError, pytest.fail.Exception):
        return add_own_verdicts(scorecard, ["fail"])
    except (Exception, SystemExit, pytest.skip.Exception) as error:
        troubles.append(f"pytest_ubx_gate is broken: {type(error).__name__}: {error}")
        return add_own_verdicts(scorecard, ["invalid"])


def _remember_misses(suite: Suite, selection: Selection) -> None:
    before = suite.misses()
    verdicts = {nodeid: verdict for nodeid, verdict in selection.verdicts() if verdict}
    passed = {nodeid for nodeid, verdict in verdicts.items() if verdict == "pass"}
    missed = (before | verdicts.keys()) - passed
    if missed != before:
        with suppress(Halt):  # A full disk is reported where the results are saved.
            suite.save_misses(missed)
