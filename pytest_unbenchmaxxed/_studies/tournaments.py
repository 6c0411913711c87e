"""`--ubx-tournament`, and any suite with several teachers: scores by teacher, and the home advantage."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pytest_unbenchmaxxed._contestants.roster import named_models
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import Identity, Slot
from pytest_unbenchmaxxed._run.plan import Study
from pytest_unbenchmaxxed._scorecard import HomeAdvantage, Row, Scorecard
from pytest_unbenchmaxxed._scoring.sheets import Sheet
from pytest_unbenchmaxxed._scoring.tally import Evidence
from pytest_unbenchmaxxed._studies.home_advantage import home_advantages
from pytest_unbenchmaxxed._wording import some


class TournamentStudy(Study):
    def teachers(self, means: Means) -> Sequence[Model]:
        players = named_models(means) if means.settings.tournament else []
        if means.settings.tournament and len({model.maker for model in players}) < 2:
            raise UsageError("--ubx-tournament needs models of at least two makers in --ubx-models")
        return players

    def section(self, card: Scorecard, sheets: Sequence[Sheet], evidence: Evidence) -> Scorecard:
        table = _TeacherTable(evidence.manifest.slots, evidence.authors, sheets)
        rows = tuple(map(table.describe, card.contestants, sheets))
        return card.model_copy(update={"contestants": rows, "notes": (*card.notes, *_caveats(rows))})


def _caveats(rows: Sequence[Row]) -> Iterator[str]:
    if joint := [row.label for row in rows if row.home_advantage and row.home_advantage.joint]:
        yield (
            f"The home advantage of {some(joint)} is joint: it is about the sum of both makers' "
            "advantages, and either may own it. A teacher or contestant of a third maker would tell."
        )
    makers = {row.family for row in rows if row.rank and row.family}
    if len(makers) == 1 and any(row.by_teacher and row.shares_author_family for row in rows):
        yield "No home advantage can be measured without a ranked contestant of another maker."


class _TeacherTable:
    def __init__(
        self, slots: Sequence[Slot], authors: Mapping[str, Identity], sheets: Sequence[Sheet]
    ) -> None:
        self._tasks: dict[str, list[int]] = {}
        # Public originals have no teacher, and remembering them would pass for a home disadvantage.
        for slot in [slot for slot in slots if slot.twin_of is not None] or slots:
            self._tasks.setdefault(slot.teacher, []).append(slot.number)
        self._makers = {name: author.maker for name, author in authors.items()}
        self._sheets = [sheet for sheet in sheets if sheet.rankable and sheet.result.contestant.maker]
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
        maker = sheet.result.contestant.maker
        return maker is not None and maker == self._makers.get(teacher)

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
