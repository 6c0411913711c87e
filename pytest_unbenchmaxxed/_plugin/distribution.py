"""The controller's side of xdist."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from pytest_unbenchmaxxed._errors import Fault, UsageError, describe_bug
from pytest_unbenchmaxxed._grading.grader import FAULT
from pytest_unbenchmaxxed._plugin.arguments import WORKER_KEY
from pytest_unbenchmaxxed._plugin.capacity import has_room
from pytest_unbenchmaxxed._plugin.internals import AnswerScheduling, outlive_lost_machines
from pytest_unbenchmaxxed._plugin.layout import Layout, Selection, verdict_report
from pytest_unbenchmaxxed._records import Seat
from pytest_unbenchmaxxed._run.waves import Run
from pytest_unbenchmaxxed._sandbox.pool import cores

if TYPE_CHECKING:
    from execnet import Channel
    from xdist.remote import Producer
    from xdist.workermanage import WorkerController

MAX_DEFAULT_WORKERS = 8
# Rough seconds, to choose between starting workers and not.
GRADING_AN_ANSWER = {"easy": 0.005, "medium": 0.1, "hard": 0.2}
STARTING_WORKERS = 2.0
SENDING_AN_ITEM = 0.0005


def choose_workers(config: pytest.Config, layout: Layout, *, whole: bool) -> None:
    """Without `-n` or `--tx`, start workers where they save more time than they take."""
    option = config.option
    if option.tx and option.dist == "no":
        option.dist = "load"
    if option.numprocesses is not None or option.tx or option.usepdb or option.collectonly or not whole:
        return
    workers = min(MAX_DEFAULT_WORKERS, cores())
    answers = sum(layout.trials)
    saved = answers * sum(GRADING_AN_ANSWER[slot.difficulty] for slot in layout.slots) * (1 - 1 / workers)
    spent = STARTING_WORKERS + layout.tests * SENDING_AN_ITEM
    if saved > spent and has_room(layout, workers):
        option.numprocesses = workers


class Distribution:
    def __init__(
        self, run: Run, layout: Layout, selection: Selection, begin: Callable[[Sequence[str]], None]
    ) -> None:
        """`begin` is given the items that the workers collected, before any of them runs."""
        self._run = run
        self._layout = layout
        self._selection = selection
        self._begin = begin

    def pytest_configure_node(self, node: "WorkerController") -> None:
        channel = node.gateway.newchannel()
        channel.setcallback(partial(self._serve, channel))
        node.workerinput["mainargv"] = ["pytest"]
        node.workerinput[WORKER_KEY] = {
            "layout": self._layout.pack(),
            "channel": channel,
            "sandbox": self._run.plan.means.sandbox_arguments,
        }

    def _serve(self, channel: "Channel", request: tuple[str, Any]) -> None:
        what, which = request
        try:
            record = self._run.plan.tasks.get(which) if what == "task" else self._run.answer(Seat(*which))
            channel.send((request, None, json.dumps(record.model_dump())))
        except (Fault, UsageError) as error:
            channel.send((request, str(error), None))
        except Exception as error:
            channel.send((request, describe_bug(error), None))

    @pytest.hookimpl(tryfirst=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: "Producer") -> AnswerScheduling:
        scheduler = AnswerScheduling(config, log, self._begin, self._selection.is_judged)
        outlive_lost_machines(config, scheduler)
        return scheduler

    def pytest_testnodedown(self, error: object | None) -> None:
        if error:
            self._run.problems.append("a worker crashed")

    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        """Make xdist's own report a fault like any other."""
        vars(report).update(vars(verdict_report(crashitem, FAULT, "the worker crashed")))
