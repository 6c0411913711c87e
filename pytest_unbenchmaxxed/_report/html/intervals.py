"""Charts of a number on its interval: the ranking, the gate, biases, and scores by kind of task."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._report import tables
from pytest_unbenchmaxxed._report.html.axis import SCORES, Axis, linear
from pytest_unbenchmaxxed._report.html.markup import Content, Html, tag
from pytest_unbenchmaxxed._report.html.parts import contestant, grid, ruler, section, track
from pytest_unbenchmaxxed._scorecard import Breakdown, Comparison, Interval, Minimum, Row, Scorecard


def ranking(card: Scorecard) -> Html | None:
    if not card.contestants:
        return None
    names = tables.names(card)

    def line(row: Row) -> Html:
        lead = tag("div.lead", f"clearly beats rank {tables.lead(card, row)}") if row.clearly_above else None
        solved = (
            f"{wording.points(row.solved_rate)}% of tasks solved" if row.ci else "no score until finished"
        )
        return tag(
            "div.line" if row.rank else "div.line.unranked",
            tag("div.rank", str(row.rank or wording.UNKNOWN)),
            contestant(names[row.id], row),
            tag("div.plot", track(SCORES, row.score, row.ci), tag("div.below", tag("div", solved), lead)),
            _figure(wording.score(row.score), wording.interval(row.ci) if row.ci else ""),
        )

    legend = (
        "The share of hidden tests passed, with its 95% interval. One contestant clearly beats another when "
        "the whole interval of their task-by-task difference is above zero. Any other gap may be chance."
    )
    return section("Ranking", legend, _chart(SCORES, map(line, card.contestants)))


def comparisons(card: Scorecard) -> Html | None:
    gate = card.gate
    checks = [check for check in gate.comparisons if check.ci] if gate else []
    if not (gate and checks):
        return None
    limit = -(gate.margin or 0)
    axis = linear([limit * 1.5, -limit / 2, *(bound for check in checks for bound in check.ci or ())])
    zero = tag("i.zero", style=f"left:{axis.percent(0)}%")

    def line(check: Comparison) -> Html:
        return _check_line(
            check,
            f"{check.wins:,} won, {check.losses:,} lost, {check.ties:,} tied",
            track(axis, check.difference, check.ci, _failing(axis, limit), zero),
            _figure(
                wording.precise(check.difference, signed=True),
                wording.precise_interval(check.ci, signed=True),
            ),
        )

    legend = (
        f"Candidate minus baseline in {wording.metric(gate.metric)}, task by task. The hatched zone is "
        f"beyond the {gate.margin:g} margin: an interval clear of it passes, one wholly inside it fails."
    )
    return section(f"Against {gate.baseline}", legend, _chart(axis, map(line, checks)))


def minimums(card: Scorecard) -> Html | None:
    gate = card.gate
    checks = [check for check in gate.minimums if check.ci] if gate else []
    if not (gate and checks):
        return None

    def line(check: Minimum) -> Html:
        plot = track(SCORES, check.value, check.ci, _failing(SCORES, gate.min_score or 0))
        return _check_line(
            check, "", plot, _figure(wording.precise(check.value), wording.precise_interval(check.ci))
        )

    legend = f"The {wording.metric(gate.metric)} passes when its whole interval is clear of the hatched zone."
    return section(f"Against the minimum of {gate.min_score:g}", legend, _chart(SCORES, map(line, checks)))


def benchmaxxing(card: Scorecard) -> Html | None:
    drops = [row.benchmaxxing for row in card.contestants]
    return _changes(tables.benchmaxxing(card), [(drop.index, drop.ci) if drop else None for drop in drops])


def home_advantage(card: Scorecard) -> Html | None:
    homes = [row.home_advantage for row in card.contestants]
    return _changes(tables.home_advantage(card), [(h.difference, h.ci) if h else None for h in homes])


def _changes(table: tables.Table, changes: Sequence[tuple[float, Interval] | None]) -> Html | None:
    """Each contestant's difference against zero, above the table that it comes from."""
    if not table.lines:
        return None
    shown = [(line.name, *change) for line, change in zip(table.lines, changes, strict=True) if change]
    if not shown:
        return section(table.title, table.legend, grid(table))
    axis = linear([bound for _, _, bounds in shown for bound in bounds])
    zero = tag("i.zero", style=f"left:{axis.percent(0)}%")
    lines = (
        tag(
            "div.line.check",
            tag("div.who", tag("div.name", name)),
            tag("div.plot", track(axis, value, bounds, zero)),
            _figure(wording.change(value), wording.change_interval(bounds)),
        )
        for name, value, bounds in shown
    )
    return section(table.title, table.legend, _chart(axis, lines), grid(table))


def breakdown(
    card: Scorecard, table: tables.Table, parts: Callable[[Row], Mapping[Any, Breakdown]]
) -> Html | None:
    """One small chart for each of the table's columns."""
    if not table.lines:
        return None

    def line(name: str, part: Breakdown | None) -> Html:
        numbers = (tag("b", wording.score(part.score)), " ", wording.interval(part.ci)) if part else "-"
        plot = track(SCORES, part.score, part.ci) if part else track(SCORES, None, None)
        return tag("div.mini", tag("div.label", name), tag("div.numbers", numbers), plot)

    def panel(key: str) -> Html:
        tasks = sum(key in (slot.difficulty, slot.category) for slot in card.slots)
        rows = zip(table.lines, card.contestants, strict=True)
        lines = (line(each.name, parts(row).get(key)) for each, row in rows)
        return tag("div.panel", tag("h3", key, " ", tag("small", wording.count(tasks, "task"))), lines)

    return section(table.title, "", tag("div.panels", map(panel, table.columns)))


def _chart(axis: Axis, lines: Content) -> Html:
    return tag("div.chart", lines, tag("div.line.scale", tag("div.plot", ruler(axis))))


def _figure(value: str, bounds: str) -> Html:
    return tag("div.figure", tag("b", value), tag("small", bounds))


def _failing(axis: Axis, limit: float) -> Html:
    return tag("i.failing", style=f"width:{axis.percent(limit)}%")


def _check_line(check: Comparison | Minimum, detail: str, plot: Html, figure: Html) -> Html:
    if check.tasks_to_decide:
        detail += f"{'; ' * bool(detail)}about {check.tasks_to_decide:,} tasks would decide"
    who = tag(
        "div.who", tag("div.name", check.label), tag("div.setup", tag("span.pill", check.verdict), detail)
    )
    return tag(f"div.line.check.{check.verdict}", who, tag("div.plot", plot), figure)
