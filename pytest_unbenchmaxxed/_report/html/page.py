"""The report as one self-contained page."""

from pytest_unbenchmaxxed._report import tables
from pytest_unbenchmaxxed._report.html.markup import tag
from pytest_unbenchmaxxed._scorecard import Scorecard


def render(card: Scorecard) -> str:
    body = [
        (
            tag("h2", table.title),
            tag(
                "table", (tag("tr", (tag("td", c) for c in (line.name, *line.cells))) for line in table.lines)
            ),
        )
        for table in tables.results(card)
    ]
    return "<!doctype html>" + tag("html", tag("meta", charset="utf-8"), tag("body", body), lang="en")
