"""Collects a run's verdicts as they arrive, one hidden test at a time."""

from collections.abc import Mapping

from pytest_unbenchmaxxed._records import Graded, Seat, Usage, Verdict


class Ledger:
    """For one thread. A test's later verdict replaces the earlier; an answer keeps its first fault."""

    def __init__(self, tests: Mapping[Seat, int]) -> None:
        """`tests` is the number of hidden tests of each answer. They are counted from 1."""
        self._verdicts: dict[Seat, list[Verdict | None]] = {seat: [None] * n for seat, n in tests.items()}
        self._fingerprints = {seat: [""] * n for seat, n in tests.items()}
        self.faults: dict[Seat, str] = {}
        self.arrived = 0

    def verdict(self, seat: Seat, test: int) -> Verdict | None:
        return self._verdicts[seat][test - 1]

    def record(self, seat: Seat, test: int, verdict: Verdict, fingerprint: str, fault: str) -> None:
        self.arrived += self.verdict(seat, test) is None
        self._verdicts[seat][test - 1] = verdict
        self._fingerprints[seat][test - 1] = fingerprint
        if fault:
            self.faults.setdefault(seat, fault)

    def graded(self, contestant: int, usage: Mapping[Seat, Usage]) -> tuple[Graded, ...]:
        return tuple(
            Graded(
                slot=seat.slot,
                trial=seat.trial,
                verdicts=tuple(verdicts),
                fingerprints=tuple(self._fingerprints[seat]) if any(self._fingerprints[seat]) else (),
                usage=usage.get(seat),
                fault=self.faults.get(seat),
            )
            for seat, verdicts in self._verdicts.items()
            if seat.contestant == contestant
        )
