"""After the last verdict: scorecard, gate, reports and exit status. It runs while JUnit is still open."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._errors import Halt
from pytest_unbenchmaxxed._pipeline.results import score
from pytest_unbenchmaxxed._pipeline.run import Run
from pytest_unbenchmaxxed._plugin import status
from pytest_unbenchmaxxed._plugin.ledger import Ledger
from pytest_unbenchmaxxed._plugin.plan import ROOT, Place
from pytest_unbenchmaxxed._plugin.verdicts import Ending, case_report, closing_report
from pytest_unbenchmaxxed._records import Usage
from pytest_unbenchmaxxed._report.files import append_summary, write_reports
from pytest_unbenchmaxxed._report.gate import add_own_verdicts
from pytest_unbenchmaxxed._scorecard import Scorecard

GATE_ID = f"{ROOT}::gate::test_gate"


@dataclass(frozen=True)
class Conclusion:
    scorecard: Scorecard
    reports: list[Path]
    troubles: list[str]
    """What the scorecard does not say."""
    status: int


def conclude(
    config: pytest.Config,
    run: Run,
    ledger: Ledger,
    usage: dict[Place, Usage],
    problems: list[str],
    reused: int,
) -> Conclusion:
    results = ledger.results(run, usage)
    partial = any(result.partial for result in results)
    reports: list[Path] = []
    troubles: list[str] = []
    # Under the lock, so that of two runs on one suite the later report holds both.
    with run.suite.locked("reporting") if run.suite.exists() else nullcontext():
        scorecard = score(run, results, partial=partial, problems=problems, reused=reused)
        _remember_misses(run, ledger)
        scorecard = _with_own_gates(config, scorecard, troubles)
        try:
            reports = write_reports(scorecard, run.settings.report_dir)
        except OSError as error:
            troubles.append(f"cannot write the reports: {error.strerror}")
    gated = status.DONE
    if gate := scorecard.gate:
        gated = status.BLOCKED[gate.verdict] if gate.blocks else status.DONE
        ending: Ending = (
            "passed" if gated == status.DONE else "error" if gated == status.INCOMPLETE else "failure"
        )
        report = case_report(GATE_ID, ending, gate.sentence)
        report.user_properties = [("verdict", gate.verdict)]
        for each in (report, closing_report(report)):
            config.hook.pytest_runtest_logreport(report=each)
    unfinished = [*troubles, *scorecard.problems, *ledger.faults.values()]
    if summary := run.settings.variables.get("GITHUB_STEP_SUMMARY"):
        try:
            append_summary(scorecard, Path(summary))
        except OSError as error:
            # It leaves the status alone: a job's container often has the variable, but not the file.
            troubles.append(f"cannot append to $GITHUB_STEP_SUMMARY: {error.strerror}")
    return Conclusion(scorecard, reports, troubles, status.unfinished(unfinished) if unfinished else gated)


def _with_own_gates(config: pytest.Config, scorecard: Scorecard, troubles: list[str]) -> Scorecard:
    """A gate that breaks must not pass, nor cost the run its reports."""
    try:
        return add_own_verdicts(scorecard, config.hook.pytest_ubx_gate(scorecard=scorecard))
    except (AssertionError, pytest.fail.Exception):
        return add_own_verdicts(scorecard, ["fail"])
    except (Exception, SystemExit, pytest.skip.Exception) as error:
        troubles.append(f"pytest_ubx_gate is broken: {type(error).__name__}: {error}")
        return add_own_verdicts(scorecard, ["invalid"])


def _remember_misses(run: Run, ledger: Ledger) -> None:
    before = run.suite.misses()
    verdicts = {nodeid: verdict for nodeid, verdict in ledger.verdicts() if verdict}
    missed = (before - verdicts.keys()) | {
        nodeid for nodeid, verdict in verdicts.items() if verdict != "pass"
    }
    if missed != before:
        with suppress(Halt):  # A full disk is reported where the results are saved.
            run.suite.save_misses(missed)
