"""What the processes of a run tell each other: which items there are, and their verdicts. None is private."""

import re
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pytest

from pytest_unbenchmaxxed._config.settings import Items
from pytest_unbenchmaxxed._grading.grader import FAULT, Judgement, Ledger
from pytest_unbenchmaxxed._records import Outcome, Seat, Verdict
from pytest_unbenchmaxxed._wording import MISSES

Properties = list[tuple[str, object]]

ROOT = "ubx"
SKIPPED = "skipped"
WHOLE = 0
"""In place of a test's number, in an item that is a whole answer."""


class HiddenCase(NamedTuple):
    """One hidden test of one answer, or the `WHOLE` answer."""

    seat: Seat
    test: int


class SlotShape(NamedTuple):
    number: int
    category: str
    difficulty: str
    tests: int


@dataclass(frozen=True)
class Layout:
    labels: tuple[str, ...]
    slots: tuple[SlotShape, ...]
    trials: tuple[int, ...]
    """Of each contestant."""
    items: Items
    only: frozenset[str] | None
    """With `--lf`, the ids of the items that missed, whichever kind they were."""

    @property
    def tests(self) -> int:
        return sum(self.trials) * sum(slot.tests for slot in self.slots)

    @property
    def size(self) -> int:
        """The number of items."""
        return self.tests if self.items == "tests" else sum(self.trials) * len(self.slots)

    def kept(self, nodeids: Sequence[str]) -> set[str]:
        """Those that `--lf` leaves."""
        only = self.only or frozenset()
        only = only if self.items == "tests" else frozenset(map(answer_of, only))
        return {nodeid for nodeid in nodeids if nodeid in only or answer_of(nodeid) in only}

    def pack(self) -> dict[str, Any]:
        """Plain types, as execnet needs them."""
        return {**vars(self), "slots": tuple(map(tuple, self.slots))}

    @staticmethod
    def unpack(packed: dict[str, Any]) -> "Layout":
        return Layout(**{**packed, "slots": tuple(SlotShape(*slot) for slot in packed["slots"])})

    def groups(self) -> Iterator["ItemGroup"]:
        """Task by task, so that a worker meets one task's answers together and times its reference once."""
        names = _selectable(self.labels)
        for slot in self.slots:
            for index, label in enumerate(self.labels):
                yield ItemGroup(index, label, names[index], slot, self.trials[index], self.items)


def answer_of(nodeid: str) -> str:
    """The id that an item's answer has, when that is an item itself."""
    answer, _, last = nodeid.rpartition("-")
    return f"{answer}]" if last.startswith("h") else nodeid


class ItemGroup(NamedTuple):
    """One contestant on one task: a class in JUnit. `name` is its label as item ids spell it."""

    contestant: int
    label: str
    name: str
    slot: SlotShape
    trials: int
    items: Items

    @property
    def task(self) -> str:
        return f"t{self.slot.number:02}"

    @property
    def nodeid(self) -> str:
        return f"{ROOT}::{self.name}::{self.task}"

    def cases(self) -> Iterator[tuple[str, HiddenCase]]:
        for trial in range(1, self.trials + 1):
            seat = Seat(self.contestant, self.slot.number, trial)
            answer = f"{self.name}-{self.task}-r{trial}"
            if self.items == "answers":
                yield answer, HiddenCase(seat, WHOLE)
            else:
                for test in range(1, self.slot.tests + 1):
                    yield f"{answer}-h{test:02}", HiddenCase(seat, test)

    def item_id(self, case_id: str) -> str:
        return f"{self.nodeid}::test_hidden[{case_id}]"

    def properties(self) -> Properties:
        """For JUnit."""
        about_task = [("category", self.slot.category), ("difficulty", self.slot.difficulty)]
        return [("contestant", self.label), ("task", self.task), *about_task]


class Selection:
    """The items that pytest selected, and the ledger of their verdicts."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._cases: dict[str, tuple[Properties, HiddenCase]] = {}
        self._skipped: set[str] = set()
        self.tests = 0
        """How many hidden tests the items hold."""
        self.ledger = Ledger(
            {
                Seat(group.contestant, group.slot.number, trial): group.slot.tests
                for group in layout.groups()
                for trial in range(1, group.trials + 1)
            }
        )

    def select(self, nodeids: Iterable[str] | None) -> None:
        """None selects every item."""
        selected = None if nodeids is None else set(nodeids)
        for group in self._layout.groups():
            properties = group.properties()
            for case_id, case in group.cases():
                nodeid = group.item_id(case_id)
                if selected is None or nodeid in selected:
                    self._cases[nodeid] = properties, case
                    self.tests += 1 if case.test else group.slot.tests

    def __len__(self) -> int:
        return len(self._cases)

    def seats(self) -> list[Seat]:
        return list(dict.fromkeys(case.seat for _, case in self._cases.values()))

    def properties(self, nodeid: str) -> Properties:
        return self._cases[nodeid][0]

    def is_judged(self, nodeid: str) -> bool:
        return nodeid in self._skipped or self._verdict(self._cases[nodeid][1]) is not None

    def skip(self, nodeid: str) -> None:
        """The run could do without this item."""
        seat, test = self._cases[nodeid][1]
        if nodeid not in self._skipped:
            self._skipped.add(nodeid)
            self.tests -= 1 if test else len(self.ledger.verdicts(seat))

    def record(self, nodeid: str, verdict: Verdict, fingerprint: str, fault: str, *each: Any) -> None:
        """`each` is a whole answer's verdicts and fingerprints, unless one verdict stands for all."""
        seat, test = self._cases[nodeid][1]
        if test:
            self.ledger.record(seat, test, verdict, fingerprint, fault)
        else:
            verdicts, fingerprints = each or ([verdict] * len(self.ledger.verdicts(seat)), ())
            # A worker's strings would otherwise each be kept.
            self.ledger.record_all(seat, list(map(sys.intern, verdicts)), fingerprints, fault)  # type: ignore[arg-type]

    def verdicts(self) -> Iterator[tuple[str, Verdict | None]]:
        """Of the items that were not skipped."""
        cases = self._cases.items()
        return ((nodeid, self._verdict(case)) for nodeid, (_, case) in cases if nodeid not in self._skipped)

    def _verdict(self, case: HiddenCase) -> Verdict | None:
        verdicts = self.ledger.verdicts(case.seat)
        return verdicts[case.test - 1 if case.test else _deciding(verdicts)]


def _deciding(verdicts: Sequence[Verdict | None]) -> int:
    """The place of the verdict that stands for an answer: a fault, or else its first miss."""
    kinds = set(verdicts)
    return min(map(verdicts.index, kinds & {"fault"} or kinds - {"pass"} or kinds))


def _selectable(labels: Sequence[str]) -> list[str]:
    """Distinct names of characters that `-k` takes, and that do not split a node id."""
    names = [re.sub(r"[^\w:+./-]|(?<=:):|^:|:$", "_", label.replace("@", "+")) for label in labels]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name}.{index + 1}" for index, name in enumerate(names)]


Ending = Literal["passed", "failure", "error"]


def verdict_report(nodeid: str, outcome: Outcome, fault: str) -> pytest.TestReport:
    """Its attribute `ubx` reaches the controller, which adds the properties and closes the case."""
    verdict = outcome.verdict
    ending: Ending = "passed" if verdict == "pass" else "error" if verdict == "fault" else "failure"
    fault = fault if verdict == "fault" else ""
    report = case_report(nodeid, ending, f"{verdict}: {MISSES.get(verdict, fault)}", outcome.seconds)
    report.ubx = (verdict, outcome.fingerprint, fault)  # type: ignore[attr-defined]
    return report


def answer_report(nodeid: str, judgement: Judgement) -> pytest.TestReport:
    """For an item that is a whole answer."""
    if not (outcomes := judgement.outcomes):
        return verdict_report(nodeid, FAULT, judgement.fault)
    verdicts = [outcome.verdict for outcome in outcomes]
    fingerprints = [outcome.fingerprint for outcome in outcomes] if "wrong" in verdicts else []
    test = _deciding(verdicts)
    whole = Outcome(verdict=verdicts[test], seconds=sum(outcome.seconds for outcome in outcomes))
    report = verdict_report(nodeid, whole, judgement.fault)
    if report.failed:
        report.longrepr = (
            f"{report.longrepr} (h{test + 1:02}; {verdicts.count('pass')} of {len(verdicts)} tests pass)"
        )
    report.ubx += (verdicts, fingerprints)  # type: ignore[attr-defined]
    return report


def skip_report(nodeid: str, reason: str) -> pytest.TestReport:
    report = case_report(nodeid, "passed", "")
    report.outcome, report.longrepr = "skipped", (ROOT, 0, reason)
    report.ubx = (SKIPPED, "", "")  # type: ignore[attr-defined]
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
