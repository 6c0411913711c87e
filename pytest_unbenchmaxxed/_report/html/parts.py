"""Pieces that several sections of the page share."""

from pytest_unbenchmaxxed import _wording as wording
from pytest_unbenchmaxxed._report.html.axis import Axis
from pytest_unbenchmaxxed._report.html.markup import Content, Html, tag
from pytest_unbenchmaxxed._report.tables import Line, Table
from pytest_unbenchmaxxed._scorecard import Interval, Row


def section(title: str, legend: str, *content: Content) -> Html:
    return tag("section", tag("h2", title), tag("p.legend", legend) if legend else None, content)


def contestant(name: str, row: Row) -> Html:
    setup = ((tag("span", key, " ", tag("b", value)), " ") for key, value in wording.setup(row).items())
    marks = ((tag("span.mark", mark), " ") for mark in wording.marks(row))
    return tag("div.who", tag("div.name", name), tag("div.setup", setup, marks))


def track(axis: Axis, value: float | None, bounds: Interval | None, *backdrop: Content) -> Html:
    """A dot on its interval. The numbers always stand beside it, so screen readers skip it."""
    grid = (tag("i.grid", style=f"left:{axis.percent(tick)}%") for tick in axis.ticks)
    marks = []
    if value is not None and bounds:
        low, high = map(axis.percent, bounds)
        marks.append(tag("i.interval", style=f"left:{low}%;width:{high - low:.2f}%"))
        marks.append(tag("i.dot", style=f"left:{axis.percent(value)}%"))
    return tag("div.track", backdrop, grid, marks, aria_hidden="true")


def ruler(axis: Axis, pattern: str = "{:g}") -> Html:
    labels = (tag("span", pattern.format(tick), style=f"left:{axis.percent(tick)}%") for tick in axis.ticks)
    return tag("div.ruler", labels, aria_hidden="true")


def grid(table: Table) -> Html:
    """A wide table scrolls within its own box, which the keyboard can reach. On a phone, rows are stacked."""

    def cells(line: Line) -> Html:
        who = contestant(line.name, line.row) if line.row else line.name
        rank = tag("td.rank", str(line.rank or wording.UNKNOWN)) if line.row else None
        pairs = zip(table.columns, line.cells, strict=True)
        values = (tag("td", cell, data_column=column) for column, cell in pairs)
        return tag("tr", rank, tag("th", who, scope="row"), values)

    ranked = tag("th.rank", "#", scope="col") if table.lines[0].row else None
    columns = (tag("th", column, scope="col") for column in table.columns)
    head = tag("thead", tag("tr", ranked, tag("th.subject", table.subject, scope="col"), columns))
    body = tag("table.prose" if table.prose else "table", head, tag("tbody", map(cells, table.lines)))
    return tag("div.scroll", body, tabindex="0", role="group", aria_label=table.title)


def table_section(table: Table) -> Html | None:
    return section(table.title, table.legend, grid(table)) if table.lines else None
