"""What a benchmark run prints through pytest."""

import os
import time
from collections.abc import Generator

import pytest

from pytest_unbenchmaxxed._plugin.conclusion import Conclusion
from pytest_unbenchmaxxed._plugin.internals import TerminalReporter
from pytest_unbenchmaxxed._plugin.layout import Selection
from pytest_unbenchmaxxed._report.terminal import render
from pytest_unbenchmaxxed._wording import plain

LIVE_SECONDS = 0.1
PLAIN_SECONDS = 10.0


class Terminal:
    def __init__(self, config: pytest.Config, selection: Selection) -> None:
        self._config = config
        self._selection = selection
        self._reporter: TerminalReporter | None = None
        self._conclusion: Conclusion | None = None
        self._resume: str | None = None
        self._per_test = False
        self._last_progress: float | None = None

    def line(self, text: str) -> None:
        if self._reporter:
            self._reporter.write_line(text)
            self._reporter.flush()

    def conclude(self, conclusion: Conclusion, resume: str | None) -> None:
        self._conclusion, self._resume = conclusion, resume

    def pytest_sessionstart(self) -> None:
        self._reporter = self._config.pluginmanager.get_plugin("terminalreporter")
        self._per_test = self._config.get_verbosity(pytest.Config.VERBOSITY_TEST_CASES) > 0
        if self._reporter:
            self._reporter.showfspath = False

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
        live, last = bool(reporter.isatty), self._selection.ledger.arrived == len(self._selection)
        if last or now - self._last_progress > (LIVE_SECONDS if live else PLAIN_SECONDS):
            self._last_progress = now
            text = f"ubx: graded {self._selection.ledger.arrived:,} of {len(self._selection):,} hidden tests"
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
        if self._resume and not conclusion.scorecard.complete:
            self.line(plain(f"ubx: the run is incomplete; to finish it: {self._resume}"))
        if gate := conclusion.scorecard.gate:
            self.line(plain(gate.sentence))
