"""A suite with several teachers: scores by teacher, and each contestant's home advantage."""

from collections.abc import Mapping, Sequence

import numpy as np

from pytest_unbenchmaxxed._records import Identity, Slot
from pytest_unbenchmaxxed._report.scoring import Sheet
from pytest_unbenchmaxxed._scorecard import HomeAdvantage, Row
from pytest_unbenchmaxxed._stats.home import home_advantages


class Teachers:
    def __init__(
        self, slots: Sequence[Slot], authors: Mapping[str, Identity], sheets: Sequence[Sheet]
    ) -> None:
        self._tasks: dict[str, list[int]] = {}
        # Public originals have no teacher, and remembering them would pass for a home disadvantage.
        for slot in [slot for slot in slots if slot.twin_of is not None] or slots:
            self._tasks.setdefault(slot.teacher, []).append(slot.number)
        self._families = {name: author.family for name, author in authors.items()}
        self._sheets = [sheet for sheet in sheets if sheet.rankable and sheet.result.contestant.family]
        self._advantages = self._measure() if len(self._tasks) > 1 and self._sheets else {}

    def describe(self, row: Row, sheet: Sheet) -> Row:
        if len(self._tasks) < 2:
            return row
        parts = {teacher: sheet.breakdown(numbers) for teacher, numbers in self._tasks.items()}
        found = {
            "by_teacher": {teacher: part for teacher, part in parts.items() if part},
            "without_own_family": sheet.breakdown(self._numbers(sheet, home=False)),
            "home_advantage": self._advantages.get(row.id),
        }
        return row.model_copy(update=found)

    def _at_home(self, sheet: Sheet, teacher: str) -> bool:
        family = sheet.result.contestant.family
        return family is not None and family == self._families.get(teacher)

    def _numbers(self, sheet: Sheet, *, home: bool) -> list[int]:
        return [n for name, tasks in self._tasks.items() if self._at_home(sheet, name) == home for n in tasks]

    def _measure(self) -> dict[str, HomeAdvantage]:
        scores = [
            np.array([[sheet.scores[number] for sheet in self._sheets] for number in numbers])
            for numbers in self._tasks.values()
        ]
        at_home = np.array([[self._at_home(sheet, name) for sheet in self._sheets] for name in self._tasks])
        return {
            sheet.result.contestant.id: HomeAdvantage(
                tasks=len(self._numbers(sheet, home=True)),
                difference=found.difference,
                ci=found.interval,
                joint=found.joint,
            )
            for sheet, found in zip(self._sheets, home_advantages(scores, at_home), strict=True)
            if found
        }
