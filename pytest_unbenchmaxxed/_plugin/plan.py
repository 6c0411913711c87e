"""The shape of a run as every process knows it: enough to collect the same items, and nothing private."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

Place = tuple[int, int, int]
"""An answer's contestant (by index), task slot and trial."""

Properties = list[tuple[str, object]]

ROOT = "ubx"


class Case(NamedTuple):
    """One hidden test of one answer."""

    place: Place
    test: int


class SlotShape(NamedTuple):
    number: int
    category: str
    difficulty: str
    tests: int


@dataclass(frozen=True)
class Plan:
    labels: tuple[str, ...]
    slots: tuple[SlotShape, ...]
    trials: int
    only: frozenset[str] | None
    """With `--lf`, the ids of the items to keep."""

    def pack(self) -> dict[str, Any]:
        """Plain types, as execnet needs them."""
        return {**vars(self), "slots": tuple(map(tuple, self.slots))}

    @staticmethod
    def unpack(packed: dict[str, Any]) -> "Plan":
        return Plan(**{**packed, "slots": tuple(SlotShape(*slot) for slot in packed["slots"])})

    def groups(self) -> Iterator["Group"]:
        """Task by task, so that a worker meets one task's answers together and times its reference once."""
        names = selectable(self.labels)
        for slot in self.slots:
            for index, label in enumerate(self.labels):
                yield Group(index, label, names[index], slot, self.trials)


class Group(NamedTuple):
    """One contestant on one task: a class in JUnit."""

    contestant: int
    label: str
    name: str
    slot: SlotShape
    trials: int

    @property
    def task(self) -> str:
        return f"t{self.slot.number:02}"

    @property
    def nodeid(self) -> str:
        return f"{ROOT}::{self.name}::{self.task}"

    def cases(self) -> Iterator[tuple[str, Case]]:
        for trial in range(1, self.trials + 1):
            place = (self.contestant, self.slot.number, trial)
            for test in range(1, self.slot.tests + 1):
                yield f"{self.name}-{self.task}-r{trial}-h{test:02}", Case(place, test)

    def item_id(self, case_id: str) -> str:
        return f"{self.nodeid}::test_hidden[{case_id}]"

    def properties(self) -> Properties:
        slot = self.slot
        return [
            ("contestant", self.label),
            ("task", self.task),
            ("category", slot.category),
            ("difficulty", slot.difficulty),
        ]


def selectable(labels: Sequence[str]) -> list[str]:
    """Distinct names of characters that `-k` takes, and that do not split a node id."""
    names = [re.sub(r"[^\w:+./-]|(?<=:):|^:|:$", "_", label.replace("@", "+")) for label in labels]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name}.{index + 1}" for index, name in enumerate(names)]
