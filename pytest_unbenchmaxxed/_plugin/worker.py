"""An xdist worker: it has no key and no store, and asks the controller for just what it grades."""

import json
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import pytest

from pytest_unbenchmaxxed._errors import Fault, UsageError
from pytest_unbenchmaxxed._grading.grader import Grader, Judgement, check_early
from pytest_unbenchmaxxed._plugin import host
from pytest_unbenchmaxxed._plugin.arguments import WORKER_KEY
from pytest_unbenchmaxxed._plugin.items import collect_and_run
from pytest_unbenchmaxxed._plugin.layout import Layout
from pytest_unbenchmaxxed._records import Seat, Submission, Task
from pytest_unbenchmaxxed._sandbox import open_sandbox
from pytest_unbenchmaxxed._sandbox.interface import Sandbox


def start_worker(config: pytest.Config) -> None:
    host.neutralise(config)
    orders = config.workerinput[WORKER_KEY]  # type: ignore[attr-defined]
    layout, channel = Layout.unpack(orders["layout"]), orders["channel"]

    def fetch(what: str, which: object) -> Any:
        channel.send((what, which))
        # A request that pytest-timeout cut off leaves its reply behind.
        while (reply := channel.receive())[0] != (what, which):
            pass
        _, fault, content = reply
        if fault:
            raise Fault(fault)
        return json.loads(content)

    @lru_cache(maxsize=4)
    def task(slot: int) -> Task:
        return Task.model_validate(fetch("task", slot))

    def answer(seat: Seat) -> Submission | Judgement:
        found = fetch("answer", tuple(seat))
        return (Judgement if "outcomes" in found else Submission).model_validate(found)

    @cache
    def opened() -> Sandbox:
        sandbox = open_sandbox(**orders["sandbox"])
        config.add_cleanup(sandbox.close)
        return sandbox

    def sandbox() -> Sandbox:
        opened().check()
        return opened()

    # A machine without a sandbox says so in the faults of what it is given.
    with suppress(UsageError):
        check_early(opened())
    collect_and_run(
        config, layout, Grader({slot.number: slot for slot in layout.slots}, task, answer, sandbox)
    )
