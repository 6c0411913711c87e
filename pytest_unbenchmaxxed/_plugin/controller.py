"""The one process that holds keys, budget and store: it prepares the run, counts verdicts and concludes."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._grading.grader import FAULT, check_early
from pytest_unbenchmaxxed._plugin import command, host
from pytest_unbenchmaxxed._plugin.capacity import weigh
from pytest_unbenchmaxxed._plugin.conclusion import Terminal, conclude
from pytest_unbenchmaxxed._plugin.distribution import MAX_DEFAULT_WORKERS, Distribution, choose_workers
from pytest_unbenchmaxxed._plugin.items import collect_and_run
from pytest_unbenchmaxxed._plugin.layout import (
    SKIPPED,
    Layout,
    Selection,
    SlotShape,
    closing_report,
    verdict_report,
)
from pytest_unbenchmaxxed._plugin.statuses import INTERRUPTED
from pytest_unbenchmaxxed._records import FUNCTION
from pytest_unbenchmaxxed._run.board import Board
from pytest_unbenchmaxxed._run.plan import Plan, missing_work
from pytest_unbenchmaxxed._run.repeats import saved_alike
from pytest_unbenchmaxxed._run.waves import Run
from pytest_unbenchmaxxed._sandbox.pool import cores
from pytest_unbenchmaxxed._studies.watching.study import keep_watch
from pytest_unbenchmaxxed._viewer import write_viewer


def control(config: pytest.Config, plan: Plan) -> None:
    """Sets pytest up to collect the plan's hidden tests, and to carry it out."""
    layout = Layout(
        labels=tuple(contestant.identity.label for contestant in plan.contestants),
        slots=tuple(SlotShape(s.number, s.category, s.difficulty, s.tests) for s in plan.manifest.slots),
        trials=tuple(map(plan.trials_of, range(len(plan.contestants)))),
        items=plan.settings.items,
        only=_last_missed(config, plan),
    )
    whole, collecting = host.selects_all(config), config.option.collectonly
    workers = getattr(config.option, "numprocesses", 0)
    plan.outline.warnings += weigh(layout, _processes(config))
    if whole and not collecting and not plan.suite.exists():
        # The commonest slip, told before pytest prints anything.
        plan.means.client.require_keys(missing_work(plan, plan.seats()).models)
    for own_gate in config.hook.pytest_ubx_gate.get_hookimpls():
        plan.outline.notes.append(f"pytest_ubx_gate in {Path(own_gate.plugin_name).name} will judge this run")
    if saved := saved_alike(plan):
        plan.outline.notes.append(
            "this run makes a new suite, and asks for every answer anew. To reuse what "
            f"an earlier run like it saved: {command.resuming(config, saved.id)}"
        )
    controller, sandbox = Controller(config, plan, layout), plan.means.sandbox
    controller.run.grades_here = not (workers or getattr(config.option, "tx", None))
    if not collecting:
        check_early(sandbox)
    lookahead = 1 if workers == 0 else min(MAX_DEFAULT_WORKERS, cores())
    collect_and_run(config, layout, controller.run.grader, lookahead)
    config.pluginmanager.register(controller, "ubx-controller")
    config.pluginmanager.register(controller.terminal, "ubx-terminal")
    if hasattr(config.option, "numprocesses"):
        if plan.settings.dry_run:
            config.option.numprocesses = 0
        elif not plan.stops_early or config.option.tx:
            # Between waves the controller grades, which leaves workers little to do.
            choose_workers(config, layout, whole=whole)
        distribution = Distribution(controller.run, layout, controller.selection, controller.begin)
        config.pluginmanager.register(distribution, "ubx-distribution")


def weigh_early(config: pytest.Config, tests: Sequence[int], answers: int) -> None:
    """Refuses a run with too many items before its data set's references take a minute to run."""
    slots = tuple(SlotShape(number, "", "", each) for number, each in enumerate(tests, 1))
    weigh(Layout(("",), slots, (answers,), "tests", None), _processes(config))


def _processes(config: pytest.Config) -> int:
    workers = getattr(config.option, "numprocesses", 0)
    return cores() if isinstance(workers, str) else workers or 1


def _last_missed(config: pytest.Config, plan: Plan) -> frozenset[str] | None:
    if not config.getoption("lf", False):
        return None
    if not plan.settings.suite:
        raise UsageError("--lf needs the suite whose tests missed: add --ubx-suite ID, or --ubx-suite latest")
    missed = frozenset(plan.suite.misses())
    return missed if missed or config.option.last_failed_no_failures == "none" else None


class Controller:
    def __init__(self, config: pytest.Config, plan: Plan, layout: Layout) -> None:
        self.selection = Selection(layout)
        self.terminal = Terminal(config, self.selection)
        self._board = Board(self.terminal.line, plan.means.budget)
        self.run = Run(plan, self._board)
        self._plan = plan
        self._config = config
        has_function = any(each.identity.harness == FUNCTION for each in plan.contestants)
        self._resume = command.resuming(config, plan.suite.id, has_function=has_function)
        self._status: int | None = None

    def begin(self, nodeids: Sequence[str]) -> None:
        """Gets the tasks and answers that the selected items need."""
        self.selection.select(nodeids)
        if self.selection:
            self.run.go(self.selection.seats())

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        if carried := getattr(report, "ubx", None):
            if carried[0] == SKIPPED:
                self.selection.skip(report.nodeid)
            else:
                self.selection.record(report.nodeid, *carried)
            report.ubx = carried[:3]  # type: ignore[attr-defined]
            report.user_properties = [*self.selection.properties(report.nodeid), ("verdict", carried[0])]
        yield
        if carried:
            self._config.hook.pytest_runtest_logreport(report=closing_report(report))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.run.problems.append("collecting the tests failed")

    def pytest_internalerror(self) -> None:
        self.run.problems.append("pytest reported an internal error")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        if self._config.option.collectonly:
            return (yield)
        try:
            stopped_early = yield from self._grade(session)
            if stopped_early and not 0 < (self._config.option.maxfail or 0) <= session.testsfailed:
                self.run.problems.append("pytest was stopped before the last test")
            self._conclude(stopped_early=stopped_early)
        except UsageError as error:
            if self._plan.suite.exists() and not self._plan.settings.dry_run:
                with suppress(UsageError):
                    keep_watch(self._plan, None)
            if self._plan.suite.exists() and self._plan.means.budget.spent:
                self.terminal.line(f"ubx: what was paid for is saved; to go on: {self._resume}")
            raise pytest.UsageError(str(error)) from None
        except KeyboardInterrupt:
            self._status = INTERRUPTED
            self.run.problems.append("the run was interrupted")
            if self._plan.suite.exists():
                self._conclude(stopped_early=True)
        return True

    @pytest.hookimpl(specname="pytest_runtestloop", tryfirst=True)
    def pytest_runtestloop_begin(self, session: pytest.Session) -> bool | None:
        """Under xdist the scheduler begins instead, once the workers have collected."""
        distributed = self._config.pluginmanager.has_plugin("dsession")
        if not (distributed or session.testsfailed or self._config.option.collectonly):
            self.begin([item.nodeid for item in session.items])
        return True if self._plan.settings.dry_run else None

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
            if not self.run.problems:
                raise
        return False

    def _conclude(self, *, stopped_early: bool) -> None:
        if self._plan.settings.dry_run or not (self.selection or self.run.problems):
            return
        if not self.selection:
            self.selection.select(None)
        if not stopped_early:
            for nodeid in [nodeid for nodeid, verdict in self.selection.verdicts() if verdict is None]:
                lost = verdict_report(nodeid, FAULT, "its verdict never arrived")
                self._config.hook.pytest_runtest_logreport(report=lost)
        conclusion = conclude(self._config, self.run, self.selection)
        resume = self._resume if self._plan.suite.exists() else None
        self.terminal.conclude(conclusion, resume, self._viewer() if resume else ())
        if self._status is None:
            self._status = conclusion.status

    def _viewer(self) -> list[str]:
        """Where it is, or how to get it. It is only a look at the results, so it never changes the status."""
        plan, lines = self._plan, list[str]()
        if plan.settings.view and self._status is None:
            try:
                return write_viewer(plan.suite, plan.means, self._board.say)
            except UsageError as error:
                lines.append(f"warning: {error}")
            except KeyboardInterrupt:
                pass
        if any(verdict not in (None, "pass", "fault") for _, verdict in self.selection.verdicts()):
            lines.append(f"to see what was missed, and why: {command.viewing(plan.settings, plan.suite.id)}")
        return lines

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        # Not `pytest.exit`, which would skip the summary for our own statuses.
        if self._status is not None:
            session.exitstatus = self._status
        yield
        if self._status is not None:
            session.exitstatus = self._status
