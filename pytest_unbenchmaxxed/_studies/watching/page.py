"""A history as one self-contained page. `history.html.jinja` holds the markup, and this the geometry."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median

from pytest_unbenchmaxxed._report.page import Axis, compile_template, linear_axis
from pytest_unbenchmaxxed._studies.watching.history import Night
from pytest_unbenchmaxxed._studies.watching.lines import Line, change, day, points

MOST_COLUMNS = 400
_MOST_MISSED = 30
_DATES = 4
_HALF_A_DAY = timedelta(hours=12)


def render(name: str, lines: Mapping[str, Line], warnings: Sequence[str] = ()) -> str:
    calendar = Calendar([night for line in lines.values() for night in line.nights])
    charts = [chart for line in lines.values() if (chart := Chart(line, calendar)).nights]
    charts.sort(key=lambda chart: (not chart.is_current, chart.state != "dropped", chart.line.label))
    return _TEMPLATE.render(name=name, calendar=calendar, charts=charts, warnings=warnings)


class Calendar:
    """A column for each run, and empty ones where a regular run is missing. Places are in percent."""

    def __init__(self, nights: Sequence[Night]) -> None:
        times = {night.suite: night.at for night in sorted(nights, key=lambda night: night.at, reverse=True)}
        self.runs = sorted(times.items(), key=lambda run: run[1])
        waits = [later - earlier for (_, earlier), (_, later) in pairwise(self.runs)]
        usual = median([wait / _HALF_A_DAY for wait in waits if wait >= _HALF_A_DAY] or [1]) * _HALF_A_DAY
        columns: list[str | None] = [suite for suite, _ in self.runs[:1]]
        for wait, (suite, _) in zip(waits, self.runs[1:], strict=True):
            columns += [*[None] * min(round(wait / usual) - 1, _MOST_MISSED), suite]
        columns = columns[-MOST_COLUMNS:]
        self.columns = {suite: index for index, suite in enumerate(columns) if suite}
        self.width = 100 / max(1, len(columns))

    def left(self, night: Night) -> float:
        return round(self.columns.get(night.suite, 0) * self.width, 3)

    def right(self, night: Night) -> float:
        return round(self.left(night) + self.width, 3)

    def middle(self, night: Night) -> float:
        return round(self.left(night) + self.width / 2, 3)

    def dates(self) -> list[tuple[float, datetime]]:
        """A few, far enough apart to be read on a phone."""
        marks: list[tuple[float, datetime]] = []
        for suite, at in reversed(self.runs):
            place = (self.columns.get(suite, -1) + 0.5) * self.width
            if place > 0 and (not marks or marks[-1][0] - place >= 100 / _DATES):
                marks.append((round(place, 3), at.astimezone(UTC)))
        return marks


@dataclass(frozen=True)
class Span:
    left: float
    right: float
    text: str = ""
    value: float = 0.0


class Chart:
    """One contestant's."""

    def __init__(self, line: Line, calendar: Calendar) -> None:
        self.line, self._calendar = line, calendar
        shown = [night for night in line.nights if night.suite in calendar.columns]
        self.nights = sorted(shown, key=calendar.left)
        self.last = line.nights[-1]
        self.scored = [night for night in line.nights if night.score is not None]
        self.state = line.stretch_of(self.last).state
        self.is_current = calendar.runs[-1][1] - self.last.at < _HALF_A_DAY

    def pieces(self, value: Callable[[Night], object]) -> list[list[Night]]:
        """The nights that a line joins: it breaks at a gap, a missed run and a change of settings."""
        pieces: list[list[Night]] = []
        columns = self._calendar.columns
        for night in (night for night in self.nights if value(night) is not None):
            last = pieces[-1][-1] if pieces else None
            if last and last.settings == night.settings and columns[night.suite] == columns[last.suite] + 1:
                pieces[-1].append(night)
            else:
                pieces.append([night])
        return pieces

    def changes(self) -> list[tuple[Night, str]]:
        return [
            (night, change(before.settings, night.settings))
            for before, night in pairwise(self.nights)
            if before.settings != night.settings
        ]

    def drops(self) -> Iterator[Span]:
        for stretch in self.line.stretches.values():
            for drop in stretch.course.drops:
                low = stretch.scored[drop.began : drop.ended]
                text = f"From {points(drop.before)} to {points(drop.after)} points, since {day(low[0])}"
                yield from self.strip(partial(_among, {night.suite for night in low}, text))

    def levels(self) -> Iterator[Span]:
        """Of the current stretch."""
        stretch = self.line.stretch_of(self.last)
        if (level := stretch.course.level) is not None:
            for span in self.strip(lambda night: "level" * (night.settings == self.last.settings)):
                yield Span(span.left, span.right, value=100 * level)

    def strip(self, text: Callable[[Night], str]) -> Iterator[Span]:
        """A span for each run of nights with the same text, if they have any."""
        for words, group in groupby(self.nights, text):
            if words:
                nights = list(group)
                yield Span(self._calendar.left(nights[0]), self._calendar.right(nights[-1]), words)

    def amounts(self) -> Iterator[tuple[str, str, Axis, Callable[[Night], float | None]]]:
        """The title, the format of a tick, the axis and the values of each small chart that has any."""
        for title, unit, value in (
            ("Cost of an answer", "${:g}", cost),
            ("Median latency", "{:g} s", latency),
        ):
            if any(values := [amount for night in self.nights if (amount := value(night)) is not None]):
                yield title, unit, linear_axis(values), value


def _among(suites: set[str], text: str, night: Night) -> str:
    return text if night.suite in suites else ""


def score(night: Night) -> float | None:
    return None if night.score is None else 100 * night.score


def cost(night: Night) -> float | None:
    return None if night.cost_usd is None else night.cost_usd / night.answers


def latency(night: Night) -> float | None:
    return night.median_seconds


def served(night: Night) -> str:
    return ", ".join(night.served_models)


def host(night: Night) -> str:
    return ", ".join(night.hosts)


_FOLDER = Path(__file__).parent
_TEMPLATE = compile_template(
    _FOLDER / "history.html.jinja",
    {helper.__name__: helper for helper in (points, day, score, cost, served, host)}
    | {
        "POINTS": Axis((0, 25, 50, 75, 100)),
        "own_css": (_FOLDER / "history.css").read_text(encoding="utf-8"),
    },
)
