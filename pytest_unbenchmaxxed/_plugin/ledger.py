"""Counts the verdicts that arrive against the ones that are due."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from pytest_unbenchmaxxed._pipeline.run import Run
from pytest_unbenchmaxxed._plugin.plan import Case, Place, Plan, Properties
from pytest_unbenchmaxxed._records import Graded, Result, Usage, Verdict


class Ledger:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._cases: dict[str, tuple[Properties, Case]] = {}
        self._verdicts: dict[Place, list[Verdict | None]] = {}
        self._fingerprints: dict[Place, list[str]] = {}
        self.faults: dict[Place, str] = {}
        self.arrived = 0
        self.deselected = 0

    def expect(self, nodeids: Iterable[str]) -> None:
        selected = set(nodeids)
        for group in self._plan.groups():
            properties = group.properties()
            for case_id, case in group.cases():
                if (nodeid := group.item_id(case_id)) in selected:
                    self._cases[nodeid] = properties, case
                else:
                    self.deselected += 1
                if case.test == 1:
                    self._verdicts[case.place] = [None] * group.slot.tests
                    self._fingerprints[case.place] = [""] * group.slot.tests

    @property
    def due(self) -> int:
        return len(self._cases)

    def places(self) -> list[Place]:
        return list(dict.fromkeys(case.place for _, case in self._cases.values()))

    def properties(self, nodeid: str) -> Properties:
        return self._cases[nodeid][0]

    def is_judged(self, nodeid: str) -> bool:
        place, test = self._cases[nodeid][1]
        return self._verdicts[place][test - 1] is not None

    def record(self, nodeid: str, verdict: Verdict, fingerprint: str, fault: str) -> None:
        place, test = self._cases[nodeid][1]
        self.arrived += self._verdicts[place][test - 1] is None
        self._verdicts[place][test - 1] = verdict
        self._fingerprints[place][test - 1] = fingerprint
        if fault:
            self.faults.setdefault(place, fault)

    def verdicts(self) -> Iterator[tuple[str, Verdict | None]]:
        for nodeid, (_, (place, test)) in self._cases.items():
            yield nodeid, self._verdicts[place][test - 1]

    def results(self, run: Run, usage: dict[Place, Usage]) -> list[Result]:
        answers: list[list[Graded]] = [[] for _ in run.contestants]
        for place, verdicts in self._verdicts.items():
            fingerprints = self._fingerprints[place]
            answers[place[0]].append(
                Graded(
                    slot=place[1],
                    trial=place[2],
                    verdicts=tuple(verdicts),
                    fingerprints=tuple(fingerprints) if any(fingerprints) else (),
                    usage=usage.get(place),
                    fault=self.faults.get(place),
                )
            )
        return [
            Result(
                contestant=contestant.identity,
                trials=run.trials,
                answers=tuple(graded),
                partial=any(None in answer.verdicts for answer in graded),
                sandbox=run.means.sandbox.kind,
                finished=datetime.now(UTC),
                conditions=run.conditions,
            )
            for contestant, graded in zip(run.contestants, answers, strict=True)
        ]
