"""The one process that holds keys, budget and store: it prepares the run, counts verdicts and concludes."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import pytest

from pytest_unbenchmaxxed._errors import Fault, UsageError
from pytest_unbenchmaxxed._pipeline.answers import Seat
from pytest_unbenchmaxxed._pipeline.board import Board
from pytest_unbenchmaxxed._pipeline.prepare import Prepared, prepare
from pytest_unbenchmaxxed._pipeline.run import Run
from pytest_unbenchmaxxed._pipeline.work import missing_work
from pytest_unbenchmaxxed._plugin import command, host, status
from pytest_unbenchmaxxed._plugin.conclusion import Conclusion, conclude
from pytest_unbenchmaxxed._plugin.distribution import MAX_DEFAULT_WORKERS, Distribution, choose_workers
from pytest_unbenchmaxxed._plugin.fixtures import Supply
from pytest_unbenchmaxxed._plugin.grader import FAULT, check_early
from pytest_unbenchmaxxed._plugin.ledger import Ledger
from pytest_unbenchmaxxed._plugin.plan import Place, Plan, SlotShape
from pytest_unbenchmaxxed._plugin.running import collect_and_run
from pytest_unbenchmaxxed._plugin.terminal import Terminal
from pytest_unbenchmaxxed._plugin.verdicts import closing_report, verdict_report
from pytest_unbenchmaxxed._records import Submission, Usage
from pytest_unbenchmaxxed._sandbox.pool import cores


def control(config: pytest.Config, run: Run) -> None:
    plan = Plan(
        labels=tuple(contestant.identity.label for contestant in run.contestants),
        slots=tuple(SlotShape(s.number, s.category, s.difficulty, s.tests) for s in run.manifest.slots),
        trials=run.trials,
        only=_last_missed(config, run),
    )
    whole = host.selects_all(config)
    fresh = not run.suite.exists()
    if (
        whole
        and fresh
        and not config.option.collectonly
        and (models := missing_work(run, run.seats()).models(run))
    ):
        # The commonest slip, told before pytest prints anything.
        run.means.client.require_keys(models)
    for own_gate in config.hook.pytest_ubx_gate.get_hookimpls():
        run.notes.append(f"pytest_ubx_gate in {Path(own_gate.plugin_name).name} will judge this run")
    controller = Controller(config, run, plan)
    sandbox = run.means.sandbox
    if not config.option.collectonly:
        check_early(sandbox)
    lookahead = 1 if getattr(config.option, "numprocesses", 0) == 0 else min(MAX_DEFAULT_WORKERS, cores())
    collect_and_run(config, Supply(plan, run.task, controller.answer, lambda: sandbox, lookahead))
    config.pluginmanager.register(controller, "ubx-controller")
    config.pluginmanager.register(controller.terminal, "ubx-terminal")
    if hasattr(config.option, "numprocesses"):
        if run.settings.dry_run:
            config.option.numprocesses = 0
        else:
            choose_workers(config, plan, whole=whole)
        config.pluginmanager.register(Distribution(controller), "ubx-distribution")


def _last_missed(config: pytest.Config, run: Run) -> frozenset[str] | None:
    if not config.getoption("lf", False):
        return None
    if not run.settings.suite:
        raise UsageError("--lf needs the suite whose tests missed: add --ubx-suite ID, or --ubx-suite latest")
    missed = frozenset(run.suite.misses())
    return missed if missed or config.option.last_failed_no_failures == "none" else None


class Controller:
    def __init__(self, config: pytest.Config, run: Run, plan: Plan) -> None:
        self.run = run
        self.plan = plan
        self.ledger = Ledger(plan)
        self.problems: list[str] = []
        self.terminal = Terminal(config, self.ledger)
        self._config = config
        self._resume = command.resuming(config, run.suite.id)
        self._prepared: Prepared | None = None
        self._usage: dict[Place, Usage] = {}
        self._status: int | None = None

    def begin(self, nodeids: Sequence[str]) -> None:
        """Generate and answer what the selected items need."""
        self.ledger.expect(nodeids)
        if self.ledger.due:
            board = Board(self.terminal.line, self.run.means.budget)
            self._prepared = prepare(self.run, [Seat(*place) for place in self.ledger.places()], board)
            self.problems += self._prepared.problems

    def answer(self, place: Place) -> Submission:
        seat = Seat(*place)
        if self._prepared and seat in self._prepared.faults:
            raise Fault(self._prepared.faults[seat])
        if (submission := self.run.answers.get(seat)) is None:
            raise Fault("the saved answer is gone")
        self._usage[place] = submission.usage
        return submission

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        if carried := getattr(report, "ubx", None):
            self.ledger.record(report.nodeid, *carried)
            report.user_properties = [*self.ledger.properties(report.nodeid), ("verdict", carried[0])]
        yield
        if carried:
            self._config.hook.pytest_runtest_logreport(report=closing_report(report))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.problems.append("collecting the tests failed")

    def pytest_internalerror(self) -> None:
        self.problems.append("pytest reported an internal error")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        if self._config.option.collectonly:
            return (yield)
        try:
            stopped_early = yield from self._grade(session)
            if stopped_early and not 0 < (self._config.option.maxfail or 0) <= session.testsfailed:
                self.problems.append("pytest was stopped before the last test")
            self._conclude(stopped_early=stopped_early)
        except UsageError as error:
            if self.run.suite.exists() and self.run.means.budget.spent:
                self.terminal.line(f"ubx: what was paid for is saved; to go on: {self._resume}")
            raise pytest.UsageError(str(error)) from None
        except KeyboardInterrupt:
            self._status = status.INTERRUPTED
            self.problems.append("the run was interrupted")
            if self.run.suite.exists():
                self._conclude(stopped_early=True)
        return True

    @pytest.hookimpl(specname="pytest_runtestloop", tryfirst=True)
    def pytest_runtestloop_begin(self, session: pytest.Session) -> bool | None:
        """Under xdist the scheduler begins instead, once the workers have collected."""
        distributed = self._config.pluginmanager.has_plugin("dsession")
        if not (distributed or session.testsfailed or self._config.option.collectonly):
            self.begin([item.nodeid for item in session.items])
        return True if self.run.settings.dry_run else None

    def _grade(self, session: pytest.Session) -> Generator[None, Any, bool]:
        """Runs pytest's loop, and says whether `-x` or the like stopped it."""
        try:
            yield
        except (session.Failed, pytest.exit.Exception):
            return True
        except KeyboardInterrupt as stop:
            # pytest and xdist stop their loops with subclasses of it.
            if type(stop) is KeyboardInterrupt or "keyboard-interrupt" in str(stop):
                raise
            return True
        except RuntimeError:
            # xdist's word for it when no worker is left.
            if not self.problems:
                raise
        return False

    def _conclude(self, *, stopped_early: bool) -> None:
        if self.run.settings.dry_run or not (self.ledger.due or self.problems):
            return
        if not self.ledger.due:
            self.ledger.expect(
                group.item_id(name) for group in self.plan.groups() for name, _ in group.cases()
            )
        if not stopped_early:
            for nodeid in [nodeid for nodeid, verdict in self.ledger.verdicts() if verdict is None]:
                lost = verdict_report(nodeid, FAULT, "its verdict never arrived")
                self._config.hook.pytest_runtest_logreport(report=lost)
        reused = self._prepared.reused if self._prepared else 0
        conclusion: Conclusion = conclude(
            self._config, self.run, self.ledger, self._usage, self.problems, reused
        )
        self.terminal.conclude(conclusion, self._resume if self.run.suite.exists() else None)
        if self._status is None:
            self._status = conclusion.status

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        # Not `pytest.exit`, which would skip the summary for our own statuses.
        if self._status is not None:
            session.exitstatus = self._status
        yield
        if self._status is not None:
            session.exitstatus = self._status
