"""Who writes and who reviews."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle

from pytest_unbenchmaxxed._config.settings import Settings
from pytest_unbenchmaxxed._errors import UsageError
from pytest_unbenchmaxxed._llm import Endpoints, Model
from pytest_unbenchmaxxed._records import BUILTIN


@dataclass(frozen=True)
class Authors:
    teacher: str
    reviewer: str | None


class Panel:
    def __init__(self, settings: Settings, endpoints: Endpoints, players: Sequence[Model] = ()) -> None:
        """`players` are a tournament's contestants. They teach beside any teacher that was asked for."""
        asked = settings.teacher if "teacher" in settings.given or not players else ()
        teachers = [
            None if text.lower() == BUILTIN else endpoints.model(text, settings.teacher_effort)
            for text in asked
        ]
        # A model that plays at several efforts, or in several harnesses, teaches once.
        for player in players:
            if not any(
                each and (each.endpoint, each.name) == (player.endpoint, player.name) for each in teachers
            ):
                teachers.append(replace(player, effort=settings.teacher_effort or player.effort))
        self.teachers = list({teacher and teacher.label: teacher for teacher in teachers}.values())
        typed_reviewer = "reviewer" in settings.typed
        self._no_review = settings.no_review and not typed_reviewer
        self._reviewers = [endpoints.model(text, settings.reviewer_effort) for text in settings.reviewer]
        self._turns = {teacher.label: cycle(self._fit_for(teacher)) for teacher in self.teachers if teacher}

    def assign(self, teacher: Model | None) -> Authors:
        if teacher is None:
            return Authors(BUILTIN, None)
        reviewer = next(self._turns[teacher.label], None)
        return Authors(teacher.label, reviewer.label if reviewer else None)

    def _fit_for(self, teacher: Model) -> list[Model]:
        """Reviewers of another family; failing that, fellow teachers of one; failing that, any reviewer."""
        if self._no_review:
            return []
        for candidates in (self._reviewers, self.teachers):
            if strangers := [each for each in candidates if each and each.family != teacher.family]:
                return strangers
        if not self._reviewers:
            raise UsageError(
                "a model teacher needs a reviewer: name one with --ubx-reviewer MODEL (or $REVIEWER_MODEL), "
                "or pass --ubx-no-review"
            )
        return self._reviewers
