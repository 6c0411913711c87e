"""Nights become a line for each contestant, in stretches that are judged apart, and the words for each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC
from functools import cached_property

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._scoring.drops import FIRST_ALARM, Course, follow
from pytest_unbenchmaxxed._studies.watching.history import Night
from pytest_unbenchmaxxed._wording import count, some

CONTESTANT = "contestant"
"""The setting that stands for all that could change an answer."""


def points(score: float) -> str:
    return wording.points(score, decimals=1)


def day(night: Night) -> str:
    return f"{night.at.astimezone(UTC):%Y-%m-%d}"


def change(before: Mapping[str, str], after: Mapping[str, str]) -> str:
    """Which settings differ."""
    names = [name for name in {**before, **after} if before.get(name) != after.get(name)]
    if names == [CONTESTANT]:
        return "the model's address or own settings"
    return some([name for name in names if name != CONTESTANT])


@dataclass(frozen=True)
class Stretch:
    """One contestant's nights under the same settings, whether or not others came between."""

    nights: Sequence[Night]

    @cached_property
    def scored(self) -> list[Night]:
        return [night for night in self.nights if night.score is not None]

    @cached_property
    def course(self) -> Course:
        return follow([night.score or 0 for night in self.scored], [night.tasks for night in self.scored])

    @property
    def state(self) -> str:
        if self.course.standing:
            return "dropped"
        return "steady" if len(self.scored) >= FIRST_ALARM else "starting"

    def finding(self, line: Sequence[Night]) -> str:
        """Nights are numbered by their places in the whole line."""
        course, nights = self.course, self.scored
        if drop := course.standing:
            began, low = nights[drop.began], count(len(nights) - drop.began, "night")
            return (
                f"dropped from {points(drop.before)} to {points(drop.after)} points for {low}, probably "
                f"beginning on {day(began)} (night {line.index(began) + 1}, suite {began.suite})"
                + _served_anew(nights[drop.began - 1], began)
            )
        if course.level is None:
            return "has no score yet"
        level = f"{points(course.level)} points after {count(len(nights), 'night')}"
        if len(nights) < FIRST_ALARM:
            return f"stands at {level}; an alarm takes {FIRST_ALARM}"
        return f"shows no sure drop: its level is {level}"


def _served_anew(before: Night, after: Night) -> str:
    if before.served_models != after.served_models and after.served_models:
        return f", when its served model became {some(after.served_models)}"
    return f", when its host became {some(after.hosts)}" if before.hosts != after.hosts else ""


@dataclass(frozen=True)
class Line:
    label: str
    nights: Sequence[Night]

    @cached_property
    def stretches(self) -> dict[frozenset[tuple[str, str]], Stretch]:
        groups = defaultdict(list)
        for night in self.nights:
            groups[frozenset(night.settings.items())].append(night)
        return {settings: Stretch(nights) for settings, nights in groups.items()}

    def stretch_of(self, night: Night) -> Stretch:
        return self.stretches[frozenset(night.settings.items())]

    def sentence(self, night: Night) -> str:
        """Where the stretch of that night stands now."""
        stretch, place = self.stretch_of(night), self.nights.index(night)
        finding = stretch.finding(self.nights)
        if night.score is None:
            return f"{self.label} has a gap, as {night.gap or 'it has no score'}; without it, it {finding}."
        if place and night is stretch.nights[0]:
            changed = change(self.nights[place - 1].settings, night.settings)
            return f"{self.label} starts a new stretch, after a change of {changed}, and {finding}."
        return f"{self.label} {finding}."


def lines_of(nights: Sequence[Night]) -> dict[str, Line]:
    """By label, with those that ran last first."""
    groups = defaultdict(list)
    for night in nights:
        groups[night.label].append(night)
    latest_first = sorted(groups, key=lambda label: groups[label][-1].at, reverse=True)
    return {label: Line(label, groups[label]) for label in latest_first}
