"""Verdicts as pytest reports: a miss is a failure and a fault an error. They hold fixed words only."""

import time
from typing import Literal

import pluggy
import pytest

from pytest_unbenchmaxxed._plugin.plan import ROOT, Group
from pytest_unbenchmaxxed._records import Outcome

Ending = Literal["passed", "failure", "error"]
MISSES = {
    "wrong": "the result is not the expected one",
    "crash": "the code raised an exception or exited",
    "timeout": "the code ran past its time limit",
    "memory": "the code ran past its memory limit",
    "no-code": "the reply holds no answer in the form asked for",
    "truncated": "the reply hit the output cap",
    "refused": "the model refused",
    "late": "the model was still writing at --ubx-timeout",
}


def log_verdict(hook: pluggy.HookRelay, nodeid: str, group: Group, outcome: Outcome, fault: str) -> None:
    verdict = outcome.verdict
    ending: Ending = "passed" if verdict == "pass" else "error" if verdict == "fault" else "failure"
    reason = MISSES.get(verdict, fault if verdict == "fault" else "")
    log_case(
        hook,
        nodeid,
        ending,
        f"{verdict}: {reason}",
        [*group.properties(), ("verdict", verdict)],
        seconds=outcome.seconds,
        carried=(verdict, outcome.fingerprint, reason if verdict == "fault" else ""),
    )


def log_case(
    hook: pluggy.HookRelay,
    nodeid: str,
    ending: Ending,
    message: str,
    properties: list[tuple[str, object]],
    *,
    seconds: float = 0.0,
    carried: tuple[str, str, str] | None = None,
) -> None:
    """`carried` reaches the controller, and unlike the properties stays out of JUnit."""
    location, now = (ROOT, None, nodeid.rpartition("::")[2]), time.time()
    hook.pytest_runtest_logreport(
        report=pytest.TestReport(
            nodeid,
            location,
            {},
            "passed" if ending == "passed" else "failed",
            None if ending == "passed" else message,
            "setup" if ending == "error" else "call",
            duration=seconds,
            start=now - seconds,
            stop=now,
            user_properties=properties,
            ubx=carried,
        )
    )
    hook.pytest_runtest_logreport(
        report=pytest.TestReport(
            nodeid, location, {}, "passed", None, "teardown", start=now, stop=now, user_properties=properties
        )
    )
