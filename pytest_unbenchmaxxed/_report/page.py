"""The report as one self-contained page, with no script and no request.

`page.html.jinja` holds the markup. This module fills it in, and works out the geometry of its charts.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._records import Verdict
from pytest_unbenchmaxxed._report import content, findings
from pytest_unbenchmaxxed._scorecard import (
    Benchmaxxing,
    Comparison,
    HomeAdvantage,
    Interval,
    Row,
    Scorecard,
    TaskSlot,
)

_FOLDER = Path(__file__).parent
_MOST_COLUMNS = 250
_MOST_NUMBERED = 12
_SHADES = ("none passed", "under half", "half or more", "80% or more", "all passed")


def render(card: Scorecard) -> str:
    """A whole HTML document. Whatever the scorecard holds is shown as text."""
    return _TEMPLATE.render(card=card)


@dataclass(frozen=True)
class Axis:
    ticks: Sequence[float]
    """The first and the last are the chart's ends."""
    logarithmic: bool = False

    def percent(self, value: float) -> float:
        scale = math.log if self.logarithmic else float
        low, high = scale(self.ticks[0]), scale(self.ticks[-1])
        return round(100 * (scale(value) - low) / (high - low), 2)

    def length(self, bounds: Interval) -> str:
        return f"{self.percent(bounds[1]) - self.percent(bounds[0]):.2f}"


_SCORES = Axis((0, 0.25, 0.5, 0.75, 1))


def linear_axis(values: Sequence[float]) -> Axis:
    """Round ticks that take in zero and every value."""
    low, high = min(0, *values), max(0, *values)
    rough = ((high - low) or 1) / 4
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first, last = math.floor(low / step), math.ceil(high / step)
    return Axis([round(step * tick, 12) for tick in range(first, max(last, first + 1) + 1)])


def _for_amounts(values: Sequence[float]) -> Axis:
    """Prices and latencies differ by factors, but a logarithmic axis has no place for zero."""
    if min(values) <= 0 or max(values) < 10 * min(values):
        return linear_axis(values)
    first, last = math.floor(math.log10(min(values))), math.ceil(math.log10(max(values)))
    step = math.ceil((last - first) / 4)
    return Axis([10.0**power for power in range(first, last + step, step)], logarithmic=True)


def axis_around(changes: Iterable[Comparison | Benchmaxxing | HomeAdvantage], margin: float = 0) -> Axis:
    """It takes in every interval, and some room on either side of a gate's margin and zero."""
    return linear_axis(
        [-margin * 1.5, margin / 2, *(bound for change in changes for bound in change.ci or ())]
    )


@dataclass(frozen=True)
class HeatColumn:
    """One task, or in a large suite a few neighbours."""

    place: slice
    slots: Sequence[TaskSlot]
    title: str
    is_numbered: bool

    @property
    def is_flagged(self) -> bool:
        return any(slot.flagged for slot in self.slots)


def heat_columns(card: Scorecard) -> list[HeatColumn]:
    size = math.ceil(card.tasks / _MOST_COLUMNS)
    places = [slice(start, start + size) for start in range(0, card.tasks, size)]
    every = next(step for step in (1, 2, 5, 10, 25, 50) if len(places) <= step * _MOST_NUMBERED)
    every *= 2 if card.tasks >= 1000 else 1
    columns = []
    for number, place in enumerate(places, 1):
        first, *rest = slots = card.slots[place]
        detail = f" to {wording.task(rest[-1].number)}" if rest else f", {first.difficulty} {first.category}"
        columns.append(HeatColumn(place, slots, wording.task(first.number) + detail, number % every == 0))
    return columns


def heat_cells(row: Row, columns: Iterable[HeatColumn]) -> Iterator[tuple[str, int | None]]:
    """Each cell's title, and its place in `_SHADES` if it was run."""
    for column in columns:
        if known := [score for score in row.task_scores[column.place] if score is not None]:
            score = fmean(known)
            shade = (score > 0) + (score >= 0.5) + (score >= 0.8) + (score == 1)
            yield f"{column.title}: {wording.points(score)} points", shade
        else:
            yield f"{column.title}: not run", None


def scatter_plots(card: Scorecard) -> list[tuple[str, str, Axis, list[tuple[Row, float]]]]:
    """The title, the format of an amount, the axis and the points of each plot that has any."""
    rows = [row for row in card.contestants if row.rank and row.harness != "control"]
    answers = {row.id: (row.tasks or card.tasks) * row.trials for row in rows}
    costs = [(row, row.cost_usd / answers[row.id]) for row in rows if row.cost_usd is not None]
    times = [(row, row.median_seconds) for row in rows if row.median_seconds is not None]
    plots = (("Cost of an answer", "${:g}", costs), ("Median latency", "{:g} s", times))
    return [
        (title, unit, _for_amounts([amount for _, amount in points]), points)
        for title, unit, points in plots
        if points
    ]


def miss_shares(card: Scorecard) -> list[dict[Verdict, float]]:
    """Each contestant's misses as shares of its hidden tests."""
    return [
        {kind: number / sum(row.verdicts.values()) for kind, number in row.verdicts.items() if kind != "pass"}
        for row in card.contestants
    ]


def compile_template(path: Path, names: Mapping[str, object]) -> Template:
    """It can use these names, `content`, `wording` and the report's `css`."""
    environment = Environment(
        loader=FileSystemLoader(path.parent),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        optimized=False,  # It takes longer than it saves in one rendering.
    )
    environment.globals |= {"content": content, "wording": wording, **names}
    environment.globals["css"] = (_FOLDER / "page.css").read_text(encoding="utf-8")
    return environment.get_template(path.name)


def _printable(value: object) -> object:
    """Escaping leaves control and direction characters in. What has `__html__` is the template's own."""
    return wording.plain(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


_HELPERS = (zip, axis_around, heat_columns, heat_cells, scatter_plots, miss_shares)
# At import, so that a damaged template stops a run before anything is paid for.
_TEMPLATE = compile_template(
    _FOLDER / "page.html.jinja",
    {helper.__name__: helper for helper in _HELPERS}
    | {"SCORES": _SCORES, "SHADES": _SHADES, "MISSES": wording.CAUSES, "findings": findings},
)
