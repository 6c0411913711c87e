"""Collects the hidden tests, and nothing else, as parametrized items."""

import gc
from collections.abc import Callable, Generator, Iterator
from typing import Any

import pytest

from pytest_unbenchmaxxed._plugin.grader import Judgement
from pytest_unbenchmaxxed._plugin.internals import ParametrizedItem, deselect
from pytest_unbenchmaxxed._plugin.plan import ROOT, Case, Group, Place, Plan
from pytest_unbenchmaxxed._records import DIFFICULTIES

BACKSTOP_SECONDS = 1800
"""For grading one answer. The sandbox has its own limits; this is in case it hangs."""


JUDGEMENT = pytest.StashKey[Judgement]()


def test_hidden(
    request: pytest.FixtureRequest, ubx_case: Case, ubx_grade: Callable[[Place], Judgement]
) -> None:
    """Grades the whole answer. Its other items only read their verdict."""
    request.node.stash[JUDGEMENT] = ubx_grade(ubx_case.place)


class HiddenTest(ParametrizedItem):
    case: Case

    @property
    def location(self) -> tuple[str, None, str]:
        return ROOT, None, self.name


class Answers(pytest.Collector):
    """One contestant's answers to one task."""

    group: Group
    shared: dict[str, Any]

    def collect(self) -> Iterator[HiddenTest]:
        for case_id, case in self.group.cases():
            item = HiddenTest.make(self, test_hidden, case_id, {"ubx_case": case}, self.shared.get("like"))
            self.shared["like"] = item
            item.case = case
            yield item


class Collection:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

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
        shared: dict[str, Any] = {}
        marks = []
        if collector.config.pluginmanager.hasplugin("timeout"):
            typed = collector.config.getoption("timeout")
            marks.append(pytest.mark.timeout(BACKSTOP_SECONDS if typed is None else typed, func_only=True))
        nodes: list[pytest.Item | pytest.Collector] = []
        for group in self._plan.groups():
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
        only = self._plan.only
        items[:] = ours if only is None else [item for item in ours if item.nodeid in only]
        if only is not None:
            config.hook.pytest_deselected(items=[item for item in ours if item.nodeid not in only])
        deselect(items, config)
