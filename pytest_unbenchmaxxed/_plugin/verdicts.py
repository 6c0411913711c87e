"""Verdicts as pytest reports: a miss is a failure and a fault an error. They hold fixed words only."""

import time
from typing import Literal

import pytest

from pytest_unbenchmaxxed._plugin.layout import ROOT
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
    "filtered": "the provider's content filter blocked the call twice",
    "overflow": "the conversation outgrew the model's context",
}


def verdict_report(nodeid: str, outcome: Outcome, fault: str) -> pytest.TestReport:
    """Its attribute `ubx` reaches the controller, which adds the properties and closes the case."""
    verdict = outcome.verdict
    ending: Ending = "passed" if verdict == "pass" else "error" if verdict == "fault" else "failure"
    fault = fault if verdict == "fault" else ""
    report = case_report(nodeid, ending, f"{verdict}: {MISSES.get(verdict, fault)}", outcome.seconds)
    report.ubx = (verdict, outcome.fingerprint, fault)  # type: ignore[attr-defined]
    return report


def case_report(nodeid: str, ending: Ending, message: str, seconds: float = 0.0) -> pytest.TestReport:
    now = time.time()
    return pytest.TestReport(
        nodeid,
        (ROOT, None, nodeid.rpartition("::")[2]),
        {},
        "passed" if ending == "passed" else "failed",
        None if ending == "passed" else message,
        "setup" if ending == "error" else "call",
        duration=seconds,
        start=now - seconds,
        stop=now,
    )


def closing_report(report: pytest.TestReport) -> pytest.TestReport:
    """The teardown that ends a case in JUnit. Made on the controller, it need not travel."""
    closing = pytest.TestReport.__new__(pytest.TestReport)
    vars(closing).update(
        vars(report),
        when="teardown",
        outcome="passed",
        longrepr=None,
        duration=0,
        start=report.stop,
        ubx=None,
    )
    return closing
