"""Every contestant's score on every task."""

import math
from collections.abc import Sequence
from statistics import fmean

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._report import tables
from pytest_unbenchmaxxed._report.html.markup import Html, tag
from pytest_unbenchmaxxed._report.html.parts import section
from pytest_unbenchmaxxed._scorecard import Row, Scorecard

_MOST_CELLS = 250
_MOST_TICKS = 12
_SHADES = ("none passed", "under half", "half or more", "80% or more", "all passed")


def heat_map(card: Scorecard) -> Html | None:
    rows = [row for row in card.contestants if row.ci]
    if not rows:
        return None
    size = math.ceil(card.tasks / _MOST_CELLS)
    cells = [slice(start, start + size) for start in range(0, card.tasks, size)]
    titles = [_title(card, cell) for cell in cells]
    names = tables.names(card)

    def strip(row: Row) -> Html:
        boxes = (_box(title, row.task_scores[cell]) for title, cell in zip(titles, cells, strict=True))
        return tag("div.strip", boxes, role="img", aria_label=f"Scores of {names[row.id]} by task")

    lines = (tag("div.bar-line", tag("div.label", names[row.id]), strip(row)) for row in rows)
    scale = tag("div.bar-line", tag("div"), tag("div.strip.ticks", _ticks(card, cells), aria_hidden="true"))
    key = [tag("span", tag(f"i.shade{shade}"), name) for shade, name in enumerate(_SHADES)]
    if any(slot.flagged for slot in card.slots):
        key.append(tag("span", tag("i.flag"), "flagged"))
    legend = "Hidden tests passed, by task number. A task that everyone misses may deserve a look."
    if size > 1:
        legend += f" Each cell is the mean of {size} neighbouring tasks."
    chart = tag("div.heat.dense" if len(cells) > 60 else "div.heat", lines, scale)
    return section("Task by task", legend, chart, tag("div.key", key))


def _title(card: Scorecard, cell: slice) -> str:
    first, *rest = card.slots[cell]
    if rest:
        return f"{wording.task(first.number)} to {wording.task(rest[-1].number)}"
    return f"{wording.task(first.number)}, {first.difficulty} {first.category}"


def _box(title: str, scores: Sequence[float | None]) -> Html:
    known = [score for score in scores if score is not None]
    if not known:
        return tag("i", title=f"{title}: not run")
    score = fmean(known)
    shade = (score > 0) + (score >= 0.5) + (score >= 0.8) + (score == 1)
    return tag(f"i.shade{shade}", title=f"{title}: {wording.score(score)}")


def _ticks(card: Scorecard, cells: Sequence[slice]) -> list[Html]:
    every = next(step for step in (1, 2, 5, 10, 25, 50) if len(cells) <= step * _MOST_TICKS)
    every *= 2 if card.tasks >= 1000 else 1
    return [
        tag(
            "span",
            tag("i.flag") if any(slot.flagged for slot in card.slots[cell]) else None,
            tag("b", str(card.slots[cell][-1].number)) if place % every == 0 else None,
        )
        for place, cell in enumerate(cells, 1)
    ]
