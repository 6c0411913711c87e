"""The hidden tests as parametrized items: collected, and run in whichever process gets them."""

import gc
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import pluggy
import pytest

from pytest_unbenchmaxxed._grading.grader import Grader, Judgement, Lookahead
from pytest_unbenchmaxxed._plugin.internals import ParametrizedItem, deselect, run_unreported
from pytest_unbenchmaxxed._plugin.layout import (
    ROOT,
    HiddenCase,
    ItemGroup,
    Layout,
    answer_report,
    skip_report,
    verdict_report,
)
from pytest_unbenchmaxxed._records import DIFFICULTIES, Seat

BACKSTOP_SECONDS = 1800
"""For grading one answer. The sandbox has its own limits; this is in case it hangs."""
SWITCH_SECONDS = 0.0005

GRADING = pytest.StashKey[tuple[Grader, int]]()
JUDGEMENT = pytest.StashKey[Judgement]()


def test_hidden(
    request: pytest.FixtureRequest, ubx_case: HiddenCase, ubx_grade: Callable[[Seat], Judgement]
) -> None:
    """Grades the whole answer. Its other items only read their verdict."""
    request.node.stash[JUDGEMENT] = ubx_grade(ubx_case.seat)


class HiddenTest(ParametrizedItem):
    case: HiddenCase

    @property
    def ihook(self) -> pluggy.HookRelay:
        # Looking for each item's conftest.py files would cost more than making the item.
        return self.config.hook

    @property
    def location(self) -> tuple[str, None, str]:
        return ROOT, None, self.name


class Answers(pytest.Collector):
    """One contestant's answers to one task."""

    group: ItemGroup
    shared: dict[str, Any]

    def collect(self) -> Iterator[HiddenTest]:
        for case_id, case in self.group.cases():
            item = HiddenTest.make(self, test_hidden, case_id, {"ubx_case": case}, self.shared.get("like"))
            self.shared["like"] = item
            item.case = case
            yield item


class Collection:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def pytest_configure(self, config: pytest.Config) -> None:
        for level in DIFFICULTIES:
            config.addinivalue_line("markers", f"{level}: a hidden test of a task of this difficulty")

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, Any, Any]:
        # Items live to the end, so collecting garbage among them is wasted, and grows with their square.
        gc.disable()
        try:
            return (yield)
        finally:
            gc.freeze()
            gc.enable()

    def pytest_sessionfinish(self) -> None:
        # The reports too, or pytest's and Python's last collections would walk them all.
        gc.freeze()

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        if not isinstance(collector, pytest.Session):
            return None
        shared: dict[str, Any] = {}  # Holds the last item made, whose fixtures the next one takes over.
        marks = []
        if collector.config.pluginmanager.hasplugin("timeout"):
            typed = collector.config.getoption("timeout")
            marks.append(pytest.mark.timeout(BACKSTOP_SECONDS if typed is None else typed, func_only=True))
        nodes: list[pytest.Item | pytest.Collector] = []
        for group in self._layout.groups():
            node = Answers.from_parent(collector, name=f"{group.name}-{group.task}", nodeid=group.nodeid)
            node.group, node.shared = group, shared
            node.extra_keyword_matches.add(group.slot.category)
            for mark in (getattr(pytest.mark, group.slot.difficulty), *marks):
                node.add_marker(mark)
            nodes.append(node)
        return pytest.CollectReport(collector.nodeid, "passed", None, nodes)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """Only pytest's own selection counts: other plugins may not drop, add, mark or shuffle paid work."""
        ours = items[:]
        items.clear()
        yield
        only = None if self._layout.only is None else self._layout.kept([item.nodeid for item in ours])
        items[:] = ours if only is None else [item for item in ours if item.nodeid in only]
        if only is not None:
            config.hook.pytest_deselected(items=[item for item in ours if item.nodeid not in only])
        deselect(items, config)


@pytest.fixture(scope="session")
def ubx_grade(request: pytest.FixtureRequest) -> Iterator[Callable[[Seat], Judgement]]:
    grader, lookahead = request.config.stash[GRADING]
    if not lookahead:
        yield grader.grade
        return
    items: list[Any] = request.session.items
    with closing(Lookahead(grader.grade, (item.case.seat for item in items), lookahead)) as ahead:
        # By default a thread that the sandbox has answered waits for 5 ms, while its server stands idle.
        request.addfinalizer(partial(sys.setswitchinterval, sys.getswitchinterval()))
        sys.setswitchinterval(SWITCH_SECONDS)
        yield ahead


UNFINISHED = Judgement(fault="grading did not finish: pytest-timeout or another plugin stopped it")


def collect_and_run(config: pytest.Config, layout: Layout, grader: Grader, lookahead: int = 0) -> None:
    """`lookahead` answers are graded at once. A worker has none, as it does not know which come next."""
    config.stash[GRADING] = grader, lookahead
    config.pluginmanager.register(sys.modules[__name__], "ubx-fixtures")
    config.pluginmanager.register(Collection(layout), "ubx-collection")
    config.pluginmanager.register(Running(), "ubx-running")


class Running:
    """Grades each answer once, and reports every test."""

    def __init__(self) -> None:
        self._seat: Seat | None = None
        self._judgement = UNFINISHED

    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """As pytest's, but only an answer's first item goes through what plugins wrap around a test."""
        config = session.config
        is_distributed = hasattr(config, "workerinput") or config.pluginmanager.has_plugin("dsession")
        if is_distributed or session.testsfailed or config.option.collectonly:
            return None
        for item in session.items:
            assert isinstance(item, HiddenTest)
            if item.case.seat == self._seat:
                self.pytest_runtest_protocol(item)
            else:
                config.hook.pytest_runtest_protocol(item=item, nextitem=None)
            if session.shouldfail:
                raise session.Failed(session.shouldfail)
            if session.shouldstop:
                raise session.Interrupted(session.shouldstop)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool:
        """An answer's first item runs in full; setting up the others would cost more than grading them."""
        assert isinstance(item, HiddenTest)
        hook, nodeid, (seat, test) = item.config.hook, item.nodeid, item.case
        hook.pytest_runtest_logstart(nodeid=nodeid, location=item.location)
        if seat != self._seat:
            # Its reports are dropped, since a traceback could quote a task.
            run_unreported(item)
            self._seat, self._judgement = seat, item.stash.setdefault(JUDGEMENT, UNFINISHED)
            del item.stash[JUDGEMENT]  # The item lives to the end of the run.
        if self._judgement.skipped:
            report = skip_report(nodeid, self._judgement.skipped)
        elif test:
            report = verdict_report(nodeid, self._judgement.outcome(test), self._judgement.fault)
        else:
            report = answer_report(nodeid, self._judgement)
        hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=nodeid, location=item.location)
        return True
