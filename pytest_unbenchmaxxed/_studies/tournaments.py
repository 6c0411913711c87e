"""`--ubx-tournament`, and any suite with several teachers: scores by teacher, and the home advantage.

That is how far a contestant's score on its maker's tasks exceeds what the other results predict.
The prediction is logit(mean score) = contestant's strength + teacher's ease, fitted to the cells of the
teacher-by-contestant table in which nobody is at home. Logits, because an easy teacher lifts a middling
contestant by more points than one near the ceiling, which plain differences would take for an advantage.
The curve starts at the score that a wrong answer gets by luck, not at zero.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pytest_unbenchmaxxed._contestants.roster import named_models
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Model
from pytest_unbenchmaxxed._means import Means
from pytest_unbenchmaxxed._records import Identity, Slot
from pytest_unbenchmaxxed._run.plan import Study
from pytest_unbenchmaxxed._scorecard import HomeAdvantage, Row, Scorecard
from pytest_unbenchmaxxed._scoring.intervals import Z_TAIL, Floats
from pytest_unbenchmaxxed._scoring.sheets import Sheet
from pytest_unbenchmaxxed._scoring.tally import Evidence
from pytest_unbenchmaxxed._studies.calibration.irt import sigmoid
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
        whole = [sheet for sheet in sheets if sheet.rankable and len(sheet.scores) == len(slots)]
        self._sheets = [sheet for sheet in whole if sheet.result.contestant.maker]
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


Mask = NDArray[np.bool_]

_SMOOTHING = 0.25
"""Imaginary passes and misses in each cell, so that a perfect one has a logit."""
_MOST_ROUNDS = 50
_MOST_LUCK = 0.3


@dataclass(frozen=True)
class Advantage:
    difference: float
    interval: tuple[float, float]
    joint: bool
    """The comparison had to use cells in which a rival is at home, so it includes the rival's advantage."""


def home_advantages(scores: Sequence[Floats], at_home: Mask) -> list[Advantage | None]:
    """`scores` has each teacher's array by task and contestant; `at_home` is by teacher and contestant.

    None for a contestant with no home tasks, no others, or no contestant of another maker to compare with.
    """
    table = _Table(scores)
    return [_advantage(table, at_home, contestant) for contestant in range(at_home.shape[1])]


class _Table:
    """Cells run teacher by teacher. Scores are rescaled so that the floor is zero."""

    def __init__(self, scores: Sequence[Floats]) -> None:
        teachers, contestants = len(scores), scores[0].shape[1]
        self.floor = _floor(scores)
        self.scores = scores = [(block - self.floor) / (1 - self.floor) for block in scores]
        self.tasks = np.repeat([float(len(block)) for block in scores], contestants)
        totals = np.concatenate([block.sum(axis=0) for block in scores])
        self.means = (totals + _SMOOTHING) / (self.tasks + 2 * _SMOOTHING)
        self.design = np.hstack(
            [np.repeat(np.eye(teachers), contestants, axis=0), np.tile(np.eye(contestants), (teachers, 1))]
        )

    def links(self, used: Mask, wanted: Mask) -> bool:
        """Whether the used cells determine a prediction for the wanted ones."""
        rank = np.linalg.matrix_rank
        return bool(used.any() and rank(self.design[used]) == rank(self.design[used | wanted]))

    def predict(self, used: Mask) -> tuple[Floats, Floats]:
        """Every cell's predicted mean, and how each prediction moves with each cell's observed mean."""
        weighted = self.design.T * self.tasks * used
        parameters = np.zeros(self.design.shape[1])
        # Strengths and eases can trade a constant; the ridge picks one of the equal solutions.
        ridge = 1e-6 * np.eye(len(parameters))
        for _ in range(_MOST_ROUNDS):
            predicted = sigmoid(self.design @ parameters)
            slopes = self.design * (predicted * (1 - predicted))[:, None]
            response = np.linalg.solve(weighted @ slopes + ridge, weighted)
            step = response @ (self.means - predicted)
            parameters += step / max(1.0, np.abs(step).max())
            if np.abs(step).max() < 1e-6:
                break
        return predicted, slopes @ response

    def error(self, contrast: Floats) -> float:
        """Of a weighted sum of cell means. The task is the unit, since contestants miss the same tasks."""
        variance = 0.0
        for block, weights in zip(self.scores, contrast.reshape(len(self.scores), -1), strict=True):
            means = block.mean(axis=0)
            seen = np.sum(((block - means) @ weights) ** 2)
            # An imaginary pass and miss for each contestant: a few like results are no certainty.
            imagined = weights**2 @ (means**2 + (1 - means) ** 2)
            variance += (seen + imagined) / len(block) ** 2
        return math.sqrt(variance)


def _floor(scores: Sequence[Floats]) -> float:
    """What a miss scores on average, kept well under every cell's mean so that each has a logit."""
    every = np.concatenate(scores)
    misses = every[every < 1]
    lowest = min(block.mean(axis=0).min() for block in scores)
    return float(min(misses.mean(), 0.75 * lowest, _MOST_LUCK)) if misses.size else 0.0


def _advantage(table: _Table, at_home: Mask, contestant: int) -> Advantage | None:
    homes = at_home[:, contestant]
    if not homes.any():
        return None
    wanted = np.outer(homes, np.arange(at_home.shape[1]) == contestant).ravel()
    neutral = ~at_home.ravel()
    joint = not table.links(neutral, wanted)
    used = ~(at_home & homes[:, None]).ravel() if joint else neutral
    if joint and not table.links(used, wanted):
        return None
    predicted, response = table.predict(used)
    shares = (1 - table.floor) * wanted * table.tasks / (wanted @ table.tasks)
    difference = float(shares @ (table.means - predicted))
    reach = Z_TAIL * table.error(shares - shares @ response)
    low, middle, high = (
        round(max(-1.0, min(1.0, difference + side * reach)), 6) + 0.0 for side in (-1, 0, 1)
    )
    return Advantage(middle, (low, high), joint)
