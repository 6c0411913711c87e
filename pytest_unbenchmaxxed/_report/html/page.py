"""The report as one self-contained page, with no script and no request."""

from collections.abc import Iterator
from pathlib import Path

from pytest_unbenchmaxxed._report import tables
from pytest_unbenchmaxxed._report.facts import facts, headline
from pytest_unbenchmaxxed._report.html import intervals
from pytest_unbenchmaxxed._report.html.heat_map import heat_map
from pytest_unbenchmaxxed._report.html.markup import Content, Html, tag
from pytest_unbenchmaxxed._report.html.misses import misses
from pytest_unbenchmaxxed._report.html.parts import section, table_section
from pytest_unbenchmaxxed._report.html.scatter import cost_and_latency
from pytest_unbenchmaxxed._scorecard import Scorecard


def render(card: Scorecard) -> str:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag(
            "meta",
            http_equiv="Content-Security-Policy",
            content="default-src 'none'; style-src 'unsafe-inline'",
        ),
        tag("title", f"Suite {card.suite} - unbenchmaxxed"),
        tag("style", Html(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))),
    )
    header = tag(
        "header",
        tag("p.brand", "pytest-unbenchmaxxed"),
        tag("h1", f"Suite {card.suite}"),
        tag("p", f"{headline(card)}. Reported {card.reported_at:%Y-%m-%d %H:%M %Z}".strip() + "."),
    )
    footer = tag(
        "footer", "Graded by running code. This page holds aggregates only: no task, test or answer."
    )
    body = tag("body", header, tag("main", _banners(card), _sections(card)), footer)
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _banners(card: Scorecard) -> Iterator[Html]:
    if card.gate:
        verdict, grounds = card.gate.sentence.split(": ", 1)
        yield tag(f"div.banner.{card.gate.verdict}", tag("h2", verdict), tag("p", grounds))
    if card.problems:
        yield tag("div.banner.invalid", tag("h2", "This run is incomplete"), _bullets(card.problems))


def _sections(card: Scorecard) -> Content:
    made = ((tag("dt", name), tag("dd", fact)) for name, fact in facts(card).items())
    return (
        intervals.ranking(card),
        tag("aside", tag("h2", "Before you rely on this"), _bullets(card.notes)) if card.notes else None,
        intervals.comparisons(card),
        intervals.minimums(card),
        intervals.benchmaxxing(card),
        table_section(tables.leaderboard(card)),
        table_section(tables.by_teacher(card)),
        intervals.home_advantage(card),
        heat_map(card),
        intervals.breakdown(card, tables.by_difficulty(card), lambda row: row.by_difficulty),
        intervals.breakdown(card, tables.by_category(card), lambda row: row.by_category),
        cost_and_latency(card),
        misses(card),
        section("How the suite was made", "", tag("dl", made)),
        map(table_section, tables.details(card)),
    )


def _bullets(items: tuple[str, ...]) -> Html:
    return tag("ul", (tag("li", item) for item in items))
