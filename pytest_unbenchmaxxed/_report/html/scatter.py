"""Score against cost and against latency."""

from collections.abc import Sequence

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._report import tables
from pytest_unbenchmaxxed._report.html.axis import SCORES, for_amounts
from pytest_unbenchmaxxed._report.html.markup import Html, tag
from pytest_unbenchmaxxed._report.html.parts import grid, ruler, section
from pytest_unbenchmaxxed._scorecard import Row, Scorecard


def cost_and_latency(card: Scorecard) -> Html | None:
    table = tables.usage(card)
    if not table.lines:
        return None
    names = tables.names(card)
    rows = [row for row in card.contestants if row.rank and row.harness != "control"]
    costs = [(row, row.cost_usd / (card.tasks * row.trials)) for row in rows if row.cost_usd is not None]
    times = [(row, row.median_seconds) for row in rows if row.median_seconds is not None]
    plots = [
        _plot(title, points, pattern, names)
        for title, points, pattern in (
            ("Cost of an answer", costs, "${:g}"),
            ("Median latency", times, "{:g} s"),
        )
        if points
    ]
    legend = "Up and to the left is better. Each dot shows its rank." if plots else ""
    return section("Score against cost and latency", legend, tag("div.panels", plots), grid(table))


def _plot(title: str, points: Sequence[tuple[Row, float]], pattern: str, names: dict[str, str]) -> Html:
    axis = for_amounts([amount for _, amount in points])

    def point(row: Row, amount: float) -> tuple[Html, Html]:
        low, high = map(SCORES.percent, row.ci or (0, 0))
        left = f"left:{axis.percent(amount)}%"
        about = f"{names[row.id]}: {wording.score(row.score)} at {pattern.format(float(f'{amount:.3g}'))}"
        return (
            tag("i.whisker", style=f"{left};bottom:{low}%;height:{high - low:.2f}%"),
            tag(
                "b.point",
                str(row.rank),
                style=f"{left};bottom:{SCORES.percent(row.score or 0)}%",
                title=about,
            ),
        )

    levels = (
        tag("i.level", tag("span", f"{t:g}"), style=f"bottom:{SCORES.percent(t)}%") for t in SCORES.ticks
    )
    # The best is drawn last, so that it is on top.
    field = tag(
        "div.field", levels, (point(*each) for each in reversed(points)), role="img", aria_label=title
    )
    scale = tag("small", "logarithmic") if axis.logarithmic else None
    key = tag("div.key", (tag("span", tag("b.point", str(row.rank)), names[row.id]) for row, _ in points))
    return tag(
        "div.panel", tag("h3", title, " ", scale), tag("div.scatter", field, ruler(axis, pattern)), key
    )
