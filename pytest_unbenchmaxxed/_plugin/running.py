"""Runs the items, in whichever process gets them: each answer is graded once, and every test reported."""

import pytest

from pytest_unbenchmaxxed._plugin import fixtures
from pytest_unbenchmaxxed._plugin.grader import Judgement
from pytest_unbenchmaxxed._plugin.internals import run_unreported
from pytest_unbenchmaxxed._plugin.items import JUDGEMENT, Collection, HiddenTest
from pytest_unbenchmaxxed._plugin.plan import Place
from pytest_unbenchmaxxed._plugin.verdicts import verdict_report

UNFINISHED = Judgement(fault="grading did not finish: pytest-timeout or another plugin stopped it")


def collect_and_run(config: pytest.Config, supply: fixtures.Supply) -> None:
    config.stash[fixtures.SUPPLY] = supply
    config.pluginmanager.register(fixtures, "ubx-fixtures")
    config.pluginmanager.register(Collection(supply.plan), "ubx-collection")
    config.pluginmanager.register(Running(), "ubx-running")


class Running:
    def __init__(self) -> None:
        self._place: Place | None = None
        self._judgement = UNFINISHED

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool:
        """An answer's first item runs in full; setting up the others would cost more than grading them."""
        assert isinstance(item, HiddenTest)
        hook, nodeid, (place, test) = item.config.hook, item.nodeid, item.case
        hook.pytest_runtest_logstart(nodeid=nodeid, location=item.location)
        if place != self._place:
            # Its reports are dropped, since a traceback could quote a task.
            run_unreported(item)
            self._place, self._judgement = place, item.stash.get(JUDGEMENT, UNFINISHED)
        report = verdict_report(nodeid, self._judgement.outcome(test), self._judgement.fault)
        hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=nodeid, location=item.location)
        return True
