"""All that the plugin knows of the private parts of pytest and xdist.

When a new release of one of them breaks a run, look here first.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self

import pytest
from _pytest import junitxml, main, mark, python, runner, terminal
from execnet import HostNotFound
from xdist.remote import Producer
from xdist.scheduler import LoadScheduling
from xdist.workermanage import WorkerController

from pytest_unbenchmaxxed._plugin.layout import answer_of

# pytest exports it from 8.4 on.
TerminalReporter = terminal.TerminalReporter
# Before 9.2 it has the other name.
_CallSpec: Any = vars(python).get("CallSpec") or vars(python)["CallSpec2"]


def ini_values(config: pytest.Config) -> dict[str, object]:
    """The ini as written, with `-o` applied. `getini` hides unknown keys, and takes one TOML type a key."""
    # From 9.0 on, a value is wrapped together with its origin, and soon after the attribute is renamed.
    read = vars(config)["_inicfg" if "_inicfg" in vars(config) else "inicfg"]
    overrides = (each.partition("=") for each in config.option.override_ini or ())
    written = {key: getattr(value, "value", value) for key, value in read.items()}
    return written | {key: value for key, _, value in overrides}


def is_declared(config: pytest.Config, key: str) -> bool:
    return key in config._parser._inidict


def add_junit_properties(config: pytest.Config, properties: Sequence[tuple[str, object]]) -> None:
    """As the fixture `record_testsuite_property`, which does nothing under xdist."""
    if xml := config.stash.get(junitxml.xml_key, None):
        for name, value in properties:
            xml.add_global_property(name, value)


def count_misses_as_such(reporter: Any, verdicts: Collection[str]) -> None:
    """Rewords pytest's closing count, and leaves out the items whose ids are in `verdicts`.

    Reports stay under `failed` until then, since `-rf`, `-x` and other plugins look for them there.
    """
    build = reporter.build_summary_stats_line

    def reworded() -> tuple[list[tuple[str, dict[str, bool]]], str]:
        stats = reporter.stats
        reporter.stats = {
            kind: [report for report in reports if getattr(report, "nodeid", "") not in verdicts]
            for kind, reports in stats.items()
            if kind
        }
        parts, _ = build()
        has_faults, reporter.stats = bool(reporter.stats.get("error")), stats
        parts = [
            (text.replace("failed", "missed"), {}) if text.endswith(" failed") else (text, markup)
            for text, markup in parts
        ]
        return parts, "red" if has_faults else "green"

    reporter.build_summary_stats_line = reworded


class ParametrizedItem(pytest.Function):
    """One case of a parametrized test function, made without collecting a module."""

    @classmethod
    def make(
        cls,
        parent: pytest.Collector,
        function: Callable[..., None],
        case_id: str,
        parameters: dict[str, object],
        like: Self | None,
    ) -> Self:
        """`like` is an earlier case of the function, which spares looking up its fixtures again."""
        return cls.from_parent(
            parent,
            name=f"{function.__name__}[{case_id}]",
            originalname=function.__name__,
            callobj=function,
            callspec=_CallSpec(params=parameters, _idlist=[case_id]),
            fixtureinfo=like._fixtureinfo if like else None,
        )

    def setup(self) -> None:
        # Only the function's own fixtures: a host project's autouse ones have no business here.
        self.funcargs |= self.callspec.params
        for name in self._fixtureinfo.argnames:
            if name not in self.funcargs:
                self.funcargs[name] = self._request.getfixturevalue(name)


def deselect(items: list[pytest.Item], config: pytest.Config) -> None:
    """Applies `--deselect`, `-k` and `-m`, and no other plugin's selection."""
    main.pytest_collection_modifyitems(items, config)
    mark.pytest_collection_modifyitems(items, config)


def run_unreported(item: pytest.Item) -> None:
    # Naming the session as what comes next tears down all but the session's fixtures.
    runner.runtestprotocol(item, log=False, nextitem=item.session)  # type: ignore[arg-type]


class AnswerScheduling(LoadScheduling):
    """Hands workers whole answers, in linear time."""

    def __init__(
        self,
        config: pytest.Config,
        log: Producer,
        begin: Callable[[Sequence[str]], None],
        is_judged: Callable[[str], bool],
    ) -> None:
        """`begin` runs once, when all workers agree on the items and before any gets one."""
        super().__init__(config, log)
        self._begin = begin
        self._is_judged = is_judged
        self._answers: list[str] = []

    def schedule(self) -> None:
        if self.collection is None:
            if not self._check_nodes_have_same_collection():
                return
            self.collection = next(iter(self.node2collection.values()))
            self._begin(self.collection)
            self._answers = list(map(answer_of, self.collection))
            self.pending[:] = range(len(self.collection))
            for node in self.nodes:
                self._send_answer(node)
        for node in self.nodes:
            self.check_schedule(node)

    def check_schedule(self, node: WorkerController, duration: float = 0) -> None:
        """Keeps one answer queued behind the running one, so that a worker never waits."""
        if node.shutting_down or node not in self.node2collection:
            return
        queued = self.node2pending[node]
        while self.pending and (not queued or self._answers[queued[0]] == self._answers[queued[-1]]):
            self._send_answer(node)

    def remove_node(self, node: WorkerController) -> str | None:
        """A worker may die between reporting a test and saying that it is done with it."""
        queued = self.node2pending[node]
        if queued and self.collection and self._is_judged(self.collection[queued[0]]):
            queued.pop(0)
        return super().remove_node(node)

    def _send_answer(self, node: WorkerController) -> None:
        pending, answers, size = self.pending, self._answers, 0
        while size < len(pending) and answers[pending[size]] == answers[pending[0]]:
            size += 1
        # The node may have died with its last events still queued. Its items come back when that is seen.
        with suppress(OSError):
            self._send_tests(node, size)


def outlive_lost_machines(config: pytest.Config, scheduler: AnswerScheduling) -> None:
    """xdist gives up the whole run when a dead worker's machine cannot be reached again."""
    session: Any = config.pluginmanager.get_plugin("dsession")
    session._clone_node = partial(_replace_if_possible, session._clone_node, scheduler)


def _replace_if_possible(replace: Callable[[object], object], scheduler: Any, node: object) -> None:
    try:
        replace(node)
    except (HostNotFound, OSError, EOFError):
        if not scheduler.collection_is_completed:
            scheduler.numnodes -= 1
            if scheduler.numnodes and scheduler.collection_is_completed:
                scheduler.schedule()
