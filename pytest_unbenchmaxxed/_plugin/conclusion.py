"""The end of a run: scorecard, gate, reports and exit status, and what the terminal shows up to then."""

import os
import re
import time
from collections.abc import Generator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_unbenchmaxxed._errors import Halt, UsageError
from pytest_unbenchmaxxed._plugin.internals import (
    TerminalReporter,
    add_junit_properties,
    count_misses_as_such,
)
from pytest_unbenchmaxxed._plugin.latest import SCORECARD
from pytest_unbenchmaxxed._plugin.layout import (
    ROOT,
    Ending,
    Selection,
    answer_of,
    case_report,
    closing_report,
)
from pytest_unbenchmaxxed._plugin.statuses import BLOCKED, DONE, GATE_FAILED, INCOMPLETE, unfinished_status
from pytest_unbenchmaxxed._report import append_summary, findings, junit, write_reports
from pytest_unbenchmaxxed._report.spreadsheet import Answers
from pytest_unbenchmaxxed._report.terminal import render
from pytest_unbenchmaxxed._run.results import save_look
from pytest_unbenchmaxxed._run.waves import Run, score
from pytest_unbenchmaxxed._scorecard import Gate, GateVerdict, Scorecard
from pytest_unbenchmaxxed._scoring.gate import add_own_verdicts
from pytest_unbenchmaxxed._store import Suite
from pytest_unbenchmaxxed._studies.watching.study import keep_watch
from pytest_unbenchmaxxed._wording import plain

GATE_ID = f"{ROOT}::gate::test_gate"
WATCH_ID = f"{ROOT}::watch::test_watch"


@dataclass(frozen=True)
class Conclusion:
    scorecard: Scorecard
    reports: list[Path]
    troubles: list[str]
    """What the scorecard does not say."""
    status: int


def conclude(config: pytest.Config, run: Run, selection: Selection) -> Conclusion:
    """Saves the results, writes the reports, and reports the gate to pytest as one more test.

    Call it while JUnit is still open.
    """
    suite, settings = run.plan.suite, run.plan.settings
    reports: list[Path] = []
    troubles: list[str] = []
    # Under the lock, so that of two runs on one suite the later report holds both.
    with suite.locked("reporting") if suite.exists() else nullcontext():
        scorecard = score(run, selection.ledger)
        _remember_misses(suite, selection)
        scorecard = _with_own_gates(config, scorecard, troubles)
        scorecard, history = _with_watch(run, scorecard, troubles)
        evidence = run.evidence
        answers = Answers(evidence.manifest.slots, evidence.attempts, evidence.results) if evidence else None
        try:
            save_look(run.plan, scorecard)
        except Halt as halt:
            troubles.append(str(halt))
        try:
            reports = write_reports(scorecard, settings.report_dir, answers)
        except OSError as error:
            troubles.append(f"cannot write the reports: {error.strerror}")
    config.stash[SCORECARD] = scorecard
    figures = junit.run_properties(scorecard)
    add_junit_properties(config, figures)
    gated = DONE
    if gate := scorecard.gate:
        gated = BLOCKED[gate.verdict] if gate.blocks else DONE
        _report_as_test(config, GATE_ID, gated, gate.sentence, [("verdict", gate.verdict), *figures])
    unfinished = [*troubles, *scorecard.problems, *selection.ledger.faults.values()]
    if summary := settings.variables.get("GITHUB_STEP_SUMMARY"):
        try:
            append_summary(scorecard, Path(summary))
        except OSError as error:
            # It leaves the status alone: a job's container often has the variable, but not the file.
            troubles.append(f"cannot append to $GITHUB_STEP_SUMMARY: {error.strerror}")
    status = unfinished_status(unfinished) if unfinished else gated
    if watch := scorecard.watch:
        # A sure drop rests on whole nights, so another contestant's outage must not hide it.
        verdict: GateVerdict = "fail" if watch.dropped else "invalid" if unfinished else "pass"
        sentence = plain(" ".join(watch.sentences))
        _report_as_test(config, WATCH_ID, BLOCKED.get(verdict, DONE), sentence, [("verdict", verdict)])
        status = GATE_FAILED if watch.dropped else status
    return Conclusion(scorecard, [*reports, *history], troubles, status)


def _report_as_test(
    config: pytest.Config, nodeid: str, status: int, sentence: str, properties: Sequence[tuple[str, object]]
) -> None:
    ending: Ending = "passed" if status == DONE else "error" if status == INCOMPLETE else "failure"
    report = case_report(nodeid, ending, sentence)
    report.user_properties = list(properties)
    for each in (report, closing_report(report)):
        config.hook.pytest_runtest_logreport(report=each)


def _with_watch(run: Run, scorecard: Scorecard, troubles: list[str]) -> tuple[Scorecard, list[Path]]:
    try:
        watch, files = keep_watch(run.plan, scorecard)
    except UsageError as error:
        troubles.append(str(error))
        return scorecard, []
    return scorecard.model_copy(update={"watch": watch}), files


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
    # An earlier run's items may have been of the other kind.
    judged = verdicts.keys() | set(map(answer_of, verdicts) if before else ())
    missed = {nodeid for nodeid in before - judged if answer_of(nodeid) not in verdicts}
    missed |= {nodeid for nodeid, verdict in verdicts.items() if verdict != "pass"}
    if missed != before:
        with suppress(Halt):  # A full disk is reported where the results are saved.
            suite.save_misses(missed)


LIVE_SECONDS = 0.1
PLAIN_SECONDS = 10.0


class Terminal:
    def __init__(self, config: pytest.Config, selection: Selection) -> None:
        self._config = config
        self._selection = selection
        self._reporter: TerminalReporter | None = None
        self._conclusion: Conclusion | None = None
        self._resume: str | None = None
        self._viewer: Sequence[str] = ()
        self._per_test = False
        self._last_progress: float | None = None

    def line(self, text: str) -> None:
        if self._reporter:
            self._reporter.write_line(text)
            self._reporter.flush()

    def conclude(self, conclusion: Conclusion, resume: str | None, viewer: Sequence[str] = ()) -> None:
        self._conclusion, self._resume, self._viewer = conclusion, resume, viewer

    def pytest_sessionstart(self) -> None:
        self._reporter = self._config.pluginmanager.get_plugin("terminalreporter")
        self._per_test = self._config.get_verbosity(pytest.Config.VERBOSITY_TEST_CASES) > 0
        if self._reporter:
            self._reporter.showfspath = False
            count_misses_as_such(self._reporter, (GATE_ID, WATCH_ID))

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """One counter stands in for thousands of dots and Fs, unless `-v` asks for every test."""
        if self._per_test or self._conclusion:
            return None
        return report.outcome if report.when == "call" else "error" if report.failed else "", "", ""

    def pytest_runtest_logfinish(self) -> None:
        reporter, now = self._reporter, time.monotonic()
        if self._per_test or not reporter:
            return
        self._last_progress = self._last_progress or now
        live, last = bool(reporter.isatty), self._selection.ledger.arrived == self._selection.tests
        if last or now - self._last_progress > (LIVE_SECONDS if live else PLAIN_SECONDS):
            self._last_progress = now
            text = f"ubx: graded {self._selection.ledger.arrived:,} of {self._selection.tests:,} hidden tests"
            reporter.write(f"\r{text}" if live else text, flush=True)
            if last or not live:
                reporter.write("\n", flush=True)

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        if not (conclusion := self._conclusion):
            return
        writer = self._config.get_terminal_writer()
        terminalreporter.write_sep("=", "unbenchmaxxed")
        self.line(render(conclusion.scorecard, width=writer.fullwidth, color=writer.hasmarkup).rstrip("\n"))
        for trouble in conclusion.troubles:
            self.line(plain(trouble))
        here = self._config.invocation_params.dir
        for path in conclusion.reports:
            self.line(plain(f"report: {os.path.relpath(path, here) if path.is_relative_to(here) else path}"))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Generator[None, None, None]:
        """Outermost, so that the verdict comes after pytest's own last line."""
        yield
        if not (conclusion := self._conclusion):
            return
        for line in (*findings.of_losses(conclusion.scorecard), *self._viewer):
            self.line(plain(f"ubx: {line}"))
        if self._resume and not conclusion.scorecard.complete:
            self.line(plain(f"ubx: the run is incomplete; to finish it: {self._resume}"))
        if watch := conclusion.scorecard.watch:
            for sentence in watch.sentences:
                self.line(plain(f"WATCH {watch.name}: {sentence}"))
        if gate := conclusion.scorecard.gate:
            self.line(self._sentence(gate))
        elif not (watch or conclusion.troubles) and (standing := findings.standing(conclusion.scorecard)):
            self.line(plain(standing))

    def _sentence(self, gate: Gate) -> str:
        """Its command repeats all that was typed, which a report that may be published does not."""
        if not (self._resume and gate.growth and gate.growth.command):
            return gate.sentence
        resume = re.sub(r" --ubx-(stop-early|watch[= ]\S+)", "", self._resume)
        command = f"{resume} --ubx-n {gate.growth.tasks} --ubx-stop-early"
        return gate.sentence.replace(plain(gate.growth.command), plain(command))
