"""Why hidden tests were not passed."""

from pytest_unbenchmaxxed._records import Verdict
from pytest_unbenchmaxxed._report import tables
from pytest_unbenchmaxxed._report.html.markup import Html, tag
from pytest_unbenchmaxxed._report.html.parts import grid, section
from pytest_unbenchmaxxed._scorecard import Row, Scorecard

_MEANINGS: dict[Verdict, str] = {
    "wrong": "wrong result",
    "crash": "crash",
    "timeout": "too slow",
    "memory": "out of memory",
    "no-code": "no code in the reply",
    "truncated": "reply cut at the output cap",
    "refused": "refused",
    "late": "reply too late",
    "filtered": "blocked by a content filter",
    "overflow": "context overflowed",
    "fault": "fault: not judged, not a miss",
}


def misses(card: Scorecard) -> Html | None:
    table = tables.verdicts(card)
    if not table.lines:
        return None
    shares = [_shares(row) for row in card.contestants]
    longest = max(sum(each.values()) for each in shares) or 1

    def line(name: str, parts: dict[Verdict, float]) -> Html:
        bars = (
            tag(f"i.{kind}", style=f"width:{share / longest:.2%}", title=f"{_MEANINGS[kind]}: {share:.1%}")
            for kind, share in parts.items()
        )
        total = tag("span", f"{sum(parts.values()):.1%}" if parts else "none")
        return tag("div.bar-line", tag("div.label", name), tag("div.stack", bars, total))

    lines = (line(each.name, parts) for each, parts in zip(table.lines, shares, strict=True))
    key = (
        tag("span", tag(f"i.{kind}"), meaning) for kind, meaning in _MEANINGS.items() if kind in table.columns
    )
    counts = tag("details", tag("summary", table.title), grid(table))
    return section(
        "Why answers missed", "The share of hidden tests not passed.", lines, tag("div.key", key), counts
    )


def _shares(row: Row) -> dict[Verdict, float]:
    total = sum(row.verdicts.values())
    return {kind: number / total for kind, number in row.verdicts.items() if kind != "pass"}
